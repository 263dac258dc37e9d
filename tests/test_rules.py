"""The checks themselves catch what they are there to catch."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from tabench import cache_dir

from scripts.contracts import configuration
from scripts.installs import names_asked
from scripts.members import ROOT, Member

ELSEWHERE = "192.0.2.1"  # Reserved for documentation. The tests raise audit events, not sockets.


@pytest.mark.parametrize(
    ("event", "arguments"),
    [
        ("socket.connect", (None, (ELSEWHERE, 80))),
        ("socket.sendto", (None, (ELSEWHERE, 53))),
        ("socket.getaddrinfo", ("host.invalid", 443, 0, 0, 0)),
    ],
)
def test_other_addresses_are_refused_here_and_in_subprocesses(event, arguments):
    with pytest.raises(RuntimeError, match="nothing but loopback"):
        sys.audit(event, *arguments)

    code = f"import sys; sys.audit({event!r}, *{arguments!r})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "nothing but loopback" in done.stderr


def test_loopback_is_allowed():
    for address in (("127.0.0.1", 80), ("::1", 80, 0, 0), ("localhost", 80), "a.sock"):
        assert sys.audit("socket.connect", None, address) is None


def test_the_cache_is_inside_the_checkout():
    assert cache_dir().is_relative_to(ROOT)


@pytest.fixture
def ruled(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p conftest")
    return pytester


def test_only_the_named_skips_are_allowed(ruled):
    ruled.makepyfile(
        test_a="""
        import pytest
        def test_engine(): pytest.skip("no tap-b here")
        def test_data(): pytest.skip("TABENCH_MIRROR is unset")
        @pytest.mark.skip(reason="no data")
        def test_marked(): ...
        """,
        test_b="import pytest; pytest.importorskip('absent_engine')",
    )

    ruled.runpytest_subprocess().assert_outcomes(skipped=4)
    strict = ruled.runpytest_subprocess("--may-skip=tap-b", "--continue-on-collection-errors")
    strict.assert_outcomes(skipped=1, failed=1, errors=2)


def test_slow_tests_are_left_out_only_after_they_passed(ruled):
    ruled.makepyfile("import time\ndef test_slow(): time.sleep(1.05)")

    ruled.runpytest_subprocess().assert_outcomes(passed=1)
    ruled.runpytest_subprocess("--omit-slow").assert_outcomes(deselected=1)


@pytest.mark.parametrize(
    ("file", "code", "broken"),
    [
        ("tabench_a/task.py", "import tabench.simd, tabench_b", None),
        ("tabench/private.py", "import tabench_a", "The core imports no plugin"),
        ("tabench_a/task.py", "from tabench import private", "tabench-a imports only"),
        ("tabench_b/__init__.py", "import tabench_a.task", "tabench-b imports only"),
        ("tabench_a/scorer.py", "import tabench_a.models", "The certificate of tabench-a"),
    ],
)
def test_the_import_rules(tmp_path, file, code, broken):
    points = {
        "tabench.tasks": {"t": "tabench_a.task:T"},
        "tabench.models": {"m": "tabench_a.models:M"},
    }
    projects = [
        {"name": "tabench-core"},
        {
            "name": "tabench-a",
            "dependencies": ["tabench-core", "tabench-b"],
            "entry-points": points,
        },
        {"name": "tabench-b", "dependencies": ["tabench-core"]},
    ]
    empty = ["tabench/private", "tabench/simd", "tabench_a/scorer", "tabench_a/models"]
    empty += [f"{package}/__init__" for package in ("tabench", "tabench_a", "tabench_b")]
    files = {f"{name}.py": "" for name in empty} | {"tabench_a/task.py": "import tabench_a.scorer"}
    for name, text in (files | {file: code}).items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(text)
    known = {project["name"]: Member(tmp_path, {"project": project}) for project in projects}
    (tmp_path / "rules.toml").write_text(configuration(known))

    done = subprocess.run(
        [Path(sys.executable).with_name("lint-imports"), "--no-cache", "rules.toml"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "src"), "COLUMNS": "200"},
        capture_output=True,
        text=True,
    )

    verdicts = [line for line in done.stdout.splitlines() if line.endswith("BROKEN")]
    assert done.returncode == bool(broken), done.stdout
    assert [line[: len(broken)] for line in verdicts] == ([broken] if broken else [])


def test_look_ups_are_found_in_both_installers_logs():
    log = """
    Fetching project page and analyzing links: https://index.invalid/simple/tabench-core/
    DEBUG No cache entry for: https://index.invalid/simple/NumPy/
    Processing file:///clone/packages/tabench-bfw/
    """
    assert names_asked(log) == {"tabench-core", "numpy"}
