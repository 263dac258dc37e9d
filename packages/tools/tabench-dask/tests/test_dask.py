"""A real Dask cluster on loopback, whose workers share no folder with the experiment."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import LocalCluster
from tabench import Budget, CallableAdapter, Capabilities, InputError, load_results, run_experiment

BUDGET = Budget(iterations=5)
RANDOM = Capabilities(paradigm="static_ue", deterministic=False)


def noisy(scenario, rng):
    time.sleep(0.05)
    first = rng.stream().uniform(0, 4)
    return [first, first, 4 - first, 4 - first]


def untimed(table):
    return table.drop_columns(["wall_seconds", "calibrated_time"]).to_pylist()


@pytest.fixture
def cluster(tmp_path):
    """Yield a scheduler's address, and a function that starts a worker in a folder of its own."""
    started = []
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **options) as local:

        def start(threads=1):
            folder = tmp_path / f"worker{len(started)}"
            folder.mkdir()
            command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
            command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            command += ["--no-dashboard", "--no-nanny", "--nthreads", str(threads)]
            environment = os.environ | {"TMPDIR": str(folder)}
            started.append(subprocess.Popen(command, cwd=folder, env=environment))
            local.wait_for_workers(len(started), timeout=60)
            return started[-1]

        yield local.scheduler_address, start
        for worker in started:
            worker.kill()
            worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_table(cluster, tmp_path):
    address, start = cluster
    start()
    doomed, marker = start(), tmp_path / "busy"
    folder = str(tmp_path / "worker1")

    def stalls_on_the_doomed_worker(scenario, rng):
        if os.getcwd() == folder:  # noqa: PTH109
            marker.touch()
            time.sleep(600)
        return noisy(scenario, rng)

    def crashes(scenario, rng):
        os.kill(os.getpid(), signal.SIGKILL)

    models = [
        CallableAdapter(stalls_on_the_doomed_worker, "noisy", RANDOM),
        CallableAdapter(crashes),
    ]
    grid = ("tworoute", models, BUDGET)
    with ThreadPoolExecutor(1) as background:
        running = background.submit(
            run_experiment, *grid, macroreps=20, scheduler=address, out=tmp_path / "cluster"
        )
        while not (marker.exists() or running.done()):
            threading.Event().wait(0.05)
        doomed.kill()
        remote = running.result()
    run_experiment(*grid, macroreps=20, out=tmp_path / "local")

    assert marker.exists()
    assert [run["status"] for run in remote.runs] == ["ok"] * 20 + ["failed"]
    assert untimed(load_results(tmp_path / "cluster")) == untimed(load_results(tmp_path / "local"))
    for run in remote.runs[:20]:
        here, there = (
            tmp_path / out / run["run"] / "link_flows.csv" for out in ("local", "cluster")
        )
        assert here.read_bytes() == there.read_bytes()


def test_runs_of_two_threads_take_turns_on_a_worker_of_two(cluster, tmp_path):
    address, start = cluster
    start(threads=2)
    lock = tmp_path / "lock"

    def alone(scenario, rng):
        lock.mkdir()  # Fails if another run is under way.
        flows = noisy(scenario, rng)
        lock.rmdir()
        return flows

    model = CallableAdapter(alone, capabilities=RANDOM)
    runs = run_experiment("tworoute", model, BUDGET, threads=2, scheduler=address).runs

    assert [run["status"] for run in runs] == ["ok"] * 10


def test_a_missing_scheduler_file_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="no such scheduler file"):
        run_experiment("tworoute", CallableAdapter(noisy), scheduler=str(tmp_path / "none.json"))
