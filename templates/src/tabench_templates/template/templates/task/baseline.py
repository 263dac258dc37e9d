"""A model that solves the task. The scorer never imports it."""

import numpy as np
from tabench import (
    Budget,
    Capabilities,
    ResultBundle,
    RngBundle,
    ShortestPaths,
    Trace,
    TrafficAssignmentModel,
)

from . import Problem, TravelTimes


class Baseline(TrafficAssignmentModel):
    """Search from every origin once."""

    capabilities = Capabilities(paradigm=TravelTimes.paradigm, outputs=TravelTimes.outputs)

    def solve(
        self, scenario: Problem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the time of each cell of the trip table."""
        roads, demand = scenario.scenario, scenario.scenario.demand
        origins, row = np.unique(demand.origin, return_inverse=True)
        costs = roads.link_cost(np.zeros(roads.network.n_links))
        trace.record(ShortestPaths(roads, trace).skims(costs, origins)[row, demand.destination])
        return trace.result()
