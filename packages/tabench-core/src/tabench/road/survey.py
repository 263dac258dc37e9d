"""The defects and connectivity that a road scenario's own numbers show."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from tabench.arrays import Bools, Ints
from tabench.contracts.scenario import Defect, Survey
from tabench.road.junctions import zones_of
from tabench.road.network import Network
from tabench.road.scenario import Scenario

_EXAMPLES = 3


def survey(scenario: Scenario) -> Survey:
    """Look for what is odd or broken. This needs no shortest paths, and refuses nothing."""
    roads, demand = scenario.network.roads, scenario.demand
    graph = _graph(roads.tail, roads.head, roads.n_nodes)
    linked = _degree(roads, roads.tail) + _degree(roads, roads.head) > 0
    weak, strong = (
        np.bincount(connected_components(graph, connection=kind)[1][linked])
        for kind in ("weak", "strong")
    )
    lost = _unreachable(scenario)
    connectivity = {
        "components": int(np.count_nonzero(weak)),
        "strong_components": int(np.count_nonzero(strong)),
        "nodes_in_largest_strong_component": int(strong.max()),
        "unreachable_od_pairs": int(np.count_nonzero(lost)),
        "unreachable_trips": float(demand.trips[lost].sum()),
    }
    found = [
        *_link_faults(scenario),
        *_node_faults(scenario.network),
        ("unreachable-demand", "OD pairs with trips but no route", lost, demand.pair_name),
    ]
    defects = tuple(
        Defect(code, f"{what}: {_counted(mask, name)}.")
        for code, what, mask, name in found
        if mask.any()
    )
    return Survey({"connectivity": connectivity}, defects)


_Fault = tuple[str, str, Bools, Callable[[int], object]]  # Code, words, where, and a place's name.


def _link_faults(scenario: Scenario) -> Iterator[_Fault]:
    network, roads, costs = scenario.network, scenario.network.roads, scenario.costs
    fixed = costs.toll_weight * network.toll + costs.distance_weight * network.length
    free = network.free_flow_time + fixed == 0
    passable = free & network.through[network.tail] & network.through[network.head]
    graph = _graph(network.tail[passable], network.head[passable], network.n_nodes)
    part = connected_components(graph, connection="strong")[1]
    cyclic = passable & (part[network.tail] == part[network.head])
    own, name = slice(roads.n_links), roads.link_name
    yield "zero-cost-links", "Links that cost nothing when empty", free[own], name
    yield "zero-cost-cycles", "Links on cycles that cost nothing", cyclic[own], name
    pairs = roads.tail * roads.n_nodes + roads.head
    _, first, count = np.unique(pairs, return_index=True, return_counts=True)
    parallel = np.zeros(roads.n_links, np.bool_)
    parallel[first[count > 1]] = True
    yield "parallel-links", "Node pairs with more than one link, all of them kept", parallel, name
    yield "self-loops", "Links that end where they start", roads.tail == roads.head, name


def _node_faults(network: Network) -> Iterator[_Fault]:
    roads = network.roads
    no_way_in, no_way_out = (_degree(roads, ends) == 0 for ends in (roads.head, roads.tail))
    dead = (no_way_in != no_way_out) & (zones_of(network) < 0)
    yield "isolated-nodes", "Nodes with no link", no_way_in & no_way_out, roads.node_ids.item
    yield "dead-ends", "Nodes outside zones with no way in or no way out", dead, roads.node_ids.item
    for way, ends in (("in", network.head), ("out", network.tail)):
        closed = _degree(network, ends)[network.zone_nodes] == 0
        yield f"zones-with-no-way-{way}", f"Zones with no way {way}", closed, network.zone_ids.item


def _unreachable(scenario: Scenario) -> Bools:
    """Return [cell] whether an OD pair has no route."""
    network, demand = scenario.network, scenario.demand
    # Links leave a copy of each node that routes may not pass.
    leaving = np.arange(network.n_nodes) + network.n_nodes * ~network.through
    tail, head = leaving[network.tail], network.head
    size, part = connected_components(_graph(tail, head, 2 * network.n_nodes), connection="strong")
    graph = _graph(part[tail], part[head], size)
    start, end = part[leaving[network.zone_nodes]], part[network.zone_nodes]
    # Nearly every pair is joined through the largest part, which leaves few origins to search from.
    hub = int(np.bincount(part).argmax())
    joined = _reached(graph.T.tocsr(), hub)[start][demand.origin]
    joined &= _reached(graph, hub)[end][demand.destination]
    lost: Bools = ~joined & (demand.origin != demand.destination)
    for origin in np.unique(demand.origin[lost]):
        cells = slice(demand.start[origin], demand.start[origin + 1])
        lost[cells] &= ~_reached(graph, start[origin])[end[demand.destination[cells]]]
    return lost


def _graph(tail: Ints, head: Ints, size: int) -> Any:
    ends = tail.astype(np.int32), head.astype(np.int32)
    return csr_array((np.ones(tail.size), ends), (size, size))


def _reached(graph: Any, root: int) -> Bools:
    reached = np.zeros(graph.shape[0], np.bool_)
    reached[breadth_first_order(graph, root, return_predecessors=False)] = True
    return reached


def _degree(network: Network, ends: Ints) -> Ints:
    return np.bincount(ends, minlength=network.n_nodes)


def _counted(mask: Bools, name: Callable[[int], object]) -> str:
    places = np.flatnonzero(mask)
    examples = ", ".join(str(name(place)) for place in places[:_EXAMPLES].tolist())
    return f"{places.size:,}, {'such as' if places.size > _EXAMPLES else 'namely'} {examples}"
