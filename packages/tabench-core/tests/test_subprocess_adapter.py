"""Programs run in a fresh folder, under a deadline, and leave no process behind."""

import hashlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from tabench import (
    Budget,
    Capabilities,
    ModelError,
    RngBundle,
    SubprocessAdapter,
    Workspace,
    run_experiment,
)
from tabench.adapters.workspace import KEPT_BYTES


class Shell(SubprocessAdapter):
    """Runs a script that should write Braess's flows."""

    capabilities = Capabilities(paradigm="static_ue")
    engine_name = "shell"
    program = "sh"
    variable = "TABENCH_TEST_SHELL"
    install_hint = "Get a shell."

    script: str

    def own_name(self):
        return "shell"

    def solve_in(self, workspace, scenario, budget, trace):
        log = workspace.run([self.executable(), "-c", self.script])
        trace.record([float(x) for x in workspace.output("flows").read_text().split()])
        return trace.result(log=log, seed=workspace.seed, parent=workspace.folder.parent.name)


def run(script, budget=None, **options):
    return run_experiment("braess", Shell(script=script), budget, in_process=True, **options).runs[
        0
    ]


class Lifeline:
    """A named pipe, which a script's background child holds open for as long as it lives."""

    def __init__(self, path):
        os.mkfifo(path)
        self.pipe = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.script = f"exec 3>'{path}'; sleep 600 & echo >&3;"

    def read(self):
        assert select.select([self.pipe], [], [], 60)[0], "a process is still alive"
        return os.read(self.pipe, 1)


@pytest.fixture
def lifeline(tmp_path):
    line = Lifeline(tmp_path / "lifeline")
    yield line
    os.close(line.pipe)


def test_a_run_is_scored_and_its_engine_and_seed_are_recorded(tmp_path, monkeypatch):
    spaced = tmp_path / "a folder's name"
    spaced.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(spaced))
    script = "ls -A; cat; echo $TABENCH_SEED $OMP_NUM_THREADS; echo 4 2 2 2 4 > flows"

    result = run(script, out=tmp_path / "out", seed=5, threads=2)

    manifest = json.loads((Path(result["folder"]) / "manifest.json").read_text())
    seed = RngBundle.from_seed(5).integer_seed("engine")
    digest = hashlib.sha256(Shell(script="").executable().read_bytes()).hexdigest()
    assert result["metrics"]["relative_gap"] < 1e-9
    assert manifest["model_details"]["log"] == f"{seed} 2\n"  # No files, and no input.
    assert manifest["model_details"]["parent"] == spaced.name
    assert manifest["engine"]["version"] == f"sha256:{digest}"
    assert not list(spaced.iterdir())


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo bad node >&2; exit 3", "status 3. Its output ended with: bad node"),
        ("kill -s TERM $$", "was ended by a signal"),
        ("echo all is well", "flows is missing or empty. Its output ended with: all is well"),
        (": > flows", "flows is missing or empty."),
        (r"printf '\377'; exit 1", "status 1"),
    ],
)
def test_a_failure_gives_its_cause(script, reason):
    result = run(script)

    assert result["status"] == "failed"
    assert reason in result["reason"]


def test_a_missing_program_is_a_skip(monkeypatch):
    monkeypatch.setenv("TABENCH_TEST_SHELL", "/no/such/program")

    result = run("")

    assert result["status"] == "skipped"
    assert "TABENCH_TEST_SHELL is '/no/such/program'" in result["reason"]
    assert result["reason"].endswith("Get a shell.")


def test_a_missing_package_is_a_skip():
    class Packaged(Shell):
        distribution = "no-such-engine"

    assert "no-such-engine is not installed" in Packaged(script="").unavailable()


def test_a_file_that_is_no_program_fails_clearly(tmp_path):
    with Workspace(60) as workspace, pytest.raises(ModelError, match="could not be started"):
        workspace.run([tmp_path])


def test_only_the_end_of_a_flood_is_kept():
    flood = f"print('x' * {2 * KEPT_BYTES}); print('the end')"
    with Workspace(60) as workspace:
        log = workspace.run([sys.executable, "-c", flood])

        assert len(log) == KEPT_BYTES
        assert log.endswith("x\nthe end\n")
        assert len(str(workspace.failure("no."))) < 1000


@pytest.mark.parametrize(
    ("ending", "seconds", "status"),
    [
        ("trap '' TERM; sleep 600", 1, "timeout"),
        ("exec >&- 2>&-; sleep 600", 1, "timeout"),
        ("exit 1", 60, "failed"),
        ("echo 4 2 2 2 4 > flows", 60, "ok"),
    ],
)
def test_no_child_outlives_a_run(lifeline, ending, seconds, status):
    assert run(lifeline.script + ending, Budget(seconds=seconds))["status"] == status
    assert (lifeline.read(), lifeline.read()) == (b"\n", b"")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_harness(lifeline, sent, tmp_path):
    host = (
        "import signal, sys, tabench\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with tabench.Workspace(600) as w: w.run(['sh', '-c', sys.argv[1]])"
    )
    command = [sys.executable, "-c", host, lifeline.script + "sleep 600"]
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as process:
        assert lifeline.read() == b"\n"
        process.send_signal(sent)

    assert lifeline.read() == b""
