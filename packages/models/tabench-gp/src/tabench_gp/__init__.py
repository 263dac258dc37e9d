"""Path-based assignment by gradient projection."""

from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    ResultBundle,
    RngBundle,
    Scenario,
    ShortestPaths,
    Trace,
    TrafficAssignmentModel,
    WhiteBoxMixin,
    record_rounds,
)

from tabench_gp.assignment import Assignment
from tabench_gp.routes import Routes, add_up, route_cost

__all__ = ["Assignment", "GradientProjection", "Routes", "add_up", "route_cost"]


class GradientProjection(WhiteBoxMixin, TrafficAssignmentModel):
    """Keep routes for each OD pair, and shift flow to the cheapest by Newton steps."""

    capabilities = Capabilities(
        paradigm="static_ue",
        also_solves=("static_so",),
        outputs=("link_flows", "origin_flows"),
        provides_gap=True,
        warm_start=True,
    )
    citations = (
        "Jayakrishnan, R., Tsai, W. K., Prashker, J. N. & Rajadhyaksha, S. (1994). A faster "
        "path-based algorithm for traffic assignment. Transportation Research Record 1443, 75-83.",
    )

    passes: int = Field(
        default=100, ge=0, description="The most extra passes over the routes in an iteration."
    )
    tolerance: float = Field(
        default=0.5,
        ge=0,
        description="Extra passes leave differences in cost below this many average excess costs.",
    )

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the first load, and then the flows after each round of new routes and shifts."""
        paths = ShortestPaths(scenario, trace)
        assignment = Assignment(scenario, paths, trace.warm_start)

        def improve(aec: float) -> None:
            assignment.improve(self.passes, self.tolerance * aec)

        return record_rounds(
            scenario, trace, paths, assignment.state, improve, assignment.origin_flows
        )
