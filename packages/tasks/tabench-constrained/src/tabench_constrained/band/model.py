"""The `br-ue` model."""

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    ResultBundle,
    RngBundle,
    ShortestPaths,
    Trace,
    TrafficAssignmentModel,
)
from tabench_gp import Assignment

from tabench_constrained.problems import BandProblem

_AT_REST = 1e-13  # The share of the largest flow by which rounding alone moves a flow.


class BandProjection(TrafficAssignmentModel):
    """Shift flow only from routes outside the band, and only as far as its edge."""

    capabilities = Capabilities(
        paradigm="static_br_ue", outputs=("link_flows", "origin_flows", "path_flows")
    )
    citations = (
        "Di, X., Liu, H. X., Pang, J.-S. & Ban, X. (2013). Boundedly rational user equilibria "
        "(BRUE): mathematical formulation and solution sets. Transportation Research Part B 57, "
        "300-313.",
    )

    passes: int = Field(
        default=20, ge=0, description="The most extra passes over the routes in an iteration."
    )

    def solve(
        self, scenario: BandProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the first load, and then the routes after each round of shifts, until at rest."""
        roads = scenario.scenario
        assignment = Assignment(roads, ShortestPaths(roads, trace), None)
        flows = assignment.state.flow
        for k in trace.iterations():
            before = flows.copy()
            if k > 1:
                assignment.improve(self.passes, 0.0, scenario.epsilon)
            trace.record(assignment.path_flows())
            if k > 1 and np.abs(flows - before).max() <= _AT_REST * flows.max():
                break
        return trace.result()
