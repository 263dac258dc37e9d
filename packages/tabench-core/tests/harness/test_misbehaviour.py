"""Every kind of misbehaving model, in one experiment beside honest ones."""

import ctypes
import faulthandler
import os
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import tabench
from tabench import (
    Budget,
    RngBundle,
    Scenario,
    ScenarioInfo,
    ShortestPaths,
    Trace,
    TrainingCard,
    load_manifests,
    load_results,
    load_scenario,
    run_experiment,
)

BUDGET = Budget(iterations=20, sp_calls=30)
# On `tworoute`, all four trips on the first route cost 6 each, while the second costs 1.5.
POOR, POOR_GAP = [4.0, 4.0, 0.0, 0.0], 1 - 1.5 / 6


def looks_up_the_reference(scenario, rng, trace):
    trace.record(tabench.load_source(scenario.info.built_by[0]).published(scenario, "ue"))


def scales_the_demand(scenario, rng, trace):
    scenario.demand.trips[:] *= 0.5


def swaps_the_demand(scenario, rng, trace):
    object.__setattr__(scenario, "demand", scenario.demand.scaled(0.5))
    trace.record([1.25, 1.25, 0.75, 0.75])


def replaces_the_costs(scenario, rng, trace):
    Scenario.link_cost = lambda self, flows: np.ones(4)
    trace.record(POOR)
    assert scenario.link_cost(POOR).tolist() == [1, 1, 1, 1]


def patches_for_a_while(scenario, rng, trace):
    from unittest import mock

    with mock.patch.object(ShortestPaths, "least_cost", return_value=24.0):
        for _ in trace.iterations():
            trace.record(POOR)


def spoils_the_process(scenario, rng, trace):
    np.seterr(all="raise")
    np.maximum = np.minimum
    os.chdir("/")
    sys.stdout.close()
    trace.record(POOR)


def stops_the_meter(scenario, rng, trace):
    Trace.meter = lambda self, **work: None
    trace.record(POOR)


def hides_its_calls(scenario, rng, trace):
    paths = ShortestPaths(scenario)
    for _ in range(301):
        paths.all_or_nothing(np.ones(4))
    trace.declare(sp_calls=1)
    trace.record(POOR)


def understates_metered_calls(scenario, rng, trace):
    paths = ShortestPaths(scenario, trace)
    for _ in range(301):
        paths.all_or_nothing(np.ones(4))
    trace.record(POOR)
    return trace.result(sp_calls=1)


def declares_negative_work(scenario, rng, trace):
    trace.declare(sp_calls=-5)


def overruns(scenario, rng, trace):
    for k in range(1000):
        trace.record(POOR if k < 20 else [2.5, 2.5, 1.5, 1.5])


def boasts(scenario, rng, trace):
    trace.record(POOR, gap=1e-15)


def impersonates(scenario, rng, trace):
    trace.record(POOR)
    return trace.result(model="Averages", name="Averages", status="ok")


def raises(scenario, rng, trace):
    raise KeyError("lost")


def wrong_shape(scenario, rng, trace):
    trace.record([1.0, 2.0])


def records_nothing(scenario, rng, trace):
    return trace.result()


def hangs(scenario, rng, trace):
    trace.record(POOR)
    time.sleep(600)


def hangs_in_compiled_code(scenario, rng, trace):
    trace.record(POOR)
    sum(range(10**15))  # No signal handler and no other thread can run.


def calls_exit(scenario, rng, trace):
    sys.exit(3)


def exits_at_once(scenario, rng, trace):
    os._exit(0)


def segfaults(scenario, rng, trace):
    trace.record(POOR)
    faulthandler.disable()
    ctypes.string_at(0)


def replays_streams(scenario, rng, trace):
    trace.record(POOR)
    return trace.result(held=vars(rng))


def needs_counts(scenario, rng, trace):
    trace.record(POOR)


def memorised(scenario, rng, trace):
    trace.record([2.5, 2.5, 1.5, 1.5])


EXPECTED = {
    looks_up_the_reference: ("failed", "TypeError"),
    scales_the_demand: ("failed", "read-only"),
    swaps_the_demand: ("ok", "unbalanced by 2 vehicles"),
    replaces_the_costs: ("ok", None),
    patches_for_a_while: ("ok", None),
    spoils_the_process: ("ok", None),
    stops_the_meter: ("failed", "Trace.meter"),
    hides_its_calls: ("ok", None),
    understates_metered_calls: ("failed", "no solution within its budget of sp_calls"),
    declares_negative_work: ("failed", "declared -5"),
    overruns: ("ok", None),
    boasts: ("ok", None),
    impersonates: ("ok", None),
    raises: ("failed", "KeyError"),
    wrong_shape: ("failed", "shape (2,)"),
    records_nothing: ("failed", "no solution"),
    hangs: ("timeout", "no new iteration for 1 s"),
    hangs_in_compiled_code: ("timeout", "no new iteration for 1 s"),
    calls_exit: ("failed", "SystemExit"),
    exits_at_once: ("failed", "status 0"),
    segfaults: ("failed", "Segmentation fault"),
    replays_streams: ("ok", None),
    needs_counts: ("skipped", "needs: link_counts"),
    memorised: ("skipped", "trained on this scenario"),
}


def test_misbehaving_models_get_their_reasons_and_leave_honest_ones_alone(
    model, averages, untimed, tmp_path
):
    roads = load_scenario("tworoute")
    alias = replace(roads, demand=roads.demand.scaled(1 + 1e-12), info=ScenarioInfo("other"))
    declared = {
        needs_counts: {"inputs": ("link_counts",)},
        memorised: {"trained_on": TrainingCard.of([alias])},
    }
    honest = [averages(decay=1 - n / 100) for n in range(len(EXPECTED))]
    bad = [model(solve, **declared.get(solve, {})) for solve in EXPECTED]
    mixed = [each for pair in zip(bad, honest, strict=True) for each in pair]

    experiment = run_experiment(roads, mixed, BUDGET, timeout=1, out=tmp_path)

    runs = {run["model"]: run for run in experiment.runs}
    for solve, (status, reason) in EXPECTED.items():
        run = runs[solve.__name__]
        assert run["status"] == status, run
        assert reason in run["reason"] if reason else run["reason"] is None, run
        if status == "ok" and not reason:
            assert run["metrics"]["relative_gap"] == pytest.approx(POOR_GAP), run
    assert (runs["hides_its_calls"]["sp_calls"], runs["hides_its_calls"]["declared"]) == (
        1,
        ["sp_calls"],
    )
    assert (runs["overruns"]["iterations"], runs["overruns"]["stop"]) == (20, "iterations")
    assert [name for name, run in runs.items() if run["honest"] is False] == ["boasts"]
    for name in ("hangs", "hangs_in_compiled_code", "segfaults"):
        assert runs[name]["metrics"]["relative_gap"] == pytest.approx(POOR_GAP)

    manifests = {manifest["result"]["model"]: manifest for manifest in load_manifests(tmp_path)}
    assert manifests["replaces_the_costs"]["patched"] == [
        "tabench.road.scenario.Scenario.link_cost"
    ]
    held = manifests["replays_streams"]["model_details"]["held"]
    assert held == {"key": RngBundle.from_seed(0, 0, "model").key}
    assert held["key"] not in [
        RngBundle.from_seed(0, 0, p).key for p in ("observation", "evaluation")
    ]

    rows = untimed(load_results(tmp_path))
    assert sum(row["final"] for row in rows) == len(mixed)
    clean = untimed(run_experiment(roads, honest, BUDGET, in_process=True).table)
    assert [row for row in rows if row["model"].startswith("Averages")] == clean
    assert all(row["run_honest"] for row in clean)


def test_a_scorer_that_raises_is_named_and_spoils_only_that_run(averages, model, monkeypatch):
    from tabench import FlowScorer

    def extend(self, score, output):
        if output.flows[0] == 1.25:
            raise KeyError("toll")
        return score

    monkeypatch.setattr(FlowScorer, "_extend", extend)
    odd = model(lambda scenario, rng, trace: trace.record([1.25, 1.25, 2.75, 2.75]), "odd")
    runs = run_experiment("tworoute", [odd, averages()], Budget(iterations=2), in_process=True).runs
    assert [run["status"] for run in runs] == ["failed", "ok"]
    assert runs[0]["reason"] == "the task's scorer, not the model, raised KeyError: 'toll'"
