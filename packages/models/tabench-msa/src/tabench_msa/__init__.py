"""All-or-nothing, incremental and successive-averages assignment."""

from itertools import islice

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    Floats,
    LinkFlows,
    ResultBundle,
    RngBundle,
    Scenario,
    ShortestPaths,
    Trace,
    TrafficAssignmentModel,
    relative_gap,
)

_HEURISTIC = Capabilities(paradigm="static_ue", also_solves=("static_so",), converges=False)


class AllOrNothing(TrafficAssignmentModel):
    """Put every trip on its cheapest route at free-flow costs."""

    capabilities = _HEURISTIC

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the one load."""
        for _ in islice(trace.iterations(), 1):
            trace.record(LinkFlows(_load_in_steps(scenario, trace, 1)))
        return trace.result()


class Incremental(TrafficAssignmentModel):
    """Load equal fractions of the demand in turn, repricing between them."""

    capabilities = _HEURISTIC
    citations = (
        "Martin, B. V. & Manheim, M. L. (1965). A research program for comparison of traffic "
        "assignment techniques. Highway Research Record 88, 69-84.",
    )
    steps: int = Field(default=4, ge=1, le=10_000, description="The number of fractions.")

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record only the last state, since no earlier one serves the whole demand."""
        next(trace.iterations())  # All the fractions are one iteration.
        trace.record(LinkFlows(_load_in_steps(scenario, trace, self.steps)))
        return trace.result()


class Msa(TrafficAssignmentModel):
    """Average all-or-nothing loadings with a shrinking step."""

    capabilities = Capabilities(paradigm="static_ue", also_solves=("static_so",), provides_gap=True)
    citations = (
        "Powell, W. B. & Sheffi, Y. (1982). The convergence of equilibrium algorithms with "
        "predetermined step sizes. Transportation Science 16(1), 45-55.",
    )
    decay: float = Field(default=1.0, gt=0.5, le=1.0, description="Step k is k**-decay.")

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record each average. The next load tells its gap."""
        paths = ShortestPaths(scenario, trace)
        flows = np.zeros(scenario.network.n_links)
        for k in trace.iterations():
            costs = scenario.link_cost(flows)
            target = paths.all_or_nothing(costs)
            if k > 1:
                trace.report(relative_gap(costs, flows, target))
            flows += (target - flows) / k**self.decay
            trace.record(LinkFlows(flows))
        return trace.result()


def _load_in_steps(scenario: Scenario, trace: Trace, steps: int) -> Floats:
    paths = ShortestPaths(scenario, trace)
    flows = np.zeros(scenario.network.n_links)
    for _ in range(steps):
        flows += paths.all_or_nothing(scenario.link_cost(flows)) / steps
    return flows
