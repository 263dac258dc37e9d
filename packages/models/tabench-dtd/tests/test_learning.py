"""The two routes again, with theta = 0.5."""

import math

import numpy as np
import pytest
from scipy.stats import binom
from tabench import load_scenario, read_link_flows

REST = 2.2990959494
PHI = 0.5 * (1 + 2) * REST * (4 - REST) / 4


def share(f):
    """Of the first route, at the costs that f gives."""
    return 1 / (1 + np.exp(0.5 * (2 + f - 1.5 - 2 * (4 - f))))


def test_day_one_is_the_free_flow_load_and_day_two_has_learnt(simulate):
    _, days = simulate("dtd-unifying[weight=0.3,alpha=0.6]", 2)

    first = 1.7512939965
    perceived = 0.7 * 0.5 + 0.3 * (3 * first - 7.5)
    assert days[:, 0] == pytest.approx([first, 0.4 * first + 2.4 / (1 + math.exp(perceived / 2))])


@pytest.mark.parametrize("model", ["dtd-horowitz", "dtd-unifying"])
def test_defaults_rest_at_the_tasks_equilibrium(simulate, model):
    assert simulate(model, 300)[1][-1, 0] == pytest.approx(REST, abs=1e-9)


def test_averaging_costs_in_place_of_summing_them_rests_at_logit_equilibrium(simulate):
    _, days = simulate("dtd-horowitz", 200, task="sue-logit[theta=1]")

    assert days[-1, 0] == pytest.approx(2.373888, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "weight", "alpha", "stable"),
    [
        ("dtd-horowitz[weight={}]", 0.805, 1, True),
        ("dtd-horowitz[weight={}]", 0.815, 1, False),
        ("dtd-unifying[weight={},alpha=0.9]", 0.9, 0.9, True),
        ("dtd-unifying[weight={},alpha=0.9]", 0.95, 0.9, False),
    ],
)
def test_stability_threshold(simulate, model, weight, alpha, stable):
    _, days = simulate(model.format(weight), 1200)

    assert pytest.approx((1.466453, 0.810881), abs=1e-6) == (PHI, 2 / (1 + PHI))
    assert ((2 - weight) * (2 - alpha) > alpha * weight * PHI) == stable
    assert abs(days[-1, 0] - REST) < 1e-6 if stable else np.ptp(days[-2:, 0]) > 0.1


def test_no_memory_alternates(simulate):
    _, days = simulate("dtd-horowitz[weight=1]", 100)

    assert days[-4:, 0] == pytest.approx([0.48973, 3.81306] * 2, abs=1e-5)


def test_without_memory_or_logit_it_is_successive_averages(simulate):
    result, days = simulate("dtd-unifying[weight=1]", 5, task="ue")

    assert days[:, 0] == pytest.approx([0, 2, 8 / 3, 2, 2.4])
    assert result["evidence"] == "witnessed"


def test_inertia_nears_user_equilibrium(simulate):
    assert simulate("dtd-unifying", 1000, task="ue")[1][-1, 0] == pytest.approx(2.5, abs=0.02)


def test_four_travellers_have_the_moments_of_their_markov_chain(simulate):
    f = np.arange(5)
    law = np.linalg.matrix_power(binom.pmf(f, 4, share(f)[:, None]), 4096)[0]
    mean, variance = law @ f, law @ f**2 - (law @ f) ** 2

    days = simulate("dtd-stochastic[weight=1]", 20_000)[1][:, 0]

    assert (mean, variance) == pytest.approx((2.151903, 2.853065), abs=1e-6)
    assert set(days) == set(f)
    assert days.mean() == pytest.approx(mean, abs=0.02)  # The equilibrium is 0.147 away.
    assert days.var() == pytest.approx(variance, abs=0.08)


@pytest.mark.parametrize(("length", "dropped"), [(19, 0), (20, 10), (33, 10)])
def test_the_burn_in_leaves_the_mean_once_as_many_days_follow(simulate, length, dropped):
    result, days = simulate("dtd-stochastic[burn_in=10]", length)

    scored = read_link_flows(f"{result['folder']}/link_flows.csv", load_scenario("tworoute"))
    assert scored == pytest.approx(days[dropped:].mean(axis=0))


def test_many_small_travellers_follow_the_expected_days(simulate):
    _, days = simulate("dtd-stochastic[size=1e-8]", 20)

    assert days == pytest.approx(simulate("dtd-horowitz", 20)[1], abs=1e-3)
