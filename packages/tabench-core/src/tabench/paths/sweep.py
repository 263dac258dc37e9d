"""Labels for a batch of origins in two sweeps (PHAST; Delling et al. 2013), and loads in two more.

Each arc remembers, as a mask, the lanes whose label it lowered. The last arc to lower a label is
the one that the flow takes, so loading compares no labels and is safe on zero-cost cycles.
"""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Bools, Floats, Ints
from tabench.compiled.kernel import bare_kernel, inline_kernel
from tabench.paths.batches import Batches, Graph
from tabench.paths.customise import Loads, Weights
from tabench.simd import LANES, load, minimum, select, splat, store, total, zero_rows


class Workspace(NamedTuple):
    """One thread's scratch arrays."""

    label: Floats  # [vertex, lane] The least cost from the lane's origin; inf if there is no route.
    mass: Floats  # [vertex, lane] Trips on their way back to the origin; zero between batches.
    climbed: Bools  # [vertex] Whether the upward sweep reached it.
    loaded: Bools  # [vertex] Whether it holds mass.
    up_won: Ints  # [slot of Weights.up] -> mask
    down_won: Ints  # [slot of Weights.down] -> mask


def empty_workspace(vertices: int, edges: int) -> Workspace:
    """Return one thread's scratch arrays."""
    climbed, loaded = np.zeros((2, vertices), np.bool_)
    up_won, down_won = np.empty((2, edges), np.uint32)
    return Workspace(zero_rows(vertices), zero_rows(vertices), climbed, loaded, up_won, down_won)


@inline_kernel
def _start_at(s: Workspace, vertex: int, lane: int, cost: float) -> None:
    if not s.climbed[vertex]:
        s.climbed[vertex] = True
        store(s.label, vertex, splat(np.inf))
    s.label[vertex, lane] = min(cost, s.label[vertex, lane])


@bare_kernel
def search(g: Graph, w: Weights, costs: Floats, roots: Ints, s: Workspace) -> None:
    """Label every wanted vertex from the `roots` [lane]."""
    up, down, label = w.up, w.down, s.label
    for vertex in range(s.climbed.size):
        s.climbed[vertex] = False
    for lane in range(LANES):
        root = roots[lane]
        if root >= 0:
            _start_at(s, root, lane, 0.0)
        if 0 <= root < g.n_ends:
            for link in g.out_link[g.out_first[root] : g.out_first[root + 1]]:
                _start_at(s, g.head[link], lane, costs[link])

    for vertex in range(s.climbed.size):
        if s.climbed[vertex]:
            here = load(label, vertex)
            for slot in range(up.slots[vertex, 0], up.slots[vertex, 1]):
                upper = up.upper[slot]
                old = load(label, upper) if s.climbed[upper] else splat(np.inf)
                new = here + up.weight[slot]
                s.up_won[slot], s.climbed[upper] = new < old, True
                store(label, upper, minimum(new, old))

    for step in range(s.climbed.size):
        vertex = np.uint32(s.climbed.size - 1 - step)  # type: ignore[assignment]
        if w.wanted[vertex]:
            best = load(label, vertex) if s.climbed[vertex] else splat(np.inf)
            for slot in range(down.slots[vertex, 0], down.slots[vertex, 1]):
                new = load(label, down.upper[slot]) + down.weight[slot]
                s.down_won[slot] = new < best
                best = minimum(new, best)
            store(label, vertex, best)


@inline_kernel
def _least_cost(batches: Batches, batch: int, label: Floats) -> float:
    cost = splat(0.0)
    for row in range(batches.first[batch], batches.first[batch + 1]):
        trips = load(batches.trips, row)
        cost += select(trips > 0.0, trips * load(label, batches.target[row]), 0.0)
    return total(cost)


@inline_kernel
def _hand_back(s: Workspace, vertex: int, mass: Floats) -> None:
    store(s.mass, vertex, load(s.mass, vertex) + mass)
    s.loaded[vertex] = True


@bare_kernel
def _load_arcs(w: Weights, quanta: float, s: Workspace, on_arcs: Ints) -> None:
    """Carry the mass back through both sweeps, to the vertices at which the search started."""
    up, down = w.up, w.down
    for vertex in range(s.loaded.size):
        if s.loaded[vertex]:
            mass = load(s.mass, vertex)
            lanes = mass > 0.0
            slot = down.slots[vertex, 1]
            for _ in range(down.slots[vertex, 0], slot):
                slot = np.uint32(slot - 1)
                taken = s.down_won[slot] & lanes
                if taken:
                    lanes ^= taken
                    moved = select(taken, mass, 0.0)
                    _hand_back(s, down.upper[slot], moved)
                    on_arcs[down.arc[slot]] += np.int64(total(moved) * quanta)
            store(s.mass, vertex, select(lanes, mass, 0.0))
            s.loaded[vertex] = False

    for step in range(s.climbed.size):
        vertex = np.uint32(s.climbed.size - 1 - step)  # type: ignore[assignment]
        if s.climbed[vertex]:
            mass = load(s.mass, vertex)
            for slot in range(up.slots[vertex, 0], up.slots[vertex, 1]):
                waiting = load(s.mass, up.upper[slot])
                moved = select(s.up_won[slot], waiting, 0.0)
                store(s.mass, up.upper[slot], waiting - moved)
                mass += moved
                on_arcs[up.arc[slot]] += np.int64(total(moved) * quanta)
            store(s.mass, vertex, mass)


@bare_kernel
def _load_access(g: Graph, costs: Floats, roots: Ints, s: Workspace, on_links: Floats) -> None:
    """Put the remaining mass on the cheapest link from each non-through origin, and clear it."""
    for lane in range(LANES):
        root = roots[lane]
        if root < 0:
            break
        s.mass[root, lane] = 0.0
        if root < g.n_ends:
            links = g.out_link[g.out_first[root] : g.out_first[root + 1]]
            for link in links:
                head, cheapest = g.head[link], link
                for other in links:
                    if g.head[other] == head and costs[other] < costs[cheapest]:
                        cheapest = other
                on_links[cheapest] += s.mass[head, lane]
                s.mass[head, lane] = 0.0


@inline_kernel
def assign(
    g: Graph,
    w: Weights,
    costs: Floats,
    batches: Batches,
    batch: int,
    s: Workspace,
    loads: Loads,
    thread: int,
) -> float:
    """Return the least total cost of a batch's trips. Load them too, if `loads` asks for it."""
    search(g, w, costs, batches.root[batch], s)
    least = _least_cost(batches, batch, s.label)
    if loads.quanta and least < np.inf:
        for row in range(batches.first[batch], batches.first[batch + 1]):
            _hand_back(s, batches.target[row], load(batches.trips, row))
        _load_arcs(w, loads.quanta, s, loads.on_arcs[thread])
        _load_access(g, costs, batches.root[batch], s, loads.on_links)
    return least
