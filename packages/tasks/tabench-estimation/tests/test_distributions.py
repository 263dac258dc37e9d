import numpy as np
import pytest
from scipy import stats
from tabench_estimation.distributions import count_scores, demand_scores


def scores(means, count, overdispersion=0.0):
    found = count_scores(np.array(means, float)[:, None], np.array([[count]]), overdispersion)
    return {name.removeprefix("heldout_"): value for name, value in found.items()}


def test_a_poisson_forecast():
    expected = {"log_likelihood": -2.261485, "crps": 1.280572, "coverage": 1, "interval_score": 7}
    assert scores([4], 6) == pytest.approx(expected, abs=1e-6)
    assert [scores([4], y)["coverage"] for y in (0, 1, 8, 9)] == [0, 1, 1, 0]
    assert scores([4], 10)["interval_score"] == 87
    mass = sum(np.exp(scores([4], y)["log_likelihood"]) for y in range(1, 9))
    assert mass == pytest.approx(0.960321, abs=1e-6)


def test_the_likelihood_of_draws_is_the_log_of_the_mean():
    assert scores([2, 6], 6)["log_likelihood"] == pytest.approx(-2.449619, abs=1e-6)
    assert scores([0], 1)["log_likelihood"] == pytest.approx(np.log(1e-6), abs=1e-5)


@pytest.mark.parametrize("overdispersion", [0, 2.5])
def test_draws_far_apart_agree_with_the_sum_over_all_counts(overdispersion):
    means, k = np.array([9000, 0.2, 40, 8900]), np.arange(12_000)[:, None]
    law = (
        stats.nbinom(means / overdispersion, 1 / (1 + overdispersion))
        if overdispersion
        else stats.poisson(means)
    )
    below = law.cdf(k).mean(axis=1)

    found = scores(means, 50, overdispersion)

    assert found["crps"] == pytest.approx(np.square(below - (k[:, 0] >= 50)).sum())
    assert found["log_likelihood"] == pytest.approx(np.log(law.pmf(50).mean()))
    assert found["interval_score"] == np.argmax(below >= 0.975) - np.argmax(below >= 0.025)


def test_the_crps_of_draws():
    def crps(draws, truth):
        return demand_scores(np.array(draws, float)[:, None], np.array([truth]))["od_crps"]

    assert crps([1, 2, 4], 3) == pytest.approx(1 / 3)
    assert crps([5, 5], 3) == 2
    normal = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    assert crps(normal, 0) == pytest.approx(0.233695, abs=1e-4)


def test_calibrated_draws_cover_95_percent():
    truth, *draws = np.random.default_rng(0).normal(size=(101, 20_000))

    assert demand_scores(np.array(draws), truth)["od_coverage"] == pytest.approx(0.95, abs=0.006)
