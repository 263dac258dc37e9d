"""All the bushes of a run, with the link flows that they add up to."""

from collections.abc import Callable

import numpy as np
from tabench import (
    Floats,
    Ints,
    LinkState,
    OriginFlows,
    Scenario,
    ShortestPaths,
    Solution,
    acyclic,
    link_state,
    reprice,
)

from tabench_bush.bushes import Bushes, add_up, empty_bushes, empty_draft
from tabench_bush.growth import grow
from tabench_bush.knots import Knots, empty_knots, find_knots
from tabench_bush.planting import plant

# (state, knots, floor, everyone, scratch values, scratch lists) -> how many bushes moved
Pass = Callable[[LinkState, Knots, float, bool, Floats, Ints], int]

# Bushes at rest are looked at again in every so many passes.
_REVISIT = 4


class Assignment:
    """One bush for each origin, in the batches of `paths`."""

    def __init__(self, scenario: Scenario, paths: ShortestPaths, start: Solution | None) -> None:
        """Load the trips on the first bushes."""
        network = scenario.network
        nodes, links = network.n_nodes, network.n_links
        self._paths, self._n_zones = paths, network.n_zones
        self._draft, self._spare = empty_draft(nodes, links), empty_bushes(links)
        self._spare_knots = empty_knots(nodes, links)
        self._values = np.zeros((6, max(nodes, links)))
        self._labels, self._lists = np.zeros((4, nodes)), np.zeros((7, nodes + 1), np.uint32)
        self._bushes: list[Bushes] = []

        self.state = state = link_state(scenario, start.flows if start else np.zeros(links))
        state.flow.fill(0.0)
        warm = OriginFlows(
            np.zeros(self._n_zones + 1, np.int64), np.empty(0, np.int32), np.empty(0)
        )
        if start and start.origins:
            warm = acyclic(network, start.origins)
        arrays = warm.start, warm.link, warm.flow
        for batch in range(len(paths.batches.zone)):
            if not (batch and start):
                paths.set_costs(state.cost)
            scratch = self._draft, self._values[0], self._labels[0]
            plant(
                paths.graph,
                paths.forest(batch),
                paths.batches,
                batch,
                arrays,
                *scratch,
                self._spare,
            )
            self._bushes.append(self._spare.trimmed())
            add_up(self._bushes[-1], state.flow)
            reprice(*state)

    def improve(self, one_pass: Pass, passes: int, floor: float) -> None:
        """Grow every bush, then pass over them all until no difference in cost is above `floor`."""
        graph, state, scratch = self._paths.graph, self.state, (self._values, self._lists)
        all_knots = []
        for batch, roots in enumerate(self._paths.batches.root):
            grow(
                graph,
                state.cost,
                roots,
                self._bushes[batch],
                self._labels,
                self._draft,
                self._spare,
            )
            bushes = self._bushes[batch] = self._spare.trimmed()
            find_knots(graph, roots, bushes, self._lists, self._lists[-1], self._spare_knots)
            all_knots.append(self._spare_knots.trimmed())
            one_pass(state, all_knots[-1], 0.0, True, *scratch)

        for done in range(passes):
            everyone = done % _REVISIT == 0
            moved = sum(one_pass(state, knots, floor, everyone, *scratch) for knots in all_knots)
            if everyone and not moved:
                break

        state.flow.fill(0.0)  # Adding up afresh keeps the shifts' rounding errors from growing.
        for bushes, knots in zip(self._bushes, all_knots, strict=True):
            bushes.flow[knots.entry] = knots.flow
            add_up(bushes, state.flow)
        reprice(*state)

    def origin_flows(self) -> OriginFlows:
        """Return the flows of each origin."""
        links, flows = [np.empty(0, np.uint32)] * self._n_zones, [np.empty(0)] * self._n_zones
        for zones, bushes in zip(self._paths.batches.zone, self._bushes, strict=True):
            for lane, zone in enumerate(zones[zones >= 0]):
                start, end = bushes.start[lane : lane + 2]
                used = start + np.flatnonzero(bushes.flow[start:end])
                links[zone], flows[zone] = bushes.link[used], bushes.flow[used]
        first = np.cumsum([0, *map(len, links)])
        return OriginFlows(first, np.concatenate(links), np.concatenate(flows))
