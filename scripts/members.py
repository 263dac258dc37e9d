"""The distributions of this repository, found on disk. It needs only the standard library."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CORE = "tabench-core"
CACHE = ROOT / ".cache"  # TABENCH_CACHE of every test and session, so that kernels compile once.


def read_project(folder: Path) -> dict[str, Any]:
    """Return a folder's pyproject.toml."""
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))


def name_of(requirement: str) -> str:
    """Return the normalised name of the distribution that a requirement asks for."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


@dataclass(frozen=True)
class Member:
    """One distribution."""

    folder: Path
    config: dict[str, Any]

    @property
    def name(self) -> str:
        """The distribution's name."""
        return self.config["project"]["name"]

    @property
    def path(self) -> str:
        """The folder, from the root."""
        return self.folder.relative_to(ROOT).as_posix()

    @property
    def package(self) -> Path:
        """The folder of its import package."""
        return self.folder / "src" / ("tabench" if self.name == CORE else self.file_name)

    @property
    def file_name(self) -> str:
        """The name as wheels and sdists spell it."""
        return self.name.replace("-", "_")

    @property
    def requires(self) -> list[str]:
        """What it cannot work without."""
        return self.config["project"].get("dependencies", [])

    @property
    def optional(self) -> list[str]:
        """What its extras add."""
        extras = self.config["project"].get("optional-dependencies", {})
        return [requirement for extra in extras.values() for requirement in extra]

    @property
    def test_requires(self) -> list[str]:
        """What its tests need besides pytest: its dependency group `test`."""
        return self.config.get("dependency-groups", {}).get("test", [])

    @property
    def entry_points(self) -> dict[str, dict[str, str]]:
        """Kind of plugin -> name -> `module:attribute`."""
        groups = self.config["project"].get("entry-points", {})
        return {
            group.removeprefix("tabench."): entries
            for group, entries in groups.items()
            if group.startswith("tabench.")
        }

    def modules(self) -> list[Path]:
        """Return its source files, without templates."""
        files = sorted(self.package.rglob("*.py"))
        data = [file.parent for file in self.package.rglob("cookiecutter.json")]
        return [file for file in files if not any(map(file.is_relative_to, data))]


@cache
def members() -> dict[str, Member]:
    """Return every distribution by name, the core first."""
    files = [file for depth in (1, 2, 3) for file in ROOT.glob("*/" * depth + "pyproject.toml")]
    folders = [file.parent for file in files if not file.relative_to(ROOT).parts[0].startswith(".")]
    found = [Member(folder, read_project(folder)) for folder in folders if _is_ours(folder)]
    return {each.name: each for each in sorted(found, key=lambda m: (m.name != CORE, m.name))}


def closure(requirements: Iterable[str]) -> list[Member]:
    """Return the members that these requirements bring in, directly or not."""
    known = members()
    names = [name for name in map(name_of, requirements) if name in known]
    for name in names:  # The list grows as it is read.
        names += [n for n in map(name_of, known[name].requires) if n in known and n not in names]
    return [member for name, member in known.items() if name in names]


def _is_ours(folder: Path) -> bool:
    # A plugin that `tabench new` wrote in the root is the user's own.
    return not folder.relative_to(ROOT).parts[0].startswith("tabench-")
