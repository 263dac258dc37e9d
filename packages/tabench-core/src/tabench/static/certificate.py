"""The certificate of static link flows. docs/certificate.md gives the reasoning."""

import math
from dataclasses import dataclass

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.contracts.task import Metric, Score
from tabench.paths.shortest_paths import ShortestPaths
from tabench.road.cost_table import CONSTANT, KIND
from tabench.road.scenario import Scenario
from tabench.static.audit import BALANCE, LinkAudit, rounding_slack
from tabench.static.outputs import Solution
from tabench.static.turn_fit import TurnFit
from tabench.static.witness import audit_origins, is_searchable, least_routed_cost, search_witness

METRICS = (
    Metric("feasible", "1 if the flows passed the audit, else 0."),
    Metric(
        "relative_gap",
        "The cost above that of the cheapest routes, plus any amount by which the objective is "
        "below the reference's, over the total cost.",
        headline=True,
    ),
    Metric("aec", "Average excess cost: the same numerator over the interzonal trips."),
    Metric("beckmann", "Beckmann's objective."),
    Metric("tstt", "Total generalised cost.", headline=True),
    Metric("dual_gap", "The optimum less the flows' lower bound, over the reference's total cost."),
    Metric("flow_rmse", "Root mean square difference from the reference flows that are unique."),
    Metric("flow_nrmse", "The same over the mean of those flows.", headline=True),
)


@dataclass(frozen=True, eq=False)
class Reference:
    """A certified solution. Its objective is recomputed from its flows, never quoted."""

    flows: Floats
    source: str
    objective: float  # U
    tstt: float


class Certificate:
    """Scores flows by the costs that the scenario's routes equalise, true or marginal."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.reference: Reference | None = None
        self.audit = LinkAudit.of(scenario)
        self.paths = ShortestPaths(scenario)
        self._turns = TurnFit(self.audit) if scenario.network.junctions else None

    def with_turns(self, solution: Solution) -> Solution:
        """Give flows on the user's links alone the cheapest turn flows that fit them."""
        if self._turns is None or not solution.fitted:
            return solution
        return Solution(self._turns.fitted(solution.flows), fitted=True)

    def set_reference(self, flows: Floats, source: str) -> None:
        """Bound all later scores by this solution."""
        tstt = float((self.scenario.link_cost(flows) * flows).sum())
        self.reference = Reference(flows, source, self.scenario.objective(flows), tstt)

    def score(self, solution: Solution, *, search: bool = False) -> Score:
        """Certify a solution. With `search`, look for a witness if it has none."""
        metrics: dict[str, float | None] = dict.fromkeys(metric.name for metric in METRICS)
        with np.errstate(over="ignore", invalid="ignore"):
            evidence, reason = self._judge(solution, search, metrics)
        if reason is not None:
            metrics |= dict.fromkeys(("relative_gap", "aec", "beckmann", "tstt"))
        metrics["feasible"] = int(reason is None)
        finite = {k: v if v is not None and math.isfinite(v) else None for k, v in metrics.items()}
        return Score(finite, "infeasible" if reason else evidence, reason)

    def greatest_gap(self, solution: Solution) -> float | None:
        """Return the gap with the dearest turns that fit, or None if no turn cost is unknown."""
        if self._turns is None or not solution.fitted:
            return None
        flows = np.maximum(solution.flows, 0.0)
        costs = self.scenario.link_cost(flows)
        least, most = ((costs * x).sum() for x in (flows, self._turns.fitted(flows, dearest=True)))
        return (
            float(1 - self.paths.least_cost(costs) / most) if most > least * (1 + 1e-12) else None
        )

    def _judge(
        self, solution: Solution, search: bool, metrics: dict[str, float | None]
    ) -> tuple[str, str | None]:
        scenario, reference = self.scenario, self.reference
        evidence = "bounded" if reference else "audited"
        reason = self.audit.sign(solution.flows)
        own, turns = scenario.network.n_roads, self._turns if solution.fitted else None
        if reference:
            links = self._compared(reference)
            rmse = metrics["flow_rmse"] = math.sqrt(
                np.square(solution.flows - reference.flows)[links].mean()
            )
            metrics["flow_nrmse"] = _ratio(rmse, float(reference.flows[links].mean()))
        if not np.isfinite(solution.flows).all():
            return evidence, reason

        flows = np.maximum(solution.flows, 0.0)
        costs = scenario.link_cost(flows)
        if not (costs * np.maximum(flows, 1.0) < 1e200).all():
            link = int(np.nan_to_num(costs * flows, nan=np.inf).argmax())
            name = scenario.network.link_name(link)
            return evidence, reason or f"the cost of {name} overflows at the flow {flows[link]:g}."
        trips = scenario.demand.interzonal_total
        tstt, sptt = float((costs * flows).sum()), self.paths.least_cost(costs)
        objective = scenario.objective(flows)
        slack = rounding_slack(flows[:own] if turns else flows, trips)
        slack = np.pad(slack, (0, flows.size - slack.size), "maximum")
        tolerance = BALANCE * sptt + float((slack * costs).sum())
        if turns:
            reason = reason or turns.fault(flows, slack)
            slack[own:] = trips  # Other turn flows may fit too, so these prove and limit nothing.
            least = max(sptt - tstt, reference.objective - objective if reference else 0.0)
            more = self._unseen_turn_cost(turns, flows, slack, least, search and not reason)
            tstt, objective = tstt + more, objective + more
        excess = tstt - sptt
        shortfall = reference.objective - objective if reference else 0.0
        # Rounding can make this slightly negative, which must not rank ahead of zero.
        numerator = abs(excess + max(0.0, shortfall))
        metrics |= {"aec": numerator / trips, "beckmann": objective, "tstt": tstt}
        metrics["relative_gap"] = _ratio(numerator, tstt)
        if reference:
            metrics["dual_gap"] = _ratio(abs(shortfall + excess), reference.tstt)

        reason = reason or self.audit.balance(flows, slack)
        if reason is None and (-excess > tolerance or metrics["relative_gap"] == math.inf):
            reason = (
                f"the flows cost {tstt:.8g} in all, less than the {sptt:.8g} of the cheapest "
                f"routes, so some trips are not served{self._worst_link(flows, costs)}."
            )
        if reason is None and shortfall > tolerance:
            reason = (
                f"the objective {objective:.8g} is below the optimum {objective + shortfall:.8g}, "
                f"so the flows do not serve this demand{self._worst_link(flows, costs)}."
            )
        if reason is None and solution.origins is not None:
            return "witnessed", audit_origins(scenario, flows, slack, solution.origins)
        if reason is None and search and is_searchable(scenario):
            return "witnessed", search_witness(scenario, flows, slack)
        return evidence, reason

    def _compared(self, reference: Reference) -> Ints:
        """Return the user's links of rising cost, whose flows are unique; all if none is used."""
        own = self.scenario.network.n_roads
        rising = np.flatnonzero(self.scenario.cost_table[:own, KIND] != CONSTANT)
        return rising if reference.flows[rising].any() else np.arange(own)

    def _unseen_turn_cost(
        self, turns: TurnFit, flows: Floats, slack: Floats, least: float, search: bool
    ) -> float:
        """Return how much more than the cheapest fit the true turns must cost, if they can.

        No routing costs less than its cheapest routes or beats the optimum, which gives `least`.
        """
        scenario = self.scenario
        penalties = scenario.link_cost(np.zeros(flows.size))
        penalties[: scenario.network.n_roads] = 0.0
        if not penalties.any():
            return 0.0
        paid = float((penalties * flows).sum())
        if search and is_searchable(scenario) and np.count_nonzero(scenario.demand.productions) > 1:
            least = max(least, least_routed_cost(scenario, flows, slack, penalties) - paid)
        if least <= 0:
            return 0.0
        return min(
            least, max(0.0, float((penalties * turns.fitted(flows, dearest=True)).sum()) - paid)
        )

    def _worst_link(self, flows: Floats, costs: Floats) -> str:
        expected = self.reference.flows if self.reference else self.paths.all_or_nothing(costs)
        link = int(((expected - flows) * costs)[: self.scenario.network.n_roads].argmax())
        return f"; most is missing on {self.scenario.network.link_name(link)}"


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.inf if part else 0.0
