"""Improving a bush: drop the links that it does not use, and add short cuts that close no cycle."""

import numpy as np
from tabench import Floats, Graph, Ints, bare_kernel
from tabench.simd import LANES

from tabench_bush.bushes import Bushes, Draft, append_sorted

# Rows of `labels` [row, vertex]. LEAVING is CHEAPEST where a route may go on, and inf elsewhere.
CHEAPEST, LEAVING, DEAREST, INFLOW = range(4)
# A short cut must save more than rounding can.
_CLEARLY = 1 - 2.0**-50


@bare_kernel
def _prune(
    g: Graph, costs: Floats, old: Bushes, lane: int, root: int, labels: Floats, d: Draft
) -> int:
    """Draft each vertex's used links, and its cheapest from an earlier one. Count the vertices."""
    leaving, dearest, inflow = labels[LEAVING], labels[DEAREST], labels[INFLOW]
    for vertex in range(leaving.size):
        labels[CHEAPEST, vertex], leaving[vertex] = 0.0, np.inf
    leaving[root], dearest[root], inflow[root] = 0.0, 0.0, 1.0
    entry, end = old.start[lane], old.start[lane + 1]
    count = size = 0
    while entry < end:
        vertex, first = g.head[old.link[entry]], size
        low, high, arriving = np.inf, 0.0, 0.0
        while entry < end and g.head[old.link[entry]] == vertex:
            link, flow = old.link[entry], old.flow[entry]
            tail = g.tail[link]
            # Flow out of a vertex that none reaches is left by rounding, and no shift can move it.
            if min(flow, inflow[tail]) > 0.0:
                d.link[size], d.flow[size] = link, flow
                size += 1
                arriving += flow
                low = min(low, leaving[tail] + costs[link])
                high = max(high, dearest[tail] + costs[link])
            entry += 1
        best, least = np.uint32(0), np.inf
        for k in range(g.in_first[vertex], g.in_first[vertex + 1]):
            link = g.in_link[k]
            cost = leaving[g.tail[link]] + costs[link]
            best = link if cost < least else best
            least = min(least, cost)
        if least < low * _CLEARLY:
            d.link[size], d.flow[size] = best, 0.0
            size += 1
            low, high = least, max(high, dearest[g.tail[best]] + costs[best])
        labels[CHEAPEST, vertex], dearest[vertex], inflow[vertex] = low, high, arriving
        leaving[vertex] = low if vertex >= g.n_ends else np.inf
        d.first[vertex], d.end[vertex], d.extra[vertex] = first, size, -1
        d.vertices[count] = vertex
        count += 1
    return count


@bare_kernel
def _add_short_cuts(g: Graph, costs: Floats, labels: Floats, d: Draft) -> None:
    """Give each vertex its best short cut from a later vertex with a lower dearest label.

    That label never falls along a link of the bush, so no cycle forms (Bar-Gera 2002).
    """
    cheapest, leaving, dearest = labels[CHEAPEST], labels[LEAVING], labels[DEAREST]
    for link in range(costs.size):
        tail, head = g.tail[link], g.head[link]
        cost = leaving[tail] + costs[link]
        if cost < cheapest[head] * _CLEARLY and dearest[tail] < dearest[head]:
            cheapest[head], d.extra[head] = cost, link


@bare_kernel
def grow(
    g: Graph, costs: Floats, roots: Ints, old: Bushes, labels: Floats, d: Draft, out: Bushes
) -> None:
    """Fill `out` with the improved bushes of a batch."""
    for lane in range(LANES):
        size = out.start[lane]
        if roots[lane] >= 0:
            count = _prune(g, costs, old, lane, roots[lane], labels, d)
            _add_short_cuts(g, costs, labels, d)
            size = append_sorted(g, d, count, roots[lane], out, size)
        out.start[lane + 1] = size
