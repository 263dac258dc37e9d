"""The part of the hierarchy that depends only on topology (Dibbelt, Strasser & Wagner 2016).

A *vertex* is a node renumbered by rank. Non-through nodes rank lowest and keep only their incoming
links, so no route passes them; a search from one starts at the heads of its outgoing links.
An *edge* joins a vertex to a higher one. It has two *arcs*: 2 * edge goes up, 2 * edge + 1 down.

The vertices fall into *parts*, each a range: first the non-through ones, then districts that share
no edge, and so can be worked on at the same time, and last the *top*, which separates them.
"""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Bools, Ints
from tabench.compiled.kernel import bare_kernel
from tabench.paths.ordering import eliminate, postorder, sorted_unique
from tabench.road.network import Network

_DISTRICTS = 5  # No subtree below the top holds more than 1 / this of the work.
_LEAST_WORK = 50_000  # Nor is one split that takes only microseconds.


class Hierarchy(NamedTuple):
    """The filled graph. Any two higher neighbours of a through vertex are joined by an edge."""

    first: Ints  # [vertex + 1] A vertex's edges are first[v]:first[v + 1], by rising upper end.
    upper: Ints  # [edge] -> vertex
    # For each through vertex, and each two of its edges i < j in turn: the place of the edge
    # upper[i] - upper[j] among the edges of upper[i].
    third: Ints  # [triangle]
    link: Ints  # [k] By arc. Loops, and links that leave a non-through node, are left out.
    link_arc: Ints  # [k] -> arc
    part_vertex: Ints  # [part + 1] Where each part begins among the vertices,
    part_triangle: Ints  # [part + 1] the triangles
    part_link: Ints  # [part + 1] and `link`.


def build_hierarchy(network: Network) -> tuple[Hierarchy, Ints]:
    """Return the hierarchy, and the vertex [node]."""
    n, through = network.n_nodes, network.through
    usable = np.flatnonzero(through[network.tail] & (network.tail != network.head))
    inner = usable[through[network.head[usable]]]
    order, low, high = eliminate(n, network.tail[inner], network.head[inner])
    vertex, parts = _ranks(order, low, high, through)

    tail, head = vertex[network.tail[usable]], vertex[network.head[usable]]
    link_keys = np.minimum(tail, head) * n + np.maximum(tail, head)
    keys = sorted_unique(np.concatenate([vertex[low] * n + vertex[high], link_keys]))
    degree = np.bincount(keys // n, minlength=n)
    first = np.append(0, np.cumsum(degree))
    degree[: parts[1]] = 0
    triangles = np.append(0, np.cumsum(degree * (degree - 1) // 2))
    arc = 2 * np.searchsorted(keys, link_keys) + (tail > head)
    arc, link = np.divmod(np.sort(arc * network.n_links + usable), network.n_links)
    hierarchy = Hierarchy(
        first=first.astype(np.uint32),
        upper=(keys % n).astype(np.uint32),
        third=np.empty(triangles[-1], np.uint16),
        link=link.astype(np.uint32),
        link_arc=arc.astype(np.uint32),
        part_vertex=parts,
        part_triangle=triangles[parts],
        part_link=np.searchsorted(arc, 2 * first[parts]),
    )
    _list_triangles(hierarchy)
    return hierarchy, vertex


def _ranks(order: Ints, low: Ints, high: Ints, through: Bools) -> tuple[Ints, Ints]:
    """Return the vertex [node], and where each part begins.

    Any order in which the elimination tree's children precede their parents has the same fill-in.
    This one keeps subtrees together, so that neighbours are close in memory.
    """
    n = order.size
    step = np.empty(n, np.int64)
    step[order] = np.arange(n)
    parent_step = np.full(n, n)
    np.minimum.at(parent_step, low, step[high])
    parent = np.append(order, n)[parent_step]
    degree = np.bincount(low, minlength=n)
    own_work = (degree * (degree + 5) // 2 + 1) * through
    work, rank = np.append(own_work, 0), np.empty(n, np.int64)
    postorder(order, parent, work, np.ones(n + 1, np.int64), rank)

    most = max(work[n] // _DISTRICTS, _LEAST_WORK)
    top = np.append(work[:n] > most, True)
    nodes = np.argsort(rank + n * through + n * top[:n])
    vertex = np.empty(n, np.int64)
    vertex[nodes] = np.arange(n)

    # Small subtrees are joined, so that no part is much smaller than the others.
    ends, lowest_top = n - through.sum(), n - top[:n].sum()
    roots = np.flatnonzero((top[parent] & ~top[:n] & through)[nodes])
    done = np.cumsum(own_work[nodes])[roots] // (most // 2)
    cuts = roots[:-1][np.diff(done, prepend=0)[:-1] > 0] + 1
    return vertex, np.array([0, ends, *cuts, lowest_top, n], np.int64)


@bare_kernel
def _list_triangles(h: Hierarchy) -> None:
    triangle = np.uint64(0)
    for vertex in range(h.part_vertex[1], h.first.size - 1):
        end = h.first[vertex + 1]
        for i in range(h.first[vertex], end):
            row = h.upper[h.first[h.upper[i]] :]
            place = np.uint64(0)
            for far in h.upper[i + 1 : end]:
                while row[place] != far:
                    place += np.uint64(1)
                h.third[triangle] = place
                triangle += np.uint64(1)
                place += np.uint64(1)
