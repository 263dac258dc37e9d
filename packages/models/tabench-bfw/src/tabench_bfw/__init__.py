"""Frank-Wolfe assignment and its conjugate forms."""

from typing import ClassVar

import numpy as np
from tabench import (
    Budget,
    Capabilities,
    LinkFlows,
    ResultBundle,
    RngBundle,
    Scenario,
    ShortestPaths,
    Trace,
    TrafficAssignmentModel,
    WhiteBoxMixin,
    relative_gap,
)

from tabench_bfw.directions import ConjugateTargets
from tabench_bfw.line_search import step_towards

__all__ = [
    "BiconjugateFrankWolfe",
    "ConjugateFrankWolfe",
    "ConjugateTargets",
    "FrankWolfe",
    "SystemOptimalBfw",
]


class FrankWolfe(WhiteBoxMixin, TrafficAssignmentModel):
    """Step towards the all-or-nothing load, as far as lowers the objective."""

    capabilities = Capabilities(
        paradigm="static_ue", also_solves=("static_so",), provides_gap=True, warm_start=True
    )
    citations = (
        "LeBlanc, L. J., Morlok, E. K. & Pierskalla, W. P. (1975). An efficient approach to "
        "solving the road network equilibrium traffic assignment problem. Transportation Research "
        "9(5), 309-318.",
    )
    memory: ClassVar[int] = 0  # How many earlier directions each new one is conjugate to.

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record each iterate. The next load tells its gap."""
        paths, targets = ShortestPaths(scenario, trace), ConjugateTargets(self.memory)
        start = trace.warm_start
        flows = start.flows.copy() if start else np.zeros(scenario.network.n_links)
        for k in trace.iterations():
            costs, slopes = scenario.link_cost_and_slope(flows)
            cheapest = paths.all_or_nothing(costs)
            if k == 1 and not start:
                flows = cheapest
            else:
                if k > 1:
                    trace.report(relative_gap(costs, flows, cheapest))
                target = targets.choose(flows, cheapest, costs, slopes)
                targets.remember(
                    target, step_towards(scenario.cost_table, flows, target, costs, slopes)
                )
            trace.record(LinkFlows(flows))
        return trace.result()


class ConjugateFrankWolfe(FrankWolfe):
    """Frank-Wolfe with each direction conjugate to the one before."""

    citations = (
        "Mitradjieva, M. & Lindberg, P. O. (2013). The stiff is moving: conjugate direction "
        "Frank-Wolfe methods with applications to traffic assignment. Transportation Science "
        "47(2), 280-293.",
    )
    memory = 1


class BiconjugateFrankWolfe(ConjugateFrankWolfe):
    """Frank-Wolfe with each direction conjugate to the two before."""

    memory = 2


class SystemOptimalBfw(BiconjugateFrankWolfe):
    """Biconjugate Frank-Wolfe on marginal costs, which gives the system optimum."""

    capabilities = Capabilities(paradigm="static_so", provides_gap=True, warm_start=True)
