"""Distributions that exist only as folders on a test's own path."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PLUGINS = Path(__file__).parent / "plugins"
TOY = {
    "tasks": {"mean": "toy:Mean"},
    "levels": {"exact": "toy:Exact", "noisy": "toy:Noisy"},
    "scenarios": {"numbers": "toy:Source"},
    "models": {"halving": "toy:Halving", "random-start": "toy:RandomStart", "median": "toy:Median"},
}


class Site:
    def __init__(self, folder):
        self.folder = folder
        path = filter(None, [str(folder), str(PLUGINS), os.getenv("PYTHONPATH")])
        (folder / "toy.safetensors").touch()
        self.env = os.environ | {
            "PYTHONPATH": os.pathsep.join(path),
            "TABENCH_MIRROR": str(folder / "mirror"),
            "TOY_WEIGHTS": str(folder / "toy.safetensors"),
            "TOY_CHECKSUM": "0" * 64,
        }
        self.add("tabench-toy", TOY)

    def add(self, name, groups, requires="tabench-core>=0.1,<0.2", **modules):
        info = self.folder / f"{name.replace('-', '_')}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\nRequires-Dist: {requires}\n"
        )
        lines = []
        for group, entries in groups.items():
            lines += [f"[tabench.{group}]", *(f"{k} = {v}" for k, v in entries.items())]
        (info / "entry_points.txt").write_text("\n".join(lines))
        for module, source in modules.items():
            (self.folder / f"{module}.py").write_text(source)
        return info

    def python(self, *arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True
        )

    def validate(self, *arguments):
        return self.python("-m", "tabench", "validate", *arguments)

    def results(self, *arguments):
        """Return the results by the name of their target, and then by check."""
        done = self.validate(*arguments, "--json")
        assert done.returncode in (0, 1), done.stderr
        found = {}
        for result in json.loads(done.stdout):
            found.setdefault(result["name"], {})[result["check"]] = result
        failed = any(each["failures"] for checks in found.values() for each in checks.values())
        assert done.returncode == failed
        return found


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))
