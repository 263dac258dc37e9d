"""Where imported code comes from, and a mark that changes whenever that code does."""

import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path
from types import ModuleType

from tabench import plugins

CORE = "tabench"
_NUMERICS = ("numba", "numpy", "scipy")  # The only libraries of the core that can move a score.
_IMPORT = re.compile(rb"^[ \t]*(?:from +(\w+)[\w.]* +import|import +([\w., ]+))", re.MULTILINE)
_all_distributions = cache(metadata.packages_distributions)


class Sources:
    """The marks of top-level packages, each read once."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str | None, set[str]]] = {}

    def mark(self, package: str) -> str | None:
        """Return a library's version, or the hash of any other package's files; None if absent."""
        if package not in self._known:
            self._known[package] = _read(package)
        return self._known[package][0]

    def closure(self, packages: Iterable[str]) -> dict[str, str]:
        """Return the marks of these packages and of all that their source files import."""
        marks, waiting = {}, set(packages)
        while waiting:
            package = waiting.pop()
            if package not in marks and (mark := self.mark(package)):
                marks[package] = mark
                waiting |= self._known[package][1]
        return marks


def package_of(module: str | None) -> str:
    """Return the top-level package of a module's name."""
    return (module or "").partition(".")[0]


@cache
def plugin_packages() -> frozenset[str]:
    """Return the top-level packages that have an entry point of ours."""
    groups = (plugins.installed(kind).values() for kind in (*plugins.KINDS, "hooks"))
    return frozenset(package_of(e.module) for group in groups for same in group for e in same)


def is_own(name: str | None) -> bool:
    """Say whether a module is the user's own: a script, a notebook, or a file beside them."""
    package = package_of(name)
    if package in sys.stdlib_module_names or package in plugin_packages():
        return False
    module = sys.modules.get(name or "") or sys.modules.get(package)
    if module is None or package == "__main__":
        return True
    file = _file(module)
    return file.endswith(".py") and not file.startswith(_library_folders())


def changed_since(moment: float, packages: Iterable[str] | None = None) -> bool:
    """Say whether the file of an imported module, of these packages or any, is newer than this."""
    wanted = None if packages is None else set(packages)
    for name, module in list(sys.modules.items()):
        if wanted is None or package_of(name) in wanted:
            with suppress(OSError):
                if (file := _file(module)) and Path(file).stat().st_mtime > moment:
                    return True
    return False


def _file(module: object) -> str:
    # `getattr` would set off modules that import lazily.
    return (vars(module).get("__file__") if type(module) is ModuleType else None) or ""


@cache
def _library_folders() -> tuple[str, ...]:
    return (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))


def _read(package: str) -> tuple[str | None, set[str]]:
    spec = None
    if package and package != "__main__" and package not in sys.stdlib_module_names:
        with suppress(ImportError, ValueError):
            spec = util.find_spec(package)
    places = spec and list(spec.submodule_search_locations or filter(None, [spec.origin]))
    if not places:
        return None, set()
    installed = places[0].startswith(_library_folders()) and package not in plugin_packages()
    if installed and (version := _released_version(package)):
        return version, set()
    digest, imported = hashlib.sha256(), set()
    for place in map(Path, places):
        for file in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
            with suppress(OSError):
                text = file.read_bytes()
                digest.update(b"%b:%d:%b" % (file.name.encode(), len(text), text))
                if package != CORE:
                    imported |= _imports(text)
    return digest.hexdigest(), set(_NUMERICS) if package == CORE else imported


def _imports(text: bytes) -> set[str]:
    named = (name for found in _IMPORT.findall(text) for name in b"".join(found).split(b","))
    return {package_of(name.split()[0].decode()) for name in named if name.strip()}


def _released_version(package: str) -> str | None:
    """Return the version of a package from an index. One from a folder can change and keep it."""
    try:
        found = [metadata.distribution(package)]
    except metadata.PackageNotFoundError:
        found = [metadata.distribution(name) for name in _all_distributions().get(package, ())]
    if any(distribution.read_text("direct_url.json") for distribution in found):
        return None
    return ",".join(sorted(distribution.version for distribution in found))
