import os
from itertools import product

import numpy as np
import pytest
from tabench import (
    InputError,
    OriginFlows,
    PathFlows,
    TaskContext,
    affine_scenario,
    certify,
    load_scenario,
    load_task,
)

ONE = "br-ue[epsilon=1]"


def split(f):
    return [f, f, 10 - f, 10 - f]


def test_the_solver_stops_at_the_edge_of_the_band(solve, wide):
    run, flows = solve(wide, "br-ue", ONE)

    assert flows == pytest.approx(split(6))
    assert run["metrics"]["aec"] == pytest.approx(0.6)
    assert run["metrics"]["largest_excess"] == pytest.approx(1)


def test_turn_penalties_count_and_banned_turns_do_not(solve, junction):
    assert solve(junction, "br-ue", ONE)[1] == pytest.approx([10, 6, 4, 0])


@pytest.mark.parametrize("f", [5, 5.3, 5.5, 6])
def test_the_whole_set_scores_zero(wide, f):
    assert certify(wide, split(f), ONE)["metrics"]["band_gap"] < 1e-14


def test_an_average_within_the_band_is_not_enough(wide):
    metrics = certify(wide, split(6.2), ONE)["metrics"]

    assert metrics["aec"] == pytest.approx(0.868)
    assert metrics["largest_excess"] == pytest.approx(1.4)
    assert metrics["band_gap"] * metrics["tstt"] == pytest.approx(6.2 * 0.4)


def test_no_band_gives_the_user_equilibrium(solve):
    braess = load_scenario("braess")

    flows = solve(braess, "br-ue", "br-ue[epsilon=0]")[1]
    loaded = certify(braess, [6, 0, 6, 0, 6], "br-ue[epsilon=0]")

    assert flows == pytest.approx([4, 2, 2, 2, 4])
    assert loaded["metrics"]["band_gap"] == pytest.approx(1 - 660 / 816)


def test_routes_are_scored_exactly_and_origins_by_a_bound():
    # Three pairs of parallel links in a row, with every route listed by brute force.
    rng, routes = np.random.default_rng(0), list(product((0, 1), (2, 3), (4, 5)))
    links = [(1 + k // 2, 2 + k // 2, rng.uniform(1, 3), 0.1) for k in range(6)]
    scenario = affine_scenario(links, {(1, 4): 10})
    scorer = load_task(ONE).prepare(scenario, TaskContext(solve_reference=False)).scorer
    uses = np.array([np.bincount(route, minlength=6) for route in routes])
    for given in 10 * rng.dirichlet(np.ones(8), 20):
        flows = given @ uses
        costs = uses @ scenario.link_cost(flows)
        beyond = np.maximum(costs - costs.min() - 1, 0) / (given @ costs)
        mixed = 10 * np.array([(flows[list(route)] / 10).prod() for route in routes])

        by_route = scorer.score(scorer.accept(PathFlows.from_routes(routes, given))).metrics
        by_origin = scorer.score(scorer.accept(flows)).metrics

        assert by_route["band_gap"] == pytest.approx(given @ beyond)
        assert mixed @ beyond <= by_origin["band_gap"] < by_origin["relative_gap"]
        assert by_origin["largest_excess"] == pytest.approx(costs.max() - costs.min())


def test_link_flows_of_several_origins_get_no_excuse():
    scenario = affine_scenario([(1, 2, 1, 0), (1, 2, 1.5, 0), (2, 1, 1, 0)], {(1, 2): 2, (2, 1): 1})
    witness = OriginFlows.from_matrix([[1, 1, 0], [0, 0, 1]])

    assert certify(scenario, [1, 1, 1], ONE)["metrics"]["band_gap"] == pytest.approx(0.5 / 3.5)
    assert certify(scenario, witness, ONE)["metrics"]["band_gap"] < 1e-15


def test_a_cycle_gets_no_excuse():
    scenario = affine_scenario([(1, 2, 1, 0), (2, 3, 0.1, 0), (3, 2, 0.1, 0)], {(1, 2): 10})
    loop = PathFlows.from_routes([[0], [1, 2]], [10, 5])

    assert certify(scenario, [10, 5, 5], ONE)["metrics"]["band_gap"] == pytest.approx(1 / 11)
    assert certify(scenario, loop, ONE)["metrics"]["band_gap"] == pytest.approx(1 / 11)


def test_a_negative_route_cannot_cancel_others():
    # One detour is within the band and two are not; but on links, ab + ba - aa = bb.
    links = [(1, 3, 1, 0), (1, 3, 1.9, 0), (3, 2, 1, 0), (3, 2, 1.9, 0)]
    routes = PathFlows.from_routes([[0, 3], [1, 2], [0, 2]], [10, 10, -10])

    result = certify(affine_scenario(links, {(1, 2): 10}), routes, ONE)

    assert (result["evidence"], result["metrics"]["band_gap"]) == ("infeasible", None)
    assert result["reason"] == "route 2 has the flow -10."


def test_flows_that_only_balance_are_refused():
    crossing, trips = [(1, 4, 1, 0), (2, 3, 1, 0)], {(1, 3): 10, (2, 4): 10}
    swap, rising = (affine_scenario([(1, 3, 1, b), (2, 4, 1, b), *crossing], trips) for b in (0, 1))

    assert "below the optimum" in certify(rising, [0, 0, 10, 10], ONE)["reason"]
    assert "no routing" in certify(swap, [0, 0, 10, 10], ONE)["reason"]
    assert "off by 10" in certify(swap, PathFlows.from_routes([[2], [3]], [10, 10]), ONE)["reason"]


def test_a_negative_band_is_refused_by_name():
    with pytest.raises(InputError, match="epsilon"):
        load_task("br-ue[epsilon=-1]")


@pytest.mark.skipif(not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set")
@pytest.mark.parametrize("name", ["siouxfalls", "winnipeg"])
def test_public_networks_rest_away_from_equilibrium(solve, name):
    assert solve(load_scenario(name), "br-ue", "br-ue")[0]["metrics"]["relative_gap"] > 1e-4
