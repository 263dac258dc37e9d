"""The baseline model of the task `transit`."""

from tabench import Budget, Capabilities, ResultBundle, RngBundle, Trace, TrafficAssignmentModel

from tabench_transit.builtin import SPIESS_FLORIAN
from tabench_transit.problem import TransitProblem
from tabench_transit.search import Search, for_each_destination
from tabench_transit.volumes import StrategyVolumes


class OptimalStrategies(TrafficAssignmentModel):
    """Board the first vehicle of the best set of lines at each stop. One pass is exact."""

    capabilities = Capabilities(paradigm="transit", outputs=("strategy_volumes",))
    citations = (SPIESS_FLORIAN,)

    def solve(
        self, scenario: TransitProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the volumes of every destination."""
        trace.declare(iterations=1, sp_calls=1)
        trace.record(StrategyVolumes.from_rows(for_each_destination(scenario, Search.assign)))
        return trace.result()
