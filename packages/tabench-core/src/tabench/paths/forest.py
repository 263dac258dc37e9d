"""Shortest-path trees on the original links, for a batch of origins, and loads along them."""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.compiled.kernel import bare_kernel, inline_kernel
from tabench.paths.batches import Batches, Graph
from tabench.simd import ALL_LANES, LANES, first_lane, load, select, splat, store

# Shortcuts add costs in another order than routes do, so a label's last few bits are off.
_ROUNDING = 2.0**-48
# A cycle of links that are tight within rounding has no link that costs this share of its label.
_SHORT = 2.0**-30


class Forest(NamedTuple):
    """The trees of one batch, in the vertices of `ShortestPaths.graph`."""

    root: Ints  # [lane] -> vertex; -1 in an unused lane.
    label: Floats  # [vertex, lane] The least cost from the root; inf if there is no route.
    on_tree: Ints  # [link] -> mask of the lanes whose tree holds the link.


@inline_kernel
def _attach(g: Graph, costs: Floats, f: Forest, vertex: int, slack: float, done: Ints) -> int:
    """Give a vertex a tree link in the lanes that lack one. Return the lanes that still do.

    A short link is taken only once its tail is attached, which keeps zero-cost cycles out.
    """
    here = load(f.label, vertex)
    lacking = (here < np.inf) & ~done[vertex]
    limit, short = here * (1.0 + slack), here * _SHORT
    for k in range(g.in_first[vertex], g.in_first[vertex + 1]):
        link = g.in_link[k]
        tail = g.tail[link]
        safe = (short < costs[link]) | done[tail]
        if tail < g.n_ends:
            safe = done[done.size // 2 + tail]
        taken = (load(f.label, tail) + costs[link] <= limit) & safe & lacking
        f.on_tree[link] |= taken
        lacking ^= taken
    done[vertex] = ALL_LANES & ~lacking
    return lacking


@bare_kernel
def grow_trees(g: Graph, costs: Floats, f: Forest, done: Ints, waiting: Ints) -> None:
    """Fill `on_tree` from the labels. `done` [2 * vertex] and `waiting` [vertex] are scratch.

    Both `on_tree` and `done` come in as zeros. The second half of `done` marks the roots.
    """
    n = waiting.size
    for lane in range(LANES):
        if f.root[lane] >= 0:
            done[f.root[lane]] |= 1 << lane
            done[n + f.root[lane]] |= 1 << lane
    for step in range(n):
        waiting[step] = n - 1 - step
    count, slack = n, _ROUNDING
    while count:
        left, moved = 0, False
        for vertex in waiting[:count]:
            before = done[vertex]
            waiting[left] = vertex
            left += _attach(g, costs, f, vertex, slack, done) != 0
            moved |= done[vertex] != before
        count = left
        if not moved:
            slack *= 2.0


@bare_kernel
def load_trees(
    g: Graph,
    f: Forest,
    batches: Batches,
    batch: int,
    order: Ints,
    mass: Floats,
    holding: Ints,
    used: Ints,
    flows: Floats,
) -> None:
    """Load a batch's trips on its trees. Row `flows[link]` is valid where `used[link]` is not 0.

    Trips move towards the roots in passes over `order`, forwards and backwards in turn. Any order
    works; one from far to near needs few passes. `mass`, `holding` and `used` come in as zeros.
    """
    for row in range(batches.first[batch], batches.first[batch + 1]):
        store(mass, batches.target[row], load(batches.trips, row))
        holding[batches.target[row]] = load(batches.trips, row) > 0.0
    moving, forwards = True, True
    while moving:
        moving = False
        for step in range(order.size):
            vertex = order[step if forwards else order.size - 1 - step]
            lanes = holding[vertex]
            if not lanes:
                continue
            here, holding[vertex], moving = load(mass, vertex), 0, True
            store(mass, vertex, splat(0.0))
            for k in range(g.in_first[vertex], g.in_first[vertex + 1]):
                link = g.in_link[k]
                taken = f.on_tree[link] & lanes
                if taken:
                    moved, tail = select(taken, here, 0.0), g.tail[link]
                    store(flows, link, load(flows, link) + moved if used[link] else moved)
                    store(mass, tail, load(mass, tail) + moved)
                    used[link] |= taken
                    holding[tail] |= taken
        forwards = not forwards


@bare_kernel
def list_tree_links(on_tree: Ints, head: Ints, via: Ints) -> None:
    """Fill `via` [lane, node] with the tree link into each node that has one."""
    for link in range(on_tree.size):
        lanes = on_tree[link]
        while lanes:
            via[first_lane(lanes), head[link]] = link
            lanes &= lanes - 1
