from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from tabench import Budget, RngBundle, load_scenario, run_experiment
from tabench_bayes import Hazelton
from tabench_bayes.routes import counted_routes
from tabench_estimation import Counts, EstimationProblem, InnerAssignment, OdDraws


def problem_of(name, sensors, values, **more):
    counts = Counts(np.array(sensors, np.int64), np.array(values, np.float64))
    return EstimationProblem(scenario=load_scenario(name), counts=counts, **more)


def solve(model, problem, iterations=None):
    records = []
    trace = SimpleNamespace(
        iterations=lambda: count(1), meter=lambda **_: None, record=records.append, result=dict
    )
    details = model.solve(problem, Budget(iterations=iterations), RngBundle.from_seed(), trace)
    assert isinstance(records[-1], OdDraws)
    return records[-1].trips, details


def test_routes_are_merged_by_the_sensors_that_they_pass():
    # Braess's three routes carry 2 trips each, and two of them use link 1 -> 3.
    assigned = InnerAssignment(load_scenario("braess"), None, 1e-12).assign([6.0])

    routes = counted_routes(assigned.approaches, np.array([0]))

    shares = dict(zip(routes.incidence.toarray()[0], routes.share, strict=True))
    assert shares == pytest.approx({0: 1 / 3, 1: 2 / 3})


def test_counting_both_routes_gives_the_conjugate_posterior():
    # The prior Gamma(4, 1) and 20 trips in 3 periods give Gamma(24, 4).
    problem = problem_of("tworoute", [0, 2], [[4, 2], [5, 3], [3, 3]], prior_cv=0.5, n_draws=1000)

    draws, details = solve(Hazelton(error=0), problem)

    assert stats.kstest(draws[:, 0], stats.gamma(24, scale=1 / 4).cdf).pvalue > 0.01
    assert details["least_effective_size"] > 700
    assert details["largest_r_hat"] < 1.02


def test_no_sensor_leaves_the_prior():
    problem = problem_of("tworoute", [], np.empty((3, 0)), n_draws=1000)

    draws, _ = solve(Hazelton(cv=0.5), problem, iterations=1)

    assert stats.kstest(draws[:, 0], stats.gamma(4).cdf).pvalue > 0.01


@pytest.mark.parametrize("values", [[[400, 410]], [[404.5, 404.5]]])
def test_counts_that_no_flows_fit_need_the_error_model(values):
    # The two sensors are in series, on a route with 2/3 of the trips.
    problem = problem_of("tworoute", [0, 1], values * 10)
    scenario = problem.scenario
    problem = replace(problem, scenario=replace(scenario, demand=scenario.demand.scaled(125)))

    assert "hazelton[error=0.02]" in Hazelton(error=0).obstacle(problem)
    assert Hazelton().obstacle(problem) is None
    # The counted route has about 405 trips, and the other keeps its third of the prior's 500.
    trips = solve(Hazelton(reroutings=0), problem)[0]
    assert trips.mean() == pytest.approx(405 + 500 / 3, abs=25)


def test_too_large_a_count_is_an_obstacle():
    assert "at most 10,000,000" in Hazelton().obstacle(problem_of("tworoute", [0], [[1e8]]))


def test_the_task_scores_its_draws(tmp_path):
    (run,) = run_experiment(
        ["braess"], ["hazelton[overdispersion=1]"], Budget(iterations=5), macroreps=1, out=tmp_path
    ).runs

    assert (run["status"], run["evidence"]) == ("ok", "held-out")
