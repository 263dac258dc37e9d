"""Wrong flows on real networks that balance and have no excess, and honest, rounded ones."""

import os
from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq, linprog
from tabench import Demand, ShortestPaths, certify, load_scenario, load_source

pytestmark = pytest.mark.skipif(
    not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set"
)


@cache
def published(name):
    scenario = load_scenario(name)
    return scenario, np.asarray(load_source(name).published(scenario, "ue"))


def without_excess(scenario, honest, wrong):
    """Return the blend of two flows whose usual gap, (TSTT - SPTT) / TSTT, is 0."""
    paths = ShortestPaths(scenario)

    def excess(share):
        flows = honest + share * (wrong - honest)
        costs = scenario.link_cost(flows)
        return costs @ flows - paths.least_cost(costs)

    return honest + brentq(excess, 0, 1, xtol=1e-15) * (wrong - honest)


def averaged(scenario, loads):
    paths, flows = ShortestPaths(scenario), np.zeros(scenario.network.n_links)
    for k in range(1, loads + 1):
        flows += (paths.all_or_nothing(scenario.link_cost(flows)) - flows) / k
    return flows


def test_a_blend_with_the_net_demand_of_sioux_falls():
    scenario, _ = published("siouxfalls")
    trips, costs = scenario.demand.matrix(), scenario.link_cost(np.zeros(76))
    net = Demand.from_matrix(scenario.network.zone_ids, np.maximum(trips - trips.T, 0))
    wrong = ShortestPaths(scenario).all_or_nothing(costs, net)

    result = certify(scenario, without_excess(scenario, averaged(scenario, 1), wrong))

    assert result["evidence"] == "infeasible"
    assert result["metrics"]["flow_nrmse"] > 0.5
    assert result["metrics"]["dual_gap"] > 0.2


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("loads", [150, 3000])
def test_a_shrunken_iterate_of_sioux_falls(loads, rounded):
    scenario, _ = published("siouxfalls")
    honest = averaged(scenario, loads)
    gap = certify(scenario, honest)["metrics"]["dual_gap"]
    shrunk = without_excess(scenario, honest, 0.9 * honest)

    result = certify(scenario, shrunk.round() if rounded else shrunk)

    assert result["evidence"] == "infeasible"
    assert result["metrics"]["dual_gap"] > gap / 2


def test_a_mixture_with_the_cheapest_table_of_barcelona():
    scenario, best = published("barcelona")
    demand, paths, costs = scenario.demand, ShortestPaths(scenario), scenario.link_cost(best)
    skims = paths.skims(costs)
    origin, destination = np.nonzero(np.isfinite(skims) & ~np.eye(len(skims), dtype=bool))
    zones = sparse.eye_array(len(skims), format="csc")
    cheapest = linprog(
        skims[origin, destination],
        A_eq=sparse.vstack([zones[:, origin], zones[:, destination]]),
        b_eq=np.append(demand.productions, demand.attractions),
    )
    table = Demand(
        zone_ids=demand.zone_ids, origin=origin, destination=destination, trips=cheapest.x.clip(0)
    )
    fake = without_excess(scenario, averaged(scenario, 1), paths.all_or_nothing(costs, table))

    result = certify(scenario, fake)

    assert result["evidence"] == "infeasible"
    assert "below the optimum" in result["reason"]
    assert result["metrics"]["dual_gap"] > 0.05
    for decimals in (-1, 0, 1):
        assert certify(scenario, fake.round(decimals))["evidence"] == "infeasible"


# Each rounding, and a gap that it stays below.
ROUNDINGS = {
    "none": (np.asarray, 1e-12),
    "float32": (lambda flows: flows.astype(np.float32), 1e-7),
    "6 digits": (lambda flows: [float(f"{flow:.6g}") for flow in flows], 1e-5),
    "2 decimals": (lambda flows: flows.round(2), 1e-5),
    "1 decimal in float32": (lambda flows: flows.round(1).astype(np.float32), 1e-4),
    "whole vehicles": (np.round, 1e-3),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize(
    "name", ["siouxfalls", "anaheim", "barcelona", "winnipeg", "chicagosketch"]
)
def test_honest_rounding_is_scored(name, rounding):
    (scenario, best), (rounded, most) = published(name), ROUNDINGS[rounding]
    result = certify(scenario, rounded(best))
    assert result["reason"] is None
    assert result["evidence"] == ("witnessed" if name == "siouxfalls" else "bounded")
    assert 0 <= result["metrics"]["relative_gap"] < most


def test_sioux_falls_in_whole_vehicles():
    scenario, best = published("siouxfalls")
    gap = certify(scenario, best.round())["metrics"]["relative_gap"]
    assert gap == pytest.approx(8.1e-6, rel=0.01)
