"""Scores, stores and reads volumes by destination."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tabench import InputError, Metric, ModelError, Score, Scorer

from tabench_transit import files
from tabench_transit.certificate import Certificate
from tabench_transit.problem import BOARD, WALK, TransitProblem
from tabench_transit.scenario import TransitScenario
from tabench_transit.volumes import StrategyVolumes, accepted

BALANCE = 1e-6  # The share of a destination's trips that may be out of balance.
METRICS = (
    Metric("feasible", "1 if the volumes to every destination carry its trips, else 0."),
    Metric("relative_gap", "Expected time above the optimum, over the optimum.", headline=True),
    Metric("total_time", "Expected passenger minutes, penalties included."),
    Metric("mean_time", "Expected minutes of a trip.", headline=True),
    Metric("mean_wait", "Minutes of a trip spent waiting.", headline=True),
    Metric("mean_walk", "Minutes of a trip spent walking."),
    Metric("boardings_per_trip", "Vehicles boarded on a trip.", headline=True),
)


class TransitScorer(Scorer):
    """Audits each destination's volumes, and compares their cost with the proven optimum."""

    def __init__(self, scenario: TransitScenario, problem: TransitProblem) -> None:
        self._scenario, self._problem = scenario, problem
        self._certificate = Certificate(problem)
        self._latest: tuple[StrategyVolumes, Score] | None = None

    def accept(self, output: object) -> StrategyVolumes:
        """Take `StrategyVolumes`, or an array [destination, arc]."""
        return accepted(output, self._problem.destinations.size, self._problem.tail.size)

    def score(self, output: StrategyVolumes) -> Score:
        """Score the volumes. A run's last state is asked for twice, and audited once."""
        latest = self._latest
        if latest is None or latest[0] is not output:
            latest = self._latest = output, self._judge(output)
        return latest[1]

    def _judge(self, output: StrategyVolumes) -> Score:
        problem, certificate = self._problem, self._certificate
        cost = waiting = unserved = 0.0
        for destination, node in enumerate(problem.destinations):
            (arcs, volumes), stop = output.row(destination), problem.node_stop[node]
            if (wrong := np.flatnonzero(~np.isfinite(volumes) | (volumes < 0))).size:
                place = self._place(problem.tail[arcs[wrong[0]]])
                return _refused(f"a volume {place} for stop {stop} is {volumes[wrong[0]]:g}.")
            audit = certificate.audit(destination, arcs, volumes)
            if not audit.imbalance <= BALANCE * problem.demand(destination)[1].sum():
                return _refused(
                    f"of the passengers for stop {stop}, {abs(audit.worst):.6g} "
                    f"{'vanish' if audit.worst > 0 else 'appear'} {self._place(audit.worst_node)}."
                )
            cost += audit.moving + audit.waiting
            waiting += audit.waiting
            # By duality an imbalance saves at most this, so the tolerance cannot buy gap.
            unserved += audit.imbalance * certificate.longest[destination]
        least, trips = certificate.least.sum(), problem.trips.sum()
        if not np.isfinite(cost) or (least == 0 and cost > 0):
            return _refused(f"they take {cost:g} minutes, where {least:g} would do.")
        total = output.total(problem.tail.size)
        metrics = {
            "feasible": 1,
            "relative_gap": max(cost + unserved - least, 0) / least if least else 0,
            "total_time": cost,
            "mean_time": cost / trips,
            "mean_wait": waiting / trips,
            "mean_walk": (total * problem.time)[problem.kind == WALK].sum() / trips,
            "boardings_per_trip": total[problem.kind == BOARD].sum() / trips,
        }
        return Score({name: float(value) for name, value in metrics.items()}, "witnessed")

    def _place(self, node: int) -> str:
        segment, stop = node - self._problem.n_places, self._problem.node_stop[node]
        if segment < 0:
            return f"at stop {stop}"
        return f"on line {self._scenario.segments.line[segment]} after stop {stop}"

    def write(self, output: StrategyVolumes, folder: Path) -> None:
        """Store the totals by segment and walk, and the volumes by destination."""
        files.write_totals(folder, self._scenario, self._problem, output)
        files.write_strategies(folder / files.STRATEGIES, output)

    def read(self, path: Path) -> StrategyVolumes:
        """Read a run folder, or its file of volumes by destination."""
        path = path / files.STRATEGIES if path.is_dir() else path
        try:
            return self.accept(files.read_strategies(path, self._problem.destinations.size))
        except ModelError as error:
            raise InputError(f"this is not for this scenario: {error}", file=path) from None

    def provenance(self) -> Mapping[str, object]:
        """Return the optimum, and how it is known."""
        return {"optimum": float(self._certificate.least.sum()), "proof": "duality"}


def _refused(reason: str) -> Score:
    return Score(
        {metric.name: None for metric in METRICS} | {"feasible": 0.0}, "infeasible", reason
    )
