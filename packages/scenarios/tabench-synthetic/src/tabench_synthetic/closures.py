"""Closing streets without cutting anyone off."""

from itertools import pairwise

import numpy as np
from tabench import Bools, InputError, Network

from tabench_synthetic.draws import Draws

SEARCH = 1000  # Nodes within which a detour must be found, so that time grows as the network does.


def open_links(network: Network, share: float, draws: Draws) -> Bools:
    """Return the links that stay when up to `share` of the streets close, and at least one.

    A street is all the links between two through nodes. It closes only if each of its directions
    has a detour over through nodes, which any route that used it can take instead.
    """
    tail, head, count = network.tail, network.head, network.n_nodes
    inner = network.through[tail] & network.through[head] & (tail != head)
    street = np.minimum(tail, head) * count + np.maximum(tail, head)  # [link]
    streets = np.unique(street[: network.n_roads][inner[: network.n_roads]])
    sources, targets = np.divmod(np.unique((tail * count + head)[inner]), count)
    flat, start = targets.tolist(), np.searchsorted(sources, np.arange(count + 1)).tolist()
    onward = [flat[first:last] for first, last in pairwise(start)]  # [node] -> nodes

    wanted, closed = max(1, round(share * streets.size)), []
    for key in streets[draws.order("closures", streets.size)].tolist():
        a, b = divmod(key, count)
        directions = [(u, v) for u, v in ((a, b), (b, a)) if v in onward[u]]
        if all(_has_detour(onward, u, v) for u, v in directions):
            for u, v in directions:
                onward[u].remove(v)
            closed.append(key)
            if len(closed) == wanted:
                break
    if not closed:
        raise InputError(
            "no street of the base has a detour, so none can be closed.", remedy="Set closures=0."
        )
    return ~np.isin(street, closed)


def _has_detour(onward: list[list[int]], source: int, target: int) -> bool:
    queue = [node for node in onward[source] if node != target]
    seen = {source, *queue}
    for node in queue:
        for other in onward[node]:
            if other == target:
                return True
            if other not in seen and len(seen) < SEARCH:
                seen.add(other)
                queue.append(other)
    return False
