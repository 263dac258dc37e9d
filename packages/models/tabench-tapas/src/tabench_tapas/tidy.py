"""Removing what no cost reveals: flow round cycles of free links, and rounding residue."""

import numpy as np
from tabench import Graph, Ints, LinkState, add_flow, bare_kernel
from tabench.simd import first_lane, total

from tabench_tapas.origins import Origins, movable, remove


def tidy(g: Graph, state: LinkState, o: Origins) -> None:
    """Leave only flow that serves a trip."""
    free = np.flatnonzero((state.cost == 0) & (g.tail >= g.n_ends) & (g.head >= g.n_ends))
    if free.size:
        alive, walk = np.zeros(state.flow.size, np.int64), np.empty(free.size + 1, np.uint32)
        _cancel_cycles(g, state, o, free, alive, walk)
    state.flow[np.bitwise_or.reduce(o.used) == 0] = 0.0


@bare_kernel
def _peel(g: Graph, free: Ints, alive: Ints) -> int:
    """Clear the lanes in which no living link leads to a link. Return a link that lives, or -1."""
    changed, living = True, -1
    while changed:
        changed, living = False, -1
        for link in free:
            if alive[link]:
                fed = 0
                for before in g.in_link[g.in_first[g.tail[link]] : g.in_first[g.tail[link] + 1]]:
                    fed |= alive[before]
                changed |= alive[link] & ~fed != 0
                alive[link] &= fed
                living = link if alive[link] else living
    return living


@bare_kernel
def _cancel_cycles(
    g: Graph, state: LinkState, o: Origins, free: Ints, alive: Ints, walk: Ints
) -> None:
    for batch in range(len(o.used)):
        for link in free:
            alive[link] = o.used[batch, link]
        while True:
            link = _peel(g, free, alive)
            if link < 0:
                break
            # Every living link has one before it, so a walk backwards comes round to itself.
            lane, length, start = first_lane(alive[link]), 0, -1
            while start < 0:
                walk[length] = link
                length += 1
                for before in g.in_link[g.in_first[g.tail[link]] : g.in_first[g.tail[link] + 1]]:
                    link = before if alive[before] >> lane & 1 else link
                for step in range(length):
                    start = step if walk[step] == link else start
            cycle = walk[start:length]
            amounts = movable(o, batch, cycle)
            for member in cycle:
                remove(o, batch, member, amounts)
                add_flow(state, member, -total(amounts))
                alive[member] &= o.used[batch, member]
