"""Optimal strategies to one destination at a time (Spiess & Florian 1989).

The paper takes every arc from a heap. Here the heap holds places, and only those boardings that
could still be attractive; a label aboard is passed straight back along its line. A choice is made
only for a strict gain, and only leads to places settled earlier, so ties and zero-time cycles
cannot make a strategy loop.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple, TypeVar

import numpy as np
from tabench import Floats, Ints, bare_kernel, in_parallel, inline_kernel, thread_count

from tabench_transit.problem import ALIGHT, BOARD, STAY, TransitProblem

T = TypeVar("T")


class _Graph(NamedTuple):
    first_in: Ints  # [place + 1] Where the arcs that enter it start.
    in_arc: Ints  # [entering]
    in_tail: Ints  # [entering]
    in_time: Floats  # [entering]
    head: Ints  # [arc]
    # The rest are [node], and mean something only aboard.
    stop: Ints  # Where it is boarded.
    frequency: Floats  # 0 if it cannot be.
    before: Floats  # The time of staying aboard from the node before; infinite if there is none.
    board: Ints  # The arcs of each kind.
    stay: Ints
    alight: Ints


class _Work(NamedTuple):
    label: Floats  # [node] Expected minutes to the destination.
    choice: Ints  # [node] On the ground, the arc to walk, or -1 to wait. Aboard, the last node.
    attractive: Ints  # [node] A list from each place through the nodes that it boards, to -1.
    combined: Floats  # [place] The sum of the attractive frequencies f.
    weighted: Floats  # [place] 1 + the sum of f * label.
    load: Floats  # [place] Passengers yet to be sent on.
    order: Ints  # [place] As settled.
    slot: Ints  # [node] Its position in the heap, or -1.
    heap: Ints
    keys: Floats
    volume: Floats  # [arc] All 0 between calls.
    used: Ints  # [entry] The arcs with volume.
    carried: Floats  # [entry]


@inline_kernel
def _rise(w: _Work, at: int, node: int, key: float) -> None:
    while at > 0 and w.keys[(at - 1) >> 1] > key:
        parent = (at - 1) >> 1
        w.heap[at], w.keys[at] = w.heap[parent], w.keys[parent]
        w.slot[w.heap[at]] = at
        at = parent
    w.heap[at], w.keys[at], w.slot[node] = node, key, at


@inline_kernel
def _offer(w: _Work, size: int, node: int, key: float) -> int:
    """Insert a node or lower its key, and return the heap's size."""
    new = w.slot[node] < 0
    _rise(w, size if new else w.slot[node], node, key)
    return size + new


@inline_kernel
def _drop_root(w: _Work, size: int) -> None:
    """Shrink the heap to `size`. The hole sinks to a leaf, with no branch to mispredict."""
    at, child = 0, 1
    while child < size:
        child += w.keys[child + 1] < w.keys[child]
        w.heap[at], w.keys[at] = w.heap[child], w.keys[child]
        w.slot[w.heap[at]] = at
        at, child = child, 2 * child + 1
    if at < size:
        _rise(w, at, w.heap[size], w.keys[size])


@bare_kernel
def _settle(g: _Graph, w: _Work, destination: int, origins: int) -> int:
    """Label places until all `origins` that hold a load are settled; return how many are."""
    places, settled = w.load.size, 0
    w.label[destination] = 0.0
    size = _offer(w, np.int64(0), destination, 0.0)  # type: ignore[arg-type]
    while size and origins:
        node, key = np.int64(w.heap[0]), w.keys[0]
        size -= 1
        _drop_root(w, size)
        w.slot[node] = -1
        if node >= places:
            stop = np.int64(g.stop[node])
            if key < w.label[stop]:
                w.attractive[node], w.attractive[stop] = w.attractive[stop], node
                w.combined[stop] += g.frequency[node]
                w.weighted[stop] += g.frequency[node] * key
                label = max(w.weighted[stop] / w.combined[stop], key)  # Despite rounding.
                if label < w.label[stop]:
                    w.label[stop], w.choice[stop] = label, -1
                    size = _offer(w, size, stop, label)  # type: ignore[arg-type]
            continue
        w.order[settled] = node
        settled += 1
        origins -= w.load[node] > 0
        for entering in range(g.first_in[node], g.first_in[node + 1]):
            tail, label = np.int64(g.in_tail[entering]), key + g.in_time[entering]
            choice = g.in_arc[entering] if tail < places else tail
            while label < w.label[tail]:
                w.label[tail], w.choice[tail] = label, choice
                if tail < places or (g.frequency[tail] > 0 and label < w.label[g.stop[tail]]):
                    size = _offer(w, size, tail, label)  # type: ignore[arg-type]
                if g.before[tail] == np.inf:
                    break
                label += g.before[tail]
                tail -= 1
    return settled


@inline_kernel
def _carry(w: _Work, entries: int, arc: int, volume: float) -> int:
    if w.volume[arc] == 0:
        w.used[entries] = arc
        entries += 1
    w.volume[arc] += volume
    return entries


@bare_kernel
def _load(g: _Graph, w: _Work, settled: int) -> int:
    """Send the loads to the destination, farthest first; return the number of arcs used."""
    entries = 0
    for position in range(settled - 1, 0, -1):
        place = w.order[position]
        load, walk = w.load[place], w.choice[place]
        if load == 0:
            continue
        if walk >= 0:
            entries = _carry(w, entries, walk, load)
            w.load[g.head[walk]] += load
            continue
        node = w.attractive[place]
        while node >= 0:
            share, last = load * (g.frequency[node] / w.combined[place]), w.choice[node]
            if share > 0:  # It can underflow.
                entries = _carry(w, entries, g.board[node], share)
                for aboard in range(node, last):
                    entries = _carry(w, entries, g.stay[aboard], share)
                entries = _carry(w, entries, g.alight[last], share)
                w.load[g.head[g.alight[last]]] += share
            node = w.attractive[node]
    for entry in range(entries):
        w.carried[entry] = w.volume[w.used[entry]]
        w.volume[w.used[entry]] = 0.0
    return entries


def _graph(problem: TransitProblem) -> _Graph:
    tail, head, nodes = problem.tail, problem.head, problem.n_nodes
    entering = np.flatnonzero(head < problem.n_places)
    entering = entering[np.argsort(head[entering], kind="stable")].astype(np.int32)
    first_in = np.searchsorted(head[entering], np.arange(problem.n_places + 1)).astype(np.int32)
    boards, stays, alights = (np.flatnonzero(problem.kind == k) for k in (BOARD, STAY, ALIGHT))
    stop, board, stay, alight = np.zeros((4, nodes), np.int32)
    frequency, before = np.zeros(nodes), np.full(nodes, np.inf)
    stop[head[boards]], frequency[head[boards]] = tail[boards], problem.frequency[boards]
    board[head[boards]], stay[tail[stays]], alight[tail[alights]] = boards, stays, alights
    before[head[stays]] = problem.time[stays]
    into = first_in, entering, tail[entering], problem.time[entering]
    return _Graph(*into, head, stop, frequency, before, board, stay, alight)


class Search:
    """One thread's search. `labels` [node] are those of its last destination."""

    def __init__(self, problem: TransitProblem, graph: _Graph) -> None:
        self._problem, self._graph = problem, graph
        nodes, places, arcs = problem.n_nodes, problem.n_places, problem.tail.size
        choice, attractive, order, slot, heap = np.zeros((5, nodes), np.int32)
        combined, weighted, load = np.zeros((3, places))
        self.labels = np.zeros(nodes)  # Exact up to that of the farthest origin.
        self._work = _Work(
            *(self.labels, choice, attractive, combined, weighted, load, order, slot, heap),
            *(np.zeros(nodes), np.zeros(arcs), np.zeros(arcs, np.int32), np.zeros(arcs)),
        )

    def assign(self, destination: int) -> tuple[Ints, Floats]:
        """Return the arcs and volumes of the trips to the destination at this position."""
        work, (origins, trips) = self._work, self._problem.demand(destination)
        work.label[:], work.attractive[:], work.slot[:] = np.inf, -1, -1
        work.combined[:], work.weighted[:], work.load[:] = 0, 1, 0
        work.load[origins] = trips
        node = int(self._problem.destinations[destination])
        entries = _load(self._graph, work, _settle(self._graph, work, node, origins.size))
        return work.used[:entries].copy(), work.carried[:entries].copy()


def for_each_destination(problem: TransitProblem, job: Callable[[Search, int], T]) -> list[T]:
    """Return `job(search, destination)` for every destination, using the run's threads."""
    graph, total, tickets = _graph(problem), problem.destinations.size, count()
    results: dict[int, T] = {}

    def work(_: int) -> None:
        search = Search(problem, graph)
        while (destination := next(tickets)) < total:
            results[destination] = job(search, destination)

    in_parallel(work, min(thread_count(), total))
    return [results[destination] for destination in range(total)]
