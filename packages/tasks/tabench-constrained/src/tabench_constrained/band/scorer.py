"""The certificate of `br-ue`: that of `ue`, less the excess that the band is proven to excuse."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from tabench import (
    Certificate,
    FlowScorer,
    InputError,
    Metric,
    OriginFlows,
    PathFlows,
    Score,
    Scorer,
    Solution,
)

from tabench_constrained.band.excess import Excess, of_origins, of_routes

PATH_FLOWS = "path_flows.npz"
_NEGATIVE = 1e-12  # The share of all trips by which routes may together fall below 0.
METRICS = (
    Metric("feasible", "1 if the flows passed the audit, else 0."),
    Metric("band_gap", "The cost by which routes exceed the band, over the total.", headline=True),
    Metric("largest_excess", "The most that a used route costs above its pair's cheapest."),
    Metric("relative_gap", "The gap of the flows as a user equilibrium.", headline=True),
    Metric("aec", "Average excess cost. That it is at most epsilon is necessary only."),
    Metric("beckmann", "Beckmann's objective."),
    Metric("tstt", "Total generalised cost.", headline=True),
)


@dataclass(frozen=True, eq=False)
class Accepted:
    """The scorer's own copy of an output."""

    solution: Solution
    routes: PathFlows | None = None


class BandScorer(Scorer):
    """Scores flows by the cost of their routes beyond the band."""

    def __init__(self, certificate: Certificate, epsilon: float) -> None:
        self._flows, self._epsilon = FlowScorer(certificate), epsilon

    def accept(self, output: object) -> Accepted:
        """Take link, per-origin or path flows."""
        if isinstance(output, Accepted):
            return self._with(self._flows.accept(output.solution), output.routes)
        return Accepted(self._flows.accept(output), _copied(output))

    def attach(self, output: Accepted, witness: object) -> Accepted:
        """Take per-origin or path flows as the proof of link flows."""
        return Accepted(self._flows.attach(output.solution, witness), _copied(witness))

    def score(self, output: Accepted) -> Score:
        """Certify the flows."""
        return self._banded(self._flows.score(output.solution), output)

    def score_final(self, output: Accepted) -> Score:
        """Certify the flows, and on a small network prove that they are feasible."""
        return self._banded(self._flows.score_final(output.solution), output)

    def write(self, output: Accepted, folder: Path) -> None:
        """Write the flows, and the routes if there are any."""
        self._flows.write(output.solution, folder)
        if output.routes is not None:
            np.savez(folder / PATH_FLOWS, **vars(output.routes))

    def read(self, path: Path) -> Accepted:
        """Read a flow file, or a run folder with its routes."""
        solution, file = self._flows.read(path), path / PATH_FLOWS
        if not file.is_file():
            return Accepted(solution)
        try:
            with file.open("rb") as stream, np.load(stream) as arrays:
                routes = PathFlows(arrays["start"], arrays["link"], arrays["flow"])
        except (OSError, ValueError, KeyError, EOFError, TypeError, BadZipFile) as error:
            raise InputError(f"these are not path flows: {error}", file=file) from None
        return self._with(solution, routes)

    def provenance(self) -> Mapping[str, object]:
        """Give the band, and the reference that bounds the objective."""
        return {"epsilon": self._epsilon, **self._flows.provenance()}

    def _with(self, solution: Solution, routes: PathFlows | None) -> Accepted:
        return Accepted(solution) if routes is None else self.attach(Accepted(solution), routes)

    def _banded(self, score: Score, output: Accepted) -> Score:
        if score.reason is None and (reason := self._negative_route(output.routes)):
            score = Score({"feasible": 0}, "infeasible", reason)
        metrics = {metric.name: score.metrics.get(metric.name) for metric in METRICS}
        gap = metrics["band_gap"] = metrics["relative_gap"]
        if gap is not None and (excess := self._excess(output)):
            tstt = metrics["tstt"] or 1.0
            # The second form also counts cycles, and any shortfall of the objective.
            metrics["band_gap"] = max(excess.beyond / tstt, gap - excess.within / tstt)
            metrics["largest_excess"] = excess.largest
        return replace(score, metrics=metrics)

    def _negative_route(self, routes: PathFlows | None) -> str | None:
        """The audit sees only sums by link, where routes in the band can add up to one outside."""
        rounding = _NEGATIVE * self._flows.scenario.demand.interzonal_total
        if routes is None or -routes.flow.sum(where=routes.flow < 0) <= rounding:
            return None
        return f"route {routes.flow.argmin()} has the flow {routes.flow.min():g}."

    def _excess(self, output: Accepted) -> Excess | None:
        """Return the excess of the routes, or None if the output does not tell them."""
        scenario, solution = self._flows.scenario, output.solution
        origins, starts = solution.origins, scenario.demand.productions > 0
        if origins is None and starts.sum() == 1:
            used = np.flatnonzero(solution.flows > 0)
            start = np.append(0, np.cumsum(starts * used.size))
            origins = OriginFlows(start, used.astype(np.int32), solution.flows[used])
        if origins is None:
            return None
        costs = scenario.link_cost(solution.flows)
        skims = self._flows.certificate.paths.skims(costs)
        if output.routes is not None:
            return of_routes(scenario, output.routes, costs, skims, self._epsilon)
        return of_origins(scenario, origins, costs, skims, self._epsilon)


def _copied(checked: object) -> PathFlows | None:
    if not isinstance(checked, PathFlows):
        return None
    start, link = np.array(checked.start, np.int64), np.array(checked.link, np.int32)
    return PathFlows(start, link, np.array(checked.flow, np.float64))
