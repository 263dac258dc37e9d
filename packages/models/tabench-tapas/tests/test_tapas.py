"""What is particular to paired segments. Convergence is tested with all solvers'."""

import os
import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    Budget,
    RngBundle,
    RunEnded,
    TaskContext,
    Trace,
    affine_scenario,
    certify,
    load_model,
    load_scenario,
    load_task,
)
from tabench_tapas.origins import _unreserved_rows


def solve(model, scenario, start=None, iterations=100):
    instance = load_task("ue").prepare(scenario, TaskContext())
    budget = Budget(iterations=iterations, target_gap=1e-12)
    trace = Trace(instance.scorer, "relative_gap", budget, warm_start=start)
    with suppress(RunEnded):
        load_model(model).solve(instance.problem, budget, RngBundle.from_seed(), trace)
    return trace.finish(), trace.checkpoints[-1].score


def two_origins(trips):
    """Zones 1 and 2 merge at 4. Then 10 + 3x = 10 + y sends a quarter of the trips over 5."""
    links = [(1, 4, 1, 0), (2, 4, 1, 0), (4, 5, 5, 3), (5, 3, 5, 0), (4, 6, 5, 1), (6, 3, 5, 0)]
    return affine_scenario(links, trips, centroids=[1, 2, 3])


def test_tapas_splits_every_origin_alike():
    solution, score = solve("tapas", two_origins({(1, 3): 100, (2, 3): 60}))

    assert solution.origins.of(0, 6)[[2, 4]] == pytest.approx([25, 75])
    assert solution.origins.of(1, 6)[[2, 4]] == pytest.approx([15, 45])
    assert score.metrics["entropy"] == pytest.approx(
        -160 * (0.25 * np.log(0.25) + 0.75 * np.log(0.75))
    )


def test_tapas_makes_a_disproportional_equilibrium_proportional():
    scenario = two_origins({(1, 3): 100, (2, 3): 60})
    start, before = solve("itapas", scenario)

    solution, after = solve("tapas", scenario, start)

    assert before.metrics["proportionality_residual"] > 0.1
    assert after.metrics["proportionality_residual"] < 1e-12
    assert solution.flows == pytest.approx(start.flows)


@pytest.mark.skipif(not os.getenv("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set")
@pytest.mark.parametrize(
    "name", ["siouxfalls", "anaheim", "barcelona", "winnipeg", "chicagosketch"]
)
def test_tapas_is_proportional_on_real_networks(name):
    pytest.importorskip("tabench_tntp", reason="tabench-tntp is not installed")
    scenario = load_scenario(name)

    (_, proportional), (_, other) = solve("tapas", scenario), solve("itapas", scenario)

    assert proportional.metrics["proportionality_residual"] < 1e-7
    assert proportional.metrics["entropy"] > other.metrics["entropy"]


def test_a_warm_start_from_other_trips_keeps_its_proportions_and_routes_the_rest():
    start, _ = solve("itapas", two_origins({(1, 3): 100}))

    solution, score = solve("itapas", two_origins({(1, 3): 40, (2, 3): 7}), start, iterations=1)

    assert score.evidence == "witnessed"
    assert solution.origins.of(0, 6)[[2, 4]] == pytest.approx([10, 30])
    assert sorted(solution.origins.of(1, 6)[[2, 4]]) == [0, 7]


@pytest.mark.parametrize("task", ["ue", "so"])
def test_a_scenario_with_no_published_solution_gets_a_reference(task, tmp_path, monkeypatch):
    monkeypatch.setenv("TABENCH_CACHE", str(tmp_path))
    braess = load_scenario("braess")
    busier = replace(braess, demand=braess.demand.scaled(8 / 6))
    exact = {"ue": np.array([56, 48, 8, 48, 56]) / 13, "so": np.array([4, 4, 0, 4, 4])}[task]

    result = certify(busier, exact, task)

    assert result["metrics"]["flow_rmse"] < 1e-9
    assert list(tmp_path.glob("references/*.npy"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked to reserve nothing")
def test_room_for_rows_may_exceed_the_machine_s_memory():
    rows = _unreserved_rows(1 << 29)  # 128 GiB, of which two pages are written.
    rows[0, 0] = rows[-1, -1] = 1.0
    assert (rows[[0, 1, -1]].sum(axis=1) == [1, 0, 1]).all()
    assert rows.ctypes.data % 64 == 0
