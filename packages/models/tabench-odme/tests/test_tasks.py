"""The estimators in their tasks, through the harness."""

import numpy as np
import pytest
from tabench import run_experiment

CASES = {
    "estimation": ["prior", "gls", "spiess", "probe-gls"],
    "estimation-dynamic": ["prior", "od-dynamic-sim"],
}


@pytest.mark.parametrize("task", CASES)
def test_estimators_beat_the_prior_on_held_out_counts(task):
    levels = ["stale-prior", "link-counts", "trajectories"][: 3 if task == "estimation" else 2]
    runs = run_experiment(
        "grid[size=6]", CASES[task], tasks=task, levels=levels, macroreps=4, in_process=True
    ).runs
    assert [run["reason"] for run in runs if run["status"] != "ok"] == []
    prior, *others = (
        np.mean([run["metrics"]["heldout_rmse"] for run in runs if run["model"] == model])
        for model in CASES[task]
    )
    assert max(others) < prior
