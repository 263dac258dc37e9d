"""Scores of predicted link flows against the true ones after a change."""

import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
from tabench import (
    Bools,
    Certificate,
    Floats,
    Metric,
    Scenario,
    Score,
    Scorer,
    accept_flows,
    read_link_flows,
    write_link_flows,
    write_link_table,
)

from tabench_intervention.change import Change
from tabench_intervention.choice import congestible

# Not link_flows.csv: the report compares those across runs, and each run has its own truth.
PREDICTED, TRUE = "predicted_flows.csv", "true_flows.csv"

AFFECTED = 0.1  # The share of the largest move from which a link counts as affected.
STILL = 1e-4  # Of the largest flow. Smaller moves may be the slack of the two solves.
LARGEST = 1e6  # Times all trips. A larger flow is no prediction, and its square could overflow.

METRICS = (
    Metric("flow_rmse", "Root mean square error on the links whose true flow is unique."),
    Metric("flow_nrmse", "The same over the mean true flow of those links.", headline=True),
    Metric("skill", "1 - flow_rmse over that of the old true flows; none if nothing moves.", True),
    Metric("affected_rmse", "The error on links that move by a tenth of the largest move or more."),
    Metric("affected_nrmse", "The same over the mean of those links' old and new true flows."),
    Metric("affected_skill", "The skill on those links.", headline=True),
    Metric("tstt", "Total cost of the flows at the true new costs, without the new toll."),
    Metric("tstt_error", "Its signed error, over the true total.", headline=True),
    Metric("audit_passed", "1 if the flows pass the audit for the true trips. A diagnostic."),
    Metric("signed_gap", "1 - cheapest cost of the true trips / cost of the flows. A diagnostic."),
)


class PredictionScorer(Scorer):
    """Holds the true scenario before the change, and its flows [user's link] before and after."""

    def __init__(self, true: Scenario, change: Change, old: Floats, new: Floats) -> None:
        self._true, self._change, self._old, self._new = true, change, old, new
        self._physical = change.physical(true)
        unique = congestible(true)
        self._scored = unique if new[unique].any() else np.ones_like(unique)
        moves = np.abs(new - old) * self._scored
        moved = moves.max() > STILL * new[self._scored].max()
        self._affected = (moves >= AFFECTED * moves.max()) & moved

    def accept(self, output: object) -> Floats:
        """Take flows on the links of the network before the change. Turn flows are dropped."""
        network = self._true.network
        return accept_flows(network, output).flows[: network.n_roads]

    def score(self, output: Floats) -> Score:
        """Compare the flows with the truth. They need not be feasible."""
        metrics: dict[str, float | None] = dict.fromkeys(metric.name for metric in METRICS)
        trips = self._physical.demand.interzonal_total
        if not (valid := (output >= -1e-9 * trips) & (output <= LARGEST * trips)).all():
            link = int(valid.argmin())
            name = self._true.network.link_name(link)
            return Score(metrics, "invalid", f"{name} has the flow {output[link]:g}.")
        rmse = _rmse(output, self._new, self._scored)
        metrics |= {"flow_rmse": rmse, "flow_nrmse": rmse / self._new[self._scored].mean()}
        if (affected := self._affected).any():
            near = _rmse(output, self._new, affected)
            metrics |= {
                "skill": 1 - rmse / _rmse(self._old, self._new, self._scored),
                "affected_rmse": near,
                # New flows alone may all be 0, as on a closed link.
                "affected_nrmse": 2 * near / (self._old + self._new)[affected].mean(),
                "affected_skill": 1 - near / _rmse(self._old, self._new, affected),
            }
        if math.isfinite(tstt := self._tstt(output)):
            true = self._tstt(self._new)
            metrics |= {"tstt": tstt, "tstt_error": tstt / true - 1 if true else None}
        return Score(metrics, "compared")

    def score_final(self, output: Floats) -> Score:
        """Add the diagnostics, which refuse nothing: a model does not know the true trips."""
        score = self.score(output)
        if score.reason or score.metrics["tstt"] is None:
            return score
        certificate, network = self._certificate, self._true.network
        after, still = certificate.scenario, self._change.open_links(network)[: network.n_roads]
        solution = certificate.with_turns(accept_flows(after.network, output[still]))
        passed = certificate.score(solution).reason is None and not output[~still].any()
        costs = after.link_cost(solution.flows)
        total = float((costs * solution.flows).sum())
        gap = 1 - certificate.paths.least_cost(costs) / total if 0 < total < 1e200 else None
        return Score({**score.metrics, "audit_passed": int(passed), "signed_gap": gap}, "compared")

    def write(self, output: Floats, folder: Path) -> None:
        """Write the prediction, and beside it the true flows."""
        network = self._true.network
        write_link_flows(folder / PREDICTED, network, output, self._costs(output))
        write_link_table(folder / TRUE, network, before=self._old, after=self._new)

    def read(self, path: Path) -> Floats:
        """Read a flow file or a run folder."""
        return self.accept(read_link_flows(path / PREDICTED if path.is_dir() else path, self._true))

    def provenance(self) -> Mapping[str, object]:
        """Say what changed, and how much it moved."""
        change, network = self._change, self._true.network
        # The report's profiles then show 1 - skill.
        ends = {"best": 0.0, "start": self.score(self._old).metrics["flow_nrmse"]}
        anchors = {"anchors": ends} if self._affected.any() else {}
        everywhere = change.zones.size == network.n_zones
        return {
            "change": {
                "hash": change.hash,
                "links": network.link_ids[change.links].tolist(),
                "closed": change.closed,
                "capacity_factor": change.capacity_factor,
                "toll": change.toll,
                "zones": "all" if everywhere else network.zone_ids[change.zones].tolist(),
                "demand_factor": change.demand_factor,
            },
            "scored_links": int(self._scored.sum()),
            "affected_links": int(self._affected.sum()),
            "no_change_rmse": _rmse(self._old, self._new, self._scored),
        } | anchors

    @cached_property
    def _certificate(self) -> Certificate:
        return Certificate(self._change.apply(self._true))

    def _costs(self, flows: Floats) -> Floats:
        turns = self._true.network.n_links - flows.size
        return self._physical.link_cost(np.pad(flows, (0, turns)))[: flows.size]

    def _tstt(self, flows: Floats) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return float((self._costs(flows) * flows).sum())


def _rmse(flows: Floats, true: Floats, links: Bools) -> float:
    return math.sqrt(np.square(flows - true)[links].mean())
