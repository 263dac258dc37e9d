"""Checks of distributions: their entry points, hooks, requirement of the core and imports."""

import difflib
import json
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import EntryPoint, version

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from tabench import InputError, plugin_class, plugins

from tabench_conformance.check import Failure, Skip, named_checks
from tabench_conformance.checks import added_by
from tabench_conformance.selection import PLUGIN_KINDS
from tabench_conformance.subjects import DistributionSubject

CORE = "tabench-core"
HOOKS = "tabench.hooks"
GROUPS = {f"tabench.{kind}": kind for kind in plugins.KINDS}
HEAVY = (
    *("numpy", "scipy", "numba", "pyarrow", "pydantic", "requests", "pandas", "polars"),
    *("matplotlib", "torch", "jax", "tensorflow", "sklearn", "dask", "distributed", "cookiecutter"),
)
IMPORT_SECONDS = 15.0  # Of processor time; importing torch takes a few.


def entry_points(subject: DistributionSubject) -> Iterator[Failure]:
    """Each entry point is in a known group, has a name of its own, and loads."""
    for entry in _entries(subject):
        if entry.group not in (*GROUPS, HOOKS):
            close = difflib.get_close_matches(entry.group, [*GROUPS, HOOKS], 1, 0)
            yield Failure(
                f"one of the groups {', '.join([*GROUPS, HOOKS])}",
                f"'{entry.name}' is in '{entry.group}', which nothing reads",
                f"Did you mean '{close[0]}'? Correct pyproject.toml, and install it again.",
            )
            continue
        with subject.step(f"importing {entry.value}"):
            try:
                if entry.group in PLUGIN_KINDS:
                    plugin_class(GROUPS[entry.group], entry.name)
                else:
                    plugins.load(entry)
            except InputError as error:
                yield Failure(
                    f"the entry point '{entry.name} = {entry.value}' to load",
                    error.cause,
                    "Correct the entry point, declare the dependency that is missing, or choose "
                    "a name that is free. Then install it again.",
                )


def hooks(subject: DistributionSubject) -> Iterator[Failure]:
    """Each hook has the name and arguments of a specification."""
    entries = [entry for entry in _entries(subject) if entry.group == HOOKS]
    manager = plugins.hooks()
    for entry in entries:
        try:
            module = plugins.load(entry)
        except InputError:
            continue  # The check `entry-points` reports it.
        try:
            if not manager.is_registered(module):
                manager.register(module, entry.name)  # It fails again, and says why.
            for caller in manager.get_hookcallers(module) or ():
                if not caller.has_spec():
                    raise ValueError(f"there is no hook named {caller.name}")
                if caller.name == "tabench_checks":
                    added_by(module.tabench_checks)
        except Exception as error:
            manager.unregister(name=entry.name)
            known = [name for name, caller in vars(manager.hook).items() if caller.has_spec()]
            yield Failure(
                f"the hooks in {entry.value} to follow their specifications",
                f"{type(error).__name__}: {error}",
                f"Use the name, arguments and result of one of: {', '.join(sorted(known))}.",
            )


def core_range(subject: DistributionSubject) -> Iterator[Failure]:
    """It requires a closed range of the core's versions, with the installed one in it."""
    if subject.name == CORE:
        raise Skip("it is the core.")
    installed = version(CORE)
    major, minor = map(int, installed.split(".")[:2])
    fix = f'Put "{CORE}>={major}.{minor},<{major}.{minor + 1}" in its dependencies.'
    required = [
        each
        for each in map(Requirement, subject.distribution.requires or ())
        if canonicalize_name(each.name) == CORE and (not each.marker or each.marker.evaluate())
    ]
    seen = f"it requires {', '.join(map(str, required)) or 'no version of it'}"
    operators = {clause.operator for each in required for clause in each.specifier}
    if not (operators & {">", ">=", "~=", "=="} and operators & {"<", "<=", "~=", "=="}):
        yield Failure(f"a lower and an upper bound on {CORE}", seen, fix)
    elif not all(each.specifier.contains(installed, prereleases=True) for each in required):
        yield Failure(f"a range that holds the installed {CORE} {installed}", seen, fix)


def light_import(subject: DistributionSubject) -> Iterator[Failure]:
    """Hook modules import nothing heavy, and no module prints or works when it is imported."""
    modules = [
        sorted({entry.module for entry in _entries(subject) if (entry.group == HOOKS) == wanted})
        for wanted in (True, False)
    ]
    with subject.step("being imported by a new process"):
        command = [sys.executable, "-P", "-m", "tabench_conformance.probe", json.dumps(modules)]
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    noise, _, last = printed.decode(errors="replace").rpartition("\n")
    report = json.loads(last)
    if heavy := [name for name in HEAVY if name in report["by_hooks"]]:
        yield Failure(
            "hook modules that import nothing heavy, since every command imports them",
            f"importing {', '.join(modules[0])} loads {', '.join(heavy)}",
            "Import inside the hook's function, and keep the package's __init__.py empty or lazy.",
        )
    if noise.strip():
        yield Failure(
            "silent imports, since --json prints only JSON",
            f"importing it prints {noise.strip()[:100]!r}",
            "Remove the print, or use logging.",
        )
    if report["seconds"] > IMPORT_SECONDS:
        yield Failure(
            f"imports that take under {IMPORT_SECONDS:g} s of processor time",
            f"they take {report['seconds']:.0f} s",
            "Compile, read data and load weights on first use.",
        )


def _entries(subject: DistributionSubject) -> list[EntryPoint]:
    return [each for each in subject.distribution.entry_points if each.group.startswith("tabench")]


CHECKS = named_checks("distribution", entry_points, hooks, core_range, light_import)
