"""Closing streets without cutting anyone off."""

from itertools import pairwise

import numpy as np
from tabench import Bools, InputError, Ints, Network

from tabench_synthetic.draws import Draws

SEARCH = 1000  # Nodes within which a detour must be found, so that time grows as the network does.


def open_links(network: Network, share: float, draws: Draws) -> Bools:
    """Return the links that stay when up to `share` of the streets close, and at least one.

    A street is all the links between two through nodes. It closes only if each has a detour, which
    any route that used it can take instead.
    """
    roads, graph = network.roads, _Graph(network)
    tail, head = roads.tail, roads.head
    inner = np.flatnonzero(roads.through[tail] & roads.through[head] & (tail != head))
    pair = np.minimum(tail, head) * roads.n_nodes + np.maximum(tail, head)
    pairs, street = np.unique(pair[inner], return_inverse=True)
    links_of = _grouped(street, inner, pairs.size)

    keep, closed = np.ones(network.n_links, np.bool_), 0
    for chosen in draws.order("closures", pairs.size).tolist():
        if graph.close(links_of[chosen]):
            keep[links_of[chosen]] = False
            closed += 1
            if closed >= round(share * pairs.size):
                break
    if not closed:
        raise InputError(
            "no street of the base has a detour, so none can be closed.", remedy="Set closures=0."
        )
    return keep


class _Graph:
    """The open links. At a junction with turn rules, each link has an end node of its own."""

    def __init__(self, network: Network) -> None:
        tail, head, junctions = network.tail, network.head, network.junctions
        self._tail, self._head = tail.tolist(), head.tolist()
        self._through = network.through.tolist()
        self._onward = _grouped(tail, head, network.n_nodes)
        self._turns: dict[int, list[int]] = {}  # An own end -> the nodes beyond its turns.
        self._stranded: set[int] = set()  # The own ends of closed links.
        if junctions is not None:
            back, roads = _grouped(head, tail, network.n_nodes), slice(network.n_roads)
            for ends, beyond in ((tail[roads], back), (head[roads], self._onward)):
                own = ends[junctions.ruled[junctions.node[ends]]]
                self._turns |= {node: beyond[node] for node in own.tolist()}

    def close(self, links: list[int]) -> bool:
        """Close all the links, or none if one has no detour. Say which it was."""
        ends = [(self._tail[link], self._head[link]) for link in links]
        for done, (tail, head) in enumerate(ends, 1):
            self._onward[tail].remove(head)
            self._stranded |= {end for end in (tail, head) if end in self._turns}
            if not all(self._reaches(start, self._beyond(head)) for start in self._beyond(tail)):
                for first, last in ends[:done]:
                    self._onward[first].append(last)
                    self._stranded -= {first, last}
                return False
        return True

    def _beyond(self, end: int) -> set[int]:
        """Return where a detour can leave or rejoin the routes over a link with this end."""
        return set(self._turns.get(end, [end])) - self._stranded

    def _reaches(self, start: int, missing: set[int]) -> bool:
        queue, seen = [start], {start}
        missing.discard(start)
        for node in queue:
            missing.difference_update(self._onward[node])
            if not missing:
                return True
            for other in self._onward[node]:
                if self._through[other] and other not in seen and len(seen) < SEARCH:
                    seen.add(other)
                    queue.append(other)
        return False


def _grouped(keys: Ints, values: Ints, count: int) -> list[list[int]]:
    """Return [key] the values that have each key from 0 to `count` - 1, in their order."""
    order = np.argsort(keys, kind="stable")
    flat, start = values[order].tolist(), np.searchsorted(keys[order], np.arange(count + 1))
    return [flat[first:last] for first, last in pairwise(start.tolist())]
