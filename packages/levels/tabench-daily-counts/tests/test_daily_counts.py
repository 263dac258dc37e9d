import numpy as np
import pytest
from tabench import RngBundle, TaskContext, load_scenario
from tabench_daily_counts import DailyCounts
from tabench_estimation import TruthFactors


def series(scenario, **factors):
    truth = TruthFactors(perturbation=0).draw_truth(load_scenario(scenario), TaskContext())
    level = DailyCounts(coverage=1, days=10_000, **factors)
    return level.observe(truth, RngBundle.from_seed())["daily_counts"].values


def test_a_hundred_travellers_on_two_routes():
    counts = series("tworoute", population_scale=25, rho=0.5)

    assert counts.mean(axis=0) == pytest.approx([2.5, 2.5, 1.5, 1.5], abs=0.01)
    assert counts.var(axis=0) == pytest.approx(0.0375, rel=0.06)
    assert np.corrcoef(counts.T)[0] == pytest.approx([1, 1, -1, -1])
    assert np.corrcoef(counts[1:, 0], counts[:-1, 0])[0, 1] == pytest.approx(0.5, abs=0.03)
    assert counts[:, 0].reshape(-1, 10).mean(axis=1).var() * 10 / 0.0375 == pytest.approx(
        2.600391, rel=0.12
    )


def test_the_covariance_is_that_of_a_multinomial_choice_of_route():
    routes = np.array([[1, 0, 0, 1, 0], [0, 1, 0, 0, 1], [1, 0, 1, 0, 1]]).T
    expected = 6 * routes @ (np.eye(3) / 3 - 1 / 9) @ routes.T

    assert np.cov(series("braess", rho=0).T) == pytest.approx(expected, abs=0.06)
