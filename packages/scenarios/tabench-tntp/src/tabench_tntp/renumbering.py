"""The same problem under the ids that TNTP and the programs that read it demand."""

from dataclasses import dataclass, replace

import numpy as np
from tabench import Demand, InputError, Ints, Scenario


@dataclass(frozen=True)
class Renumbering:
    """A scenario with new ids. Links keep their order, so link flows need no translation."""

    scenario: Scenario
    nodes: Ints  # [new node] -> old node
    zones: Ints  # [new zone] -> old zone


def renumbered(scenario: Scenario) -> Renumbering:
    """Number nodes, zones and links from 1, with the zones first and the through nodes last."""
    network, demand = scenario.network, scenario.demand
    zones = np.argsort(network.through[network.zone_nodes], kind="stable")
    others = np.setdiff1d(np.arange(network.n_nodes), network.zone_nodes)
    others = others[np.argsort(network.through[others], kind="stable")]
    nodes = np.concatenate([network.zone_nodes[zones], others])
    through = network.through[nodes]
    if (through[:-1] & ~through[1:]).any():
        raise InputError(
            f"TNTP cannot hold this network: routes may pass through zone "
            f"{network.zone_ids[zones[-1]]}, but not through node {network.node_ids[others[0]]}, "
            "which is no zone.",
            remedy="Make that node a zone, or remove its links.",
        )
    new_node, new_zone = np.argsort(nodes), np.argsort(zones)
    network = replace(
        network,
        node_ids=np.arange(1, network.n_nodes + 1),
        through=through,
        junctions=None,  # Turns become ordinary links.
        zone_ids=np.arange(1, network.n_zones + 1),
        zone_nodes=np.arange(network.n_zones),
        link_ids=np.arange(1, network.n_links + 1),
        tail=new_node[network.tail],
        head=new_node[network.head],
        coordinates=None if network.coordinates is None else network.coordinates[nodes],
    )
    demand = Demand(
        zone_ids=network.zone_ids,
        origin=new_zone[demand.origin],
        destination=new_zone[demand.destination],
        trips=demand.trips,
    )
    return Renumbering(replace(scenario, network=network, demand=demand), nodes, zones)
