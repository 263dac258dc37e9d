"""The adapter against a stand-in with tap-b's formats, and against tap-b if it is named."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tabench import Budget, CostConfig, affine_scenario, load_scenario, run_experiment
from tabench_tapb.inputs import ARTIFICIAL, engine_scenario, flow_scale

live = pytest.mark.skipif(not os.environ.get("TABENCH_TAPB"), reason="TABENCH_TAPB is not set")

# It knows only Braess's network, whose equilibrium it scales to the trips that it is given.
STAND_IN = r"""
import os, pathlib, re, shutil, sys
def tags(name):
    return dict(re.findall(r"<(.*)> (.*)", pathlib.Path(name).read_text()))
given, fault = tags(sys.argv[1]), os.environ["FAULT"]
shutil.copy(sys.argv[1], pathlib.Path(__file__).with_name("parameters"))
unit = float(tags(given["TRIPS FILE"])["TOTAL OD FLOW"]) / 6
rows = re.findall(r"\n\t(\d+)\t(\d+)", pathlib.Path(given["NETWORK FILE"]).read_text())
flows = [4, 2, 2, 2, 4]
if fault == "fatal":
    print("Fatal error: Missing network file!")
    sys.exit(1)
if fault == "artificial":
    print("Warning: Creating 3 artifical arcs to ensure strong connectivity.")
    flows = [0] * 5
rows = {"short": rows[:-1], "shuffled": rows[::-1], "empty": []}.get(fault, rows)
lines = [f"({a},{b}) {x * unit:f} \n{x * unit:f} \n" for (a, b), x in zip(rows, flows)]
pathlib.Path(given["FLOWS FILE"]).write_text("".join(lines))
if fault != "silent":
    print("Initialization done in 0.500 s.")
    print("Iteration 1: gap 0.250000000000000, obj 400.5, time 1.000, 3 shifts")
    print("Iteration 2: gap -0.000000000000000, obj 386, time 2.500, 9 shifts")
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    folder = tmp_path / "tap b"
    folder.mkdir()
    (folder / "tap.py").write_text(STAND_IN)
    (folder / "tap").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$0.py" "$@"\n')
    (folder / "tap").chmod(0o755)
    monkeypatch.setenv("TABENCH_TAPB", str(folder / "tap"))
    monkeypatch.setenv("FAULT", "")
    return folder


def run(scenario, budget=None, **options):
    return run_experiment(scenario, "tap-b", budget, in_process=True, **options).runs[0]


def details(result):
    return json.loads((Path(result["folder"]) / "manifest.json").read_text())["model_details"]


def changed(scenario, **columns):
    return replace(scenario, network=replace(scenario.network, **columns))


def test_the_budget_goes_in_and_the_clock_comes_out(stand_in, tmp_path):
    budget = Budget(iterations=9, sp_calls=7.5, target_gap=1e-8)

    result = run("braess", budget, threads=2, out=tmp_path)

    told = (stand_in / "parameters").read_text()
    for line in ("<MAX ITERATIONS> 6\n", "<CONVERGENCE GAP> 1e-08\n", "<NUMBER OF THREADS> 2\n"):
        assert line in told
    assert result["metrics"]["relative_gap"] < 1e-12
    assert (result["iterations"], result["sp_calls"]) == (2, 3)
    assert "sp_calls" in result["declared"]
    assert details(result)["engine_seconds"] == 3
    # TSTT / SPTT = 1.25 is a gap of 0.2.
    assert details(result)["history"][0] == {"iteration": 1, "seconds": 1.5, "gap": 0.2}


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("fatal", "Fatal error: Missing network file!"),
        ("empty", "missing or empty"),
        ("short", "4 links in tap-b's output"),
        ("shuffled", "are not the network's"),
        ("silent", "progress cannot be read"),
        ("artificial", "links of its own"),
    ],
)
def test_wrong_output_fails_the_run(stand_in, monkeypatch, fault, reason):
    monkeypatch.setenv("FAULT", fault)

    result = run("braess")

    assert result["status"] == "failed"
    assert reason in result["reason"]


def test_a_missing_binary_is_a_skip(monkeypatch):
    monkeypatch.delenv("TABENCH_TAPB", raising=False)

    result = run("braess")

    assert result["status"] == "skipped"
    assert "TABENCH_TAPB is not set" in result["reason"]


def test_what_cannot_be_represented_is_a_skip(stand_in):
    braess = load_scenario("braess")
    conical = replace(changed(braess, alpha=np.full(5, 4.0)), costs=CostConfig(law="conical"))
    closed = changed(braess, through=np.array([True, True, False, True]))

    assert "only BPR" in run(conical)["reason"]
    assert "no preloads" in run(changed(braess, preload=np.ones(5)))["reason"]
    assert "not through node 3" in run(closed)["reason"]


def awkward(seed):
    """Return a ring with chords, parallel links, zero times, power 0, weights and closed zones."""
    rng = np.random.default_rng(seed)
    ring = [(i, (i + 1) % 6) for i in range(6)]
    ends = [*ring, *ring[:2], *((j, i) for i, j in ring), (0, 3), (4, 1)]
    ends += [pair for i in (0, 1, 3, 4) for pair in ((9 - i // 3, i), (i, 9 - i // 3))]
    trips = {(i, j): rng.uniform(1e-4, 4e-4) for i in (2, 5, 8, 9) for j in (2, 5, 8, 9)}
    scenario = affine_scenario([(*pair, 1, 0) for pair in ends], trips, centroids=[8, 9])
    size = len(ends)
    scenario = changed(
        scenario,
        free_flow_time=rng.choice([0.0, 1, 2, 3], size),
        capacity=rng.uniform(1e-4, 4e-4, size),
        alpha=rng.choice([0, 0.5, 1], size),
        beta=rng.choice([0, 1, 2.5, 4], size),
        length=rng.random(size),
        toll=rng.random(size),
    )
    return replace(scenario, costs=CostConfig(toll_weight=0.3, distance_weight=0.2))


@pytest.mark.parametrize("seed", range(3))
def test_the_engine_is_given_the_same_costs(seed):
    scenario = awkward(seed)
    capacity = scenario.network.capacity.copy()
    capacity[0] = ARTIFICIAL / flow_scale(scenario)
    scenario = changed(scenario, capacity=capacity)

    given = engine_scenario(scenario)

    costs = given.link_cost(capacity * 0.7 * flow_scale(scenario))
    assert costs == pytest.approx(scenario.link_cost(capacity * 0.7), rel=1e-14)
    assert ARTIFICIAL not in given.network.capacity


@live
@pytest.mark.parametrize("task", ["ue", "so"])
@pytest.mark.parametrize("seed", range(6))
def test_tapb_is_certified_at_the_target(seed, task):
    result = run(awkward(seed), Budget(iterations=2000, target_gap=1e-11), tasks=task)

    assert result["evidence"] == "witnessed"
    assert result["metrics"]["relative_gap"] <= 1e-11


@live
@pytest.mark.parametrize("budget", [Budget(iterations=1), Budget(iterations=2)])
def test_tapb_reports_the_certified_gap(budget, tmp_path):
    result = run("braess", budget, out=tmp_path)

    assert result["iterations"] == budget.iterations
    claimed = details(result)["history"][-1]["gap"]
    assert claimed == pytest.approx(result["metrics"]["relative_gap"], abs=1e-12)


@live
def test_one_sweep_gives_tapbs_first_loading():
    result = run("braess", Budget(sp_calls=1))

    assert result["metrics"]["relative_gap"] == pytest.approx(156 / 816)


@live
def test_trips_on_tapbs_own_links_are_caught():
    result = run(affine_scenario([(1, 3, 1e6, 1), (3, 2, 1e6, 1), (1, 4, 1, 0)], {(1, 2): 6}))

    assert "links of its own" in result["reason"]
