"""The stored format: loading it, certifying it again, and what it must not hold."""

import getpass
import hashlib
import json
import platform
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tabench import (
    Budget,
    InputError,
    content_hash,
    load_manifests,
    load_results,
    load_scenario,
    recertify,
    run_experiment,
)
from tabench.harness.privacy import scrub

SAMPLE = Path(__file__).parent / "results-v1"
FEW = Budget(iterations=5)


def test_the_sample_of_format_1_opens():
    rows = load_results(SAMPLE).to_pylist()

    runs = {(row["model"], row["task"]): row for row in rows if row["final"]}
    assert {key: run["status"] for key, run in runs.items()} == {
        ("routes", "ue"): "ok",
        ("routes", "so"): "ok",
        ("broken", "ue"): "failed",
        ("broken", "so"): "skipped",
    }
    assert {run["budget_iterations"] for run in runs.values()} == {2}
    # All four trips take the first route at a cost of 6 against 1.5; then the equilibrium.
    gaps = [row["relative_gap"] for row in rows if (row["model"], row["task"]) == ("routes", "ue")]
    assert gaps == pytest.approx([0.75, 0])
    assert runs["broken", "ue"]["relative_gap"] is None
    assert [run["differences"] for run in recertify(SAMPLE)] == [[], []]


def test_the_bytes_of_a_content_hash_are_as_documented():
    text = b"L2:S12:tabench/demoM2:S1:aL3:Z7;NF:" + struct.pack("<d", 0.5)
    text += b"S1:bI2:" + struct.pack("<2q", 1, 2)

    hashed = content_hash("demo", {"b": np.array([1, 2]), "a": [7, None, 0.5]})

    assert hashed == hashlib.sha256(text).hexdigest()


def test_the_stored_table_is_the_one_in_memory(averages, guesser, tmp_path):
    models = [averages(), guesser(), guesser("needy", inputs=("link_counts",))]

    experiment = run_experiment(["braess", "tworoute"], models, FEW, macroreps=2, out=tmp_path)

    assert load_results(tmp_path) == experiment.table.sort_by("run")
    by_name = sorted(experiment.runs, key=lambda run: run["run"])
    assert [manifest["result"] for manifest in load_manifests(tmp_path)] == by_name
    assert {run["status"] for run in by_name} == {"ok", "failed", "skipped"}
    timed = experiment.table.to_pylist()[0]
    constant = load_manifests(experiment.runs[0]["folder"])[0]["calibration_seconds"]
    assert timed["calibrated_time"] == timed["wall_seconds"] / constant


def test_edited_flows_and_scores_show_when_certified_again(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "copy")
    [folder] = (tmp_path / "copy").glob("tworoute_ue_routes*")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["result"]["metrics"]["tstt"] = 17.0
    (folder / "manifest.json").write_text(json.dumps(manifest))

    [run] = recertify(folder)
    assert (run["differences"], run["metrics"]["tstt"]) == (["tstt"], 18.0)

    (folder / "link_flows.csv").write_text("link_id,flow\n1,1\n2,1\n3,1\n4,1\n")
    assert recertify(folder)[0]["evidence"] == "infeasible"


def test_a_scenario_of_the_users_own_is_matched_by_hash(averages, tmp_path):
    roads = load_scenario("tworoute")
    mine = replace(roads, demand=roads.demand.scaled(2))
    run_experiment([roads, mine], averages(), FEW, out=tmp_path)

    with pytest.raises(InputError, match="--scenario"):
        recertify(tmp_path)
    assert [run["differences"] for run in recertify(tmp_path, mine)] == [[], []]


def test_results_hold_no_path_user_or_host(averages, tmp_path):
    host, secret = platform.node(), tmp_path / "secret folder"

    class Leaky(averages):
        weights: str = "none"

        def solve(self, scenario, budget, rng, trace):
            if self.decay == 1:
                super().solve(scenario, budget, rng, trace)
                return trace.result(log=secret / "log.txt", by=f"{getpass.getuser()} on {host}")
            return (secret / "missing").read_text()

    models = [Leaky(weights=str(secret / "w.bin"), decay=decay) for decay in (1, 0.9)]
    run_experiment("tworoute", models, FEW, out=tmp_path / "out")

    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    text = b"".join(str(f.relative_to(tmp_path)).encode() + f.read_bytes() for f in files)
    private = ["secret", tmp_path.name, str(Path(__file__).parent), str(Path(np.__file__).parent)]
    for word in private + [f" on {host}"] * (scrub(host, names=True) != host):
        assert word.encode() not in text
    assert b"w.bin" in text


@pytest.mark.parametrize(
    "text", ["veh/h and 1/2/3", "https://doi.org/10.1/abc", "a / b", "data/city/net.tntp"]
)
def test_text_that_is_no_absolute_path_is_kept(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("manifest.json", "{", "damaged"),
        ("manifest.json", "[]", "damaged"),
        ("manifest.json", '{"format_version": 1, "result": {"status": "ok"}}', "is missing"),
        ("manifest.json", '{"format_version": 2}', "format version 2"),
        ("checkpoints.parquet", "PAR1", "damaged"),
    ],
)
def test_an_unreadable_run_is_named_and_never_dropped(tmp_path, file, content, cause):
    shutil.copytree(SAMPLE, tmp_path / "copy")
    [path] = (tmp_path / "copy").glob(f"tworoute_ue_routes*/{file}")
    path.write_text(content)

    with pytest.raises(InputError, match=cause) as raised:
        load_results(tmp_path / "copy")

    assert raised.value.file == path


def test_a_folder_without_runs_is_refused(tmp_path):
    with pytest.raises(InputError, match="no runs"):
        load_results(tmp_path)
    with pytest.raises(InputError, match="cannot be read"):
        load_results(tmp_path / "absent")
