"""Suite files, and the command line that runs them."""

import json
import os
import subprocess
import sys

import pytest
from tabench import Budget, InputError, plan_suite, run_experiment, run_suite

pytest.importorskip("tabench_msa")

SUITE = """\
scenarios: [braess, tworoute]
tasks: [ue, so]
models: [msa]
sweeps:
  msa: {decay: [0.6, 0.8]}
budget: {iterations: 3}
budgets:
  TwoRoute: {iterations: 7, target_gap: 1e-9}
"""


@pytest.fixture
def suite(tmp_path):
    def write(text):
        (tmp_path / "suite.yaml").write_text(text)
        return tmp_path / "suite.yaml"

    return write


def command(*words, **options):
    return subprocess.run(
        [sys.executable, "-m", "tabench", *map(str, words)],
        capture_output=True,
        text=True,
        **options,
    )


def test_a_suite_is_the_product_of_its_lists_with_a_budget_for_each_scenario(suite):
    cells = plan_suite(suite(SUITE))

    assert [(c["scenario"], c["task"], c["model"], c["budget"]["iterations"]) for c in cells] == [
        (scenario, task, f"msa[decay={decay}]", iterations)
        for scenario, iterations in (("braess", 3), ("tworoute", 7))
        for task in ("ue", "so")
        for decay in (0.6, 0.8)
    ]
    assert [run["run"] for run in run_suite(suite(SUITE)).runs] == [cell["run"] for cell in cells]


def test_grids_inherit_from_the_top_level(suite):
    text = "models: msa\nseed: 4\ngrids:\n- scenarios: braess\n- {scenarios: tworoute, seed: 5}\n"

    cells = plan_suite(suite(text))

    assert [(c["scenario"], c["seed"]) for c in cells] == [("braess", 4), ("tworoute", 5)]


def test_arguments_replace_settings_and_skips_have_reasons(suite, guesser):
    cells = plan_suite(suite(SUITE), models=guesser(), scenarios="tworoute", macroreps=2)

    assert [cell["status"] for cell in cells] == ["planned", "planned", "skipped"]
    assert cells[0]["budget"]["iterations"] == 7
    assert "it solves: static_ue" in cells[2]["reason"]
    assert plan_suite(suite(SUITE), budget=Budget(iterations=1))[-1]["budget"]["iterations"] == 1


def test_a_warm_start_is_found_beside_the_suite(suite, tmp_path, averages):
    (tmp_path / "start.csv").write_text("link_id,flow\n1,4\n2,4\n3,0\n4,0\n")
    text = "scenarios: [tworoute, braess]\nwarm_starts: {tworoute: start.csv}\n"

    warm, cold = plan_suite(suite(text), models=averages())

    assert (bool(warm["warm_start"]), cold["warm_start"]) == (True, None)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("models: [msa]", "model: [msa]", 3, "Did you mean 'models'"),
        ("[msa]", "[msaa]", 3, "no model named 'msaa'"),
        ("[msa]", "[]", 3, "models cannot be"),
        ("[braess, tworoute]", "[braes]", 1, "no scenario named"),
        ("[ue, so]", "[ue, so", 3, "not valid YAML"),
        ("0.8]", "8]", 5, "cannot take decay=8"),
        ("  msa:", "  mas:", 5, "'mas' in sweeps names nothing"),
        ("iterations: 3", "iterations: -3", 6, "iterations cannot be"),
        ("TwoRoute", "tworout", 8, "'tworout' in budgets names nothing"),
        ("tasks: [ue, so]", "levels: [[full-od, nothing]]", 2, "no level named"),
        ("{decay: [0.6, 0.8]}", str({k: list(range(99)) for k in "abcd"}), 5, "limit is 100,000"),
    ],
)
def test_errors_name_the_file_and_line(suite, old, new, line, cause):
    path = suite(SUITE.replace(old, new))

    with pytest.raises(InputError, match=cause) as raised:
        plan_suite(path)

    assert (raised.value.file, raised.value.line) == (path, line)


def test_an_installed_suite_runs_by_name_from_the_command_line(suite, tmp_path):
    info = tmp_path / "suites-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: suites\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[tabench.suites]\ntiny = my_suites:TINY\n")
    (tmp_path / "my_suites.py").write_text(
        f"import pathlib\nTINY = pathlib.Path({str(suite(SUITE))!r})"
    )
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}, "cwd": tmp_path}

    dry = command("run", "--suite", "tiny", "--dry-run", "--out", "out", **options)
    assert "8 to run, 0 skipped." in dry.stdout
    assert not (tmp_path / "out").exists()

    done = command("run", "--suite", "tiny", "--task", "ue", "--json", "--out", "out", **options)
    assert [run["iterations"] for run in json.loads(done.stdout)] == [3, 3, 7, 7]

    checked = command("certify", "out", "--json", **options)
    assert [run["differences"] for run in json.loads(checked.stdout)] == [[]] * 4
    assert (dry.returncode, done.returncode, checked.returncode) == (0, 0, 0)


@pytest.mark.parametrize("budget", [200, {"iterations": 200}])
def test_a_budget_of_another_type_is_bad_input(averages, budget):
    with pytest.raises(InputError, match="is no budget"):
        run_experiment("tworoute", averages(), budget)
