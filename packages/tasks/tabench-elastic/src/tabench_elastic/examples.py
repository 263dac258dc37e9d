"""Known answers. Each scenario is built around its answer, for any value of the parameters."""

import math
from collections.abc import Sequence

from tabench import Demand, Example, Scenario, ScenarioInfo, affine_scenario

from tabench_elastic.problems import FlowsAndTrips


def elastic_example(form: str, sensitivity: float | None) -> Example:
    """Two routes cost 2 + f and 3 + g, and five trips are wanted at the cost 5 of f = 3, g = 2."""
    # Costs are in a unit in which k is 1 / 8, as it is by default where a trip costs 2.
    unit, k = (1 / 8 / sensitivity if sensitivity else 1.0), (0 if sensitivity == 0 else 1 / 8)
    potential = 5 / (1 - 5 * k if form == "linear" else math.exp(-5 * k))
    links = [(1, 3, 1, 0), (3, 2, 1, 1), (1, 4, 1, 0), (4, 2, 2, 1)]
    scenario = _scenario("wide", links, unit, {(1, 2): potential})

    def output(f: float, g: float, trips: float) -> FlowsAndTrips:
        return FlowsAndTrips(
            [f, f, g, g], Demand.from_pairs(scenario.network.zone_ids, [1], [2], [trips])
        )

    bad = {
        "an equilibrium of too many trips": output(5.5, 4.5, 10),
        "an equilibrium of too few trips": output(1, 0, 1),
        "one route": output(5, 0, 5),
        "trips that do not travel": output(1, 0, 5),
        "nobody travels": output(0, 0, 0),
    }
    return Example("wide", scenario, output(3, 2, 5), bad, tolerance=1e-6)


def combined_example(beta: float | None) -> Example:
    """Each origin sends 7.5 trips to a near zone, and 2.5 to one that costs ln(3) / beta more."""
    far = 1.5 + math.log(3)
    links = [(1, 3, 1, 0.1), (2, 4, 1, 0.1), (1, 4, far, 0.1), (2, 3, far, 0.1)]
    scenario = _scenario("two-by-two", links, 1 / (beta or 1), {(1, 3): 10, (2, 4): 10})

    def output(flows: list[float], trips: list[float] | None = None) -> FlowsAndTrips:
        ends = [1, 2, 1, 2], [3, 4, 4, 3]
        return FlowsAndTrips(
            flows, Demand.from_pairs(scenario.network.zone_ids, *ends, trips or flows)
        )

    good = [7.5, 7.5, 2.5, 2.5]
    bad = {
        "an even spread": output([5, 5, 5, 5]),
        "the scenario's table": output([10, 10, 0, 0]),
        "other totals": output([3, 3, 1, 1]),
        "trips to the wrong zones": output([5, 5, 5, 5], good),
    }
    return Example("two-by-two", scenario, output(good), bad, tolerance=1e-6)


def _scenario(
    name: str,
    links: Sequence[tuple[int, int, float, float]],
    unit: float,
    trips: dict[tuple[int, int], float],
) -> Scenario:
    scaled = [(tail, head, unit * a, unit * b) for tail, head, a, b in links]
    return affine_scenario(scaled, trips, info=ScenarioInfo(name))
