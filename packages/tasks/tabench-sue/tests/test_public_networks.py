"""Progress curves on the public networks."""

import os

import pytest
from tabench import Budget, run_experiment

pytestmark = pytest.mark.skipif(
    not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set"
)


def curve(scenario, model, task, iterations):
    budget = Budget(iterations=iterations)
    table = run_experiment(scenario, model, budget, tasks=task, macroreps=1, in_process=True).table
    assert set(table["evidence"].to_pylist()) == {"bounded"}
    return table.to_pydict()


@pytest.mark.parametrize("scenario", ["siouxfalls", "winnipeg"])
def test_every_model_has_a_certified_progress_curve(scenario):
    averaged = curve(scenario, "sue-logit", "sue-logit", 200)
    newton = curve(scenario, "sue-logit-newton", "sue-logit", 30)
    assert averaged["residual"][-1] < averaged["residual"][0] / 100
    assert newton["residual"][-1] < 1e-10 < newton["residual"][0]
    assert averaged["tstt"][-1] == pytest.approx(newton["tstt"][-1], rel=1e-2)
    probit = curve(scenario, "sue-probit-msa", "sue-probit[draws=32]", 300)
    assert probit["residual"][-1] < 1.5 * probit["noise_floor"][-1] < probit["residual"][0]


@pytest.mark.parametrize(
    ("theta", "frozen", "stalled"), [(0.5, 2.6e-4, (5e-3, 1e-2)), (0.1, 5.7e-5, (4e-2, 1.1e-1))]
)
def test_averaging_stalls_on_the_moving_set_only(theta, frozen, stalled):
    steady, moving = (
        curve("siouxfalls", "sue-logit", f"sue-logit[theta={theta},efficient={rule}]", 2000)
        for rule in ("frozen", "moving")
    )
    assert steady["residual"][-1] == pytest.approx(frozen, rel=0.1)  # The start moves it.
    assert stalled[0] < moving["residual"][-1] < stalled[1]


@pytest.mark.parametrize(
    ("model", "task"),
    [
        ("sue-logit", "sue-logit[theta=1e4,efficient=moving]"),
        ("sue-probit-msa", "sue-probit[beta=1e-8,draws=2]"),
    ],
)
def test_sharp_perception_gives_user_equilibrium(model, task):
    run = curve("siouxfalls", model, task, 1000)
    assert run["relative_gap"][-1] < 2e-3
    assert run["tstt"][-1] == pytest.approx(7480225.345, rel=3e-3)
