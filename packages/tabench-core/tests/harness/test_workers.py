"""Deadlines, isolation and the lives of worker processes."""

import json
import os
import signal
import threading
import time

import psutil
import pytest
from tabench import (
    Budget,
    CallableAdapter,
    InputError,
    Instance,
    load_results,
    run_experiment,
    thread_count,
    usable_cores,
)
from tabench.contracts import clock
from tabench.harness.workers import pulse
from tabench.static.scorer import FlowScorer
from tabench.static.tasks import UserEquilibriumTask

FLOWS = [2.5, 2.5, 1.5, 1.5]
FEW = Budget(iterations=5)


def details(folder):
    return [
        json.loads(p.read_text())["model_details"] for p in sorted(folder.glob("*/manifest.json"))
    ]


def eventually(condition):
    for _ in range(1200):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_jobs_and_order_do_not_change_the_table(averages, guesser, model, untimed):
    def careless(scenario, rng, trace):
        import numpy as np

        first = np.random.uniform(0, 4)  # noqa: NPY002
        trace.record([first, first, 4 - first, 4 - first])

    models = [averages(), guesser("a"), guesser("b"), model(careless, deterministic=False)]
    grid = {"scenarios": ["tworoute", "braess"], "budget": FEW, "macroreps": 4}

    one = untimed(run_experiment(models=models, jobs=1, **grid).table)

    assert untimed(run_experiment(models=models, jobs=2, **grid).table) == one
    assert untimed(run_experiment(models=models[::-1], jobs=2, **grid).table) == one
    assert len({row["run"] for row in one}) == 2 * (1 + 3 * 4)


def test_one_worker_serves_many_runs_on_fresh_copies_of_the_model(model, tmp_path):
    calls = []

    def counts(scenario, rng, trace):
        calls.append(1)
        trace.record(FLOWS)
        return trace.result(calls=len(calls), process=os.getpid())

    run_experiment("tworoute", model(counts, deterministic=False), FEW, out=tmp_path)

    seen = details(tmp_path)
    assert seen == [seen[0]] * 10
    assert seen[0]["calls"] == 1
    assert seen[0]["process"] != os.getpid()
    run_experiment("tworoute", model(counts), FEW, in_process=True)
    assert calls == [1]


def test_a_budget_of_seconds_is_a_deadline_and_the_last_state_is_kept(model, tmp_path):
    def stalls(scenario, rng, trace):
        for _ in range(49):
            trace.record([4, 4, 0, 0])
        trace.record(FLOWS)  # This one is not on the schedule.
        try:
            time.sleep(600)
        finally:
            (tmp_path / "cleaned").touch()

    [run] = run_experiment("tworoute", model(stalls), Budget(seconds=0.5), out=tmp_path).runs

    assert (run["status"], run["iterations"]) == ("timeout", 50)
    assert "budget of 0.5 s" in run["reason"]
    assert run["metrics"]["relative_gap"] == pytest.approx(0, abs=1e-15)
    assert (tmp_path / "cleaned").exists()
    assert (tmp_path / run["run"] / "link_flows.csv").exists()


class SlowScorer(FlowScorer):
    def score_final(self, output):
        time.sleep(1)
        return super().score_final(output)


class SlowTask(UserEquilibriumTask):
    def prepare(self, scenario, context):
        time.sleep(1)
        instance = super().prepare(scenario, context)
        return Instance(instance.problem, SlowScorer(instance.scorer.certificate))


def test_preparing_scoring_and_compiling_do_not_trip_the_deadline(model):
    def compiles(scenario, rng, trace):
        with clock.untimed:  # As Numba's compiler lock does.
            time.sleep(1)
        trace.record(FLOWS)

    [run] = run_experiment("tworoute", model(compiles), FEW, tasks=SlowTask(), timeout=0.4).runs

    assert run["status"] == "ok"


def test_hangs_end_by_default_even_in_a_witness(model, monkeypatch):
    def spins(scenario, rng, trace):
        next(trace.iterations())
        while True:
            trace.record(FLOWS)
            time.sleep(0.01)

    def witness_hangs(scenario, rng, trace):
        trace.record(FLOWS, witness=lambda: time.sleep(600))

    monkeypatch.setattr(pulse, "DEFAULT_TIMEOUT", 0.3)
    assert run_experiment("tworoute", model(spins), FEW).runs[0]["status"] == "timeout"
    monkeypatch.setattr(pulse, "OFF_THE_CLOCK", 0.5)
    assert "witness" in run_experiment("tworoute", model(witness_hangs), FEW).runs[0]["reason"]


def test_a_slow_model_may_finish_the_iteration_in_which_its_time_ran_out():
    shared = [0.0] * (pulse.STOPPED + 1)
    shared[pulse.PHASE] = pulse.Phase.SOLVING
    deadline = pulse.Deadline(shared, {"seconds": 60}, None)
    for second in range(1, 76):  # Iterations of 25 s end at 25, 50 and 75.
        deadline.advance(1.0)
        if second % 25 == 0:
            shared[0], shared[3] = second // 25, second
    assert deadline.reason is None
    for _ in range(100):
        deadline.advance(1.0)
    assert "budget of 60 s" in deadline.reason


def test_a_thread_that_a_model_leaves_behind_does_not_reach_the_next_run(model, tmp_path):
    def leaves_a_thread(scenario, rng, trace):
        threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
        trace.record(FLOWS)
        return trace.result(threads=threading.active_count())

    leaver = model(leaves_a_thread, deterministic=False)
    run_experiment("tworoute", leaver, FEW, macroreps=2, out=tmp_path)

    assert details(tmp_path) == [{"threads": 2}] * 2


def test_jobs_times_threads_fit_the_cores_blas_included(model, tmp_path, caplog):
    def looks(scenario, rng, trace):
        from threadpoolctl import threadpool_info

        (tmp_path / "lock").mkdir()  # Fails if another run is under way.
        time.sleep(0.05)
        (tmp_path / "lock").rmdir()
        trace.record(FLOWS)
        pools = [pool["num_threads"] for pool in threadpool_info()]
        return trace.result(ours=thread_count(), blas=max(pools, default=1))

    cores, looker = usable_cores(), model(looks, deterministic=False)
    run_experiment("tworoute", looker, FEW, threads=cores + 1, jobs=2, out=tmp_path / "wide")
    run_experiment("tworoute", looker, FEW, out=tmp_path / "narrow")

    assert [seen["ours"] for seen in details(tmp_path / "wide")] == [cores] * 10
    assert "do not fit" in caplog.text
    assert details(tmp_path / "narrow") == [{"ours": 1, "blas": 1}] * 10


def test_a_model_that_cannot_travel_is_refused_before_any_run(averages, tmp_path):
    lock = threading.Lock()
    locked = CallableAdapter(lambda scenario, rng: lock.locked() or FLOWS, "locked")

    with pytest.raises(InputError, match=r"(?s)'locked' cannot be sent.*in_process"):
        run_experiment("tworoute", [averages(), locked], FEW, out=tmp_path)

    assert not list(tmp_path.iterdir())
    assert run_experiment("tworoute", locked, FEW, in_process=True).runs[0]["status"] == "ok"


class BrokenOnBraess(UserEquilibriumTask):
    def prepare(self, scenario, context):
        if scenario.name == "braess":
            raise InputError("no good.", file="card.yaml", line=3)
        return super().prepare(scenario, context)


def test_a_fault_of_the_task_is_an_error_after_the_rest_and_no_score(averages, tmp_path):
    with pytest.raises(InputError, match=r"card\.yaml, line 3: no good"):
        run_experiment(
            ["braess", "tworoute"], averages(), FEW, tasks=BrokenOnBraess(), out=tmp_path
        )

    assert set(load_results(tmp_path)["scenario"].to_pylist()) == {"tworoute"}


def test_a_scenario_travels_once_and_progress_arrives_within_a_run(model, monkeypatch):
    from multiprocessing.connection import Connection

    from tabench.harness.progress import RunProgress

    def slow(scenario, rng, trace):
        for _ in trace.iterations():
            time.sleep(0.05)
            trace.record(FLOWS)

    sent, shares, send = [], [], Connection.send
    monkeypatch.setattr(Connection, "send", lambda c, m: (sent.append(m[0].parcels), send(c, m)))
    monkeypatch.setattr(RunProgress, "update", lambda self, cell, share: shares.append(share))
    monkeypatch.setenv("A_NEW_WORKER", "1")
    run_experiment("tworoute", model(slow, deterministic=False), FEW, macroreps=3)

    assert ["scenario" in parcels for parcels in sent] == [True, False, False]
    assert any(0 < share < 1 for share in shares)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_workers_and_their_children_end_with_the_harness(script, tmp_path, ending):
    harness = script(
        """
        import os, pathlib, signal, subprocess, sys
        from tabench import CallableAdapter, run_experiment

        def stuck(scenario, rng):
            sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
            subprocess.Popen(sleep, start_new_session=True)
            pathlib.Path("ready").touch()
            sum(range(10**15))

        signal.signal(signal.SIGINT, signal.default_int_handler)
        fine = CallableAdapter(lambda scenario, rng: [4, 4, 0, 0], "fine")
        run_experiment("tworoute", [fine, CallableAdapter(stuck)], out="out")
        """
    )
    assert eventually(lambda: (tmp_path / "ready").exists() and any(tmp_path.glob("out/t*")))
    descendants = psutil.Process(harness.pid).children(recursive=True)

    harness.send_signal(ending)
    harness.wait()

    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert len(descendants) == 3  # The keeper, the worker and its child.
    assert eventually(lambda: all(map(gone, descendants)))
    assert load_results(tmp_path / "out")["model"].to_pylist() == ["fine"]


def test_what_a_model_prints_stays_off_standard_output(script):
    harness = script(
        """
        import os
        from tabench import CallableAdapter, run_experiment

        def chatty(scenario, rng):
            print("hello")
            os.write(1, b"from compiled code")
            return [4, 4, 0, 0]

        print(run_experiment("tworoute", CallableAdapter(chatty)).runs[0]["status"])
        """
    )
    assert harness.communicate()[0] == "ok\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"jobs": 0}, "jobs is 0"),
        ({"timeout": 0}, "timeout is 0"),
        ({"jobs": 2, "in_process": True}, "need workers"),
        ({"scheduler": "other://127.0.0.1"}, "no installed plugin"),
        ({"macroreps": 10**9}, "limit is 100,000"),
    ],
)
def test_bad_options_are_refused(guesser, options, cause):
    with pytest.raises(InputError, match=cause):
        run_experiment("tworoute", guesser(), FEW, **options)


def test_the_default_limit_spares_reference_solves_and_tells_a_slow_engine_what_to_do():
    shared = [0.0] * (pulse.STOPPED + 1)
    deadline = pulse.Deadline(shared, {"iterations": 60}, None)
    for phase in (pulse.Phase.PREPARING, pulse.Phase.SCORING):
        shared[pulse.PHASE] = phase
        deadline.advance(1e6)
    assert deadline.reason is None
    shared[pulse.PHASE] = pulse.Phase.SOLVING
    deadline.advance(601)
    assert "allow it longer with --timeout" in deadline.reason
