"""The working routes that travellers know, and the record of a day."""

from collections.abc import Callable

import numpy as np
from tabench import Floats, LinkFlows, Scenario, ShortestPaths, Solution, Trace
from tabench_gp import Assignment, Routes, add_up

from tabench_dtd import rules


def keep_day(scenario: Scenario, trace: Trace, flows: Floats) -> None:
    """Store a day's flows on the user's links."""
    trace.keep(flow=flows[: scenario.network.n_roads])


class Travellers:
    """Route flows, which start on the cheapest routes of the empty network. That is day 0."""

    def __init__(self, scenario: Scenario, trace: Trace) -> None:
        self.scenario, self._trace = scenario, trace
        empty = Solution(np.zeros(scenario.network.n_links))
        self._assignment = Assignment(scenario, ShortestPaths(scenario, trace), empty)
        self.links = self._assignment.state  # The latest day's flows, costs and slopes.

    def explore(self, costs: Floats) -> None:
        """Forget unused routes, and learn each pair's shortest at these costs [link].

        `routes` then holds the pairs with a choice, less the links that all their routes share.
        """
        self._choices = self._assignment.choices(costs)
        parts = [choices.routes for choices in self._choices]
        self.routes = parts[0] if len(parts) == 1 else _joined(parts)

    def excess(self, costs: Floats, own: Floats | float = 0.0) -> Floats:
        """Return by how much each route's costs [link], plus its `own`, exceed its pair's least."""
        excess = own + np.zeros(self.routes.flow.size)
        rules.excess_costs(self.routes, costs, excess)
        return excess

    def moved(self, rule: Callable[..., None], *arguments: object) -> Floats:
        """Return the route flows that one of `rules` leads to."""
        flow = self.routes.flow.copy()
        rule(self.routes.first, self.routes.flow, *arguments, flow)
        return flow

    def on_links(self, change: Floats) -> Floats:
        """Return the change [link] that goes with a change [route] within pairs."""
        flows = np.zeros(self.links.flow.size)
        add_up(self.routes._replace(flow=change), 0, self.routes.first.size - 1, flows)
        return flows

    def travel(self, flow: Floats) -> None:
        """Load these flows [route] on the network."""
        for choices in self._choices:
            part = choices.routes.flow
            part[:], flow = flow[: part.size], flow[part.size :]
        self._assignment.adopt(self._choices)

    def record(self) -> None:
        """Hand over the day, with its routes as the witness."""
        self._trace.record(LinkFlows(self.links.flow), witness=self._assignment.origin_flows)
        keep_day(self.scenario, self._trace, self.links.flow)


def _joined(parts: list[Routes]) -> Routes:
    first = np.cumsum(np.concatenate([[0], *(np.diff(part.first) for part in parts)]))
    start = np.cumsum(np.concatenate([[0], *(np.diff(part.start) for part in parts)]))
    link = np.concatenate([part.link for part in parts])
    return Routes(first, start, link, np.concatenate([part.flow for part in parts]))
