"""How much of the cost above the cheapest routes lies outside the band.

With x a route's cost above its pair's least, h its flow, and sums over all routes:

    beyond = sum h max(0, x - epsilon)        within = sum h min(x, epsilon)
"""

from typing import NamedTuple

import numpy as np
from tabench import Floats, Ints, OriginFlows, PathFlows, Scenario, acyclic, bare_kernel


class Excess(NamedTuple):
    """The two sums, and the largest x of a used route."""

    beyond: float
    within: float
    largest: float


def of_routes(
    scenario: Scenario, routes: PathFlows, costs: Floats, skims: Floats, epsilon: float
) -> Excess:
    """Return the exact sums. `skims` is [origin, zone]."""
    network = scenario.network
    zone_at = np.full(network.n_nodes, -1)
    zone_at[network.zone_nodes] = np.arange(network.n_zones)
    origin = zone_at[network.tail[routes.link[routes.start[:-1]]]]
    destination = zone_at[network.head[routes.link[routes.start[1:] - 1]]]
    # A route that ends at no other zone serves no trip, and has no excuse for any of its cost.
    serves = (destination >= 0) & (destination != origin)
    least = np.nan_to_num(skims[origin, destination], posinf=0.0) * serves
    above = np.maximum(np.add.reduceat(costs[routes.link], routes.start[:-1]) - least, 0.0)
    return _sums(np.maximum(routes.flow, 0.0), above, above, epsilon * serves)


def of_origins(
    scenario: Scenario, origins: OriginFlows, costs: Floats, skims: Floats, epsilon: float
) -> Excess:
    """Bound the sums, for travellers who leave each node in the shares of all from their origin."""
    network, demand = scenario.network, scenario.demand
    used, labels = acyclic(network, origins), np.zeros((3, network.n_nodes))
    mean, dearest = np.zeros((2, demand.trips.size))
    for zone in np.flatnonzero(demand.productions):
        entries, cells = slice(*used.start[zone : zone + 2]), slice(*demand.start[zone : zone + 2])
        labels.fill(0.0)
        _label(network.tail, network.head, costs, used.link[entries], used.flow[entries], labels)
        mean[cells], dearest[cells] = labels[1:, network.zone_nodes[demand.destination[cells]]]
    least = np.nan_to_num(skims[demand.origin, demand.destination])
    above = np.maximum([mean - least, dearest - least], 0.0)
    return _sums(demand.interzonal, above[0], above[1], epsilon)


def _sums(trips: Floats, mean: Floats, most: Floats, epsilon: Floats | float) -> Excess:
    """Groups of trips have x from 0 to `most`, where max(0, x - epsilon) lies below its chord."""
    share = np.divide(epsilon, most, out=np.ones(most.size), where=most > epsilon)
    return Excess(
        float((trips * mean * (1 - share)).sum()),
        float((trips * mean * share).sum()),
        float(most.max(where=trips > 0, initial=0.0)),
    )


@bare_kernel
def _label(
    tail: Ints, head: Ints, costs: Floats, links: Ints, flows: Floats, labels: Floats
) -> None:
    """Find each node's inflow, and the mean and the dearest cost of the used routes to it."""
    inflow, mean, dearest = labels[0], labels[1], labels[2]
    for entry in range(links.size):
        link, flow = links[entry], flows[entry]
        i, j = tail[link], head[link]
        inflow[j] += flow
        mean[j] += (mean[i] + costs[link] - mean[j]) * (flow / inflow[j])
        dearest[j] = max(dearest[j], dearest[i] + costs[link])
