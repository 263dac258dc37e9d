"""Taking over per-origin flows. Only their approach proportions are kept, and the trips are loaded
on them afresh, so that an error within the audit's tolerance does not stay in the solution."""

from dataclasses import replace

import numpy as np
from tabench import (
    Floats,
    Ints,
    OriginFlows,
    Scenario,
    ShortestPaths,
    Trace,
    acyclic,
    bare_kernel,
)
from tabench.simd import LANES

from tabench_tapas.origins import Origins, put_rows


def take_over(
    scenario: Scenario, trace: Trace, paths: ShortestPaths, o: Origins, link_flows: Floats
) -> None:
    """Fill empty origins and link flows from `trace.warm_start`."""
    network, demand = scenario.network, scenario.demand
    given, stranded = acyclic(network, trace.warm_start.origins), demand.interzonal.copy()
    for zone in range(network.n_zones):
        entries, cells = (slice(*start[zone : zone + 2]) for start in (given.start, demand.start))
        targets = network.zone_nodes[demand.destination[cells]]
        ends, scratch = (network.tail, network.head), np.zeros((2, network.n_nodes))
        _reload(ends, given.link[entries], given.flow[entries], targets, stranded[cells], scratch)
    _put(given, paths, o, link_flows)
    if stranded.any():
        rest = ShortestPaths(replace(scenario, demand=replace(demand, trips=stranded)), trace)
        _put(rest.origin_loads(scenario.link_cost(trace.warm_start.flows)), paths, o, link_flows)


def _put(given: OriginFlows, paths: ShortestPaths, o: Origins, link_flows: Floats) -> None:
    for batch, zones in enumerate(paths.batches.zone):
        lanes = np.zeros((LANES, link_flows.size))
        for lane, zone in enumerate(zones[zones >= 0]):
            lanes[lane] = given.of(zone, link_flows.size)
        links = np.flatnonzero(lanes.any(axis=0)).astype(np.uint32)
        put_rows(o, batch, links, np.ascontiguousarray(lanes.T[links]), link_flows)


@bare_kernel
def _reload(
    ends: tuple[Ints, Ints], links: Ints, flows: Floats, targets: Ints, trips: Floats, work: Floats
) -> None:
    """Replace one origin's sorted `flows` by a load of the `trips` that they reach; zero those."""
    tail, head = ends
    inflow, passing = work[0], work[1]
    for k in range(links.size):
        inflow[head[links[k]]] += flows[k]
    for k in range(targets.size):
        if inflow[targets[k]] > 0:
            passing[targets[k]], trips[k] = trips[k], 0.0
    for k in range(links.size - 1, -1, -1):
        flows[k] = passing[head[links[k]]] * (flows[k] / inflow[head[links[k]]])
        passing[tail[links[k]]] += flows[k]
