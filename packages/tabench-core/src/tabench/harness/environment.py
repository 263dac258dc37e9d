"""The machine and software that a run was made on."""

import heapq
import json
import platform
import subprocess
import time
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from llvmlite import binding

from tabench import plugins
from tabench.cache import atomic_path, cache_dir
from tabench.compiled.threads import usable_cores
from tabench.hashing import content_hash

_LIBRARIES = ("numba", "numpy", "scipy", "pyarrow")


@cache
def environment() -> dict[str, object]:
    """Return the manifest's fields that describe the process in which a model runs."""
    contributed = plugins.hooks().hook.tabench_manifest_fields()
    return {
        "python": platform.python_version(),
        "packages": _packages(),
        "hardware": _hardware(),
        "plugins": {key: value for fields in contributed for key, value in fields.items()},
    }


def commits() -> dict[str, object]:
    """Return the manifest's fields that name the commits of the core and of the user's work."""
    return {
        "git_commit": _git_commit(Path(__file__).parent) or _installed_commit(),
        "working_directory_commit": _git_commit(Path()),
    }


@cache
def calibration() -> float:
    """Return the seconds that a fixed piece of work takes here. It is measured once per machine."""
    machine = content_hash("machine/1", [platform.node(), platform.python_version(), _hardware()])
    path = cache_dir() / "calibration" / f"{machine[:16]}.json"
    with suppress(OSError, ValueError):
        return float(path.read_text())
    seconds = min(_time_fixed_work() for _ in range(7))
    with suppress(OSError), atomic_path(path) as draft:
        draft.write_text(repr(seconds))
    return seconds


def _time_fixed_work() -> float:
    """Time a heap, scattered reads and powers: what assignment spends its time on."""
    rng = np.random.default_rng(0)
    values, places = rng.random(2**19), rng.integers(2**19, size=2**19)
    heap = values[: 2**14].tolist()
    started = time.thread_time()  # Unlike wall time, it does not count waiting for a busy machine.
    heapq.heapify(heap)
    while heap:
        heapq.heappop(heap)
    np.bincount(places, values[places] ** 1.5)
    return time.thread_time() - started


def _hardware() -> dict[str, object]:
    return {
        "system": platform.system(),
        "machine": platform.machine(),
        "cpu": binding.get_host_cpu_name(),
        "cores": usable_cores(),
    }


def _packages() -> dict[str, str]:
    groups = (plugins.installed(kind).values() for kind in (*plugins.KINDS, "hooks"))
    ours = {entry.dist for group in groups for entries in group for entry in entries if entry.dist}
    versions = {dist.name: dist.version for dist in ours}
    return dict(sorted((versions | {name: metadata.version(name) for name in _LIBRARIES}).items()))


def _git_commit(folder: Path) -> str | None:
    """Return the commit of the repository that tracks this folder, marked if it has changes."""

    def git(*words: str) -> str:
        return subprocess.run(
            ["git", *words], cwd=folder, capture_output=True, text=True, check=True, timeout=10
        ).stdout.strip()

    try:
        git("ls-files", "--error-unmatch", ".")
        return git("describe", "--always", "--abbrev=40", "--dirty", "--exclude=*")
    except (OSError, subprocess.SubprocessError):
        return None


def _installed_commit() -> str | None:
    origin = metadata.distribution("tabench-core").read_text("direct_url.json")
    return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
