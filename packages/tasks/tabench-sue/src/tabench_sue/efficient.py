"""Which links each origin's travellers consider (Dial 1971). docs/sue.md states the rule."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from tabench import Bools, Floats, Forest, Graph, Ints, Network, ShortestPaths, bare_kernel
from tabench.simd import LANES

# Costs are counted in whole ticks, under 1e15 in all, so sums are exact in any order.
DIGITS = 15
TIE = 1000.0  # Ticks. Rounding each link of two routes moves their difference by less.


class Bushes(NamedTuple):
    """The efficient links of one batch of origins that lead to any of their destinations."""

    root: Ints  # [lane] -> vertex; -1 if unused.
    first: Ints  # [lane + 1] A lane's entries are first[lane]:first[lane + 1].
    link: Ints  # [entry] Those into one vertex are together, and before any out of it.
    target: Ints  # [row] -> vertex
    trips: Floats  # [row, lane]


class _Rule(NamedTuple):
    ticks: Floats  # [link] 0 for a free link.
    circular: Bools  # [link] Whether it is on a cycle of free links.
    beyond: Ints  # [link] -> its head; for a turn, the head of the link that it turns into.
    free: Ints  # The free links.


class _Scratch(NamedTuple):
    label: Floats  # [vertex] Least ticks from the root; inf if no route may leave the vertex.
    hops: Ints  # [vertex] The fewest free links that a cheapest route ends with.
    waiting: Ints  # [vertex] Efficient links into it whose tails are not yet in order.
    queue: Ints  # [vertex]
    efficient: Bools  # [link]


def find_bushes(network: Network, paths: ShortestPaths, costs: Floats) -> Iterator[Bushes]:
    """Yield the efficient links at these costs, batch by batch."""
    graph, batches, nodes = paths.graph, paths.batches, network.n_nodes
    rule = _rule(network, graph, costs)
    hops, waiting, queue = np.empty((3, nodes), np.int64)
    scratch = _Scratch(np.empty(nodes), hops, waiting, queue, np.empty(costs.size, np.bool_))
    room = np.empty(LANES * costs.size, np.uint32)
    paths.set_costs(rule.ticks)
    for batch, forest in paths.forests(range(len(batches.zone))):
        rows = slice(batches.first[batch], batches.first[batch + 1])
        first = np.zeros(LANES + 1, np.int64)
        bushes = Bushes(forest.root, first, room, batches.target[rows], batches.trips[rows])
        if np.isinf(forest.label[bushes.target][bushes.trips > 0]).any():
            paths.least_cost(costs)  # Raises the error that names the OD pair.
        _fill(graph, rule, forest, bushes, scratch)
        yield bushes._replace(link=room[: first[-1]].copy())


def _rule(network: Network, graph: Graph, costs: Floats) -> _Rule:
    # A decimal tick, so that 0.1 + 0.2 ties with 0.3.
    exponent = Decimal(math.fsum(costs.tolist())).adjusted() + 1 - DIGITS
    ticks = np.rint(costs / float(f"1e{max(exponent, -300)}"))
    ticks[ticks <= TIE] = 0.0
    beyond = graph.head.copy()
    if network.junctions is not None:
        turns = np.flatnonzero(
            np.minimum(network.junctions.from_link, network.junctions.to_link) >= 0
        )
        beyond[network.n_roads + turns] = graph.head[network.junctions.to_link[turns]]
    return _Rule(ticks, _on_cycles(network, ticks == 0), beyond, np.flatnonzero(ticks == 0))


def _on_cycles(network: Network, free: Bools) -> Bools:
    free = free & network.through[network.tail] & network.through[network.head]
    tail, head = network.tail[free], network.head[free]
    if not np.isin(head, tail).any():
        return np.zeros_like(free)
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    links = csr_array((np.ones(tail.size), (tail, head)), (network.n_nodes, network.n_nodes))
    part = connected_components(links, connection="strong")[1]
    return free & (part[network.tail] == part[network.head])


@bare_kernel
def _fill(graph: Graph, rule: _Rule, forest: Forest, bushes: Bushes, scratch: _Scratch) -> None:
    for lane in range(LANES):
        end = bushes.first[lane]
        if forest.root[lane] >= 0:
            _mark(graph, rule, forest, lane, scratch)
            end = _list(graph, bushes, lane, scratch)
        bushes.first[lane + 1] = end


@bare_kernel
def _mark(graph: Graph, rule: _Rule, forest: Forest, lane: int, scratch: _Scratch) -> None:
    """Fill `scratch.efficient` and `scratch.waiting`."""
    label, hops, root = scratch.label, scratch.hops, forest.root[lane]
    for vertex in range(label.size):
        label[vertex] = forest.label[vertex, lane] if vertex >= graph.n_ends else np.inf
        hops[vertex], scratch.waiting[vertex] = label.size, 0
    label[root], hops[root] = 0.0, 0
    for link in range(rule.ticks.size):
        tail, head = graph.tail[link], graph.head[link]
        farther = max(forest.label[head, lane], forest.label[rule.beyond[link], lane])
        efficient = farther - label[tail] > TIE
        scratch.efficient[link] = efficient
        scratch.waiting[head] += efficient
        if efficient and rule.ticks[link] > 0 and label[tail] + rule.ticks[link] == label[head]:
            hops[head] = 0
    if rule.free.size:
        _count_hops(graph, rule, scratch)
    for link in rule.free:
        tail, head = graph.tail[link], graph.head[link]
        if scratch.efficient[link] or head == root or label[tail] == np.inf:
            continue
        level = label[tail] == label[head] and (hops[tail] < hops[head] or not rule.circular[link])
        if level or head < graph.n_ends:
            scratch.efficient[link] = True
            scratch.waiting[head] += 1


@bare_kernel
def _count_hops(graph: Graph, rule: _Rule, scratch: _Scratch) -> None:
    """Search breadth first, over the free links of cheapest routes, from where `hops` is 0."""
    label, hops, queue, done, size = scratch.label, scratch.hops, scratch.queue, 0, 0
    for vertex in range(label.size):
        if hops[vertex] == 0:
            queue[size] = vertex
            size += 1
    while done < size:
        tail = queue[done]
        done += 1
        for k in range(graph.out_first[tail], graph.out_first[tail + 1]):
            link = graph.out_link[k]
            head = graph.head[link]
            if rule.ticks[link] == 0 and label[head] == label[tail] and hops[head] == label.size:
                hops[head], queue[size] = hops[tail] + 1, head
                size += 1


@bare_kernel
def _list(graph: Graph, bushes: Bushes, lane: int, scratch: _Scratch) -> int:
    """Append a lane's links in topological order (Kahn 1962). Return where they end."""
    queue, waiting, done, size = scratch.queue, scratch.waiting, 0, 1
    queue[0] = bushes.root[lane]
    while done < size:
        for k in range(graph.out_first[queue[done]], graph.out_first[queue[done] + 1]):
            link = graph.out_link[k]
            if scratch.efficient[link]:
                waiting[graph.head[link]] -= 1
                if waiting[graph.head[link]] == 0:
                    queue[size] = graph.head[link]
                    size += 1
        done += 1

    wanted, end = waiting, bushes.first[lane]  # All 0 by now.
    for row in range(bushes.target.size):
        wanted[bushes.target[row]] = bushes.trips[row, lane] > 0
    for place in range(size - 1, 0, -1):
        if wanted[queue[place]]:
            for k in range(graph.in_first[queue[place]], graph.in_first[queue[place] + 1]):
                link = graph.in_link[k]
                if scratch.efficient[link]:
                    wanted[graph.tail[link]], bushes.link[end] = 1, link
                    end += 1
    for k in range((end - bushes.first[lane]) // 2):
        early, late = bushes.first[lane] + k, end - 1 - k
        bushes.link[early], bushes.link[late] = bushes.link[late], bushes.link[early]
    return end
