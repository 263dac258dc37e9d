"""A known answer for any factors of the task, from algebra."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import brentq
from tabench import Budget, Demand, Example, Network, Scenario, ScenarioInfo
from tabench_estimation import KnownScenario

from tabench_intervention.change import Change

TRIPS = 300.0


def bypass(
    links: Sequence[str],
    zones: Sequence[str],
    change_of: Callable[[Scenario], Change],
    theta: float | None,
) -> Example:
    """Equal roads that together cost 10 + x / 10, beside a bypass that costs 20 + y / 20.

    The roads have the ids `links`, and the trips start at the first of `zones`.
    """
    count, end = len(links), max([*links, *zones], key=len) + "-end"
    network = Network.from_links(
        [zones[0]] * (count + 1),
        [end] * (count + 1),
        zones=[*zones, end],
        link_ids=[*links, end],
        free_flow_time=[10.0] * count + [20.0],
        capacity=[100 / count] * count + [400.0],
        alpha=1.0,
        beta=1.0,
    )
    demand = Demand.from_pairs(network.zone_ids, zones[:1], [end], [TRIPS])
    scenario = KnownScenario(network=network, demand=demand, info=ScenarioInfo("bypass"))

    def flows(change: Change) -> list[float]:
        trips = TRIPS * change.demand_factor

        def excess(x: float) -> float:  # Of the roads' cost over the bypass's.
            return change.toll - 10 + x / 10 / change.capacity_factor - (trips - x) / 20

        if change.closed:
            x = 0.0
        elif theta is None:
            x = min(max(excess(0) / (excess(0) - excess(1)), 0), trips)
        else:
            odds = math.log(count)
            x = brentq(
                lambda x: x - trips * (1 - math.tanh((theta * excess(x) - odds) / 2)) / 2, 0, trips
            )
        return [x / count] * count + [trips - x]

    new = flows(change_of(scenario))
    bad = {"no flow": np.zeros(count + 1), "twice": np.multiply(new, 2), "negative": -np.array(new)}
    return Example("bypass", scenario, new, bad, 1e-6, Budget(iterations=40))
