"""On the two routes, f trips cost 2 + f, and the other 4 - f cost 1.5 + 2(4 - f)."""

import itertools
import math
import os

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from tabench import affine_scenario, load_model, load_scenario

UE_MODELS = ["dtd-swap", "dtd-friesz", "dtd-link", "dtd-cumlog"]


def grid(seed, minute=1.0, vehicle=1.0):
    """A random two-way grid of 4 x 4 nodes, in the given units."""
    rng, links = np.random.default_rng(seed), []
    for node in range(16):
        for other in [node + 1] * (node % 4 < 3) + [node + 4] * (node < 12):
            for ends in ((node, other), (other, node)):
                time, slope = rng.uniform(1, 3), rng.uniform(0.1, 1)
                links.append((*ends, time * minute, slope * minute / vehicle))
    pairs = [(0, 15), (3, 12), (15, 1), (4, 11), (0, 10)]
    return affine_scenario(links, {pair: rng.uniform(2, 9) * vehicle for pair in pairs})


def parallel(times, slopes, trips):
    links = [(1, 2, time, slope) for time, slope in zip(times, slopes, strict=True)]
    return affine_scenario(links, {(1, 2): trips})


@pytest.mark.parametrize(
    ("model", "first"),
    [
        ("dtd-swap[step=0.05]", 0.05 * 4 * 7.5),
        ("dtd-swap[step=9,backtrack=false]", 4),  # No more than all can leave.
        ("dtd-friesz[step=0.1]", 0.1 * 7.5 / 2),
        ("dtd-link[step=0.1]", 0.1 * 7.5 / 4),
        ("dtd-link[step=0.1,rate=0.5]", 0.1 * 7.5 / 8),
        ("dtd-cumlog[r=0.1]", 4 / (1 + math.exp(-0.75))),
    ],
)
def test_day_one(simulate, model, first):
    _, days = simulate(model, 1)

    assert days[:, 0] == pytest.approx([0, first], abs=1e-12)


@pytest.mark.parametrize("model", [*UE_MODELS, "dtd-cumlog[r=1]", "dtd-swap[step=9]"])
def test_rest_at_user_equilibrium(simulate, model):
    result, days = simulate(model, 400)

    assert days[-1] == pytest.approx([2.5, 2.5, 1.5, 1.5], abs=1e-5)
    assert result["sp_calls"] == 401


@pytest.mark.parametrize(
    ("model", "stable"),
    [
        # An error in f is multiplied daily by 1 - 3a/2, or on four links by 1 - 3a/4.
        ("dtd-friesz[step=1.3]", True),
        ("dtd-friesz[step=1.4]", False),
        ("dtd-link[step=2.6]", True),
        ("dtd-link[step=2.7]", False),
        ("dtd-swap[step=1,backtrack=false]", False),
    ],
)
def test_a_given_step_is_not_damped(simulate, model, stable):
    _, days = simulate(model, 200)

    assert abs(days[-1, 0] - days[-2, 0]) < 1e-3 if stable else np.ptp(days[-2:, 0]) > 1
    assert not load_model(model).declaration().converges


def test_swaps_go_to_every_cheaper_route(simulate):
    roads = parallel([1, 2, 2.1], [1, 1, 1], 10)
    _, days = simulate("dtd-swap[step=0.02,backtrack=false]", 8, roads)

    for today, tomorrow in itertools.pairwise(days[2:]):  # All three are in use by day 2.
        cost = roads.link_cost(today)
        moves = 0.02 * today[:, None] * np.maximum(cost[:, None] - cost, 0)
        assert tomorrow == pytest.approx(today + moves.sum(axis=0) - moves.sum(axis=1))


@pytest.mark.parametrize("step", [0.02, 0.15])
@pytest.mark.parametrize("model", ["dtd-friesz[step={}]", "dtd-link[step={},tolerance=0]"])
def test_projections_agree_with_a_quadratic_programme(simulate, model, step):
    braess = load_scenario("braess")
    uses = np.array([[1, 0, 0, 1, 0], [0, 1, 0, 0, 1], [1, 0, 1, 0, 1]])  # [route, link]
    _, days = simulate(model.format(step), 6, braess)

    for today, tomorrow in itertools.pairwise(days[2:]):
        cost = braess.link_cost(today)
        if "link" in model:
            view, aim = uses, today - step * cost
        else:
            view, aim = np.eye(3), today[[3, 1, 2]] - step * uses @ cost
        best = minimize(
            lambda h, view=view, aim=aim: ((h @ view - aim) ** 2).sum() / 100,
            [2, 2, 2],
            bounds=[(0, None)] * 3,
            constraints={"type": "eq", "fun": lambda h: h.sum() - 6},
            tol=1e-14,
        )
        assert tomorrow == pytest.approx(best.x @ uses, abs=1e-4)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("model", UE_MODELS)
def test_defaults_reach_a_witnessed_equilibrium(simulate, model, seed):
    scenario = grid(seed)
    result, days = simulate(model, 2000, scenario, target=1e-6)

    assert (result["stop"], result["evidence"]) == ("target_gap", "witnessed")
    if model != "dtd-cumlog":  # There a new route enters with the share that its history gives.
        assert (np.diff([scenario.objective(day) for day in days]) < 1e-10).all()


@pytest.mark.parametrize("model", UE_MODELS)
def test_defaults_give_the_same_days_in_any_units(simulate, model):
    _, days = simulate(model, 8, grid(2))
    _, others = simulate(model, 8, grid(2, minute=2.0**12, vehicle=2.0**-20))

    assert others * 2.0**20 == pytest.approx(days, abs=1e-6)


@pytest.mark.parametrize("model", [*UE_MODELS, "dtd-swap-sue"])
@pytest.mark.parametrize("time", [0, 3])
def test_one_road_of_constant_cost_leaves_nothing_to_do(simulate, model, time):
    assert (simulate(model, 3, parallel([time], [0], 5))[1] == 5).all()


def test_a_first_step_that_is_lost_in_rounding_grows(simulate):
    links = [(1, 2, 1, 1), (1, 2, 2, 1), (1, 2, 50, 1e22)]
    _, days = simulate("dtd-friesz", 60, affine_scenario(links, {(1, 2): 7}))

    assert days[-1] == pytest.approx([4, 3, 0])


def test_logit_swap_lowers_fisks_objective_to_its_rest_point(simulate):
    result, days = simulate("dtd-swap-sue", 100)

    f, g = days[1:, 0], days[1:, 2]
    fisk = 2 * f + f**2 / 2 + 1.5 * g + g**2 + (f * np.log(f) + g * np.log(g)) / 0.5
    assert (np.diff(fisk) < 1e-12).all()
    assert f[-1] == pytest.approx(2.2990959494, abs=1e-9)
    assert result["metrics"]["residual"] < 1e-9


def test_logit_swap_misses_a_route_that_is_never_the_cheapest(simulate):
    result, days = simulate("dtd-swap-sue", 100, parallel([1, 2, 9], [1, 1, 0], 6))

    first = brentq(lambda f: f - 6 / (1 + math.exp(0.5 * (1 + f - 8 + f))), 0, 6)
    assert days[-1] == pytest.approx([first, 6 - first, 0], abs=1e-8)
    assert result["metrics"]["residual"] > 0.05


@pytest.mark.skipif(not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set")
@pytest.mark.parametrize("model", UE_MODELS)
def test_winnipeg_with_its_several_batches_of_origins(simulate, model):
    result, _ = simulate(model, 200, "winnipeg", target=2e-3)

    assert (result["stop"], result["evidence"]) == ("target_gap", "witnessed")
