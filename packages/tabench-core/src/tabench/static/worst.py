"""The links, nodes and OD pairs at which link flows are worst. None of it needs their routes."""

from collections.abc import Iterator

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.contracts.diagnosis import Listing
from tabench.road.network import Network
from tabench.static.audit import NEGATIVE
from tabench.static.certificate import Certificate
from tabench.static.time_check import TimeCheck

ROWS = 5
_FAULTS = ("unbalanced", "trips missing", "passing a centroid", "no permitted turn")
_NOISE = 1e-10  # A share of the total cost. References are no more exact than this.
_CELLS = 1 << 22  # The most labels held at once.


def worst_links(certificate: Certificate, flows: Floats, slack: Floats) -> Listing:
    """Rank links by (t - t*)(v - v*), or without a reference by the cost that they surely waste.

    For feasible flows the terms of either kind are at least 0 and add up to at most the excess.
    """
    scenario, reference = certificate.scenario, certificate.reference
    costs = scenario.link_cost(flows)
    if reference:
        change = flows - reference.flows
        waste = (costs - scenario.link_cost(reference.flows)) * change * (np.abs(change) > slack)
        columns = {"flow": flows, "equilibrium": reference.flows}
        caption = "Links furthest from equilibrium, by flow error times cost error"
    else:
        detour = _least_detours(certificate, costs)
        waste, columns = np.maximum(flows - slack, 0) * detour, {"flow": flows, "detour": detour}
        caption = "Links that are a detour for every origin, by flow times least detour"
    roads = scenario.network.roads
    links = _top(waste[: roads.n_links], _NOISE * float((costs * flows).sum()))
    return Listing(caption, _link_rows(roads, links, **columns, excess_cost=waste))


def worst_nodes(certificate: Certificate, flows: Floats, slack: Floats) -> Listing:
    """Rank nodes by the vehicles that appear, vanish or pass a centroid, beyond rounding."""
    audit, network = certificate.audit, certificate.scenario.network
    roads, amounts = network.roads, np.array([amount for amount, _ in audit.faults(flows)])
    owner = network.junctions.node if network.junctions else np.arange(network.n_nodes)
    errors = np.zeros((roads.n_nodes, len(amounts)))
    np.maximum.at(errors, owner, amounts.T)
    ends, own = (roads.head, roads.tail), slice(roads.n_links)
    inflow, outflow = (np.bincount(end, flows[own], roads.n_nodes) for end in ends)
    ending, starting = (np.bincount(owner, trips) for trips in (audit.ending, audit.starting))
    excused = sum(np.bincount(end, slack[own], roads.n_nodes) for end in ends)
    noise = NEGATIVE * certificate.scenario.demand.interzonal_total
    fault = errors.argmax(axis=1)
    if network.junctions:  # Turns that cannot be fitted leave the parts of a node unbalanced.
        fault[network.junctions.ruled & (np.abs(inflow - outflow) <= excused + noise)] = 3
    rows = [
        {
            "node": roads.node_ids[node].item(),
            "inflow": float(inflow[node]),
            "outflow": float(outflow[node]),
            "ending": float(ending[node]),
            "starting": float(starting[node]),
            "vehicles": float(errors[node].max()),
            "fault": _FAULTS[fault[node]],
        }
        for node in _top(errors.max(axis=1) - excused, noise)
    ]
    return Listing("Nodes where the flows do not match the trips that end and start there", rows)


def worst_pairs(certificate: Certificate, flows: Floats, equilibrium: Floats) -> Listing:
    """Rank OD pairs by their trips times the error in their least cost."""
    scenario, demand = certificate.scenario, certificate.scenario.demand
    costs = scenario.link_cost(flows)
    ours, best = (
        _least_costs(certificate, each) for each in (costs, scenario.link_cost(equilibrium))
    )
    error = demand.interzonal * np.abs(ours - best)
    rows = [
        {
            "origin": demand.zone_ids[demand.origin[cell]].item(),
            "destination": demand.zone_ids[demand.destination[cell]].item(),
            "trips": float(demand.trips[cell]),
            "least_cost": float(ours[cell]),
            "equilibrium": float(best[cell]),
        }
        for cell in _top(error, _NOISE * float((costs * flows).sum()))
    ]
    return Listing("OD pairs whose least cost is most wrong, by trips times error", rows)


def worst_times(roads: Network, flows: Floats, check: TimeCheck) -> Listing:
    """Rank the links whose time differs by the difference, times the flow plus one vehicle."""
    error = np.abs(check.theirs - check.ours) * (flows[: roads.n_links] + 1)
    links = _top(np.where(check.differs, error, 0.0), 0.0)
    rows = _link_rows(roads, links, flow=flows, file=check.theirs, scenario=check.ours)
    return Listing(f"Links where {check.column} differs most, weighted by flow", rows)


def _top(values: Floats, noise: float) -> Ints:
    """Return the places of the largest values above `noise`, largest first."""
    above = np.flatnonzero(values > noise)
    if above.size > ROWS:
        above = above[values[above] >= np.partition(values[above], -ROWS)[-ROWS]]
    return above[np.argsort(-values[above], kind="stable")[:ROWS]]


def _link_rows(
    roads: Network, links: Ints, **columns: Floats
) -> list[dict[str, str | int | float]]:
    return [
        {
            "link": roads.link_ids[link].item(),
            "from": roads.node_ids[roads.tail[link]].item(),
            "to": roads.node_ids[roads.head[link]].item(),
            **{name: float(values[link]) for name, values in columns.items()},
        }
        for link in links
    ]


def _blocks(size: int, width: int) -> Iterator[Ints]:
    step = max(16, _CELLS // width)
    return (np.arange(first, min(first + step, size)) for first in range(0, size, step))


def _least_costs(certificate: Certificate, costs: Floats) -> Floats:
    """Return the least cost [cell] of each OD pair."""
    demand = certificate.scenario.demand
    least = np.empty(demand.trips.size)
    for zones in _blocks(demand.n_zones, demand.n_zones):
        cells = slice(demand.start[zones[0]], demand.start[zones[-1] + 1])
        skims = certificate.paths.skims(costs, zones)
        least[cells] = skims[demand.origin[cells] - zones[0], demand.destination[cells]]
    return least


def _least_detours(certificate: Certificate, costs: Floats) -> Floats:
    """Return [link] the least reduced cost for any origin that may use it; 0 if none may."""
    network = certificate.scenario.network
    origins = np.flatnonzero(certificate.scenario.demand.productions)
    detour, links = np.full(network.n_links, np.inf), np.arange(network.n_links)
    for block in _blocks(origins.size, network.n_links):
        distance = certificate.paths.trees(costs, origins[block]).distance
        tail, roots = network.tail[links], network.zone_nodes[origins[block], None]
        before = np.where(network.through[tail] | (tail == roots), distance[:, tail], np.inf)
        after = np.where(np.isinf(before), 0.0, distance[:, network.head[links]])
        detour[links] = np.minimum(detour[links], (before + costs[links] - after).min(axis=0))
        links = links[detour[links] > 0]
    return np.where(np.isinf(detour), 0.0, np.maximum(detour, 0.0))
