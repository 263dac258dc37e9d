"""`pytest --tabench`, and that other runs are left alone."""

import pytest

pytestmark = pytest.mark.usefixtures("own_test")


@pytest.fixture
def own_test(site):
    (site.folder / "test_own.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    assert not {'tabench', 'tabench_conformance.suite'} & set(sys.modules)\n"
    )


def run_pytest(site, *arguments):
    site.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return site.python("-m", "pytest", "-p", "tabench", "-q", "-rsf", *arguments)


def test_an_unrelated_run_gains_no_test_and_imports_nothing(site):
    done = run_pytest(site)
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1].startswith("1 passed in")


def test_each_plugin_is_a_test(site):
    entries = {"good": "toy:OneShot", "wrong": "odd_models:Wrong", "away": "odd_models:NoEngine"}
    site.add("tabench-mixed", {"models": entries})
    done = run_pytest(site, "--tabench", "tabench-mixed", "--tabench", "good", "-k", "not light")
    assert "1 failed, 2 passed, 1 skipped, 1 deselected" in done.stdout
    assert "FAILED tabench::model-wrong" in done.stdout
    assert "seen:     after 1 iterations error is 1" in done.stdout
    assert "set TOY_ENGINE to the program." in done.stdout


def test_names_can_be_a_setting(site):
    (site.folder / "pytest.ini").write_text("[pytest]\ntabench = halving mean\n")
    listed = run_pytest(site, "--collect-only", "test_own.py").stdout.splitlines()
    assert listed[:3] == ["test_own.py::test_light", "tabench::model-halving", "tabench::task-mean"]


def test_an_unknown_name_is_a_usage_error(site):
    done = run_pytest(site, "--tabench", "halvng")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "Did you mean 'halving'?" in done.stderr
