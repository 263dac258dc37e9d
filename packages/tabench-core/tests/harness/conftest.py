"""Small models for the harness's tests, which need no model plugin."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from tabench import Capabilities, ShortestPaths, TrafficAssignmentModel, relative_gap


class Averages(TrafficAssignmentModel):
    """Successive averages, with an honest gap."""

    capabilities = Capabilities(paradigm="static_ue", provides_gap=True, warm_start=True)
    decay: float = 1.0

    def solve(self, scenario, budget, rng, trace):
        paths, start = ShortestPaths(scenario, trace), trace.warm_start
        flows = start.flows if start else np.zeros(scenario.network.n_links)
        for k in trace.iterations():
            costs = scenario.link_cost(flows)
            target = paths.all_or_nothing(costs)
            if k > 1:
                trace.report(relative_gap(costs, flows, target))
            flows += (target - flows) / (k + 1000 * bool(start)) ** self.decay
            trace.record(flows)
        return trace.result()


def _model(solve, name=None, **declared):
    class Model(TrafficAssignmentModel):
        capabilities = Capabilities(paradigm="static_ue", **declared)

        def own_name(self):
            return name or solve.__name__

        def solve(self, scenario, budget, rng, trace):
            return solve(scenario, rng, trace)

    return Model()


def _draws(scenario, rng, trace):
    stream = rng.stream()
    for _ in trace.iterations():
        first = stream.uniform(0, 4)
        trace.record([first, first, 4 - first, 4 - first])


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    # A changed environment means a new worker, which would cost each test a second.
    os.environ.pop("PYTEST_CURRENT_TEST", None)


@pytest.fixture
def averages():
    return Averages


@pytest.fixture
def model():
    """Make a model of `solve(scenario, rng, trace)`."""
    return _model


@pytest.fixture
def guesser():
    """Make a model that records random feasible flows of `tworoute`."""
    return lambda name="guesser", **declared: _model(_draws, name, deterministic=False, **declared)


@pytest.fixture
def untimed():
    """Return a table's rows in the order of their runs, without their timings."""

    def rows(table):
        kept = table.drop_columns(["wall_seconds", "calibrated_time"]).to_pylist()
        return sorted(kept, key=lambda row: row["run"])

    return rows


@pytest.fixture
def script(tmp_path):
    """Start a script that has no `__main__` guard, in the test's folder."""
    started = []

    def start(source, *arguments, **options):
        (tmp_path / "script.py").write_text(textwrap.dedent(source))
        command = [sys.executable, "-B", "script.py", *map(str, arguments)]
        environment = os.environ | {"PYTHONHASHSEED": str(len(started) + 1)}
        options = {"stdout": subprocess.PIPE, "text": True, "env": environment} | options
        started.append(subprocess.Popen(command, cwd=tmp_path, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()
