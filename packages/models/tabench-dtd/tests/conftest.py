import pytest
from tabench import Budget, run_experiment
from tabench_dtd.trajectory import read_days


@pytest.fixture
def simulate(tmp_path):
    """Return a function that gives a run's summary and its stored flows [row, link]."""

    def run(model, days, scenario="tworoute", task=(), target=None):
        budget = Budget(iterations=days, target_gap=target)
        [result] = run_experiment(
            scenario, model, budget, tasks=task, out=tmp_path, macroreps=1, in_process=True
        ).runs
        assert (result["status"], result["reason"]) == ("ok", None)
        return result, read_days(result["folder"]).flow

    return run
