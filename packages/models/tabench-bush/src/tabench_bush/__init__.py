"""Bush-based assignment: Algorithm B and the origin-based algorithm."""

from typing import ClassVar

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

from tabench_bush.assignment import Assignment, Pass
from tabench_bush.bar_gera import shift_proportions
from tabench_bush.dial import shift_segments

__all__ = ["AlgorithmB", "OriginBased"]


class _BushModel(WhiteBoxMixin, TrafficAssignmentModel):
    capabilities = Capabilities(
        paradigm="static_ue",
        also_solves=("static_so",),
        outputs=("link_flows", "origin_flows"),
        provides_gap=True,
        warm_start=True,
    )
    one_pass: ClassVar[Pass]

    passes: int = Field(
        default=100, ge=0, description="The most extra passes over the bushes in an iteration."
    )
    tolerance: float = Field(
        default=0.5,
        ge=0,
        description="Extra passes leave differences in cost below this many average excess costs.",
    )

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the first load, and then the flows after each round of growth and shifts."""
        paths = ShortestPaths(scenario, trace)
        assignment = Assignment(scenario, paths, trace.warm_start)

        def improve(aec: float) -> None:
            assignment.improve(type(self).one_pass, self.passes, self.tolerance * aec)

        return record_rounds(
            scenario, trace, paths, assignment.state, improve, assignment.origin_flows
        )


class AlgorithmB(_BushModel):
    """Within each origin's bush, shift flow from the dearest used segments to the cheapest."""

    citations = (
        "Dial, R. B. (2006). A path-based user-equilibrium traffic assignment algorithm that "
        "obviates path storage and enumeration. Transportation Research Part B 40(10), 917-936.",
        "Nie, Y. (2010). A class of bush-based algorithms for the traffic assignment problem. "
        "Transportation Research Part B 44(1), 73-89.",
    )
    one_pass = shift_segments


class OriginBased(_BushModel):
    """Within each origin's bush, shift approach proportions towards the least mean cost."""

    citations = (
        "Bar-Gera, H. (2002). Origin-based algorithm for the traffic assignment problem. "
        "Transportation Science 36(4), 398-417.",
        "Nie, Y. (2012). A note on Bar-Gera's algorithm for the origin-based traffic assignment "
        "problem. Transportation Science 46(1), 27-38.",
    )
    one_pass = shift_proportions
