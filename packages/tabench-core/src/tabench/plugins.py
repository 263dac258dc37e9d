"""Finding plugins by name. Listing reads only metadata; a plugin is imported when it is chosen.

A plugin's fault is reported under its name, and leaves the other plugins working.
"""

import difflib
import logging
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache, wraps
from importlib.metadata import Distribution, EntryPoint, EntryPoints, distributions, version
from typing import Any, Literal

import pluggy
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from tabench import hookspecs, registry
from tabench.errors import InputError

Kind = Literal["models", "tasks", "scenarios", "levels", "suites"]
KINDS: tuple[Kind, ...] = ("models", "tasks", "scenarios", "levels", "suites")

_CALLED_ONE_BY_ONE = ("tabench_commands", "tabench_checks")  # Their callers handle a failure.
_UNREADABLE = (OSError, TypeError, ValueError)
_read_entry_points: Callable[[Distribution], EntryPoints] = vars(Distribution)["entry_points"].fget
_CORE_RANGE = re.compile(r"(?i)tabench[-_.]core\s*(?:\[.*\])?[\s(]*([<>=!~][^;)]*)\)?")


@dataclass(frozen=True)
class _Origin:
    name: str  # Normalised.
    label: str  # With the version.
    conflict: str | None  # Why it cannot work with this core.


@cache
def installed(kind: str) -> dict[str, tuple[EntryPoint, ...]]:
    """Return the entry points of one kind by name, sorted.

    More than one for a name, in any letter case, is a clash. The one that keeps the name is first.
    """
    entries = [entry for entry in _entry_points() if entry.group == f"tabench.{kind}"]
    found: dict[str, list[EntryPoint]] = {}
    for entry in sorted(entries, key=lambda entry: (entry.name.lower(), _claim(entry))):
        found.setdefault(entry.name.lower(), []).append(entry)
    return {rivals[0].name: tuple(rivals) for rivals in found.values()}


def provider(entry: EntryPoint) -> str:
    """Return the distribution and version that an entry point comes from."""
    return _origin(entry.dist).label


def is_installed(kind: Kind, name: str) -> bool:
    """Say whether a name is installed, in any letter case."""
    return bool(_named(kind, name))


def name_owner(kind: str, name: str) -> str | None:
    """Return the installed or known distribution that has taken a name.

    `kind` is a kind of plugin, or "distributions".
    """
    if kind == "distributions":
        taken = _normalised(name) in {*_present(), *registry.known_distributions()}
        return _normalised(name) if taken else None
    entries = _named(kind, name)
    return (
        _origin(entries[0].dist).name if entries else registry.known_names(kind).get(name.lower())
    )


def fault(entry: EntryPoint) -> str | None:
    """Say why a plugin cannot be used, as far as metadata tell."""
    rivals = [
        provider(other)
        for other in _named(_kind(entry), entry.name)
        if other is not entry and _claim(other) <= _claim(entry)
    ]
    clash = f"{' and '.join(rivals)} also provides this name" if rivals else None
    return _origin(entry.dist).conflict or clash


def suggestion(name: str, *kinds: str) -> str:
    """Say what to do about a name that is not installed."""
    here = {known.lower() for kind in kinds for known in installed(kind)}
    elsewhere = {n: d for kind in kinds for n, d in registry.known_names(kind).items()}
    listing = f"See them all: tabench list {kinds[0] if len(kinds) == 1 else ''}".strip()
    close = difflib.get_close_matches(name.lower(), here | set(elsewhere), n=1)
    if not close:
        return listing
    hint = "" if close[0] == name.lower() else f"Did you mean '{close[0]}'? "
    return hint + (listing if close[0] in here else how_to_install(elsewhere[close[0]]))


def how_to_install(distribution: str) -> str:
    """Say how to get a distribution of the registry."""
    command = registry.install_command(distribution, _present())
    return f"It comes with {distribution}. In a clone of TABenchmark, run: {command}"


def find(kind: Kind, name: str) -> EntryPoint:
    """Return the one entry point of a name, in any letter case."""
    entries = _named(kind, name)
    if not entries:
        raise InputError(
            f"no {kind[:-1]} named '{name}' is installed.", remedy=suggestion(name, kind)
        )
    first, *rivals = entries
    if rivals and _claim(rivals[0]) == _claim(first):
        raise InputError(
            f"{kind[:-1]} '{name}' is provided by {' and '.join(map(provider, entries))}.",
            remedy="Uninstall all but one of them.",
        )
    for rival in rivals:
        report(f"{kind[:-1]} '{rival.name}' ({provider(rival)}) is left out: {fault(rival)}.")
    return first


def load(entry: EntryPoint) -> Any:
    """Import a plugin. A broken or incompatible one becomes an error that names it."""
    failure = f"plugin '{entry.name}' ({provider(entry)}) cannot be loaded"
    if conflict := _origin(entry.dist).conflict:
        remedy = "Install a version of it that fits, or uninstall it."
        raise InputError(f"{failure}: {conflict}.", remedy=remedy)
    try:
        with redirect_stdout(sys.stderr):  # What it prints must not spoil JSON.
            return entry.load()
    except (Exception, SystemExit) as error:
        remedy = "Reinstall or uninstall that distribution."
        raise InputError(f"{failure}: {described(error)}", remedy=remedy) from error


@cache
def hooks() -> pluggy.PluginManager:
    """Return the manager of every installed hook module that works."""
    manager = pluggy.PluginManager("tabench")
    manager.add_hookspecs(hookspecs)
    for entries in installed("hooks").values():
        for entry in entries:
            name = f"{entry.name} ({provider(entry)})"
            try:
                manager.register(module := load(entry), name)
                _guard_hooks(manager, module)
            except Exception as error:
                manager.unregister(name=name)
                report(f"the hooks of {name} are left out: {error}")
    return manager


@cache
def report(message: str) -> None:
    """Warn of a plugin's fault, once."""
    logging.getLogger("tabench").warning("%s", message)


def described(error: BaseException) -> str:
    """Return an exception as its type and message."""
    return f"{type(error).__name__}: {error}"


def _guard_hooks(manager: pluggy.PluginManager, module: object) -> None:
    for caller in manager.get_hookcallers(module) or ():
        for hook in caller.get_hookimpls():
            if hook.plugin is not module:
                continue
            if hook.wrapper or hook.hookwrapper:
                raise ValueError(f"{caller.name} is a wrapper, which could break others' hooks.")
            if caller.name not in _CALLED_ONE_BY_ONE:
                hook.function = _guard(hook.function, hook.plugin_name)  # type: ignore[misc]


def _guard(function: Callable[..., object], plugin: str) -> Callable[..., object]:
    """Make a hook that fails return None. `InputError` passes: it is about the user's input."""

    @wraps(function)
    def guarded(*arguments: object) -> object:
        try:
            return function(*arguments)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            report(f"the hook {function.__name__} of {plugin} failed: {described(error)}")
            return None

    return guarded


def _entry_points() -> tuple[EntryPoint, ...]:
    return _entry_points_on(tuple(sys.path))


@cache
def _entry_points_on(path: tuple[str, ...]) -> tuple[EntryPoint, ...]:
    found: dict[str, list[EntryPoint]] = {}
    for distribution in distributions(path=list(path)):
        try:
            ours = [e for e in _read_entry_points(distribution) if e.group.startswith("tabench.")]
        except _UNREADABLE:
            report(f"the entry points of {_origin(distribution).label} cannot be read.")
            # Pydantic and Numba read every distribution's too, and would fail on this one.
            Distribution.entry_points = property(_entry_points_or_none)  # type: ignore[assignment,method-assign]
            continue
        if ours:
            found.setdefault(_origin(distribution).name, ours)  # The first on sys.path counts.
    return tuple(entry for entries in found.values() for entry in entries)


def _entry_points_or_none(distribution: Distribution) -> EntryPoints:
    try:
        return _read_entry_points(distribution)
    except _UNREADABLE:
        return EntryPoints()


@cache
def _origin(distribution: Distribution | None) -> _Origin:
    if distribution is None:
        return _Origin("", "no distribution", None)
    try:
        metadata = distribution.metadata
        [name], [release] = metadata.get_all("Name", []), metadata.get_all("Version", [])
    except (AttributeError, OSError, TypeError, ValueError):
        label = f"a distribution in {distribution.locate_file('')}"
        return _Origin(label, label, "its metadata cannot be read")
    ranges = filter(None, map(_CORE_RANGE.fullmatch, metadata.get_all("Requires-Dist", [])))
    conflict = next(filter(None, (_conflict(match[1].strip()) for match in ranges)), None)
    return _Origin(_normalised(name), f"{name} {release}", conflict)


@cache
def _conflict(core_range: str) -> str | None:
    core = version("tabench-core")
    try:
        fits = SpecifierSet(core_range).contains(core, prereleases=True)
    except InvalidSpecifier:
        fits = False
    return None if fits else f"it needs tabench-core{core_range}, and {core} is installed"


def _present() -> set[str]:
    return {_origin(entry.dist).name for entry in _entry_points()}


def _normalised(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def _kind(entry: EntryPoint) -> str:
    return entry.group.removeprefix("tabench.")


def _named(kind: str, name: str) -> tuple[EntryPoint, ...]:
    return next((e for key, e in installed(kind).items() if key.lower() == name.lower()), ())


def _claim(entry: EntryPoint) -> tuple[bool, bool]:
    """Rank the providers of a name, lowest first: compatible ones, then the registry's."""
    origin = _origin(entry.dist)
    owner = registry.known_names(_kind(entry)).get(entry.name.lower())
    return origin.conflict is not None, origin.name != owner
