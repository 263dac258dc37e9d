"""A few routes that add up to given per-origin flows."""

import numpy as np
from tabench import Batches, Floats, Graph, Ints, bare_kernel
from tabench.simd import LANES

from tabench_gp.routes import Routes

# Trips that are left over, below this share of their pair's, are rounding.
_RESIDUE = 2.0**-40


@bare_kernel
def _widest_route(g: Graph, left: Floats, root: int, vertex: int, room: Ints) -> tuple[int, float]:
    """Go back along the largest flows. Return the route's length, and what it can carry."""
    size, width = 0, np.inf
    while vertex != root:
        widest = 0.0
        for link in g.in_link[g.in_first[vertex] : g.in_first[vertex + 1]]:
            if left[link] > widest and (g.tail[link] >= g.n_ends or g.tail[link] == root):
                widest, room[size] = left[link], link
        if not widest:
            return 0, 0.0
        vertex, size, width = g.tail[room[size]], size + 1, min(width, widest)
    return size, width


@bare_kernel
def decompose(
    g: Graph,
    batches: Batches,
    batch: int,
    warm: tuple[Ints, Ints, Floats],
    left: Floats,
    out: Routes,
) -> bool:
    """Fill `out` from the arrays of acyclic `OriginFlows`, and say whether it had room.

    Each route uses up a link or a pair. A pair's routes are then scaled to its exact trips, so that
    rounding errors are not inherited. `left` [link] is scratch.
    """
    start, links, flows = warm
    pair = routes = 0
    for lane in range(LANES):
        zone, root = batches.zone[batch, lane], batches.root[batch, lane]
        if zone < 0:
            break
        for link in range(left.size):
            left[link] = 0.0
        for entry in range(start[zone], start[zone + 1]):
            left[links[entry]] = flows[entry]
        for row in range(batches.first[batch], batches.first[batch + 1]):
            trips, served = batches.trips[row, lane], 0.0
            if not trips:
                continue
            while trips - served > _RESIDUE * trips:
                room = out.link[out.start[routes] :]
                if room.size < g.vertex.size:
                    return False
                size, width = _widest_route(g, left, root, batches.target[row], room)
                if not size:
                    break
                flow = out.flow[routes] = min(width, trips - served)
                for link in room[:size]:
                    left[link] -= flow
                out.start[routes + 1] = out.start[routes] + size
                served, routes = served + flow, routes + 1
            for route in range(out.first[pair], routes):
                out.flow[route] = out.flow[route] / served * trips
            pair += 1
            out.first[pair] = routes
    return True
