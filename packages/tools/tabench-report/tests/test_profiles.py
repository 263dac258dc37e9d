"""Expected values are worked out by hand, from the definitions in docs/report.md."""

import itertools
from math import inf, isnan, nan

import numpy as np
import pytest
from tabench_report import (
    Bootstrap,
    Curve,
    cdf_profile,
    data_profile,
    difference,
    interval,
    mean_curve,
    performance_profiles,
    quantile,
    quantile_curve,
    quantile_profile,
)

CURVE = Curve.of([0, 0.2, 0.5, 1], [1, 0.4, 0.1, 0.1])


def steps(curve):
    return dict(zip(curve.x.tolist(), curve.y.tolist(), strict=True))


def test_a_run_is_a_right_continuous_step_function():
    curve = Curve.of([1, 2, 2, 3, 4, 9], [0.5, 0.1, 0.2, nan, 0.3, 0.0], budget=5)

    assert curve.at([0.9, 1, 1.9, 2, 3, 4, 99]).tolist() == [inf, 0.5, 0.5, 0.2, inf, 0.3, 0.3]
    assert curve.solve_time(0.15) == inf
    assert Curve.of([], []).at([1]).tolist() == [inf]


def test_the_area_takes_left_endpoints():
    assert CURVE.area() == pytest.approx(0.37)
    assert Curve.of([0, 0.2, 0.5], [1, 1e-2, 1e-5]).bounded(1e-8).area() == pytest.approx(0.6125)
    assert Curve.of([50], [1e-8]).bounded(1e-8).area(200) == pytest.approx(0.25)
    assert Curve.of([0.5], [1]).area() == inf


def test_a_crossing_is_strict_and_need_not_last():
    assert [CURVE.solve_time(alpha) for alpha in (0.5, 0.4, 0.1)] == [0.2, 0.5, inf]
    msa_on_braess = Curve.of([1, 2, 3, 4], [0.1912, 0.2593, 0, 0.033])
    assert (msa_on_braess.solve_time(1e-6), msa_on_braess.at(4)) == (3, 0.033)


def test_the_cdf_profile_weights_problems_equally():
    profile = cdf_profile([[0.2, 0.5, inf], [0.1]])

    assert steps(profile) == pytest.approx({0.1: 1 / 2, 0.2: 2 / 3, 0.5: 5 / 6})
    assert steps(quantile_profile([[0.2, 0.5, inf], [0.1], [inf]])) == {0.1: 1 / 3, 0.5: 2 / 3}


@pytest.mark.parametrize(
    ("times", "ours", "simopt"),
    [
        ([0.1, 0.2, 0.3, inf], 0.2, 0.25),
        ([0.2, 0.5, 0.9, inf], 0.5, 0.7),
        ([0.2, 0.5, inf, inf], 0.5, inf),
        ([0.2, 0.5, inf], 0.5, nan),
    ],
)
def test_both_rules_for_the_median(times, ours, simopt):
    assert quantile(times, 0.5) == ours
    assert quantile(times, 0.5, "simopt") == pytest.approx(simopt, nan_ok=True)


def test_only_the_simopt_rule_extrapolates_or_loses_a_solved_problem():
    assert quantile([0.2, 0.5, 0.9], 0.9, "simopt") == pytest.approx(1.14)
    assert quantile([0.2, 0.5, 0.9], 0.9) == 0.9
    assert quantile(range(1, 101), 0.07) == 7  # In floats, 0.07 * 100 is above 7.
    assert isnan(quantile([0.2, 0.5, inf], 0.5, "simopt"))
    assert quantile_profile([[0.2, 0.5, inf]], rule="simopt").at(1) == 0


def test_data_and_performance_profiles():
    times = {"A": [2, 6, 10], "B": [4, inf, 5]}
    ratios = performance_profiles(times)

    assert steps(data_profile(times["A"], [1] * 3)) == {2: 1 / 3, 6: 2 / 3, 10: 1}
    assert steps(data_profile(times["B"], [1] * 3)) == {4: 1 / 3, 5: 2 / 3}
    assert steps(data_profile(times["A"], [2, 3, 5])) == {1: 1 / 3, 2: 1}
    assert steps(ratios["A"]) == {1: 2 / 3, 2: 1}
    assert steps(ratios["B"]) == {1: 1 / 3, 2: 2 / 3}


def test_a_problem_that_nobody_solves_stays_in_the_denominator():
    assert steps(performance_profiles({"A": [1, inf], "B": [1, inf]})["B"]) == {1: 0.5}


def test_a_third_model_reorders_a_performance_profile():
    two = {"A": [1, 1, 1, 3, 3], "B": [2, 2, 2, 1.5, 1.5]}
    three = two | {"C": [0.5, 0.5, 0.5, 9, 9]}

    assert [performance_profiles(two)[model].at(1) for model in "AB"] == [0.6, 0.4]
    assert [performance_profiles(three)[model].at(1) for model in "AB"] == [0, 0.4]


def test_missing_units_problems_and_work_are_refused():
    with pytest.raises(ValueError, match="unit"):
        data_profile([1, 2], [1, None])
    with pytest.raises(ValueError, match="every problem"):
        performance_profiles({"A": [1, 2], "B": [1]})
    with pytest.raises(ValueError, match="positive"):
        performance_profiles({"A": [0]})


def test_pointwise_statistics_keep_censored_runs():
    curves = [Curve.of([1, 3], [4, 2]), Curve.of([2], [6]), Curve.of([1], [1])]

    assert steps(mean_curve(curves)) == {1: inf, 2: 11 / 3, 3: 3}
    assert steps(quantile_curve(curves, 0.5)) == {1: 4, 2: 4, 3: 2}
    assert steps(difference(curves[0], curves[1])) == {1: -inf, 2: -2, 3: -4}
    assert difference(curves[1], curves[1]).at([0, 2]).tolist() == [0, 0]


def test_the_bootstrap_of_three_runs():
    every = [np.mean(draw) for draw in itertools.product([1, 2, 6], repeat=3)]
    drawn = Bootstrap(resamples=100_000).means([1, 2, 6], range(3))

    assert np.var(every) == pytest.approx(14 / 9)
    assert drawn.var() == pytest.approx(14 / 9, rel=0.02)
    assert interval(every, 0.8) == pytest.approx((4 / 3, 14 / 3))
    assert interval(drawn, 0.8) == pytest.approx((4 / 3, 14 / 3))


def test_the_bootstrap_keeps_pairs_and_infinities():
    runs, bootstrap = np.array([1.0, 20, 300, 4000]), Bootstrap()
    censored = bootstrap.means([1, 2, 3, inf], range(4))

    assert bootstrap.means(runs + 1, range(4)) - Bootstrap().means(runs, range(4)) == pytest.approx(
        1
    )
    assert np.isinf(censored).mean() == pytest.approx(1 - 0.75**4, abs=0.02)
    assert interval(censored)[1] == inf


@pytest.mark.parametrize("seed", range(10))
def test_profiles_follow_their_definition_in_any_order(seed):
    rng = np.random.default_rng(seed)
    times = [rng.choice([1, 2, 3, 5, 8, inf], rng.integers(1, 8)) for _ in range(9)]
    shuffled = [rng.permutation(times[problem]) for problem in rng.permutation(9)]

    for limit in (0.5, 1, 4, 8):
        share = np.mean([np.mean(runs <= limit) for runs in times])
        assert cdf_profile(times).at(limit) == pytest.approx(share)
    assert steps(cdf_profile(shuffled)) == steps(cdf_profile(times))
    assert steps(quantile_profile(shuffled, 0.7)) == steps(quantile_profile(times, 0.7))
