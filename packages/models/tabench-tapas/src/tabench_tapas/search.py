"""Finding pairs: from a used link that is off the tree, walk back until flow and tree meet.

The dear side follows the origin's largest flows (the maximum flow search of Xie & Xie 2016), so
there is always flow to move. Each pair gets one shift at once, for all the origins of the batch.
"""

from typing import NamedTuple

import numpy as np
from tabench import (
    Floats,
    Forest,
    Graph,
    Ints,
    LinkState,
    add_flow,
    bare_kernel,
    inline_kernel,
    shift,
)
from tabench.simd import first_lane, load, select, store, total

from tabench_tapas.origins import Origins, hand_over, movable, remove
from tabench_tapas.pairs import Pairs, has_room, remember


class Walks(NamedTuple):
    """Scratch for the two walks."""

    dear: Ints  # [step] -> link
    cheap: Ints  # [step] -> link
    mark: Ints  # [vertex, side] The walk's stamp plus the steps that it took to get here.
    stamp: Ints  # [1] Marks below this are of earlier walks.


def empty_walks(nodes: int) -> Walks:
    """Return the scratch."""
    dear, cheap = np.empty((2, nodes + 1), np.uint32)
    return Walks(dear, cheap, np.zeros((nodes, 2), np.int64), np.ones(1, np.int64))


@inline_kernel
def _tree_link(g: Graph, f: Forest, vertex: int, lane: int) -> int:
    found = -1
    for k in range(g.in_first[vertex], g.in_first[vertex + 1]):
        link = g.in_link[k]
        found = link if f.on_tree[link] >> lane & 1 else found
    return found


@inline_kernel
def _fullest_link(g: Graph, o: Origins, batch: int, vertex: int, lane: int) -> int:
    found = -1
    for k in range(g.in_first[vertex], g.in_first[vertex + 1]):
        link = g.in_link[k]
        if o.used[batch, link] >> lane & 1 and (
            found < 0 or o.flow[o.row[batch, link], lane] > o.flow[o.row[batch, found], lane]
        ):
            found = link
    return found


@inline_kernel
def _walk(
    g: Graph, f: Forest, o: Origins, w: Walks, batch: int, link: int, lane: int
) -> tuple[int, int, int]:
    """Return (i, j, k) for the segments `dear[i:j]` and `cheap[:k]`.

    If k is 0, the dear segment is a cycle of flow. If k is -1, it is one link with no flow into it.
    """
    stamp, root = w.stamp[0], f.root[lane]
    w.stamp[0] += w.dear.size
    on_flow = on_tree = g.head[link]
    w.mark[on_flow, 0] = stamp
    dear = cheap = 0
    while True:
        # Flow into the root is part of a cycle, which only the dear side can close.
        if on_flow != root or on_tree == root:
            step = link if dear == 0 else _fullest_link(g, o, batch, on_flow, lane)
            if step < 0:
                return dear - 1, dear, -1
            w.dear[dear], on_flow = step, g.tail[step]
            dear += 1
            if w.mark[on_flow, 0] >= stamp:
                return w.mark[on_flow, 0] - stamp, dear, 0
            if w.mark[on_flow, 1] >= stamp:
                return 0, dear, w.mark[on_flow, 1] - stamp
            w.mark[on_flow, 0] = stamp + dear
        if on_tree != root:
            step = _tree_link(g, f, on_tree, lane)
            w.cheap[cheap], on_tree = step, g.tail[step]
            cheap += 1
            if w.mark[on_tree, 0] >= stamp:
                return 0, w.mark[on_tree, 0] - stamp, cheap
            w.mark[on_tree, 1] = stamp + cheap


@bare_kernel
def search_batch(
    g: Graph,
    f: Forest,
    tree_costs: Floats,
    state: LinkState,
    o: Origins,
    pairs: Pairs,
    w: Walks,
    batch: int,
    threshold: float,
    keep_all: bool,
) -> bool:
    """Treat each used link whose reduced cost is above `threshold`.

    A pair whose dear segment ends up empty is stored only with `keep_all`. Return False if `pairs`
    needs more room.
    """
    for link in g.in_link:
        lanes = o.used[batch, link] & ~f.on_tree[link]
        if not lanes:
            continue
        reduced = load(f.label, g.tail[link]) + tree_costs[link] - load(f.label, g.head[link])
        lanes &= reduced > threshold
        while lanes:
            lane = first_lane(lanes)
            start, end, length = _walk(g, f, o, w, batch, link, lane)
            dear = w.dear[start:end]
            offer = movable(o, batch, dear)
            if length > 0:
                if not has_room(pairs, end + length):
                    return False
                cheap = w.cheap[:length]
                most = total(offer)
                moved = shift(state, dear, cheap, most)
                if moved > 0:
                    store(o.offer, 0, offer)
                    o.donor[0] = batch
                    hand_over(o, dear, cheap, 1, moved, most)
                if moved < most or keep_all:
                    remember(pairs, dear, cheap, batch)
                if moved < most:
                    lanes &= ~(offer > 0.0)  # Lanes on the same segment would find the same pair.
            else:
                if length < 0:
                    offer = select(1 << lane, offer, 0.0)
                for member in dear:
                    remove(o, batch, member, offer)
                    add_flow(state, member, -total(offer))
            lanes &= o.used[batch, link]
    return True
