"""An origin's approach proportions, and the sums over its routes that need no list of them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tabench import Bools, Floats, Ints, OriginFlows, Scenario, kernel


class Approaches(NamedTuple):
    """One origin's used links. Those into a node stand together, before any link out of it.

    A route takes the share of its pair's trips that is the product of its links' shares.
    """

    root: int  # node
    n_nodes: int
    link: Ints  # [entry]
    tail: Ints  # [entry] -> node
    head: Ints  # [entry] -> node
    share: Floats  # [entry] Of the origin's flow into the head.
    cell: Ints  # [pair] -> cell of the demand
    target: Ints  # [pair] -> node
    trips: Floats  # [pair]


def each_origin(
    scenario: Scenario, origins: OriginFlows, wanted: Bools | None = None
) -> Iterator[Approaches]:
    """Yield the approaches of `acyclic` flows, with the interzonal cells that are `wanted`."""
    network, demand = scenario.network, scenario.demand
    travels = demand.interzonal > 0 if wanted is None else (demand.interzonal > 0) & wanted
    for zone in np.unique(demand.origin[travels]).tolist():
        entries = slice(origins.start[zone], origins.start[zone + 1])
        link, flow = origins.link[entries], origins.flow[entries]
        tail, head = network.tail[link], network.head[link]
        inflow = np.bincount(head, flow, network.n_nodes)
        cell = np.arange(demand.start[zone], demand.start[zone + 1])
        target = network.zone_nodes[demand.destination[cell]]
        # The audit lets a witness leave out a pair with under a millionth of its origin's trips.
        kept = travels[cell] & (inflow[target] > 0)
        root, share = int(network.zone_nodes[zone]), flow / inflow[head]
        pairs = cell[kept], target[kept], demand.trips[cell[kept]]
        yield Approaches(root, network.n_nodes, link, tail, head, share, *pairs)


@kernel
def mean_sums(origin: Approaches, values: Floats) -> Floats:
    """Return [pair] the sum of `values` [link] along a route, averaged over the pair's trips."""
    mean = np.zeros(origin.n_nodes)
    for entry in range(origin.link.size):
        before = mean[origin.tail[entry]] + values[origin.link[entry]]
        mean[origin.head[entry]] += origin.share[entry] * before
    return mean[origin.target]


@kernel
def select(origin: Approaches, chosen: Bools, needed: int, by_link: Floats) -> Floats:
    """Return the trips [pair] that use `needed` chosen links or more; add them to `by_link`."""
    # [node, k] The share of the arriving flow that has used at least k chosen links.
    behind = np.zeros((origin.n_nodes, needed + 1))
    behind[origin.root, 0] = 1.0
    for entry in range(origin.link.size):
        tail, head, here = origin.tail[entry], origin.head[entry], chosen[origin.link[entry]]
        for k in range(needed + 1):
            behind[head, k] += origin.share[entry] * behind[tail, max(k - here, 0)]

    # [node, k] The arriving flow that will use k more of them; the last column takes the rest.
    ahead = np.zeros((origin.n_nodes, needed + 1))
    by_pair = np.empty(origin.target.size)
    for pair in range(origin.target.size):
        ahead[origin.target[pair], 0] = origin.trips[pair]
        by_pair[pair] = origin.trips[pair] * behind[origin.target[pair], needed]
    for entry in range(origin.link.size - 1, -1, -1):
        tail, head, link = origin.tail[entry], origin.head[entry], origin.link[entry]
        for k in range(needed + 1):
            flow, used = origin.share[entry] * ahead[head, k], min(k + chosen[link], needed)
            ahead[tail, used] += flow
            by_link[link] += flow * behind[tail, needed - used]
    return by_pair
