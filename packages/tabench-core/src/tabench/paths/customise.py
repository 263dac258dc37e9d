"""The part of the hierarchy that depends on link costs, and the way back from arcs to links."""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Bools, Floats, Ints
from tabench.compiled.kernel import bare_kernel, inline_kernel
from tabench.paths.hierarchy import Hierarchy
from tabench.simd import load_pair, minimum, select, store, swap

_EDGE_SPAN = 2**26  # Two edge numbers below this fit in one float64.


class Arcs(NamedTuple):
    """The arcs of one direction that shortest paths need, grouped by their lower vertex."""

    first: Ints  # [vertex + 1]
    upper: Ints  # [slot] -> vertex
    weight: Floats  # [slot]
    arc: Ints  # [slot] -> arc


class Weights(NamedTuple):
    """A customised hierarchy. Every shortest path climbs along `up`, then descends along `down`."""

    basic: Floats  # [edge, 2] The cheapest way along each arc through lower vertices only.
    via: Floats  # [edge, 2] That way: -1 - link, or i * _EDGE_SPAN + j for lower edges i < j.
    exact: Floats  # [edge, 2] The true distance.
    up: Arcs
    down: Arcs
    wanted: Bools  # [vertex] Whether it is a target, or on the way down to one.


def empty_weights(h: Hierarchy) -> Weights:
    """Return room for `customise`."""
    edges = h.upper.size
    assert edges < _EDGE_SPAN

    def arcs() -> Arcs:
        upper, arc = np.empty((2, edges + 1), np.uint32)
        return Arcs(np.zeros_like(h.first), upper, np.empty(edges + 1), arc)

    basic, via, exact = np.empty((3, edges, 2))
    return Weights(basic, via, exact, arcs(), arcs(), np.empty(h.first.size - 1, np.bool_))


def customise(h: Hierarchy, costs: Floats, targets: Bools, weights: Weights) -> None:
    """Fill `weights` for searches that must reach the `targets` [vertex]."""
    weights.basic.fill(np.inf)
    _basic(h, costs, weights.basic, weights.via)
    np.copyto(weights.exact, weights.basic)
    _perfect(h, weights.exact)
    np.copyto(weights.wanted, targets)
    _keep_arcs(h, weights)


@bare_kernel
def _basic(h: Hierarchy, costs: Floats, basic: Floats, via: Floats) -> None:
    for link in range(costs.size):
        arc = h.link_arc[link]
        if arc >= 0 and costs[link] < basic[arc >> 1, arc & 1]:
            basic[arc >> 1, arc & 1] = costs[link]
            via[arc >> 1, arc & 1] = -1 - link
    triangle = np.uint64(0)
    for vertex in range(h.n_ends, h.first.size - 1):
        end = h.first[vertex + 1]
        for i in range(h.first[vertex], end):
            back, row = swap(load_pair(basic, i)), h.first[h.upper[i]]
            for j in range(i + 1, end):
                edge = row + h.third[triangle]
                triangle += np.uint64(1)
                new, old = back + load_pair(basic, j), load_pair(basic, edge)
                store(basic, edge, minimum(new, old))
                store(via, edge, select(new < old, float(i * _EDGE_SPAN + j), load_pair(via, edge)))


@bare_kernel
def _perfect(h: Hierarchy, exact: Floats) -> None:
    following = h.third.size
    for vertex in range(h.first.size - 2, h.n_ends - 1, -1):
        start, end = np.int64(h.first[vertex]), np.int64(h.first[vertex + 1])
        following -= (end - start) * (end - start - 1) // 2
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
def _offer(h: Hierarchy, w: Weights, arcs: Arcs, slot: int, edge: int, side: int) -> bool:
    """Write an arc to a slot, and say whether it should stay: no path beats it."""
    weight = w.basic[edge, side]
    arcs.upper[slot], arcs.weight[slot], arcs.arc[slot] = h.upper[edge], weight, 2 * edge + side
    return (weight <= w.exact[edge, side]) & (weight < np.inf)


@bare_kernel
def _keep_arcs(h: Hierarchy, w: Weights) -> None:
    ups = downs = np.uint32(0)
    for vertex in range(w.wanted.size):
        wanted = w.wanted[vertex]
        for edge in range(h.first[vertex], h.first[vertex + 1]):
            ups = np.uint32(ups + _offer(h, w, w.up, ups, edge, 0))
            kept = _offer(h, w, w.down, downs, edge, 1) & wanted
            w.wanted[h.upper[edge]] |= kept
            downs = np.uint32(downs + kept)
        w.up.first[vertex + 1], w.down.first[vertex + 1] = ups, downs


@bare_kernel
def unpack(via: Floats, on_arcs: Floats, on_links: Floats) -> None:
    """Move the flows [arc] of shortcuts down to their halves, and so to the links."""
    for arc in range(on_arcs.size - 1, -1, -1):
        flow = on_arcs[arc]
        if flow:
            side = arc & 1
            way = np.int64(via[arc >> 1, side])
            if way < 0:
                on_links[-1 - way] += flow
            else:
                on_arcs[2 * (way // _EDGE_SPAN) + 1 - side] += flow
                on_arcs[2 * (way % _EDGE_SPAN) + side] += flow
