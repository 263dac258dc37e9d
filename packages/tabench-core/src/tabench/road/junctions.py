"""Turn rules and zones with several nodes, as internal nodes and links that any solver obeys.

At a junction with rules, each arriving and each leaving link gets an end node of its own, and each
permitted turn is a link of constant cost between two of those. Any other node of a zone with
several is split in two, for arriving and for leaving. A zone whose nodes are split keeps the first
as its centroid, joined to the parts by free connectors.

So every internal link leads from a node that the user's links only enter to one that they only
leave, which makes fitting turn flows to link flows a transportation problem.
"""

from dataclasses import dataclass, replace

import numpy as np

from tabench.arrays import Bools, Floats, Ids, Ints
from tabench.errors import InputError
from tabench.road.network import LINK_VALUES, Junctions, Network, check_size


@dataclass(frozen=True, eq=False)
class Turns:
    """The only turns that routes may make at the `ruled` nodes."""

    ruled: Bools  # [node]
    from_link: Ints  # [turn] -> link
    to_link: Ints  # [turn] -> link
    penalty: Floats  # [turn] In the unit of the free-flow times.

    def where(self, keep: Bools | Ints) -> "Turns":
        """Return some of the turns, under the same rules."""
        return Turns(self.ruled, self.from_link[keep], self.to_link[keep], self.penalty[keep])


def turns_of(network: Network) -> Turns:
    """Return the turn rules, on the nodes and links of `network.roads`."""
    if (junctions := network.junctions) is None:
        none = np.empty(0, np.int64)
        return Turns(np.zeros(network.n_nodes, np.bool_), none, none, np.empty(0))
    penalty = network.free_flow_time[network.n_roads :]
    turns = Turns(junctions.ruled, junctions.from_link, junctions.to_link, penalty)
    return turns.where((turns.from_link >= 0) & (turns.to_link >= 0))


def zones_of(network: Network) -> Ints:
    """Return [node of `network.roads`] the zone whose trips may start and end there, or -1."""
    if network.junctions is not None:
        return network.junctions.zone
    zone = np.full(network.n_nodes, -1)
    zone[network.zone_nodes] = np.arange(network.n_zones)
    return zone


def with_roads(network: Network, roads: Network, kept: Ints) -> Network:
    """Return changed `roads`, the links `kept` of `network.roads`, under the same rules."""
    if network.junctions is None:
        return roads
    turns, place = turns_of(network), np.full(network.n_roads, -1)
    place[kept] = np.arange(kept.size)
    turns = replace(turns, from_link=place[turns.from_link], to_link=place[turns.to_link])
    left = turns.where((turns.from_link >= 0) & (turns.to_link >= 0))
    return with_junctions(roads, left, zones_of(network))


def with_junctions(roads: Network, turns: Turns | None = None, zone: Ints | None = None) -> Network:
    """Return the network that obeys `turns`, with trips free to use any node of their zone.

    `zone` is as `zones_of` gives it. The user's nodes and links keep their numbers.
    """
    if roads.junctions is not None:
        raise InputError("this network has its junctions already.", remedy="Pass `network.roads`.")
    turns = _binding(roads, turns or turns_of(roads))
    zone = zones_of(roads) if zone is None else zone
    several = (zone >= 0) & (np.bincount(zone + 1)[zone + 1] > 1)
    split = turns.ruled | several
    if not split.any():
        return roads

    # An end node is known by its junction and its link, which is -1 if it serves all of them.
    links, shared = np.arange(roads.n_links), np.flatnonzero(several & ~turns.ruled)
    node_of, link_of = [np.arange(roads.n_nodes)], [np.full(roads.n_nodes, -1)]
    ends, parts, count = [], [], roads.n_nodes
    for old in (roads.head, roads.tail):
        own, moved = links[turns.ruled[old]], np.arange(roads.n_nodes)
        moved[shared] = count + np.arange(shared.size)
        ends.append(moved[old])
        ends[-1][own] = count + shared.size + np.arange(own.size)
        node_of.append(np.append(shared, old[own]))
        link_of.append(np.append(np.full(shared.size, -1), own))
        parts.append(count + np.arange(node_of[-1].size))
        count += parts[-1].size
    (head, tail), (arriving, leaving) = ends, parts
    owner, link = np.concatenate(node_of), np.concatenate(link_of)
    passable = np.flatnonzero(roads.through[shared])
    last, first = (part[zone[owner[part]] >= 0] for part in parts)
    centroid = roads.zone_nodes[zone[owner]]
    starts = np.concatenate([head[turns.from_link], arriving[passable], last, centroid[first]])
    stops = np.concatenate([tail[turns.to_link], leaving[passable], centroid[last], first])

    check_size(count, roads.n_links + starts.size, roads.n_zones)
    values = {name: np.zeros(starts.size) for name in LINK_VALUES}
    values |= dict.fromkeys(("capacity", "beta"), np.ones(starts.size))
    values["free_flow_time"][: turns.penalty.size] = turns.penalty
    through = np.append(roads.through | split, np.ones(count - roads.n_nodes, np.bool_))
    through[roads.zone_nodes] &= ~split[roads.zone_nodes]
    return replace(
        roads,
        node_ids=_extended(roads.node_ids, count - roads.n_nodes),
        through=through,
        link_ids=_extended(roads.link_ids, starts.size),
        tail=np.append(tail, starts),
        head=np.append(head, stops),
        coordinates=None if roads.coordinates is None else roads.coordinates[owner],
        attributes={
            name: np.append(column, np.zeros(starts.size, column.dtype))
            for name, column in roads.attributes.items()
        },
        junctions=Junctions(owner, roads.through, turns.ruled, zone, link[starts], link[stops]),
        **{name: np.append(getattr(roads, name), values[name]) for name in LINK_VALUES},
    )


def _binding(roads: Network, turns: Turns) -> Turns:
    """Return the rules that ban or charge something, in one order."""
    node = roads.head[turns.from_link]
    pairs, order = np.unique(turns.from_link * roads.n_links + turns.to_link, return_index=True)
    if pairs.size < node.size or (node != roads.tail[turns.to_link]).any():
        raise InputError("each turn must be given once, between two links that meet.")
    free = np.bincount(node[turns.penalty == 0], minlength=roads.n_nodes)
    ways = [np.bincount(ends, minlength=roads.n_nodes) for ends in (roads.head, roads.tail)]
    ruled = turns.ruled & roads.through & (free < ways[0] * ways[1])
    return replace(turns, ruled=ruled).where(order[ruled[node[order]]])


def _extended(ids: Ids, count: int) -> Ids:
    """Append ids of the same type that are not in use. Users never see them."""
    spare = np.arange(1, ids.size + count + 1)
    spare = spare.astype(f"U{len(str(spare[-1]))}" if ids.dtype.kind == "U" else np.uint32)
    return np.append(ids, spare[~np.isin(spare, ids)][:count])
