"""Whole estimators, on problems whose answers follow from algebra."""

from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array
from tabench import Budget, RngBundle, RunEnded, Score, Trace, affine_scenario, load_model
from tabench_estimation import Counts, DynamicEstimationProblem, EstimationProblem, Trajectories

# Route A is links 0 and 1. From 0.25 trips on, it carries (2 D - 0.5) / 3 of the demand D.
TWO_ROUTES = [(1, 3, 1, 0), (3, 2, 1, 1), (1, 4, 1, 0), (4, 2, 0.5, 2)]
BRAESS = [(1, 3, 0, 10), (1, 4, 50, 1), (3, 4, 10, 1), (3, 2, 50, 1), (4, 2, 0, 10)]
ON_COUNTS = ["entropy", "gls", "spiess", "yang1992", "dn-kalman", "spsa", "spsa[weighted=true]"]


def problem(links, prior, sensors, values, **more):
    counts = Counts(np.array(sensors, int), np.array(values, float))
    return EstimationProblem(scenario=affine_scenario(links, prior), counts=counts, **more)


def solve(model, given, budget=None):
    """Return the last trips that the model recorded, and its trace."""
    budget = budget or Budget(iterations=100)
    scorer = SimpleNamespace(accept=lambda output: np.array(output.trips))
    scorer.score = scorer.score_final = lambda _: Score({}, "audited")
    trace = Trace(scorer, "none", budget)
    with suppress(RunEnded):
        load_model(model).solve(given, budget, RngBundle.from_seed(), trace)
    return trace.finish(), trace


@pytest.mark.parametrize("model", ["entropy", "spiess", "gls[cv=100]", "yang1992[weight=1e-5]"])
def test_the_alternation_finds_the_demand_behind_a_congested_count(model):
    trips, trace = solve(model, problem(TWO_ROUTES, {(1, 2): 3}, [1], [[2.5]]))
    assert trips == pytest.approx([4], abs=0.01)
    assert trace.stop == "model"
    assert trace.work()["sp_calls"] >= trace.work()["iterations"]


@pytest.mark.parametrize("model", ["spsa", "spsa[weighted=true]"])
def test_spsa_finds_it_too(model):
    trips, _ = solve(model, problem(TWO_ROUTES, {(1, 2): 3}, [1], [[2.5]]))
    assert trips == pytest.approx([4], rel=0.03)


def test_spsa_stops_when_nothing_fits_better():
    _, trace = solve("spsa[patience=3]", problem([(1, 2, 1, 1)], {(1, 2): 3}, [0, 0], [[2, 4]]))
    assert trace.work()["iterations"] == 4  # The prior, which is the best fit, and three steps.


def test_yang_gives_the_check_value_for_frozen_shares():
    fit = load_model("yang1992").fit(problem(TWO_ROUTES, {(1, 2): 3}, [1], [[2.5]]))
    assert fit.update(csr_array([[0.625]]), fit.start) == pytest.approx([3.609756], abs=1e-6)


def test_gls_weighs_by_the_prior_variance_and_the_number_of_periods():
    given = problem([(1, 2, 1, 1)], {(1, 2): 10}, [0], [[18], [22]], prior_cv=0.5)
    assert solve("gls", given)[0] == pytest.approx([10 + 10 * 25 / (25 + 20 / 2)], rel=1e-5)


def test_dn_kalman_trusts_persistent_counts_less():
    # Errors (-2, -2, 2, 2): rho = 4 / 16, so tau = 5 / 3. The pooled variance is (16 + 20) / 4.
    given = problem([(1, 2, 1, 1)], {(1, 2): 10}, [0], [[18], [18], [22], [22]], prior_cv=0.5)
    trips, _ = solve("dn-kalman[pooling=1]", given)
    assert trips == pytest.approx([10 + 10 * 25 / (25 + 9 * 5 / 3 / 4)], rel=1e-5)


def test_trajectories_separate_pairs_that_share_their_only_sensor():
    ones, prior = np.ones(2, int), {(1, 3): 100, (2, 3): 100}
    routes = np.array([0, 2, 3]), np.array([0, 1, 1])
    sample = Trajectories(0 * ones, np.array([0, 1]), 2 * ones, np.array([30, 10]), *routes, 1, 0.2)
    given = problem(
        [(1, 2, 1, 0), (2, 3, 1, 0)], prior, [1], [[200]], trajectories=sample, prior_cv=0.5
    )
    assert solve("gls", given)[0] == pytest.approx([100, 100])
    # Gamma(4, 0.04) and the sample give Gamma(34, 0.24) and Gamma(14, 0.24), which sum to 200.
    assert solve("probe-gls", given)[0] == pytest.approx([34 / 0.24, 14 / 0.24], rel=1e-5)


@pytest.mark.parametrize("model", ["entropy", "gls", "spiess", "yang1992"])
def test_the_prior_stays_where_more_trips_mean_a_lower_count(model):
    # The bypass carries (80 - 9 D) / 13, so every step that its share suggests fits worse.
    trips, trace = solve(model, problem(BRAESS, {(1, 2): 6}, [2], [[3]]))
    assert trips == pytest.approx([6])
    assert trace.work()["iterations"] <= 5


def test_a_step_that_overshoots_is_halved():
    # Link 1 carries D - 10, so its share of 1/6 asks for 13.2 more trips. A quarter fits better.
    given = problem([(1, 2, 1, 1), (1, 2, 11, 0)], {(1, 2): 12}, [1], [[4.2]])
    assert solve("spiess", given, Budget(iterations=3))[0] == pytest.approx([12])
    assert solve("spiess", given, Budget(iterations=4))[0] == pytest.approx([15.3], abs=1e-3)


@pytest.mark.parametrize("model", ["prior", *ON_COUNTS])
def test_with_no_sensor_the_prior_stays(model):
    assert solve(model, problem(TWO_ROUTES, {(1, 2): 3}, [], [[]]))[0] == pytest.approx([3])


@pytest.mark.parametrize("model", ON_COUNTS)
@pytest.mark.parametrize("count", [0, -1])
def test_counts_of_zero_or_less_give_fewer_trips_but_never_negative_ones(model, count):
    trips, _ = solve(model, problem(TWO_ROUTES, {(1, 2): 3}, [1], [[count]]), Budget(iterations=4))
    assert 0 <= trips[0] < 3


@pytest.mark.parametrize(
    ("model", "expected"),
    [("prior", [3, 3]), ("od-dynamic-sim", [128 / 35, 142 / 35]), ("od-dynamic-seq", [3.2, 3.76])],
)
def test_within_day_models_give_the_check_values(model, expected):
    # In tenths, over 100 days, so that every variance is 0.01.
    half = csr_array([[0.5]])
    given = DynamicEstimationProblem(
        scenario=affine_scenario([(1, 2, 1, 0)], {(1, 2): 0.6}),
        prior=np.full((2, 1), 0.3),
        counts=Counts(np.array([0]), np.tile([[0.2], [0.5], [0.3]], (100, 1, 1))),
        lags=(half, half),
        prior_cv=1 / 3,
    )
    assert 10 * solve(model, given)[0].ravel() == pytest.approx(expected, rel=1e-5)
