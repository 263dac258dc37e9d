"""What a check is, and how it says no."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["model", "task", "scenario", "level", "distribution"]


@dataclass(frozen=True)
class Failure:
    """One way in which a plugin breaks its contract."""

    expected: str
    seen: str
    fix: str


class Skip(Exception):
    """A check does not apply, or cannot be made here. The message says why."""


@dataclass(frozen=True)
class Check:
    """A function that takes the subject of a kind, and yields its failures or raises `Skip`."""

    kind: Kind
    name: str
    function: Callable[[Any], Iterable[Failure] | None]


def named_checks(kind: Kind, *functions: Callable[[Any], Iterable[Failure] | None]) -> list[Check]:
    """Return checks that are named after their functions."""
    return [Check(kind, each.__name__.replace("_", "-"), each) for each in functions]
