"""All the routes of a run, with the link flows that they add up to."""

from collections.abc import Callable
from functools import partial

import numpy as np
from tabench import (
    Floats,
    OriginFlows,
    PathFlows,
    Scenario,
    ShortestPaths,
    Solution,
    acyclic,
    link_state,
    reprice,
)
from tabench.simd import LANES

from tabench_gp.projection import Choices, find_choices, project
from tabench_gp.routes import Routes, add_up, empty_routes, list_trees, renew
from tabench_gp.warm_start import decompose

# Pairs at rest are looked at again in every so many passes.
_REVISIT = 4


class Assignment:
    """The routes of every OD pair, in the batches of `paths`."""

    def __init__(
        self,
        scenario: Scenario,
        paths: ShortestPaths,
        start: Solution | None,
        table: Floats | None = None,
    ) -> None:
        """Load the trips on the first routes. `table` stands in for the scenario's cost table."""
        network, batches = scenario.network, paths.batches
        self._paths, self._n_zones = paths, network.n_zones
        self._via = np.zeros((LANES, network.n_nodes), np.uint32)
        self._room = np.empty(LANES * network.n_nodes, np.uint32)
        self._marks = np.zeros(network.n_links, np.uint32)
        self._routes: list[Routes] = []
        self._lane_first = []  # [batch][lane + 1] -> pair

        flows = start.flows if start else np.zeros(network.n_links)
        self.state = state = link_state(scenario, flows)
        if table is not None:
            self.state = state = state._replace(table=table)
            reprice(*state)
        state.flow.fill(0.0)
        costs = state.cost.copy() if start else state.cost
        warm = start and start.origins and acyclic(network, start.origins)
        for batch in range(len(batches.zone)):
            trips = batches.trips[batches.first[batch] : batches.first[batch + 1]]
            self._lane_first.append(np.append(0, np.cumsum(np.count_nonzero(trips, axis=0))))
            pairs = self._lane_first[-1][-1]
            if warm:
                self._routes.append(self._decompose(batch, pairs, warm))
            else:
                self._routes.append(empty_routes(pairs, 0, self._room[:0]))
            add_up(self._renew(batch, costs), 0, pairs, state.flow)
            reprice(*state)

    def improve(self, passes: int, floor: float, band: float = 0.0) -> None:
        """Give each pair its shortest route, then project until no difference is above `floor`.

        Differences count only beyond `band`, and shifts aim at its edge.
        """
        state, all_choices = self.state, []
        most = max((np.diff(routes.first).max() for routes in self._routes), default=0) + 1
        scratch = np.empty(most), self._marks, self._via[:2]
        for batch in range(len(self._routes)):
            all_choices.append(
                find_choices(self._renew(batch, state.cost), self._room, self._marks)
            )
            project(state, all_choices[-1], 0.0, band, True, *scratch)

        for done in range(passes):
            everyone = done % _REVISIT == 0
            moved = sum(
                project(state, each, floor, band, everyone, *scratch) for each in all_choices
            )
            if everyone and not moved:
                break
        self.adopt(all_choices)

    def choices(self, costs: Floats) -> list[Choices]:
        """Drop unused routes, add the shortest at these costs, and return each batch's choices."""
        batches = range(len(self._routes))
        return [find_choices(self._renew(k, costs), self._room, self._marks) for k in batches]

    def adopt(self, all_choices: list[Choices]) -> None:
        """Give the routes the flows of their latest choices, and load them on the links."""
        state = self.state
        state.flow.fill(0.0)  # Adding up afresh keeps the shifts' rounding errors from growing.
        for routes, choices in zip(self._routes, all_choices, strict=True):
            routes.flow[choices.source] = choices.routes.flow
            add_up(routes, 0, routes.first.size - 1, state.flow)
        reprice(*state)

    def origin_flows(self) -> OriginFlows:
        """Return the route flows added up by origin, which take far less memory."""
        blocks = []
        for routes, first in zip(self._routes, self._lane_first, strict=True):
            flows = np.zeros((LANES, self._marks.size))
            for lane in range(LANES):
                add_up(routes, first[lane], first[lane + 1], flows[lane])
            links = np.flatnonzero(flows.any(axis=0))
            blocks.append((links, np.ascontiguousarray(flows.T[links])))
        return OriginFlows.from_batches(self._n_zones, self._paths.batches.zone, blocks)

    def path_flows(self) -> PathFlows:
        """Return the routes and their flows."""
        batches = self._routes  # Reading them from the end turns every route the right way round.
        sizes = np.concatenate([np.diff(routes.start) for routes in batches])[::-1]
        link = np.concatenate([routes.link for routes in batches])[::-1]
        flow = np.concatenate([routes.flow for routes in batches])[::-1]
        return PathFlows(np.append(0, np.cumsum(sizes)), link, flow)

    def _renew(self, batch: int, costs: Floats) -> Routes:
        paths, old = self._paths, self._routes[batch]
        paths.set_costs(costs)
        forest, pairs = paths.forest(batch), old.first.size - 1
        list_trees(paths.graph, forest, self._via)
        fill = partial(renew, paths.graph, costs, forest, self._via, paths.batches, batch, old)
        self._routes[batch] = self._build(fill, pairs, old.flow.size + pairs)
        return self._routes[batch]

    def _decompose(self, batch: int, pairs: int, warm: OriginFlows) -> Routes:
        paths, left = self._paths, np.empty(self._marks.size)
        arrays = warm.start, warm.link, warm.flow
        fill = partial(decompose, paths.graph, paths.batches, batch, arrays, left)
        return self._build(fill, pairs, pairs + LANES * left.size)

    def _build(self, fill: Callable[[Routes], bool], pairs: int, most_routes: int) -> Routes:
        """Return the routes that `fill` writes, with more room for their links until they fit."""
        while not fill(routes := empty_routes(pairs, most_routes, self._room)):
            self._room = np.empty(2 * self._room.size, np.uint32)
        return routes.trimmed()
