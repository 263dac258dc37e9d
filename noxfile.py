"""The project's checks. `nox --list` describes them; arguments after `--` go to the tool."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent))

from scripts import artifacts
from scripts.members import CACHE, ROOT, Member, closure, members, read_project

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["lint", "types", "imports", "tests"]

TOOLS = read_project(ROOT)["dependency-groups"]
# In CI a test may skip only for one of these engines, which pip cannot install.
OUTSIDE_ENGINES = r"tap-?b\b|docker"

os.environ["TABENCH_CACHE"] = str(CACHE)


@nox.session
def lint(session: nox.Session) -> None:
    """Check every file with ruff."""
    session.install(*TOOLS["lint"])
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Check the source with mypy."""
    _install(session, members().values(), *TOOLS["types"], *_extras())
    sources = [str(member.package.relative_to(ROOT)) for member in members().values()]
    session.run("mypy", *(session.posargs or [*sources, "scripts", "noxfile.py"]))


@nox.session
def imports(session: nox.Session) -> None:
    """Check who imports whom, with rules generated from the packages."""
    session.install(*TOOLS["imports"])
    rules = str(Path(session.create_tmp()) / "contracts.toml")
    session.run("python", "-m", "scripts.contracts", rules)
    sources = os.pathsep.join(str(member.package.parent) for member in members().values())
    session.run("lint-imports", "--no-cache", "--no-logo", rules, env={"PYTHONPATH": sources})


@nox.session
def tests(session: nox.Session) -> None:
    """Run every test, with every distribution installed."""
    for_tests = [each for member in members().values() for each in _test_tools(member)]
    _install(session, members().values(), *TOOLS["test"], *_extras(), *for_tests)
    workers = ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]
    session.run("pytest", *workers, *_skips(OUTSIDE_ENGINES), *session.posargs)


@nox.session
@nox.parametrize("name", [nox.param(name, id=name) for name in members()])
def package(session: nox.Session, name: str) -> None:
    """Validate and test one distribution, with only what it declares."""
    member = members()[name]
    _install(session, closure([name, "tabench-conformance"]), "pytest")
    session.run("tabench", "validate", name)
    if member.test_requires:
        _install(session, closure([name, *member.test_requires]), *_test_tools(member))
    # A test may skip here if its reason names a sibling, since `tests` runs it.
    skips = _skips(rf"{OUTSIDE_ENGINES}|(?-i:tabench[-_][a-z])")
    passing = [0, 5] if "--omit-slow" in session.posargs else [0]  # 5: no test was left to run.
    options = [*skips, *session.posargs]
    session.run("pytest", "-q", f"{member.path}/tests", *options, success_codes=passing)


@nox.session
def build(session: nox.Session) -> None:
    """Build and check every wheel and sdist, in dist/."""
    session.install(*TOOLS["build"])
    out = ROOT / "dist"
    shutil.rmtree(out, ignore_errors=True)
    # The root is left out: its wheel holds this checkout's absolute paths.
    for member in members().values():
        options = ["--quiet", "--no-build-isolation", "--no-sources", f"--out-dir={out}"]
        session.run("uv", "build", *options, member.path)  # Builds the wheel from the sdist.
        if problems := artifacts.problems(member, out):
            session.error("\n".join(problems))
    session.run("twine", "check", "--strict", *map(str, out.glob("tabench_*")), silent=True)


@nox.session
def installs(session: nox.Session) -> None:
    """Install the last commit outside the checkout as a user would, and run the main job."""
    session.install("pip", "uv")
    session.run("python", "-m", "scripts.installs", *session.posargs)


def _install(session: nox.Session, chosen: Iterable[Member], *others: str) -> None:
    # Editable installs share one path, so that every environment finds the compiled kernels.
    session.install(*(f"--editable={member.folder}" for member in chosen), *others)


def _extras() -> list[str]:
    return _outside(each for member in members().values() for each in member.optional)


def _test_tools(member: Member) -> list[str]:
    return _outside(member.test_requires)


def _outside(requirements: Iterable[str]) -> list[str]:
    return [requirement for requirement in requirements if not closure([requirement])]


def _skips(allowed: str) -> list[str]:
    return [f"--may-skip={allowed}"] if os.getenv("CI") and os.getenv("TABENCH_MIRROR") else []
