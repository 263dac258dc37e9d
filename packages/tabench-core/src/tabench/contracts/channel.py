"""The side of a trace that a model sees."""

import weakref
from functools import partial
from typing import Any, cast

from tabench.contracts.trace import Trace

_METHODS = (
    "iterations",
    "record",
    "report",
    "keep",
    "declare",
    "meter",
    "work",
    "progress",
    "result",
)
_VALUES = ("warm_start", "stop")


def channel_to(trace: Trace) -> Trace:
    """Return a stand-in that holds neither the scorer nor its scores.

    With those a model could read the truth, or pick its best iterate by the held-out fit.
    """
    return cast(Trace, _Channel(trace))


class _Channel:
    def __init__(self, trace: Trace) -> None:
        self._trace = weakref.ref(trace)

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return partial(self._call, name)
        if name in _VALUES:
            return getattr(self._trace(), name)
        raise AttributeError(f"a model's trace has no '{name}', only: {', '.join(dir(self))}")

    def __dir__(self) -> list[str]:
        return [*_METHODS, *_VALUES]

    def _call(self, name: str, /, *arguments: object, **named: object) -> Any:
        return getattr(self._trace(), name)(*arguments, **named)
