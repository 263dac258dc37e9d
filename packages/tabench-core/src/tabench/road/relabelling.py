"""The same roads and trips under other ids, and in another order."""

from dataclasses import replace

import numpy as np

from tabench.arrays import Ids, Ints
from tabench.road.demand import Demand
from tabench.road.network import LINK_VALUES, Network


def relabel(network: Network, demand: Demand, rng: np.random.Generator) -> tuple[Network, Demand]:
    """Return both with no node, zone or link in its old place, unless it is the only one."""
    sizes = (network.n_nodes, network.n_zones, network.n_links)
    nodes, zones, links = (_cycle(size, rng) for size in sizes)  # [new] -> old
    new_node, new_zone = np.argsort(nodes), np.argsort(zones)  # [old] -> new
    node_ids, zone_nodes = _ids("n", nodes), new_node[network.zone_nodes[zones]]
    shuffled = replace(
        network,
        node_ids=node_ids,
        through=network.through[nodes],
        zone_ids=node_ids[zone_nodes],
        zone_nodes=zone_nodes,
        link_ids=_ids("l", links),
        tail=new_node[network.tail[links]],
        head=new_node[network.head[links]],
        coordinates=None if network.coordinates is None else network.coordinates[nodes],
        attributes={name: values[links] for name, values in network.attributes.items()},
        **{name: getattr(network, name)[links] for name in LINK_VALUES},
    )
    return shuffled, Demand(
        zone_ids=shuffled.zone_ids,
        origin=new_zone[demand.origin],
        destination=new_zone[demand.destination],
        trips=demand.trips,
    )


def _cycle(size: int, rng: np.random.Generator) -> Ints:
    ring = rng.permutation(size)
    return np.roll(ring, 1)[np.argsort(ring)]


def _ids(prefix: str, numbers: Ints) -> Ids:
    return np.char.add(prefix, numbers.astype(str))
