"""Each origin's approach proportions, and sums over its routes that need no list of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from tabench import Floats, Ints, OriginFlows, Scenario, acyclic, bare_kernel


@dataclass(frozen=True, eq=False)
class Approaches:
    """The used links of all origins, as one acyclic graph. A vertex is a node for one origin.

    The entries into vertex v are `first[v]:first[v + 1]`, and their tails are below v. Vertex 0
    stands for every origin. A route's share of its cell is the product of its entries' shares.
    """

    n_links: int
    first: Ints  # [vertex + 1]
    link: Ints  # [entry]
    tail: Ints  # [entry] -> vertex
    head: Ints  # [entry] -> vertex
    share: Floats  # [entry] Of the origin's flow into the head.
    target: Ints  # [cell] -> vertex; 0 if no flow reaches it.

    @classmethod
    def of(cls, scenario: Scenario, origins: OriginFlows) -> Self:
        """Take the per-origin flows that serve the scenario's demand."""
        network, demand = scenario.network, scenario.demand
        used = acyclic(network, origins)
        link = used.link.astype(np.int64)
        zone = np.repeat(np.arange(network.n_zones), np.diff(used.start))
        opens = np.diff(zone * network.n_nodes + network.head[link], prepend=-1) != 0
        head, tail = np.cumsum(opens), np.empty(link.size, np.int64)
        target, vertex = np.empty(demand.trips.size, np.int64), np.zeros(network.n_nodes, np.int64)
        for origin in range(network.n_zones):
            entries, cells = (slice(*at[origin : origin + 2]) for at in (used.start, demand.start))
            nodes = network.head[link[entries]]
            vertex[nodes] = head[entries]
            tail[entries] = vertex[network.tail[link[entries]]]
            target[cells] = vertex[network.zone_nodes[demand.destination[cells]]]
            vertex[nodes] = 0
        first = np.concatenate([[0], np.flatnonzero(opens), [link.size]])
        share = used.flow / np.bincount(head, used.flow)[head]
        return cls(network.n_links, first, link, tail, head, share, target)

    def load(self, trips: ArrayLike, extra: Floats | None = None) -> Floats:
        """Return the flows [entry] of trips [cell], and of `extra` [entry] flow that ends there."""
        flows = np.zeros(self.link.size) if extra is None else np.zeros(self.link.size) + extra
        arriving = np.bincount(self.target, np.asarray(trips, np.float64), self.first.size - 1)
        _push_back(self.tail, self.head, self.share, arriving.astype(np.float64), flows)
        return flows

    def on_links(self, flows: Floats) -> Floats:
        """Add up flows [entry] by link."""
        return np.bincount(self.link, flows, self.n_links).astype(np.float64)

    def mean_sums(self, values: ArrayLike) -> Floats:
        """Return [vertex] the sum of `values` [link] from the origin, averaged over routes.

        At `target`, that is the product of `values` with the share matrix of all links.
        """
        sums = np.zeros(self.first.size - 1)
        by_entry = np.asarray(values, np.float64)[self.link]
        _sum_forward(self.tail, self.head, self.share, by_entry, sums)
        return sums

    def shares(self, links: ArrayLike) -> sparse.csr_array:
        """Return P [chosen link, cell]: the share of each cell's trips that uses each link."""
        distinct, order = np.unique(np.asarray(links, np.int64), return_inverse=True)
        row = np.full(self.n_links, -1)
        row[distinct] = np.arange(distinct.size)
        return self.grouped_shares(row[self.link], distinct.size)[order]

    def grouped_shares(self, row: Ints, n_rows: int, weight: ArrayLike = 1.0) -> sparse.csr_array:
        """Return [row, cell] the entries' shares times `weight`, summed by `row` [entry], or -1."""
        if row.shape != self.link.shape or row.max(initial=-1) >= n_rows:
            raise ValueError(f"row must have shape {self.link.shape}, and stay below {n_rows}")
        start, room = np.zeros(self.first.size, np.int64), 8 * self.link.size + n_rows
        weights = np.zeros(row.size) + np.asarray(weight, np.float64)
        while True:
            lists = start, np.empty(room, np.int64), np.empty(room), np.full(n_rows, -1)
            if _merge(self.first, self.tail, self.share, row.astype(np.int64), weights, *lists):
                break
            room *= 4
        parts = lists[2][: start[-1]], lists[1][: start[-1]], start
        return sparse.csr_array(parts, (start.size - 1, n_rows))[self.target].T.tocsr()


@bare_kernel
def _push_back(tail: Ints, head: Ints, share: Floats, arriving: Floats, flows: Floats) -> None:
    for entry in range(tail.size - 1, -1, -1):
        flows[entry] += share[entry] * arriving[head[entry]]
        arriving[tail[entry]] += flows[entry]


@bare_kernel
def _sum_forward(tail: Ints, head: Ints, share: Floats, values: Floats, sums: Floats) -> None:
    for entry in range(tail.size):
        sums[head[entry]] += share[entry] * (sums[tail[entry]] + values[entry])


@bare_kernel
def _merge(
    first: Ints,
    tail: Ints,
    share: Floats,
    row: Ints,
    weight: Floats,
    start: Ints,
    rows: Ints,
    values: Floats,
    place: Ints,
) -> bool:
    """List the rows behind each vertex, from its tails' lists. Return False if out of room."""
    end = 0
    for vertex in range(first.size - 1):
        if end + place.size > rows.size:
            return False
        for entry in range(first[vertex], first[vertex + 1]):
            stop = start[tail[entry] + 1]
            for k in range(start[tail[entry]], stop + (row[entry] >= 0)):  # The last is its own.
                which = rows[k] if k < stop else row[entry]
                if place[which] < start[vertex]:
                    place[which], rows[end], values[end] = end, which, 0.0
                    end += 1
                values[place[which]] += share[entry] * (values[k] if k < stop else weight[entry])
        start[vertex + 1] = end
    return True
