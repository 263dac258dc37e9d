"""Finding plugins by name. Listing reads only metadata; a plugin is imported when it is chosen."""

import difflib
import logging
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

import pluggy

from tabench import hookspecs
from tabench.errors import InputError

Kind = Literal["models", "tasks", "scenarios", "levels", "suites"]
KINDS: tuple[Kind, ...] = ("models", "tasks", "scenarios", "levels", "suites")


@cache
def installed(kind: str) -> dict[str, tuple[EntryPoint, ...]]:
    """Return the entry points of one kind by name, sorted. More than one for a name is a clash."""
    found: dict[str, tuple[EntryPoint, ...]] = {}
    for entry in sorted(entry_points(group=f"tabench.{kind}"), key=lambda entry: entry.name):
        found[entry.name] = (*found.get(entry.name, ()), entry)
    return found


def provider(entry: EntryPoint) -> str:
    """Return the distribution and version that an entry point comes from."""
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module


def is_installed(kind: Kind, name: str) -> bool:
    """Say whether a name is installed, in any letter case."""
    return name.lower() in map(str.lower, installed(kind))


def suggestion(name: str, *kinds: Kind) -> str:
    """Say what to do about a name that is not installed."""
    known = [known for kind in kinds for known in installed(kind)]
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"Did you mean '{close[0]}'? " if close else ""
    return f"{hint}See them all: tabench list {kinds[0] if len(kinds) == 1 else ''}".strip()


def find(kind: Kind, name: str) -> EntryPoint:
    """Return the one entry point of a name, in any letter case."""
    known = {key.lower(): entries for key, entries in installed(kind).items()}
    entries = known.get(name.lower())
    if not entries:
        raise InputError(
            f"no {kind[:-1]} named '{name}' is installed.", remedy=suggestion(name, kind)
        )
    if len(entries) > 1:
        raise InputError(
            f"{kind[:-1]} '{name}' is provided by {' and '.join(map(provider, entries))}.",
            remedy="Uninstall all but one of them.",
        )
    return entries[0]


def load(entry: EntryPoint) -> Any:
    """Import a plugin. A broken one becomes an error that names it."""
    try:
        return entry.load()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"plugin '{entry.name}' ({provider(entry)}) cannot be loaded: "
            f"{type(error).__name__}: {error}",
            remedy="Reinstall or uninstall that distribution.",
        ) from error


@cache
def hooks() -> pluggy.PluginManager:
    """Return the manager of every installed hook module that works."""
    manager = pluggy.PluginManager("tabench")
    manager.add_hookspecs(hookspecs)
    for entries in installed("hooks").values():
        for entry in entries:
            name = f"{entry.name} ({provider(entry)})"
            try:
                manager.register(load(entry), name)
            except (ValueError, pluggy.PluginValidationError) as error:
                manager.unregister(name=name)
                logging.getLogger("tabench").warning("Hooks of %s are left out: %s", name, error)
    return manager
