"""The working routes of each OD pair, and how shortest-path trees renew them."""

from typing import NamedTuple

import numpy as np
from tabench import Batches, Floats, Forest, Graph, Ints, bare_kernel, inline_kernel
from tabench.simd import LANES, first_lane

# A new route must save more than rounding can.
_CLEARLY = 1 - 2.0**-49


class Routes(NamedTuple):
    """The routes of one batch of origins. Its pairs go by lane, and then by row of `Batches`."""

    first: Ints  # [pair + 1] -> route
    start: Ints  # [route + 1] Route r has link[start[r]:start[r + 1]], from its end backwards.
    link: Ints
    flow: Floats  # [route]

    def trimmed(self) -> "Routes":
        """Return a copy without the spare room."""
        start = self.start[: self.first[-1] + 1].copy()
        link, flow = self.link[: start[-1]].copy(), self.flow[: start.size - 1].copy()
        return Routes(self.first, start, link, flow)


def empty_routes(pairs: int, routes: int, links: Ints) -> Routes:
    """Return pairs without routes, with room for this many, whose links go in `links`."""
    first, start = np.zeros(pairs + 1, np.int64), np.zeros(routes + 1, np.int64)
    return Routes(first, start, links, np.empty(routes))


@inline_kernel
def route_cost(costs: Floats, links: Ints) -> float:
    """Return the sum of the links' costs."""
    cost = 0.0
    for link in links:
        cost += costs[link]
    return cost


@bare_kernel
def list_trees(g: Graph, forest: Forest, via: Ints) -> None:
    """Fill `via` [lane, vertex] with the tree link into each vertex that has one."""
    for link in g.in_link:
        lanes, head = forest.on_tree[link], g.head[link]
        while lanes:
            via[first_lane(lanes), head] = link
            lanes &= lanes - 1


@bare_kernel
def renew(
    g: Graph,
    costs: Floats,
    forest: Forest,
    via: Ints,
    batches: Batches,
    batch: int,
    old: Routes,
    out: Routes,
) -> bool:
    """Keep the used routes, and add the tree's where it is cheaper. Say whether `out` had room.

    The tree's route takes all the trips of a pair that has no other.
    """
    pair = routes = size = 0
    for lane in range(LANES):
        for row in range(batches.first[batch], batches.first[batch + 1]):
            if not batches.trips[row, lane]:
                continue
            held = old.start[old.first[pair + 1]] - old.start[old.first[pair]]
            if size + held + g.vertex.size > out.link.size:
                return False
            least = np.inf
            for route in range(old.first[pair], old.first[pair + 1]):
                if old.flow[route] > 0.0:
                    cost = 0.0
                    for link in old.link[old.start[route] : old.start[route + 1]]:
                        out.link[np.uint64(size)] = link
                        cost += costs[link]
                        size += 1
                    out.flow[routes], out.start[routes + 1] = old.flow[route], size
                    least, routes = min(least, cost), routes + 1
            vertex = np.uint32(batches.target[row])
            if forest.label[vertex, lane] < least * _CLEARLY:
                end, cost = size, 0.0
                while vertex != forest.root[lane]:
                    link = out.link[end] = via[lane, vertex]
                    vertex, cost, end = g.tail[link], cost + costs[link], end + 1
                if cost < least:  # So it is none of the others, which were summed in this order.
                    out.flow[routes] = batches.trips[row, lane] if least == np.inf else 0.0
                    out.start[routes + 1] = size = end
                    routes += 1
            pair += 1
            out.first[pair] = routes
    return True


@bare_kernel
def add_up(routes: Routes, first_pair: int, end_pair: int, flows: Floats) -> None:
    """Add the flows of these pairs to `flows` [link]."""
    for route in range(routes.first[first_pair], routes.first[end_pair]):
        flow = routes.flow[route]
        for link in routes.link[routes.start[route] : routes.start[route + 1]]:
            flows[link] += flow
