"""The order in which nodes are contracted: least degree first (Tinney & Walker 1967)."""

import numpy as np

from tabench.arrays import Ints
from tabench.compiled.kernel import bare_kernel, inline_kernel
from tabench.errors import InputError
from tabench.road.network import MAX_LINKS

# Road networks of a million links stay far below these. Random graphs, with no small cuts, do not.
MAX_EDGES = 2**26 - MAX_LINKS
MAX_TRIANGLES = 2_000_000_000

_OUT_OF_ROOM, _TOO_DENSE = -1, -2


def eliminate(n: int, a: Ints, b: Ints) -> tuple[Ints, Ints, Ints]:
    """Order the nodes of the undirected graph with edges (a, b), and add the fill-in.

    Return the nodes in order, and the ends of each edge of the filled graph, the earlier first.
    """
    keys = sorted_unique(np.concatenate([a * n + b, b * n + a]))
    neighbours = (keys % n).astype(np.uint32)
    degree = np.bincount(keys // n, minlength=n)
    room = 24 * (keys.size + n)
    while True:
        pool = np.empty(room, np.uint32)
        pool[: keys.size] = neighbours
        start, size = np.cumsum(degree) - degree, degree.copy()
        order = np.empty(n, np.int64)
        status = _eliminate(pool, keys.size, start, size, order, np.empty((6, 2 * n + 1), np.int64))
        if status == _TOO_DENSE:
            raise InputError(
                "the network is too densely connected for the shortest-path hierarchy "
                f"(over {MAX_TRIANGLES:,} triangles or {MAX_EDGES:,} edges).",
                remedy="Check that its links join nearby nodes, as roads do.",
            )
        if status != _OUT_OF_ROOM:
            return order, np.repeat(np.arange(n), size), pool[ranges(start, size)]
        room *= 4


def sorted_unique(values: Ints) -> Ints:
    """Return what `np.unique` does, several times faster."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]


def ranges(start: Ints, size: Ints) -> Ints:
    """Return the numbers of each range `start[k]:start[k] + size[k]` in turn."""
    return np.arange(size.sum()) + np.repeat(start - (np.cumsum(size) - size), size)


@inline_kernel
def _enqueue(after: Ints, before: Ints, node: int, bucket: int) -> None:
    after[node], before[node] = bucket, before[bucket]
    after[before[bucket]] = node
    before[bucket] = node


@inline_kernel
def _dequeue(after: Ints, before: Ints, node: int) -> None:
    after[before[node]] = after[node]
    before[after[node]] = before[node]


@bare_kernel
def _eliminate(pool: Ints, used: int, start: Ints, size: Ints, order: Ints, work: Ints) -> int:
    """Node v's neighbours are `pool[start[v]:][:size[v]]`; in the end, the later ones."""
    n = order.size
    # One circular queue for each degree d, whose head is entry n + d.
    after, before, mark, capacity = work[0], work[1], work[2], work[3]
    for bucket in range(n, 2 * n + 1):
        after[bucket] = before[bucket] = bucket
    for node in range(n):
        mark[node], capacity[node] = -1, size[node]
        _enqueue(after, before, node, n + size[node])
    least = edges = triangles = 0
    for step in range(n):
        while after[n + least] == n + least:
            least += 1
        node = order[step] = after[n + least]
        _dequeue(after, before, node)
        triangles += least * (least - 1) // 2
        edges += least
        if triangles > MAX_TRIANGLES or edges > MAX_EDGES:
            return _TOO_DENSE
        clique = pool[start[node] : start[node] + least]
        mark[node] = step
        for other in clique:
            mark[other] = step
        for other in clique:
            old = pool[start[other] : start[other] + size[other]]
            if size[other] + least > capacity[other]:
                start[other], capacity[other] = used, 2 * (size[other] + least)
                used += capacity[other]
                if used > pool.size:
                    return _OUT_OF_ROOM
            new = pool[start[other] :]
            count = np.uint64(0)
            for kept in old:
                new[count] = kept
                count += np.uint64(mark[kept] != step)
            for added in clique:
                new[count] = added
                count += np.uint64(added != other)
            size[other] = count
            _dequeue(after, before, other)
            _enqueue(after, before, other, n + size[other])
        least = max(least - 1, 0)
    return 0


@bare_kernel
def postorder(order: Ints, parent: Ints, work: Ints, size: Ints, rank: Ints) -> None:
    """Number a forest so that each subtree is a range that ends with its root.

    Parents come after children in `order`, and `parent` is `order.size` at a root. `work`
    [node + 1] is added up over subtrees. `size` [node + 1] comes in as ones.
    """
    for node in order:
        size[parent[node]] += size[node]
        work[parent[node]] += work[node]
    size[order.size] = order.size  # From here on: the end of the range that is still free.
    for step in range(order.size - 1, -1, -1):
        node = order[step]
        rank[node] = size[parent[node]] - 1
        size[parent[node]] -= size[node]
        size[node] = rank[node]
