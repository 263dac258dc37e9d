"""The part of the hierarchy that depends only on topology (Dibbelt, Strasser & Wagner 2016).

A *vertex* is a node renumbered by rank. Non-through nodes rank lowest and keep only their incoming
links, so no route passes them; a search from one starts at the heads of its outgoing links.
An *edge* joins a vertex to a higher one. It has two *arcs*: 2 * edge goes up, 2 * edge + 1 down.
"""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Ints
from tabench.compiled.kernel import bare_kernel
from tabench.paths.ordering import eliminate, postorder, sorted_unique
from tabench.road.network import Network


class Hierarchy(NamedTuple):
    """The filled graph. Any two higher neighbours of a through vertex are joined by an edge."""

    n_ends: int  # Vertices below this are the non-through nodes.
    first: Ints  # [vertex + 1] A vertex's edges are first[v]:first[v + 1], by rising upper end.
    upper: Ints  # [edge] -> vertex
    link_arc: Ints  # [link] -> arc; -1 for a loop, or a link that leaves a non-through node.
    # For each through vertex, and each two of its edges i < j in turn: the place of the edge
    # upper[i] - upper[j] among the edges of upper[i].
    third: Ints  # [triangle]


def build_hierarchy(network: Network) -> tuple[Hierarchy, Ints]:
    """Return the hierarchy, and the vertex [node]."""
    n, through = network.n_nodes, network.through
    usable = through[network.tail] & (network.tail != network.head)
    inner = usable & through[network.head]
    order, low, high = eliminate(n, network.tail[inner], network.head[inner])
    vertex = _ranks(order, low, high, through)

    tail, head = vertex[network.tail], vertex[network.head]
    link_keys = np.minimum(tail, head) * n + np.maximum(tail, head)
    keys = sorted_unique(np.concatenate([vertex[low] * n + vertex[high], link_keys[usable]]))
    degree = np.bincount(keys // n, minlength=n)
    n_ends = n - int(through.sum())
    hierarchy = Hierarchy(
        n_ends=n_ends,
        first=np.append(0, np.cumsum(degree)).astype(np.uint32),
        upper=(keys % n).astype(np.uint32),
        link_arc=np.where(usable, 2 * np.searchsorted(keys, link_keys) + (tail > head), -1),
        third=np.empty((degree * (degree - 1) // 2)[n_ends:].sum(), np.uint16),
    )
    _list_triangles(hierarchy)
    return hierarchy, vertex


def _ranks(order: Ints, low: Ints, high: Ints, through: np.ndarray) -> Ints:
    """Renumber along the elimination tree: the fill-in stays, and neighbours are close in memory."""
    n = order.size
    step = np.empty(n, np.int64)
    step[order] = np.arange(n)
    parent_step = np.full(n, n)
    np.minimum.at(parent_step, low, step[high])
    rank = np.empty(n, np.int64)
    postorder(order, np.append(order, n)[parent_step], np.ones(n + 1, np.int64), rank)
    vertex = np.empty(n, np.int64)
    vertex[np.argsort(rank + n * through)] = np.arange(n)
    return vertex


@bare_kernel
def _list_triangles(h: Hierarchy) -> None:
    triangle = np.uint64(0)
    for vertex in range(h.n_ends, h.first.size - 1):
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
