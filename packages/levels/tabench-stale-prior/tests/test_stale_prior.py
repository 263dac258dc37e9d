import pytest
from tabench import RngBundle, Truth, affine_scenario
from tabench_stale_prior import StalePrior


def factors(cv):
    pairs = {(a, b): 10.0 for a in range(1, 150) for b in range(1, 150)}
    truth = Truth(affine_scenario([(1, 2, 1, 0)], pairs))
    return StalePrior(cv=cv).observe(truth, RngBundle.from_seed())["prior_od"].trips / 10


def test_the_noise_is_gamma_of_mean_one():
    noise = factors(0.5) - 1

    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.5), abs=0.015)
    assert (noise**3).mean() / 0.5**3 == pytest.approx(1, abs=0.15)  # A gamma's skewness is 2 cv.


def test_no_cell_is_lost_under_the_largest_noise():
    assert factors(3).size == 149**2
