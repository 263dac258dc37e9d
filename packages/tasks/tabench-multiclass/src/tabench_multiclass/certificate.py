"""The certificate of `vi` and `multiclass`; `vi` is the case of one class.

Flows are in equilibrium if they are a cheapest routing at the costs that they cause. So this prices
the flows, and hands each class to the static certificate at those fixed costs. No objective bounds
the result: only a witness proves that the flows serve the demand.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from tabench import Bools, Floats, FlowScorer, Metric, OriginFlows, Scenario, Score, Solution

METRICS = (
    Metric("feasible", "1 if the flows passed the audit, else 0."),
    Metric(
        "relative_gap",
        "The cost above that of the cheapest routes, over the total cost.",
        headline=True,
    ),
    Metric("aec", "Average excess cost: the same numerator over the interzonal trips."),
    Metric("tstt", "Total generalised cost.", headline=True),
)
CLASS_METRICS = (
    *METRICS,
    Metric("worst_class_gap", "The largest relative gap of any one class.", headline=True),
)

_ON_BANNED = 1e-9  # The share of a class's trips that is put down to rounding.
_TREES_AT_ONCE = 256


@dataclass(frozen=True, eq=False, kw_only=True)
class _Priced(Scenario):
    """A road whose links cost `prices` at any flow."""

    prices: Floats

    def link_cost(self, flows: ArrayLike) -> Floats:
        return self.prices.copy()


def at_prices(scorer: FlowScorer, prices: Floats) -> FlowScorer:
    """Return a scorer of the same trips on links that cost `prices`."""
    road, certificate = scorer.scenario, copy.copy(scorer.certificate)
    certificate.scenario = _Priced(network=road.network, demand=road.demand, prices=prices)
    return FlowScorer(certificate)


@dataclass(frozen=True, eq=False)
class Judge:
    """Scores the flows of all classes together."""

    plain: Sequence[FlowScorer]  # [class] Of its trips on the road.
    pricing: Callable[[Floats], Floats]  # Flows [class, link] -> costs [class, link]
    names: Sequence[str] = ()  # [class]
    banned: Bools | None = None  # [class, link]

    def costs(self, flows: ArrayLike) -> Floats:
        """Return the costs [class, link], even at flows that the audit will refuse by name."""
        return self.pricing(np.clip(np.nan_to_num(flows, nan=0.0, posinf=0.0), 0.0, 1e30))

    def score(self, output: list[Solution], metrics: Sequence[Metric], *, final: bool) -> Score:
        """Certify one solution for each class. A `final` one is also held to its witnesses."""
        costs, scores = self.costs([solution.flows for solution in output]), []
        values: dict[str, float | None] = {metric.name: None for metric in metrics}
        for index, solution in enumerate(output):
            scores.append(self._score_class(index, solution, costs[index], final))
            if reason := scores[-1].reason:
                named = f"class '{self.names[index]}': {reason}" if self.names else reason
                return Score({**values, "feasible": 0}, "infeasible", named)

        # No class's excess is negative, so one's shortfall cannot offset another's detours.
        gaps = np.array([score.metrics["relative_gap"] for score in scores], np.float64)
        totals = np.array([score.metrics["tstt"] for score in scores], np.float64)
        if final:
            output = list(map(_with_own_witness, self.plain, output))
            gaps = np.maximum(gaps, self._witness_gaps(output))
        excess, tstt = float((gaps * totals).sum()), float(totals.sum())
        found = {
            "feasible": 1,
            "relative_gap": excess / tstt if tstt else 0.0,
            "aec": excess / sum(plain.scenario.demand.interzonal_total for plain in self.plain),
            "tstt": tstt,
            "worst_class_gap": float(gaps.max()),
        }
        # The linear programme refutes, but its tolerance lets shrunken flows pass with no excess.
        witnessed = all(
            score.evidence == "witnessed" and solution.origins
            for score, solution in zip(scores, output, strict=True)
        )
        return Score(
            {name: found[name] for name in values}, "witnessed" if witnessed else "audited"
        )

    def _score_class(self, index: int, solution: Solution, costs: Floats, final: bool) -> Score:
        scorer = at_prices(self.plain[index], costs)
        if self.banned is not None and self.banned[index].any():
            if reason := _trespass(scorer.scenario, self.banned[index], solution):
                return Score({}, "infeasible", reason)
            solution = replace(solution, flows=np.where(self.banned[index], 0.0, solution.flows))
        return scorer.score_final(solution) if final else scorer.score(solution)

    def _witness_gaps(self, output: list[Solution]) -> Floats:
        """Return the gap [class] of the witnesses alone, at the costs that they themselves cause.

        The audit's tolerances let flows fall short by about 1e-6, which could hide a gap as large.
        """
        size, gaps = output[0].flows.size, np.zeros(len(output))
        flows = [each.origins.link_flows(size) if each.origins else each.flows for each in output]
        for index, (solution, costs) in enumerate(zip(output, self.costs(flows), strict=True)):
            counted = np.ones(size, np.bool_) if self.banned is None else ~self.banned[index]
            total = float((costs * flows[index])[counted].sum())
            if solution.origins and total > 0:
                gaps[index] = _detours(self.plain[index], costs, counted, solution.origins) / total
        return gaps


def _with_own_witness(plain: FlowScorer, solution: Solution) -> Solution:
    """The link flows of a single origin are their own witness."""
    starts = plain.scenario.demand.productions > 0
    if solution.origins or starts.sum() != 1:
        return solution
    used = np.flatnonzero(solution.flows > 0)
    start = np.append(0, np.cumsum(starts * used.size))
    return replace(solution, origins=OriginFlows(start, used, solution.flows[used]))


def _detours(plain: FlowScorer, costs: Floats, counted: Bools, origins: OriginFlows) -> float:
    """Return the sum of each origin's flows times their reduced costs.

    For balanced flows this is TSTT - SPTT, but no term is negative, so lost trips offset nothing.
    """
    network, excess = plain.scenario.network, 0.0
    for first in range(0, network.n_zones, _TREES_AT_ONCE):
        start = origins.start[first : first + _TREES_AT_ONCE + 1]
        zones = np.arange(start.size - 1)
        least = plain.certificate.paths.trees(costs, first + zones).distance
        tree, entries = np.repeat(zones, np.diff(start)), slice(start[0], start[-1])
        link, flow = origins.link[entries], origins.flow[entries]
        before, after = least[tree, network.tail[link]], least[tree, network.head[link]]
        # Rounding may leave traces where an origin has no route; all of their cost is excess.
        reached = before < 1e90
        reduced = costs[link] + np.subtract(before, after, where=reached, out=np.zeros(link.size))
        excess += float((np.maximum(reduced, 0.0) * np.maximum(flow, 0.0))[counted[link]].sum())
    return excess


def _trespass(road: Scenario, banned: Bools, solution: Solution) -> str | None:
    """Say which banned link the flows or their witness use."""
    flows = np.abs(solution.flows)
    if solution.origins is not None:
        flows = np.maximum(flows, solution.origins.link_flows(flows.size))
    link = int(np.where(banned, flows, -1.0).argmax())
    if flows[link] <= _ON_BANNED * road.demand.interzonal_total:
        return None
    return f"{road.network.link_name(link)} is banned, but has the flow {flows[link]:g}."
