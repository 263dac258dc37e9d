"""All-or-nothing loadings of many draws of costs."""

import numpy as np
from tabench import Demand, Floats, Ints, Network, Scenario, ShortestPaths

_STACK = 512  # Links. On fewer, the fixed cost of a search is most of its time.


class DrawLoading:
    """Loads several draws in one search, on copies of a small network that share their origins."""

    def __init__(self, scenario: Scenario) -> None:
        links = scenario.network.n_links
        self.copies = max(1, _STACK // links)
        self._source: Ints = np.arange(links)
        if self.copies > 1:
            scenario, self._source = _stacked(scenario, self.copies)
        self._paths = ShortestPaths(scenario)

    def load(self, costs: Floats) -> Floats:
        """Return the flows [draw, link] at each row of `costs` [draw, link]."""
        draws, links = costs.shape
        stacks = np.resize(costs, (-(-draws // self.copies), self.copies * links))
        for stack in stacks:
            flows = self._paths.all_or_nothing(stack[self._source])
            stack[:] = np.bincount(self._source, flows, stack.size)
        return stacks.reshape(-1, links)[:draws]


def _stacked(scenario: Scenario, copies: int) -> tuple[Scenario, Ints]:
    """Return the copies, and [link] -> copy * links + the link that it stands for.

    Each origin gets one new centroid, with a twin of each of its exits in every copy.
    """
    network, demand = scenario.network, scenario.demand
    nodes, cells = network.n_nodes, np.flatnonzero(demand.interzonal)
    origins, destinations = (
        network.zone_nodes[zones[cells]] for zones in (demand.origin, demand.destination)
    )
    exits = np.flatnonzero(np.isin(network.tail, origins))
    link = np.append(np.arange(network.n_links), exits)
    copy = np.arange(copies)[:, None]
    offset = (copy + 1) * nodes  # The new centroids keep the numbers of their origins.
    tail = np.hstack([network.tail + offset, np.tile(network.tail[exits], (copies, 1))])
    starts, ends = np.tile(origins, copies), (destinations + offset).ravel()
    stack = Network.from_links(
        tail.ravel(),
        (network.head[link] + offset).ravel(),
        zones=np.union1d(starts, ends),
        nodes=np.arange((copies + 1) * nodes),
        centroids=np.union1d(starts, np.flatnonzero(~network.through) + offset),
        free_flow_time=1.0,
        capacity=1.0,
        alpha=0.0,
        beta=1.0,
    )
    trips = Demand.from_pairs(stack.zone_ids, starts, ends, np.tile(demand.trips[cells], copies))
    return Scenario(network=stack, demand=trips), (copy * network.n_links + link).ravel()
