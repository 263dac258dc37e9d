"""The part of the hierarchy that depends on link costs, and the way back from arcs to links.

Each kernel treats one part of the hierarchy; `jobs.py` says in which order.
"""

from typing import Any, NamedTuple

import numpy as np

from tabench.arrays import Bools, Floats, Ints
from tabench.compiled.kernel import bare_kernel, inline_kernel
from tabench.paths.hierarchy import Hierarchy
from tabench.simd import load_pair, minimum, select, store, swap

EDGE_SPAN = 2**26  # Two edge numbers below this fit in one float64.


class Arcs(NamedTuple):
    """The arcs of one direction that shortest paths need, grouped by their lower vertex."""

    slots: Ints  # [vertex, 2] Its first slot, and the one after its last.
    upper: Ints  # [slot] -> vertex
    weight: Floats  # [slot]
    arc: Ints  # [slot] -> arc


class Weights(NamedTuple):
    """A customised hierarchy. Every shortest path climbs along `up`, then descends along `down`."""

    # After its edges, `basic` and `via` have one more copy of the top's edges for each thread.
    basic: Floats  # [edge, 2] The cheapest way along each arc through lower vertices only.
    via: Floats  # [edge, 2] That way: -1 - link, or i * EDGE_SPAN + j for lower edges i < j.
    exact: Floats  # [edge, 2] The true distance.
    up: Arcs
    down: Arcs
    wanted: Bools  # [vertex] Whether it is a target, in the top, or on the way down to a target.


class Loads(NamedTuple):
    """Flows on their way from the sweeps to the links. The arcs' are zero between calls."""

    quanta: float  # To a vehicle; 0 if nothing is loaded.
    on_arcs: Ints  # [thread, arc] In whole quanta, whose sums do not depend on their order.
    passed_down: Floats  # [arc] From the shortcuts of which it is a half.
    on_links: Floats  # [link]


def empty_weights(h: Hierarchy, threads: int) -> Weights:
    """Return room for customising on this many threads."""
    vertices, edges = h.first.size - 1, h.upper.size
    rows = edges + threads * (edges - int(h.first[h.part_vertex[-2]]))

    def arcs() -> Arcs:
        upper, arc = np.empty((2, edges), np.uint32)
        return Arcs(np.empty((vertices, 2), np.uint32), upper, np.empty(edges), arc)

    basic, via, exact = np.full((rows, 2), np.inf), np.zeros((rows, 2)), np.empty((edges, 2))
    return Weights(basic, via, exact, arcs(), arcs(), np.empty(vertices, np.bool_))


@inline_kernel
def _edges(h: Hierarchy, part: int) -> tuple[int, int]:
    return h.first[h.part_vertex[part]], h.first[h.part_vertex[part + 1]]


@bare_kernel
def price_links(h: Hierarchy, costs: Floats, w: Weights, part: int) -> None:
    """Give each arc the cost of its cheapest link."""
    start, end = _edges(h, part)
    for edge in range(start, end):
        w.basic[edge, 0] = w.basic[edge, 1] = np.inf
    for k in range(np.uint64(h.part_link[part]), np.uint64(h.part_link[part + 1])):
        edge, side, link = h.link_arc[k] // np.uint32(2), h.link_arc[k] % np.uint32(2), h.link[k]
        if costs[link] < w.basic[edge, side]:
            w.basic[edge, side], w.via[edge, side] = costs[link], -1.0 - link


@bare_kernel
def add_shortcuts(h: Hierarchy, w: Weights, part: int, copy: int) -> None:
    """Offer each way through a vertex to the arc that spans it; in the top, to that `copy`."""
    top, end = _edges(h, h.part_vertex.size - 2)
    to_copy, triangle = np.uint64(copy * (end - top)), np.uint64(h.part_triangle[part])
    for vertex in range(h.part_vertex[part], h.part_vertex[part + 1]):
        end = h.first[vertex + 1]
        for i in range(h.first[vertex], end):
            back, row = swap(load_pair(w.basic, i)), np.uint64(h.first[h.upper[i]])
            row += to_copy if row >= top else np.uint64(0)
            for j in range(i + 1, end):
                edge = row + h.third[triangle]
                triangle += np.uint64(1)
                new, old = back + load_pair(w.basic, j), load_pair(w.basic, edge)
                way = select(new < old, float(i * EDGE_SPAN + j), load_pair(w.via, edge))
                store(w.basic, edge, minimum(new, old))
                store(w.via, edge, way)


@bare_kernel
def merge_copies(h: Hierarchy, w: Weights) -> None:
    """Fold the threads' copies into the top, and clear them. Ties go to the lowest way."""
    top, end = _edges(h, h.part_vertex.size - 2)
    for copy in range(end, len(w.basic), max(end - top, 1)):
        for edge in range(top, end):
            source = copy + edge - top
            new, old = load_pair(w.basic, source), load_pair(w.basic, edge)
            new_way, old_way = load_pair(w.via, source), load_pair(w.via, edge)
            better = (new < old) | ((new <= old) & (new_way < old_way))
            store(w.basic, edge, minimum(new, old))
            store(w.via, edge, select(better, new_way, old_way))
            w.basic[source, 0] = w.basic[source, 1] = np.inf


@bare_kernel
def find_distances(h: Hierarchy, w: Weights, part: int) -> None:
    """Fill `exact` from the top down. Non-through vertices keep their basic weights."""
    first_edge, end_edge = _edges(h, part)
    exact, following = w.exact, h.part_triangle[part + 1]
    for edge in range(first_edge, end_edge):
        store(exact, edge, load_pair(w.basic, edge))
    if part == 0:
        return
    for vertex in range(h.part_vertex[part + 1] - 1, h.part_vertex[part] - 1, -1):
        start, end = int(h.first[vertex]), int(h.first[vertex + 1])
        following -= np.int64(end - start) * (np.int64(end - start) - 1) // 2
        triangle = np.uint64(following)
        for i in range(start, end):
            near, row = load_pair(exact, i), h.first[h.upper[i]]
            best = near
            for j in range(i + 1, end):
                across, far = load_pair(exact, row + h.third[triangle]), load_pair(exact, j)
                triangle += np.uint64(1)
                store(exact, j, minimum(near + across, far))
                best = minimum(far + swap(across), best)
            store(exact, i, best)


@inline_kernel
def _offer(h: Hierarchy, w: Weights, arcs: Arcs, slot: Any, edge: int, side: int) -> bool:
    """Write an arc to a slot, and say whether it should stay: no path beats it."""
    weight = w.basic[edge, side]
    arcs.upper[slot], arcs.weight[slot], arcs.arc[slot] = h.upper[edge], weight, 2 * edge + side
    return (weight <= w.exact[edge, side]) & (weight < np.inf)


@bare_kernel
def keep_arcs(h: Hierarchy, w: Weights, part: int) -> None:
    """Fill `up` and `down`, and want the vertices above the wanted ones."""
    ups = downs = h.first[h.part_vertex[part]]
    for vertex in range(np.uint64(h.part_vertex[part]), np.uint64(h.part_vertex[part + 1])):
        wanted = w.wanted[vertex]
        w.up.slots[vertex, 0], w.down.slots[vertex, 0] = ups, downs
        for edge in range(h.first[vertex], h.first[vertex + np.uint64(1)]):
            ups = np.uint32(ups + _offer(h, w, w.up, ups, edge, 0))
            kept = _offer(h, w, w.down, downs, edge, 1) & wanted
            if kept > w.wanted[h.upper[edge]]:
                w.wanted[h.upper[edge]] = True
            downs = np.uint32(downs + kept)
        w.up.slots[vertex, 1], w.down.slots[vertex, 1] = ups, downs


@bare_kernel
def unpack(h: Hierarchy, via: Floats, loads: Loads, part: int) -> None:
    """Move flows from shortcuts down to their halves, and so to the links."""
    start, end = _edges(h, part)
    own, passed_down = loads.on_arcs[0], loads.passed_down
    for thread in range(1, len(loads.on_arcs)):
        mine, others = own[2 * start : 2 * end], loads.on_arcs[thread, 2 * start : 2 * end]
        for k in range(mine.size):
            mine[k] += others[k]
            others[k] = 0
    quantum = 1 / loads.quanta
    for step in range(2 * (np.int64(end) - np.int64(start))):
        arc = np.uint32(2 * end - 1 - step)
        flow = own[arc] * quantum + passed_down[arc]
        if flow:
            side, own[arc], passed_down[arc] = arc & 1, 0, 0.0
            way = np.int64(via[arc >> 1, side])
            if way < 0:
                loads.on_links[-1 - way] = flow
            else:
                passed_down[np.uint32(2 * (way // EDGE_SPAN) + 1 - side)] += flow
                passed_down[np.uint32(2 * (way % EDGE_SPAN) + side)] += flow
