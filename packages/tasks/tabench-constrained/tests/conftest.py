from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    Budget,
    Turns,
    affine_scenario,
    read_link_flows,
    recertify,
    run_experiment,
    with_junctions,
)


@pytest.fixture
def wide():
    """Ten trips on routes that cost 2 + f and 3 + g."""
    return affine_scenario([(1, 3, 1, 0), (3, 2, 1, 1), (1, 4, 1, 0), (4, 2, 2, 1)], {(1, 2): 10})


@pytest.fixture
def junction():
    """The same costs, partly as a turn penalty, beside a short cut that needs a banned turn."""
    links = [(1, 3, 1, 0), (3, 2, 1, 1), (3, 2, 1, 1), (3, 2, 0, 0)]
    plain = affine_scenario(links, {(1, 2): 10})
    turns = Turns(plain.network.node_ids == 3, np.array([0, 0]), np.array([1, 2]), np.arange(2.0))
    return replace(plain, network=with_junctions(plain.network, turns))


@pytest.fixture
def solve(tmp_path):
    """Run a model, check its curve and its stored output, and return the run and the flows."""

    def solve(scenario, model, task, gap=1e-11):
        budget = Budget(iterations=300, target_gap=gap)
        experiment = run_experiment(
            scenario, model, budget, tasks=task, out=tmp_path, in_process=True
        )
        [run] = experiment.runs
        ranking = "band_gap" if model == "br-ue" else "capped_gap"
        assert (run["status"], run["evidence"]) == ("ok", "witnessed"), run["reason"]
        assert run["metrics"][ranking] <= gap
        assert experiment.table[ranking].null_count == 0
        assert [each["differences"] for each in recertify(run["folder"], scenario)] == [[]]
        return run, read_link_flows(run["folder"], scenario)

    return solve
