"""The task `transit`."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from tabench import Bools, DataLevel, Example, InputError, Instance, Task, TaskContext

from tabench_transit.builtin import SPIESS_FLORIAN
from tabench_transit.examples import examples
from tabench_transit.problem import TransitProblem
from tabench_transit.scenario import TransitScenario
from tabench_transit.scorer import METRICS, TransitScorer


class TransitTask(Task):
    """Assign passengers to the sets of lines with the least expected time, with no crowding."""

    paradigm = "transit"
    scenario_type = TransitScenario
    metrics = METRICS
    ranking = "relative_gap"
    outputs = ("strategy_volumes",)
    citations = (SPIESS_FLORIAN,)

    wait_factor: float = Field(
        default=1.0,
        ge=1e-3,
        le=1e3,
        description="The mean wait over the combined headway: 1 for random arrivals of vehicles, "
        "0.5 for regular ones.",
    )
    boarding_penalty: float = Field(
        default=0.0, ge=0, le=1e6, description="Minutes added for each vehicle boarded."
    )

    def provides(self, levels: Sequence[DataLevel]) -> tuple[str, ...]:
        """Models see the true trips. No data level applies, so a run with one is skipped."""
        return () if levels else ("od_matrix",)

    def check(self, scenario: TransitScenario) -> None:
        """Refuse a scenario with no trips, or with trips that nothing serves."""
        problem = TransitProblem.of(scenario)
        if not problem.trips.size:
            raise InputError(f"scenario '{scenario.name}' has no trips between different stops.")
        if (lost := np.flatnonzero(~_reachable(problem))).size:
            ends = np.repeat(problem.destinations, np.diff(problem.first_pair))
            stops, shown = problem.node_stop, lost[:5]
            pairs = ", ".join(f"{stops[problem.origins[i]]} to {stops[ends[i]]}" for i in shown)
            more = f" and {lost.size - shown.size:,} more pairs" if lost.size > shown.size else ""
            raise InputError(
                f"scenario '{scenario.name}': no line or walk serves "
                f"{problem.trips[lost].sum():,.6g} trips, from stop {pairs}{more}.",
                remedy="Remove those trips, or add the lines or walks that they need. For GTFS, "
                "check the date, the time window and walk_radius.",
            )

    def prepare(self, scenario: TransitScenario, context: TaskContext) -> Instance:
        """Build the graph, and prove its optimum."""
        problem = TransitProblem.of(scenario, self.wait_factor, self.boarding_penalty)
        return Instance(problem, TransitScorer(scenario, problem))

    def examples(self) -> Sequence[Example]:
        """Return known strategies, and volumes that fool a weaker certificate."""
        return examples(self.wait_factor)


def _reachable(problem: TransitProblem) -> Bools:
    """Say for each pair whether it has a route, by searching among the strong components."""
    from scipy.sparse import csgraph, csr_array

    def backwards(part: np.ndarray, size: int) -> csr_array:
        ends = part[problem.head], part[problem.tail]
        return csr_array((np.ones(problem.tail.size), ends), (size, size))

    nodes = np.arange(problem.n_nodes, dtype=np.int32)
    size, part = csgraph.connected_components(backwards(nodes, nodes.size), connection="strong")
    graph, found = backwards(part, size), []
    for destination, node in enumerate(problem.destinations):
        reached = np.zeros(size, np.bool_)
        reached[csgraph.breadth_first_order(graph, part[node], return_predecessors=False)] = True
        found.append(reached[part[problem.demand(destination)[0]]])
    return np.concatenate(found)
