"""The two solvers."""

import math

from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    ResultBundle,
    RngBundle,
    Scenario,
    Trace,
    TrafficAssignmentModel,
    WhiteBoxMixin,
)

from tabench_tapas.assignment import Assignment
from tabench_tapas.balance import balance
from tabench_tapas.inner import InnerSolver
from tabench_tapas.pairs import drop_idle
from tabench_tapas.proportion import proportion

_CAPABILITIES = Capabilities(
    paradigm="static_ue",
    also_solves=("static_so",),
    outputs=("link_flows", "origin_flows"),
    provides_gap=True,
    warm_start=True,
)
_BAR_GERA = (
    "Bar-Gera, H. (2010). Traffic assignment by paired alternative segments. "
    "Transportation Research Part B 44(8-9), 1022-1046."
)
_ROUGH = 1e-3  # Above this gap most pairs do not last, so few passes are spent on them.
_SEARCH_EVERY = 20  # Proportionality passes.


class ITapas(WhiteBoxMixin, TrafficAssignmentModel):
    """Paired alternative segments, found by maximum flow search and equalised by Newton steps."""

    capabilities = _CAPABILITIES
    citations = (
        _BAR_GERA,
        "Xie, J. & Xie, C. (2016). New insights and improvements of using paired alternative "
        "segments for traffic assignment. Transportation Research Part B 93, 406-424.",
    )
    newton_steps: int = Field(
        default=2, ge=0, le=100, description="Joint steps over all pairs in each iteration."
    )

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the initial load, then the result of each round of search and shifts."""
        flows = InnerSolver(scenario, trace)
        for k in trace.iterations():
            if k == 1:
                flows.start()
            else:
                flows.renew_pairs()
                for _ in range(self.newton_steps):
                    flows.improve(search=False)
            flows.measure()
            flows.record()
            if flows.is_exact():
                break
        return trace.result()


class Tapas(WhiteBoxMixin, TrafficAssignmentModel):
    """Paired alternative segments that all origins share, with proportional route flows."""

    capabilities = _CAPABILITIES
    citations = (_BAR_GERA,)
    shift_passes: int = Field(
        default=40, ge=1, le=10_000, description="Passes over all pairs in each iteration."
    )
    final_passes: int = Field(
        default=500, ge=0, le=100_000, description="The most proportionality passes at the end."
    )

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the initial load, then each round of search, shifts and proportionality."""
        flows = Assignment(scenario, trace, evenly=True)
        trips = scenario.demand.interzonal_total
        for k in trace.iterations():
            if k == 1:
                flows.start()
            else:
                drop_idle(flows.pairs, 0)
                flows.search(0.5 * flows.threshold, keep_all=False)
                if flows.gap < _ROUGH:
                    proportion(flows.paths.graph, flows.origins, flows.pairs)
                passes = self.shift_passes // (1 if flows.gap < _ROUGH else 8) or 1
                balance(flows.state, flows.origins, flows.pairs, 0.1 * flows.threshold, passes)
            flows.measure()
            converged = flows.is_exact() or flows.gap <= (budget.target_gap or 0)
            if self.final_passes and (converged or 1 < k == budget.iterations):
                self._make_proportional(
                    flows, trace, budget.limits(), max(flows.gap, 1e-13) * trips
                )
                flows.measure()
            flows.record()
            if flows.is_exact():
                break
        return trace.result()

    def _make_proportional(
        self, flows: Assignment, trace: Trace, limits: dict[str, float], enough: float
    ) -> None:
        """Pass over the pairs of every used link until at most `enough` trips are misplaced."""
        residual = math.inf
        for turn in range(self.final_passes):
            work = trace.work()
            if any(
                work[axis] > 0.9 * most for axis, most in limits.items() if axis != "iterations"
            ):
                return  # A state that comes after the budget would not count at all.
            searching = turn % _SEARCH_EVERY == 0 or residual <= enough
            if searching:
                drop_idle(flows.pairs, 0 if turn else 1)
                flows.search(-1.0, keep_all=True)
            residual = proportion(flows.paths.graph, flows.origins, flows.pairs)
            if searching and residual <= enough:
                return
