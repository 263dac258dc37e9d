"""From a name to the plugins and distributions that it means. No plugin is imported."""

import difflib
from dataclasses import dataclass
from importlib.metadata import distributions

from packaging.utils import canonicalize_name
from tabench import InputError, plugins

from tabench_conformance.check import Kind

PLUGIN_KINDS: dict[str, Kind] = {
    "tabench.models": "model",
    "tabench.tasks": "task",
    "tabench.scenarios": "scenario",
    "tabench.levels": "level",
}


@dataclass(frozen=True)
class Target:
    """One thing to check."""

    kind: Kind
    name: str  # With factors in brackets, if the user gave any.
    distribution: str
    named: bool = False  # Whether the user asked for this very plugin.


def select(wanted: str | None) -> list[Target]:
    """Return the plugins of a name, a distribution with its plugins, or with `None` everything."""
    everything = _installed()
    if wanted is None:
        return everything
    name, bracket, factors = wanted.strip().partition("[")
    chosen = []
    for target in everything:
        if target.kind != "distribution" and target.name.lower() == name.strip().lower():
            spec = target.name + bracket + factors
            chosen.append(Target(target.kind, spec, target.distribution, named=True))
        elif target.distribution == canonicalize_name(wanted.strip()):
            chosen.append(target)
    if not chosen:
        close = difflib.get_close_matches(
            name, [target.distribution for target in everything], 1, 0.8
        )
        raise InputError(
            f"no plugin or distribution of plugins named '{name}' is installed.",
            remedy=f"Did you mean '{close[0]}'?"
            if close
            else plugins.suggestion(name, *plugins.KINDS),
        )
    return chosen


def _installed() -> list[Target]:
    found: dict[str, list[Target]] = {}
    for distribution in distributions():
        entries = [e for e in distribution.entry_points if e.group.startswith("tabench")]
        if entries:
            name = canonicalize_name(distribution.name)
            own = [
                Target(PLUGIN_KINDS[e.group], e.name, name)
                for e in entries
                if e.group in PLUGIN_KINDS
            ]
            found.setdefault(name, [Target("distribution", name, name), *own])
    return [target for name in sorted(found) for target in found[name]]
