"""Pairs of alternative segments, found from per-origin flows alone.

An origin's *trace* of a link that it uses runs back from that link, at each node along the origin's
largest entering flow. Two traces of different links into one node, by the same origin or by any
two, give a pair where they first meet.

One of a pair's segments costs no more than the other. So each origin need only follow those traces
of other origins that could still beat its own, and near equilibrium there are few.
"""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.compiled.kernel import bare_kernel, kernel
from tabench.paths.acyclic import SortedOrigin
from tabench.road.network import Network

_TIE = 1 + 1e-11  # Sums of costs within this ratio may be equal.
_MEAN_PAIR_LINKS = 100


class Usage(NamedTuple):
    """Sets of origins, 64 to a word, and the links into each node."""

    using: Ints  # [link, word] The origins whose flow on the link is not negligible.
    tracing: Ints  # [link, word] Those for which it is the largest flow into its head.
    in_start: Ints  # [node + 1]
    in_link: Ints
    key: Ints  # [link] Random. The sum over a pair's links identifies the pair.


class Pairs(NamedTuple):
    """Pair p is segments 2p and 2p + 1. Segment s is `link[start[s]:start[s + 1]]`, reversed."""

    start: Ints
    link: Ints
    seen: Ints  # An open-addressed set of the pairs' keys; 0 is a free slot.
    found: Ints  # [1] The number of pairs.


def empty_usage(network: Network, n_origins: int) -> Usage:
    """Return empty sets, for this many origins."""
    using, tracing = np.zeros((2, network.n_links, -(-n_origins // 64)), np.int64)
    in_link = np.argsort(network.head, kind="stable")
    in_start = np.searchsorted(network.head[in_link], np.arange(network.n_nodes + 1))
    key = np.random.Philox(0).random_raw(network.n_links).view(np.int64)
    return Usage(using, tracing, in_start, in_link, key)


def empty_pairs(most: int) -> Pairs:
    """Return room for this many pairs."""
    start, seen = np.zeros(2 * most + 1, np.int64), np.zeros(2 << most.bit_length(), np.int64)
    return Pairs(start, np.empty(_MEAN_PAIR_LINKS * most, np.int32), seen, np.zeros(1, np.int64))


@kernel
def _largest_entries(origin: SortedOrigin, count: int) -> Ints:
    """Return [node] -> the link with the origin's largest flow into it; of equals, the first."""
    largest = np.full(origin.inflow.size, -1, np.int32)
    for link in origin.link[:count]:
        best = largest[origin.head[link]]
        if best < 0 or (origin.flow[link], best) > (origin.flow[best], link):
            largest[origin.head[link]] = link
    return largest


@kernel
def note_usage(origin: SortedOrigin, count: int, member: int, least: float, usage: Usage) -> None:
    """Add the origin, as number `member`, to the sets of its links with a flow above `least`."""
    largest, word, bit = _largest_entries(origin, count), member >> 6, 1 << (member & 63)
    for link in origin.link[:count]:
        if origin.flow[link] > least:
            usage.using[link, word] |= bit
        if largest[origin.head[link]] == link:
            usage.tracing[link, word] |= bit


@kernel
def find_pairs(
    origin: SortedOrigin,
    count: int,
    least: float,
    costs: Floats,
    distance: Floats,
    usage: Usage,
    pairs: Pairs,
    steps: int,
) -> int:
    """Add the pairs whose dearer segment is this origin's. `distance` [node] is its least cost.

    Return what is left of `steps`, which is negative if they or the room for pairs ran out.
    """
    n_nodes, words = distance.size, usage.using.shape[1]
    largest = _largest_entries(origin, count)
    # [node] Along the origin's own trace from the node to the root.
    own_cost, own_key = np.zeros(n_nodes), np.zeros(n_nodes, np.int64)
    on_trace = np.full(n_nodes, -1, np.int32)  # [node] -> the last link whose trace passed it.
    # [depth] The search back along other traces, and the origins whose traces these are.
    path, cursor = np.empty(n_nodes + 1, np.int32), np.empty(n_nodes + 1, np.int64)
    cost, key = np.zeros(n_nodes + 1), np.zeros(n_nodes + 1, np.int64)
    members = np.empty((n_nodes + 1, words), np.int64)

    for own in origin.link[:count]:
        before, end = origin.tail[own], origin.head[own]
        total, total_key = own_cost[before] + costs[own], own_key[before] + usage.key[own]
        if largest[end] == own:
            own_cost[end], own_key[end] = total, total_key
        depth = 0 if origin.flow[own] > least else -1
        cursor[0] = usage.in_start[end]
        while depth >= 0:
            node = origin.tail[path[depth - 1]] if depth else end
            if cursor[depth] == usage.in_start[node + 1]:
                depth -= 1
                continue
            link = usage.in_link[cursor[depth]]
            cursor[depth] += 1
            tail, spent = origin.tail[link], cost[depth] + costs[link]
            if link == own or distance[tail] + spent > total * _TIE:
                continue
            anyone = 0
            for word in range(words):
                if depth:
                    members[depth, word] = members[depth - 1, word] & usage.tracing[link, word]
                else:
                    members[depth, word] = usage.using[link, word]
                anyone |= members[depth, word]
            steps -= 1
            if steps < 0:
                return steps
            if not anyone:
                continue
            if on_trace[before] != own:
                node = before
                while node != origin.tail[origin.link[0]]:  # The first link leaves the root.
                    on_trace[node], node = own, origin.tail[largest[node]]
                on_trace[node] = own
            path[depth], other_key = link, key[depth] + usage.key[link]
            if on_trace[tail] != own:
                depth += 1
                cursor[depth], cost[depth], key[depth] = usage.in_start[tail], spent, other_key
            elif _is_new(pairs.seen, other_key + total_key - own_key[tail]) and not _add(
                pairs, path[: depth + 1], own, largest, origin.tail
            ):
                return -1
    return steps


@bare_kernel
def _is_new(seen: Ints, key: int) -> bool:
    key |= 1
    slot = (key >> 1) & (seen.size - 1)
    while seen[slot] != 0 and seen[slot] != key:
        slot = (slot + 1) & (seen.size - 1)
    new = seen[slot] == 0
    seen[slot] = key
    return new


@bare_kernel
def _add(pairs: Pairs, other: Ints, own: int, largest: Ints, tail: Ints) -> bool:
    """Store a segment, and the trace of `own` back to its start. Say whether there was room."""
    segment = 2 * pairs.found[0]
    place = pairs.start[segment]
    if segment + 1 == pairs.start.size or place + other.size >= pairs.link.size:
        return False
    for link in other:
        pairs.link[place] = link
        place += 1
    pairs.start[segment + 1], link = place, own
    while place < pairs.link.size:
        pairs.link[place] = link
        place += 1
        if tail[link] == tail[other[-1]]:
            pairs.start[segment + 2] = place
            pairs.found[0] += 1
            return True
        link = largest[tail[link]]
    return False


@kernel
def pair_users(pairs: Pairs, using: Ints) -> Ints:
    """Return [word, segment] the origins that use the whole of each segment."""
    users = np.full((using.shape[1], 2 * pairs.found[0]), -1, np.int64)
    for segment in range(users.shape[1]):
        for link in pairs.link[pairs.start[segment] : pairs.start[segment + 1]]:
            for word in range(using.shape[1]):
                users[word, segment] &= using[link, word]
    return users
