"""The command line, with the core alone: its models are two small ones defined here."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from tabench import load_scenario, plugins
from tabench.cli.app import main

RUN_KEYS = {
    *("scenario", "scenario_hash", "task", "model", "macrorep", "status", "reason", "evidence"),
    *("iterations", "sp_calls", "engine_evals", "wall_seconds", "folder", "metrics"),
}
METRICS = {
    *("feasible", "relative_gap", "aec", "beckmann", "tstt"),
    *("dual_gap", "flow_rmse", "flow_nrmse"),
}
PLUGIN = '''
import numpy as np
from pydantic import Field
from tabench import Capabilities, ShortestPaths, TrafficAssignmentModel

class Loader(TrafficAssignmentModel):
    """Load at free flow."""

    capabilities = Capabilities(paradigm="static_ue")
    scale: float = Field(default=1.0, gt=0, description="Multiplies the load.")

    def solve(self, scenario, budget, rng, trace):
        print("a model's chatter")
        costs = scenario.link_cost(np.zeros(scenario.network.n_links))
        trace.record(self.scale * ShortestPaths(scenario, trace).all_or_nothing(costs))
        return trace.result()

class Crasher(Loader):
    def solve(self, scenario, budget, rng, trace):
        raise ArithmeticError("no luck")
'''


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "cli_trial.py").write_text(PLUGIN)
    info = folder / "cli_trial-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: cli-trial\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[tabench.models]\nloader = cli_trial:Loader\ncrasher = cli_trial:Crasher\n"
    )
    return folder


@pytest.fixture
def tabench(site, tmp_path, monkeypatch, capfd):
    def call(line):
        log = logging.getLogger("tabench")
        for name in ("handlers", "level", "propagate"):  # `main` sets these.
            monkeypatch.setattr(log, name, [] if name == "handlers" else getattr(log, name))
        monkeypatch.setattr(sys, "argv", ["tabench", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfd.readouterr()
        data = json.loads(out) if "--json" in line and out else None
        return SimpleNamespace(status=stop.value.code, out=out, err=err, data=data)

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    plugins.installed.cache_clear()
    yield call
    plugins.installed.cache_clear()


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("models", {"loader"}),
        ("tasks", {"ue", "so"}),
        ("Scenario", {"braess", "tworoute"}),
        ("levels", {"full-od"}),
        ("suites", set()),
        ("", {"loader", "ue", "braess"}),
    ],
)
def test_list(tabench, kind, names):
    assert names <= {row["name"] for row in tabench(f"list {kind} --json").data}
    table = tabench(f"list {kind}")
    assert table.status == 0
    assert names <= set(table.out.split())


def test_list_the_models_of_a_task(tabench):
    assert "loader" in tabench("list --task ue").out.split()
    assert "loader" not in tabench("list models --task so").out.split()


def test_describe(tabench):
    model = tabench("describe LOADER --json").data
    assert (model["name"], model["distribution"]) == ("loader", "cli-trial 1.0")
    assert model["factors"]["scale"]["default"] == 1
    assert model["capabilities"]["paradigm"] == "static_ue"
    scenario = tabench("describe braess --json").data
    assert (scenario["links"], scenario["hash"]) == (5, load_scenario("braess").hash)
    assert set(tabench("describe ue --json").data["metrics"]) >= METRICS
    assert "Multiplies the load." in tabench("describe loader").out
    assert "provides: od_matrix" in tabench("describe full-od").out


def test_fetching_what_is_built_in(tabench):
    result = tabench("fetch braess,tworoute")
    assert (result.status, result.out.count("needs no download")) == (0, 2)


def test_a_run_its_folder_and_its_certificate(tabench):
    line = "run --scenario braess --model loader --iterations 5 --seed 3 --out out --json"
    result = tabench(line)
    [run] = result.data
    assert (result.status, run["status"], run["reason"]) == (0, "ok", None)
    assert set(run) >= RUN_KEYS
    assert set(run["metrics"]) >= METRICS
    assert run["metrics"]["relative_gap"] == pytest.approx(156 / 816)

    folder = Path(run["folder"])
    manifest = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    assert manifest["format_version"] >= 1
    assert manifest["scenario"]["hash"] == run["scenario_hash"] == load_scenario("braess").hash
    assert manifest["model"]["factors"] == {"scale": 1}
    assert (manifest["budget"]["iterations"], manifest["seed"]) == (5, 3)
    assert pq.read_table(folder / "checkpoints.parquet")["sp_calls"].to_pylist() == [1]
    rows = (folder / "link_flows.csv").read_text().splitlines()
    assert (rows[0], rows[3]) == ("link_id,from_node,to_node,flow,cost", "3,3,4,6,16")

    for flows in (folder, folder / "link_flows.csv"):
        certified = tabench(f"certify --scenario braess {flows} --json")
        assert (certified.status, certified.data["evidence"]) == (0, "witnessed")
        assert set(certified.data) >= RUN_KEYS
        assert certified.data["metrics"] == {
            k: run["metrics"][k] for k in certified.data["metrics"]
        }
    assert tabench(line).data[0]["folder"] == run["folder"]


def test_failed_and_refused_runs_give_status_1_and_keep_the_others(tabench):
    result = tabench(
        "run --scenario braess --model crasher,loader[scale=0.5] --model loader --out out --json"
    )
    crashed, halved, good = result.data
    assert result.status == 1
    assert (crashed["status"], crashed["metrics"]["relative_gap"]) == ("failed", None)
    assert "no luck" in crashed["reason"]
    assert (halved["model"], halved["evidence"]) == ("loader[scale=0.5]", "infeasible")
    assert good["reason"] is None
    assert len({run["folder"] for run in result.data}) == 3


def test_the_table_of_a_run(tabench):
    result = tabench("run --scenario braess,tworoute --model loader")
    assert result.status == 0
    assert {"braess", "tworoute", "witnessed", "1.91e-01", "816"} <= set(result.out.split())


def test_refused_flows_give_status_1(tabench):
    Path("half.csv").write_text("link_id,flow\n1,2\n2,1\n3,1\n4,1\n5,2\n")
    result = tabench("certify --scenario braess half.csv")
    assert result.status == 1
    assert "unbalanced by 3 vehicles" in result.out
    assert tabench("certify --scenario braess half.csv --json").data["metrics"]["feasible"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("list colours", "no kind 'colours'"),
        ("list tasks --task ue", "chooses among models"),
        ("list --task eu", "no task named 'eu'"),
        ("describe braes", "Did you mean 'braess'?"),
        ("describe loader[scale=-1]", "scale=-1"),
        ("describe ./nowhere", "no such file"),
        ("fetch braess nowhere", "no scenario named 'nowhere'"),
        ("fetch ,", "no scenario"),
        ("run --model laoder", "Did you mean 'loader'?"),
        ("run --model loader[scal=2]", "Did you mean 'scale'?"),
        ("run --model loader[scale=2", "brackets"),
        ("run --model loader --scenario braess --task so", "cannot run task 'so'"),
        ("run --model loader --scenario braess --iterations 0", "iterations"),
        ("run --model loader --scenario braess --seconds nan", "seconds"),
        ("run --model loader --scenario braess --threads 0", "threads"),
        ("run --model loader --scenario braess --out bad.csv/out", "cannot be written"),
        ("certify --scenario braess nowhere.csv", "no such file"),
        ("certify --scenario braess bad.csv --json", "bad.csv, line 3"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(tabench, line, cause):
    Path("bad.csv").write_text("link_id,flow\n1,4\n2,two\n3,2\n4,2\n5,4\n")
    result = tabench(line)
    assert (result.status, result.out, result.err.count("error: ")) == (2, "", 1)
    assert cause in result.err
    assert "Traceback" not in result.err


def test_listing_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "tabench", "list", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numpy", "numba", "scipy", "pyarrow"}


def test_the_table_of_runs_fits_a_narrow_terminal(tabench, monkeypatch):
    line = "run --scenario braess,tworoute --model loader[scale=1.0000001] --sp-calls 9"
    monkeypatch.setenv("COLUMNS", "200")
    wide = tabench(line).out
    monkeypatch.setenv("COLUMNS", "80")
    narrow = tabench(line).out
    assert max(map(len, narrow.splitlines())) <= 80 < max(map(len, wide.splitlines()))
    assert (wide.count("tworoute"), narrow.count("tworoute")) == (1, 2)
    assert {"relative_gap", "flow_nrmse", "sp_calls", "seconds", "816"} <= set(narrow.split())
    monkeypatch.setenv("COLUMNS", "60")
    assert "tworoute" in tabench(line).out.splitlines()
