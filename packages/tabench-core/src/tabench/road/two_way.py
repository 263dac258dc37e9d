"""A user's two-way link `7` is the link `7` from A to B, and the link `7:BA` back."""

import numpy as np

from tabench.arrays import Ints
from tabench.road.network import Network

REVERSE_SUFFIX = ":BA"


def reverse_links(network: Network) -> Ints:
    """Return [link] the link that is its BA direction, or -1. Pass `network.roads`."""
    reverse, ids = np.full(network.n_links, -1), network.link_ids
    if ids.dtype.kind == "U" and np.strings.endswith(ids, REVERSE_SUFFIX).any():
        index = {name: link for link, name in enumerate(ids.tolist())}
        reverse[:] = [index.get(name + REVERSE_SUFFIX, -1) for name in index]
        tail, head = network.tail, network.head
        reverse[(tail[reverse] != head) | (head[reverse] != tail)] = -1
    return reverse
