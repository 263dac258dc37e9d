"""Which links change, if the user names none. The rule uses no number of trips and no draw."""

from dataclasses import replace

import numpy as np
from tabench import Bools, InputError, Ints, Scenario, ShortestPaths

MOST_TRIES = 200  # Links with no detour that are passed over. Each costs a shortest-path call.


def congestible(scenario: Scenario) -> Bools:
    """Return [user's link] whether its cost rises with its flow, which makes that flow unique."""
    network = scenario.network
    return scenario.link_cost_and_slope(network.capacity)[1][: network.n_roads] > 0


def one_trip_each(scenario: Scenario) -> Scenario:
    """Return the scenario with one trip for each OD pair that has any."""
    demand = scenario.demand
    return replace(scenario, demand=replace(demand, trips=np.ones(demand.trips.size)))


def central_links(scenario: Scenario, count: int, *, closing: bool) -> Ints:
    """Return the links on most OD pairs' free-flow routes, of those that every pair can avoid.

    Congestible links come first. Unless they are to close, links with no detour make up the count.
    """
    network, paths = scenario.network, ShortestPaths(one_trip_each(scenario))
    free_flow = scenario.link_cost(np.zeros(network.n_links))
    pairs = paths.all_or_nothing(free_flow)[: network.n_roads].round()
    order = np.lexsort((-pairs, ~congestible(scenario), pairs == 0))
    barred = np.zeros(network.n_links)
    unavoidable: list[int] = []
    for link in order:
        if barred.sum() == count or len(unavoidable) == MOST_TRIES + count:
            break
        barred[link] = 1.0
        if paths.least_cost(barred) > 0:
            barred[link] = 0.0
            unavoidable.append(link)
    chosen = [*np.flatnonzero(barred), *([] if closing else unavoidable)][:count]
    if len(chosen) < count:
        which = "that can close together and leave every OD pair a route" if closing else "in all"
        raise InputError(
            f"count is {count}, but {len(chosen)} links were found {which}.",
            remedy="Lower count, name the links, or choose another change.",
        )
    return np.array(chosen)
