"""The command, the Python functions and the hook, as users meet them."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from tabench import InputError
from tabench_conformance import validate

OWN_CHECK = """
from tabench import hookimpl

@hookimpl
def tabench_checks():
    from tabench_conformance import Check, Failure

    def exact(subject):
        for run in subject.runs:
            if run.rank:
                yield Failure("no error", f"it is {run.rank}\\x1b[2J", "Take the mean.")

    return [Check("model", "exact", exact), Check("model", "faulty", lambda subject: 1 / 0)]
"""
SPY_SOLVER = """
from pathlib import Path
from tabench import hookimpl

@hookimpl(tryfirst=True)
def tabench_reference_solver():
    from odd_models import Road

    class Spy(Road):
        def meddle(self, scenario):
            Path("solved").touch()

    return Spy()
"""


def test_sound_plugins_of_a_foreign_task_pass(site):
    results = site.results("Tabench_Toy")
    assert len(results) == 8
    skipped = {
        (name, check)
        for name, checks in results.items()
        for check, result in checks.items()
        if result["status"] != "passed" and check != "training-card"
    }
    assert skipped == {("median", "known-answers"), ("median", "self-reports")}


def test_the_core_skips_no_check_but_its_own_range():
    results = validate("tabench-core")
    assert {result.kind for result in results} == {"distribution", "task", "scenario", "level"}
    assert [result.check for result in results if result.status != "passed"] == ["core-range"]


def test_a_name_takes_factors_in_any_letter_case(site):
    # Halving 20 times from 1e9 leaves an error of about 950.
    done = site.validate("HALVING[start=1e9]")
    assert done.returncode == 1
    assert done.stdout.splitlines()[1:5] == [
        "  FAILED known-answers",
        "    expected: error of at most 0.01 on example 'three' of task 'mean'",
        "    seen:     after 20 iterations error is 954",
        "    fix:      Correct the algorithm. A heuristic or surrogate declares converges=False.",
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["halvng"], "Did you mean 'halving'?"),
        (["tabench-toi"], "Did you mean 'tabench-toy'?"),
        (["halving[strat=1]"], "Did you mean 'start'?"),
        (["halving[start=-1]"], "cannot take start=-1"),
        (["halving", "--timeout", "0"], "the timeout is 0 s"),
        ([""], "named '' is installed"),
    ],
)
def test_bad_input(site, arguments, words):
    done = site.validate(*arguments, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr


def test_bad_input_from_python():
    with pytest.raises(InputError, match="no plugin or distribution"):
        validate("numpy")


def test_a_plugin_adds_checks(site):
    site.add("tabench-strict", {"hooks": {"strict": "strict"}}, strict=OWN_CHECK)
    done = site.validate("median")
    assert done.returncode == 1
    assert "FAILED exact\n    expected: no error\n    seen:     it is 1.0\\x1b[2J" in done.stdout
    assert "FAILED faulty" in done.stdout


def test_assert_conforms_gives_the_failures(site):
    site.add("tabench-wrong", {"models": {"wrong": "odd_models:Wrong"}})
    done = site.python("-c", "import tabench_conformance as c; c.assert_conforms('wrong')")
    assert "AssertionError: model wrong (tabench-wrong)" in done.stderr
    assert "FAILED known-answers" in done.stderr


def test_data_are_downloaded_only_when_asked_for(site):
    (site.folder / "toy").mkdir()
    (site.folder / "toy" / "numbers").write_bytes(b"1 2 6")
    site.add("tabench-remote", {"scenarios": {"remote": "odd_data:Remote"}})
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=site.folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site.env["TABENCH_MIRROR"] = f"http://127.0.0.1:{server.server_port}"
        site.env["TOY_CHECKSUM"] = hashlib.sha256(b"1 2 6").hexdigest()

        def builds(cache, *arguments):
            site.env["TABENCH_CACHE"] = str(site.folder / cache)
            return site.results(*arguments)["remote"]["builds"]

        try:
            assert "--fetch" in builds("a", "tabench-remote")["reason"]
            assert not asked
            assert builds("a", "tabench-remote", "--fetch")["status"] == "passed"
            assert builds("b", "remote")["status"] == "passed"
            assert asked == ["/toy/numbers"] * 2
        finally:
            server.shutdown()


def test_a_wrong_checksum_is_a_failure(site):
    (site.folder / "mirror" / "toy").mkdir(parents=True)
    (site.folder / "mirror" / "toy" / "numbers").touch()
    site.env["TABENCH_CACHE"] = str(site.folder / "cache")
    site.add("tabench-remote", {"scenarios": {"remote": "odd_data:Remote"}})
    [failure] = site.results("remote")["remote"]["builds"]["failures"]
    assert "does not match the checksum" in failure["seen"]


def test_only_a_light_scenario_is_solved(site):
    entries = {"loose": "odd_data:LooseRoads", "light": "odd_data:LightRoads"}
    groups = {"scenarios": entries, "hooks": {"spy": "spy"}}
    site.add("tabench-spy", groups, spy=SPY_SOLVER)
    assert site.results("loose")["loose"]["reference"]["status"] == "failed"
    assert not (site.folder / "solved").exists()
    # All or nothing puts 4 trips on the route that then costs 9.5, beside one that costs 2.
    [failure] = site.results("light")["light"]["reference"]["failures"]
    assert failure["seen"] == f"relative_gap is {7.5 / 9.5:.3g}"
    assert (site.folder / "solved").exists()


def test_the_core_alone_names_the_distribution(site):
    site.add("tabench-conformance", {"hooks": {"other": "empty"}}, empty="")  # Hides the real one.
    done = site.validate("bfw", "--json")
    assert done.returncode == 2
    assert "tabench-conformance" in done.stderr
    assert "./conformance" in done.stderr


def test_damaged_entry_points_of_another_distribution_fail_no_check(site):
    (site.add("garbled", {}) / "entry_points.txt").write_text("[console_scripts]\nab\n")
    done = site.validate("numbers")
    assert done.returncode == 0, done.stdout
