"""Proofs that link flows serve the demand. Each returns why they do not, or None."""

from typing import Any

import numpy as np

from tabench.arrays import Bools, Floats, Ints
from tabench.compiled.kernel import bare_kernel
from tabench.paths.origin_flows import OriginFlows
from tabench.road.scenario import Scenario
from tabench.static.audit import BALANCE, NEGATIVE

# The linear programme has a variable for each origin and link, and takes about 0.1 s at this size.
MAX_LP_VARIABLES = 5_000


def audit_origins(
    scenario: Scenario, flows: Floats, slack: Floats, origins: OriginFlows
) -> str | None:
    """Check that each origin's flows carry its trips, and that together they are the link flows."""
    network, demand = scenario.network, scenario.demand
    tolerance = BALANCE * demand.interzonal_total
    finite = np.isfinite(origins.flow)
    # Negative entries count together, since a link may have any number of them.
    negative = -origins.flow.sum(where=origins.flow < 0)
    if not finite.all() or negative > NEGATIVE * demand.interzonal_total:
        entry = int(origins.flow.argmin() if finite.all() else finite.argmin())
        link_name = network.link_name(origins.link[entry])
        return f"the witness has the flow {origins.flow[entry]:g} on {link_name}."

    summed, error = np.zeros(network.n_links), np.zeros(network.n_zones)
    worst = np.zeros(network.n_zones, np.int64)
    _audit_each(
        (origins.start, origins.link, origins.flow),
        (demand.start, demand.destination, demand.interzonal),
        (network.tail, network.head, network.zone_nodes, network.through),
        np.zeros((2, network.n_nodes)),
        summed,
        error,
        worst,
    )
    # Each origin answers for its own trips, so that a small one cannot hide behind the total.
    origin = int((error - BALANCE * demand.productions).argmax())
    if error[origin] > BALANCE * demand.productions[origin] + 1e-6 * tolerance:
        return (
            f"the flows from zone {network.zone_ids[origin]} are off by {error[origin]:.6g} "
            f"vehicles at node {network.node_id(worst[origin])}."
        )
    link = int((np.abs(summed - flows) - slack).argmax())
    if not abs(summed[link] - flows[link]) <= tolerance + slack[link]:
        return (
            f"{network.link_name(link)} has the flow {flows[link]:.6g}, "
            f"but its witness adds up to {summed[link]:.6g}."
        )
    return None


@bare_kernel
def _audit_each(
    origins: tuple[Ints, Ints, Floats],
    demand: tuple[Ints, Ints, Floats],
    network: tuple[Ints, Ints, Ints, Bools],
    scratch: Floats,
    summed: Floats,
    error: Floats,
    worst: Ints,
) -> None:
    """Find each origin's largest imbalance, or flow out of another centroid, and its node."""
    start, links, flows = origins
    first_cell, destination, trips = demand
    tail, head, zone_nodes, through = network
    surplus, passing = scratch[0], scratch[1]
    for origin in range(zone_nodes.size):
        root = zone_nodes[origin]
        if start[origin] == start[origin + 1] and first_cell[origin] == first_cell[origin + 1]:
            continue
        for entry in range(start[origin], start[origin + 1]):
            link, flow = links[entry], flows[entry]
            summed[link] += flow
            surplus[head[link]] += flow
            surplus[tail[link]] -= flow
            if not through[tail[link]] and tail[link] != root:
                passing[tail[link]] += flow
        for cell in range(first_cell[origin], first_cell[origin + 1]):
            surplus[zone_nodes[destination[cell]]] -= trips[cell]
            surplus[root] += trips[cell]
        for node in range(surplus.size):
            off = max(abs(surplus[node]), passing[node])
            if off > error[origin]:
                error[origin], worst[origin] = off, node
            surplus[node] = passing[node] = 0.0


def is_searchable(scenario: Scenario) -> bool:
    """Say whether the scenario is small enough for `search_witness`."""
    origins = np.count_nonzero(scenario.demand.productions)
    return bool(origins == 1 or origins * scenario.network.n_links <= MAX_LP_VARIABLES)


def search_witness(scenario: Scenario, flows: Floats, slack: Floats) -> str | None:
    """Route the demand within balanced link flows, by a multi-commodity linear programme."""
    if np.count_nonzero(scenario.demand.productions) == 1:
        return None  # The flows of a single origin are their own witness.
    result = _route_within(scenario, flows + slack)
    if not result.success:
        raise RuntimeError(f"the witness programme failed: {result.message}")
    if result.fun <= BALANCE / 2:
        return None
    link, total = int(result.ineqlin.marginals.argmin()), scenario.demand.interzonal_total
    return (
        "no routing of the trips fits within these flows: "
        f"{scenario.network.link_name(link)} is {result.fun * total:.6g} vehicles short."
    )


def least_routed_cost(scenario: Scenario, flows: Floats, slack: Floats, costs: Floats) -> float:
    """Return the least cost of any routing within the flows, or 0 if there is none."""
    result = _route_within(scenario, flows + slack, costs)
    return float(result.fun) * scenario.demand.interzonal_total if result.success else 0.0


def _route_within(scenario: Scenario, limits: Floats, costs: Floats | None = None) -> Any:
    """Minimise the cost of routes within `limits` [link], or else the most that they overfill."""
    from scipy import sparse
    from scipy.optimize import linprog

    network, demand = scenario.network, scenario.demand
    origins = np.flatnonzero(demand.productions)
    m, total = network.n_links, demand.interzonal_total
    ends = (np.append(network.head, network.tail), np.tile(np.arange(m), 2))
    incidence = sparse.coo_array((np.repeat([1.0, -1.0], m), ends), (network.n_nodes, m))
    roots = network.zone_nodes[origins]
    ending = np.zeros((origins.size, network.n_nodes))
    cells = np.flatnonzero(demand.interzonal)
    place = np.searchsorted(origins, demand.origin[cells])
    ending[place, network.zone_nodes[demand.destination[cells]]] = demand.trips[cells]
    ending[np.arange(origins.size), roots] = -demand.productions[origins]
    allowed = network.through[network.tail] | (network.tail == roots[:, None])

    # The variables are the flows [origin, link], then the most by which any link is overfilled.
    conserve = sparse.kron(sparse.eye_array(origins.size), incidence)
    share = sparse.kron(np.ones((1, origins.size)), sparse.eye_array(m))
    upper = np.append(np.where(allowed, np.inf, 0.0), np.inf if costs is None else 0.0)
    return linprog(  # type: ignore[call-overload]  # The stubs leave out sparse matrices.
        np.append(np.tile(np.zeros(m) if costs is None else costs, origins.size), 1.0),
        A_ub=sparse.hstack([share, sparse.coo_array(np.full((m, 1), -1.0))]),
        b_ub=limits / total + BALANCE / 2,
        A_eq=sparse.hstack([conserve, sparse.coo_array((ending.size, 1))]),
        b_eq=ending.ravel() / total,
        bounds=np.column_stack([np.zeros_like(upper), upper]),
    )
