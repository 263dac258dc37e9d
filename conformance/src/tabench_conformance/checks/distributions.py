"""Checks of distributions: their entry points, hooks, requirement of the core and imports."""

import difflib
import inspect
import json
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import version

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from tabench import InputError
from tabench import hooks as hook_manager

from tabench_conformance.check import Failure, Skip, named_checks
from tabench_conformance.checks import added_by
from tabench_conformance.selection import GROUPS
from tabench_conformance.subjects import DistributionSubject, own_class

CORE = "tabench-core"
HOOKS = "tabench.hooks"
KNOWN_GROUPS = (*GROUPS, "tabench.suites", HOOKS)
HEAVY = (
    *("numpy", "scipy", "numba", "pyarrow", "pydantic", "requests", "pandas", "polars"),
    *("matplotlib", "torch", "jax", "tensorflow", "sklearn", "dask", "distributed", "cookiecutter"),
)
IMPORT_SECONDS = 15.0  # Of processor time; importing torch takes a few.


def entry_points(subject: DistributionSubject) -> Iterator[Failure]:
    """Each entry point is in a known group, has a name of its own, and loads."""
    for entry in subject.entries:
        if entry.group not in KNOWN_GROUPS:
            [close] = difflib.get_close_matches(entry.group, KNOWN_GROUPS, 1, 0)
            yield Failure(
                f"one of the groups {', '.join(KNOWN_GROUPS)}",
                f"'{entry.name}' is in '{entry.group}', which nothing reads",
                f"Did you mean '{close}'? Correct pyproject.toml, and install it again.",
            )
            continue
        with subject.step(f"importing {entry.value}"):
            try:
                if entry.group in GROUPS:
                    own_class(GROUPS[entry.group], entry.name, subject.name)
                else:
                    entry.load()
            except (Exception, SystemExit) as error:
                yield Failure(
                    f"the entry point '{entry.name} = {entry.value}' to load",
                    error.cause if isinstance(error, InputError) else repr(error),
                    "Correct the entry point, declare the dependency that is missing, or choose "
                    "a name that is free. Then install it again.",
                )


def hooks(subject: DistributionSubject) -> Iterator[Failure]:
    """Each hook is marked, and has the name and arguments of a specification."""
    for entry in subject.entries:
        try:
            module = entry.load() if entry.group == HOOKS else None
        except (Exception, SystemExit):
            continue  # The check `entry-points` reports it.
        for name, _ in inspect.getmembers(module, inspect.isfunction):
            if fault := _hook_fault(module, name):
                yield Failure(
                    f"{entry.value}.{name} to be a working hook",
                    fault,
                    "Mark it with @tabench.hookimpl, and follow its specification in "
                    "tabench/hookspecs.py. It may leave arguments out.",
                )


def _hook_fault(module: object, name: str) -> str | None:
    manager, function = hook_manager(), getattr(module, name)
    specs = {key: caller.spec for key, caller in vars(manager.hook).items() if caller.spec}
    options = manager.parse_hookimpl_opts(module, name)
    if options is None:
        return "it is not marked, and so is never called" if name in specs else None
    hook = options.get("specname") or name
    if hook not in specs:
        return None if options.get("optionalhook") else f"the hooks are: {', '.join(sorted(specs))}"
    if options.get("wrapper") or options.get("hookwrapper"):
        return "it is a wrapper, which the core refuses"
    arguments = inspect.signature(function).parameters.values()
    if unknown := {a.name for a in arguments if a.default is a.empty} - set(specs[hook].argnames):
        return f"{hook} has no argument {', '.join(sorted(unknown))}"
    if hook == "tabench_checks":
        try:
            added_by(function)
        except Exception as error:
            return f"it raised {error!r}"
    return None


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
        sorted({entry.module for entry in subject.entries if (entry.group == HOOKS) == wanted})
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


CHECKS = named_checks("distribution", entry_points, hooks, core_range, light_import)
