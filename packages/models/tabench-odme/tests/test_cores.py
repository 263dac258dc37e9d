"""The numerical cores, against algebra and general-purpose solvers."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.signal import lfilter
from scipy.sparse import csr_array, eye_array
from tabench_odme.least_squares import bounded_gls, diagonal, sequential_gls
from tabench_odme.series import covariance_of_mean, inflation, persistence
from tabench_odme.spsa import slopes
from tabench_odme.updates import balance, gradient_step

# One pair, of which 0.625 crosses the sensor. The true demand is 4.
SHARE, COUNT, ONE, THREE = csr_array([[0.625]]), np.array([2.5]), np.ones(1), np.array([3.0])
# Half of each of two slices is counted in its own interval, and half in the next.
LAGS = csr_array([[0.5, 0], [0.5, 0.5], [0, 0.5]])


def test_balancing_gives_the_check_values():
    demand = balance(SHARE, COUNT, ONE)
    assert demand == pytest.approx([2.378414], abs=1e-6)
    for _ in range(30):
        demand = balance(SHARE, COUNT, demand)
    assert demand == pytest.approx([4])


def test_balancing_reaches_the_matrix_of_most_entropy():
    shares, prior = csr_array([[1, 0.5, 0], [0, 1, 1]]), np.array([1.0, 2, 3])
    demand = prior
    for _ in range(60):
        demand = balance(shares, np.array([3.0, 4]), demand)
    first, both, second = np.log(demand / prior)
    assert shares @ demand == pytest.approx([3, 4])
    assert both == pytest.approx(0.5 * first + second)  # ln(g / z) is in the row space of P.


def test_balancing_keeps_zeros_skips_blind_sensors_and_obeys_a_zero_count():
    shares = csr_array([[1.0, 0, 0, 0], [0, 0.5, 0, 0], [1, 0, 1, 0]])
    demand = balance(shares, np.array([5.0, 0, 6]), np.array([0.0, 2, 3, 7]))
    assert demand == pytest.approx([0, 0, 6, 7])


def test_gradient_step_gives_the_check_value():
    # G = -0.390625 and the step is 0.853333.
    assert gradient_step(SHARE, COUNT, THREE) == pytest.approx([3 * (1 + 0.853333 * 0.390625)])
    assert gradient_step(SHARE, COUNT, np.array([4.0])) == pytest.approx([4])


def test_gradient_step_leaves_every_cell_positive():
    assert 0 < gradient_step(SHARE, np.array([-1.0]), THREE)[0] < 3


def test_gls_gives_the_check_value():
    assert bounded_gls(SHARE, COUNT, diagonal(ONE), THREE, ONE) == pytest.approx([3.2808988764])


@pytest.mark.parametrize("seed", range(20))
def test_gls_agrees_with_bounded_least_squares_where_bounds_bind(seed):
    rng = np.random.default_rng(seed)
    shares = rng.random((8, 20)) * (rng.random((8, 20)) < 0.4)
    prior, variance = rng.gamma(1, 10, 20), 10 ** rng.uniform(-2, 4, 20)
    counts, root = rng.uniform(-5, 30, 8), np.tril(rng.normal(0, 0.3, (8, 8)), -1) + np.eye(8)
    whiten = np.linalg.inv(root)
    expected = lsq_linear(
        np.vstack([np.diag(variance**-0.5), whiten @ shares]),
        np.append(prior / variance**0.5, whiten @ counts),
        bounds=(0, np.inf),
        method="bvls",
        tol=1e-14,
    )
    found = bounded_gls(csr_array(shares), counts, csr_array(root @ root.T), prior, variance)
    assert expected.active_mask.any()
    assert found == pytest.approx(expected.x, abs=1e-6)


def test_gls_with_many_counts_stays_sparse():
    ones = np.ones(50_000)
    shares = csr_array(0.625 * eye_array(ones.size))
    found = bounded_gls(shares, 2.5 * ones, diagonal(ones), 3 * ones, ones)
    np.testing.assert_allclose(found, 3.2808988764)


def test_within_day_estimates_give_the_check_values():
    counts, prior = np.array([[2.0], [5], [3]]), np.full((2, 1), 3.0)
    together = bounded_gls(LAGS, counts.ravel(), diagonal(np.ones(3)), prior.ravel(), np.ones(2))
    in_order = sequential_gls(LAGS, counts, np.ones((3, 1)), prior, np.ones((2, 1)))
    assert together == pytest.approx([128 / 35, 142 / 35])
    assert in_order.ravel() == pytest.approx([3.2, 3.76])


def test_a_slice_beyond_the_horizon_keeps_its_prior():
    found = sequential_gls(
        LAGS[:1], np.array([[2.0]]), np.ones((1, 1)), np.full((2, 1), 3.0), np.ones((2, 1))
    )
    assert found.ravel() == pytest.approx([3.2, 3])


def test_spsa_slope_gives_the_check_value():
    def errors(logs):
        return SHARE @ np.exp(logs) - COUNT

    for signs in (ONE, -ONE):
        assert slopes(errors, np.log(THREE), 0.1 * signs) == pytest.approx([-2.312414], abs=1e-6)
    assert slopes(errors, np.log(THREE), 1e-5 * ONE) == pytest.approx([-2.34375])


def test_weighted_slopes_ignore_sensors_that_a_pair_does_not_cross():
    shares = csr_array(np.eye(2) * 0.625)

    def errors(logs):
        return shares @ np.exp(logs) - 2.5

    found = slopes(errors, np.log([3.0, 30]), np.array([0.1, -0.1]), shares)
    assert found[0] == pytest.approx(-2.312414 * 0.625 / 2, abs=1e-6)


def test_persistence_is_found_where_two_routes_cancel():
    shocks = np.random.default_rng(0).normal(0, 0.75**0.5, 20_000)
    errors = lfilter([1], [1, -0.5], shocks)  # Variance 1.
    counts = np.column_stack([50 + errors, 30 - errors])
    assert inflation(0.5) == 3
    assert persistence(counts) == pytest.approx(0.5, abs=0.02)
    scaled = covariance_of_mean(counts, 1) * len(counts)
    assert scaled == pytest.approx(3 * np.array([[1, -1], [-1, 1]]), rel=0.08)


def test_inflation_is_the_limit_of_the_exact_factor():
    def exact(periods):
        lags = np.arange(1, periods)
        return 1 + 2 * np.sum((1 - lags / periods) * 0.5**lags)

    assert exact(10) == pytest.approx(2.600391, abs=1e-6)
    assert exact(1000) == pytest.approx(inflation(0.5), rel=0.002)


def test_one_period_has_the_covariance_of_plain_gls():
    assert covariance_of_mean(np.array([[4.0, 0]]), 5) == pytest.approx(np.diag([4, 1]))
