from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from tabench import Budget, RngBundle, load_scenario, run_experiment
from tabench_compgraph import CompGraph, FlowJacobian
from tabench_estimation import Counts, EstimationProblem, InnerAssignment, Trajectories


def estimate(model, sensors, values, **more):
    counts = Counts(np.array(sensors, np.int64), np.array(values, np.float64))
    scenario = load_scenario("tworoute")
    scenario = replace(scenario, demand=scenario.demand.scaled(0.75))
    problem, records = EstimationProblem(scenario=scenario, counts=counts, **more), []
    trace = SimpleNamespace(iterations=lambda: range(1, 30), record=records.append, result=dict)
    trace.meter = trace.declare = lambda **_: None
    model.solve(problem, Budget(), RngBundle.from_seed(), trace)
    return records[-1].trips[0]


def test_it_finds_the_bilevel_optimum_which_frozen_shares_miss():
    def loss(trips):  # The first route carries (2 trips - 0.5) / 3.
        misfit = (2 * trips - 0.5) / 3 - 2.5
        return np.log(trips / 3) ** 2 / np.log(1.09) + misfit**2 / (2.5 / 5)

    best = minimize_scalar(loss, bounds=(3, 4), options={"xatol": 1e-9}).x
    exact, frozen = (
        estimate(CompGraph(exact=exact, tolerance=0, gap=1e-12), [0], [[2.5]] * 5)
        for exact in (True, False)
    )

    assert exact == pytest.approx(best, abs=1e-5)
    assert abs(frozen - best) > 1e-3


def test_no_data_leave_the_prior():
    assert estimate(CompGraph(), [], np.empty((1, 0))) == pytest.approx(3)


def test_trajectories_alone_give_the_trips():
    # A tenth of the trips of 10,000 periods were seen.
    zero, one, seen = np.array([0]), np.array([1]), np.array([5000])
    sample = Trajectories(zero, zero, one, seen, np.array([0, 0]), zero[:0], 10_000, 0.1)

    trips = estimate(CompGraph(), [], np.empty((1, 0)), trajectories=sample)

    assert trips == pytest.approx(5, abs=0.02)


def test_every_pass_is_charged():
    scenario, charges = load_scenario("braess"), []
    assigned = InnerAssignment(scenario, None).assign([6.0])
    slopes = CompGraph().cost_jacobian(scenario, assigned.flows)
    trace = SimpleNamespace(declare=lambda sp_calls: charges.append(sp_calls))

    jacobian = FlowJacobian(assigned, slopes, trace=trace)
    jacobian.T @ (jacobian @ [1.0])

    assert charges == [1, 1, 1]


def test_the_task_scores_it(tmp_path):
    (run,) = run_experiment(
        ["braess"], ["compgraph"], Budget(iterations=5), macroreps=1, out=tmp_path
    ).runs

    assert (run["status"], run["evidence"]) == ("ok", "held-out")
    assert run["metrics"]["claim_error"] == pytest.approx(0, abs=1e-3)
