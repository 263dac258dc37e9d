"""The knots of a bush: the parts in which there is a choice of route.

Most of a bush is a tree, whose flows no shift can change. Without those links it falls into knots,
each of which is entered at one vertex. Equilibrium within the bush needs labels only from there.
"""

from typing import NamedTuple

import numpy as np
from tabench import Floats, Graph, Ints, bare_kernel
from tabench.simd import LANES

from tabench_bush.bushes import Bushes

# Rows of `scratch` [row, vertex].
_PLACE, _PARENT, _ROLE, _NODE = range(4)
_OUTSIDE, _ENTRANCE, _INSIDE = range(3)


class Knots(NamedTuple):
    """The knots of a batch. Each lane numbers its own nodes from 0, in topological order."""

    start: Ints  # [lane + 1] The lane's node n is row start[lane] + n of `first`.
    first: (
        Ints  # [row + 1] The arcs into a node are first[row]:first[row + 1]; none at an entrance.
    )
    tail: Ints  # [arc] -> node
    link: Ints  # [arc]
    entry: Ints  # [arc] -> entry of the bushes
    flow: Floats  # [arc] Shifts change this, and `Bushes.flow` is brought up to date later.
    moving: Ints  # [lane] Whether the last pass shifted anything.

    def trimmed(self) -> "Knots":
        """Return a copy without the spare room."""
        first = self.first[: self.start[-1] + 1]
        arcs = (array[: first[-1]].copy() for array in (self.tail, self.link, self.entry))
        tail, link, entry = arcs
        flow = self.flow[: first[-1]].copy()
        return Knots(self.start.copy(), first.copy(), tail, link, entry, flow, self.moving.copy())


def empty_knots(n_vertices: int, n_links: int) -> Knots:
    """Return room for any batch."""
    start, first = np.zeros(LANES + 1, np.int64), np.zeros(LANES * n_vertices + 1, np.uint32)
    tail, link, entry = np.empty((3, LANES * n_links), np.uint32)
    return Knots(start, first, tail, link, entry, np.empty(link.size), np.ones(LANES, np.uint8))


@bare_kernel
def _mark(g: Graph, bushes: Bushes, lane: int, root: int, scratch: Ints, firsts: Ints) -> int:
    """Give each place in the bush's order its role and its first entry. Count the places.

    The first entries form a tree, and every other entry closes a loop with it.
    """
    place, parent, role = scratch[_PLACE], scratch[_PARENT], scratch[_ROLE]
    place[root], role[0], count, previous = 0, _OUTSIDE, 1, root
    for entry in range(bushes.start[lane], bushes.start[lane + 1]):
        link = bushes.link[entry]
        head, a = g.head[link], place[g.tail[link]]
        if head != previous:
            place[head], parent[count], role[count], firsts[count] = count, a, _OUTSIDE, entry
            count, previous = count + 1, head
            continue
        b = place[head]
        while a != b:
            later = max(a, b)
            role[later], a, b = _INSIDE, min(a, b), parent[later]
        role[a] = max(role[a], _ENTRANCE)
    firsts[count] = bushes.start[lane + 1]
    return count


@bare_kernel
def find_knots(
    g: Graph, roots: Ints, bushes: Bushes, scratch: Ints, firsts: Ints, out: Knots
) -> None:
    """Fill `out` with the knots of a batch. `firsts` [vertex + 1] is scratch too."""
    rows = arcs = 0
    for lane in range(LANES):
        count = _mark(g, bushes, lane, roots[lane], scratch, firsts) if roots[lane] >= 0 else 0
        for place in range(count):
            if scratch[_ROLE, place] == _OUTSIDE:
                continue
            if scratch[_ROLE, place] == _INSIDE:
                for entry in range(firsts[place], firsts[place + 1]):
                    link = bushes.link[entry]
                    out.tail[arcs] = scratch[_NODE, scratch[_PLACE, g.tail[link]]]
                    out.link[arcs], out.entry[arcs] = link, entry
                    out.flow[arcs] = bushes.flow[entry]
                    arcs += 1
            scratch[_NODE, place] = rows - out.start[lane]
            rows += 1
            out.first[rows] = arcs
        out.start[lane + 1] = rows
