"""Faulty plugins, as dist-info folders on the path of a fresh `tabench` process."""

import json
import os
import subprocess
import sys
import textwrap

import pytest
from tabench import plugins, registry

MODEL = """
from tabench import Capabilities, TrafficAssignmentModel

class Model(TrafficAssignmentModel):
    capabilities = Capabilities(paradigm="static_ue")

    def solve(self, scenario, budget, rng, trace):
        trace.record([4, 2, 2, 2, 4])
"""
HOOK = """
from tabench import InputError, hookimpl

@hookimpl{options}
def {signature}:
    {body}
"""


class Site:
    def __init__(self, folder):
        self.folder = folder

    def add(self, name, group, entry, code="", core=">=0.1,<0.2"):
        info = self.folder / f"{name}-1.0.dist-info"
        info.mkdir()
        headers = f"Name: {name}\nVersion: 1.0\nRequires-Dist: tabench-core{core}\n"
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\n{headers}")
        target = name if group == "hooks" else f"{name}:Model"
        (info / "entry_points.txt").write_text(f"[tabench.{group}]\n{entry} = {target}\n")
        (self.folder / f"{name}.py").write_text(textwrap.dedent(code))
        return info

    def add_hook(self, name, body, signature="tabench_commands(app)", options=""):
        self.add(name, "hooks", name, HOOK.format(options=options, signature=signature, body=body))

    def tabench(self, *arguments):
        path = os.pathsep.join([str(self.folder), os.getenv("PYTHONPATH", "")])
        done = subprocess.run(
            [sys.executable, "-m", "tabench", *arguments],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr
        return done

    def faults(self):
        rows = json.loads(self.tabench("list", "--json").stdout)
        return {row["distribution"]: row["fault"] for row in rows if "fault" in row}


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.add("sound", "models", "sound", MODEL)
    return site


@pytest.mark.parametrize("code", ["import absent", "raise SystemExit(3)", "def (", "x = 1"])
def test_a_broken_plugin_is_named(site, code):
    site.add("broken", "models", "faulty", code)

    done = site.tabench("describe", "faulty")

    assert done.returncode == 2
    assert "plugin 'faulty' (broken 1.0) cannot be loaded" in done.stderr


def test_a_run_of_all_models_goes_on_without_the_faulty_ones(site):
    site.add("broken", "models", "broken", "print('noise'); 1 / 0")
    site.add("future", "models", "future", MODEL, core=">=9")
    site.add("undeclared", "models", "undeclared", MODEL + "del Model.capabilities")
    site.add("orphan", "models", "orphan", MODEL.replace("static_ue", "no_such_task"))
    site.add("moody", "models", "moody", MODEL + "Model.unavailable = lambda self: 1 / 0")

    done = site.tabench("run", "--scenario", "braess", "--iterations", "5", "--json")

    assert {run["model"]: run["status"] for run in json.loads(done.stdout)}["sound"] == "ok"
    for name in ("broken", "future", "undeclared", "orphan", "moody"):
        assert f"'{name}' ({name} 1.0)" in done.stderr


def test_an_incompatible_plugin_is_never_imported(site):
    site.add("future", "models", "future", "print('imported')", core=" (>=9,<10)")

    done = site.tabench("describe", "future")

    assert "it needs tabench-core>=9,<10" in done.stderr
    assert "imported" not in done.stdout + done.stderr
    assert list(site.faults()) == ["future 1.0"]
    assert "it needs tabench-core" in site.tabench("list", "models").stdout


def test_an_ambiguous_name_is_refused_in_any_letter_case(site):
    site.add("rival", "models", "Sound", MODEL)

    done = site.tabench("describe", "sound")

    assert done.returncode == 2
    assert "rival 1.0" in done.stderr
    assert site.faults() == {
        "rival 1.0": "sound 1.0 also provides this name",
        "sound 1.0": "rival 1.0 also provides this name",
    }


def test_a_name_in_the_registry_stays_with_its_distribution(site):
    site.add("usurper", "tasks", "ue")

    done = site.tabench("describe", "ue", "--json")

    assert json.loads(done.stdout)["distribution"].startswith("tabench-core")
    assert "task 'ue' (usurper 1.0) is left out" in done.stderr
    assert list(site.faults()) == ["usurper 1.0"]


def test_damaged_metadata_spoil_only_their_own_distribution(site):
    (site.add("garbled", "models", "a") / "entry_points.txt").write_text("[tabench.models]\nab\n")
    (site.add("nameless", "models", "b") / "METADATA").unlink()

    done = site.tabench("list", "models", "--json")

    rows = {row["name"]: row.get("fault") for row in json.loads(done.stdout)}
    assert (rows["sound"], rows["b"]) == (None, "its metadata cannot be read")
    assert "garbled 1.0" in done.stderr


def test_damaged_entry_points_do_not_stop_a_run(site):
    (site.add("garbled", "models", "a") / "entry_points.txt").write_text("[console_scripts]\nab\n")
    code = """
        from tabench import Capabilities, TrafficAssignmentModel

        class Model(TrafficAssignmentModel):
            capabilities = Capabilities(paradigm="static_ue")

            def solve(self, scenario, budget, rng, trace):
                trace.record([4, 2, 2, 2, 4])
    """
    site.add("exact", "models", "exact", code)

    done = site.tabench("run", "--scenario", "braess", "--model", "exact", "--json")

    assert json.loads(done.stdout)[0]["metrics"]["tstt"] == pytest.approx(552)
    assert "garbled 1.0" in done.stderr


def test_faulty_hooks_leave_the_other_commands_working(site):
    site.add_hook("greeter", "app.command('greet')(lambda: print('hello'))")
    site.add("unimportable", "hooks", "unimportable", "1 / 0")
    site.add("late", "hooks", "late", core="<0.1")
    site.add_hook("raises", "1 / 0")
    site.add_hook("refuses", "raise InputError('no')")
    site.add_hook("exits", "raise SystemExit(3)")
    site.add_hook("replaces", "app.command('list')(lambda: None)")
    site.add_hook("untypable", "def bad(x: list[list[int]]): ...\n    app.command()(bad)")
    site.add_hook("mismatched", "pass", signature="tabench_commands(application)")
    site.add_hook("wraps", "yield 1 / 0", options="(wrapper=True)")

    greeting, listing = site.tabench("greet"), site.tabench("list", "--json")

    assert (greeting.returncode, greeting.stdout) == (0, "hello\n")
    assert "braess" in {row["name"] for row in json.loads(listing.stdout)}
    faulty = "unimportable late raises refuses exits replaces untypable mismatched wraps"
    for name in faulty.split():
        assert f"({name} 1.0)" in listing.stderr
    assert "greeter" not in listing.stderr


def test_a_hook_that_raises_in_a_run_is_passed_over(site):
    site.add_hook("fields", "1 / 0", signature="tabench_manifest_fields()")
    out = site.folder / "results"

    done = site.tabench("run", "--scenario", "braess", "--model", "sound", "--out", str(out))

    assert done.returncode == 0
    assert "tabench_manifest_fields of fields (fields 1.0) failed: ZeroDivision" in done.stderr
    assert len(list(out.glob("*/manifest.json"))) == 1


def test_a_reader_may_still_refuse_its_input(site):
    site.add_hook("reader", "raise InputError('bad row')", "tabench_read_scenario(path)")

    done = site.tabench("describe", str(site.folder / "reader.py"))

    assert (done.returncode, done.stderr) == (2, "error: bad row\n")


@pytest.fixture
def index(monkeypatch):
    known = {
        "tabench-core": {"install": "./core", "requires": []},
        "tabench-base": {"install": "./base", "requires": ["tabench-core"]},
        "tabench-far": {"install": "./far", "requires": ["tabench-core", "tabench-base"]},
    }
    names = {"scenarios": {"faraway": "tabench-far"}, "commands": {"travel": "tabench-far"}}
    plugins.hooks()  # What is cached must come from the real index.
    plugins.installed("scenarios")
    monkeypatch.setattr(registry, "known_distributions", lambda: known)
    monkeypatch.setattr(registry, "known_names", lambda kind: names.get(kind, {}))


@pytest.mark.usefixtures("index")
def test_an_unknown_name_leads_to_a_spelling_or_a_distribution():
    how = "It comes with tabench-far. In a clone of TABenchmark, run: pip install ./base ./far"

    assert plugins.suggestion("Faraway", "scenarios") == how
    assert plugins.suggestion("farawya", "scenarios") == f"Did you mean 'faraway'? {how}"
    assert plugins.suggestion("breass", "scenarios").startswith("Did you mean 'braess'? See")
    assert plugins.suggestion("zzzz", "scenarios") == "See them all: tabench list scenarios"


@pytest.mark.usefixtures("index")
def test_an_absent_command_names_its_distribution():
    from tabench.cli.app import build_app
    from typer.testing import CliRunner

    error = CliRunner().invoke(build_app(), ["travel", "far", "--json"]).exception

    assert "It comes with tabench-far" in str(error)
