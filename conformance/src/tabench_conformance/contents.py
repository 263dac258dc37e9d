"""Looking inside objects of types that only their plugin knows."""

import gc
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from numbers import Number
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_MAX_PARTS = 200_000


def parts(value: object, path: str, *, hidden: bool = False) -> Iterator[tuple[str, object]]:
    """Yield an object and all that it holds, each with its path, such as `problem.demand.trips`.

    `hidden` adds what is no part of its value: private and cached attributes, closures, and the
    arrays behind views.
    """
    stack = [(path, value)]
    visited: dict[int, object] = {}  # Holding each object keeps its id from being used again.
    while stack and len(visited) < _MAX_PARTS:
        path, value = stack.pop()
        yield path, value
        if id(value) not in visited and (children := _children(value, hidden)):
            visited[id(value)] = value
            stack += [(path + suffix, child) for suffix, child in reversed(children)]


def _children(value: Any, hidden: bool) -> list[tuple[str, object]]:
    if isinstance(value, type | ModuleType | Number | str | bytes):
        return []
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "O":
            return _children(value.tolist(), hidden)
        return [(".base", value.base)] if hidden and isinstance(value.base, np.ndarray) else []
    if isinstance(value, Mapping):
        return [(f"[{key!r}]", item) for key, item in value.items()]
    if isinstance(value, list | tuple | set | frozenset):
        items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        return [(f"[{index}]", item) for index, item in enumerate(items)]
    if isinstance(value, FunctionType | MethodType | partial):
        held = ("__self__", "__defaults__", "__closure__", "func", "args", "keywords")
        return [(f".{name}", getattr(value, name, None)) for name in held] if hidden else []
    if isinstance(value, CellType):
        return [(".cell_contents", item) for item in gc.get_referents(value)]
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    if not hidden:
        names = [name for name in names if not _is_private(value, name)]
    return [(f".{name}", getattr(value, name)) for name in names if hasattr(value, name)]


def _is_private(value: object, name: str) -> bool:
    return name.startswith("_") or isinstance(getattr(type(value), name, None), cached_property)


def snapshot(value: object, path: str) -> dict[str, object]:
    """Return a copy of every array, number and text in an object, and the type of all else."""
    return {place: _leaf(part) for place, part in parts(value, path)}


def _leaf(part: object) -> object:
    if isinstance(part, np.ndarray | Number | np.generic) and np.asarray(part).dtype.kind != "O":
        return np.array(part)
    return part if isinstance(part, str | bytes | Number | None) else type(part)


def difference(
    before: Mapping[str, object], after: Mapping[str, object], *, tolerance: float = 0.0
) -> str | None:
    """Say where a value in one snapshot is not in another. `tolerance` is relative to its size."""
    for path, old in before.items():
        if path not in after:
            return f"{path} is gone"
        new = after[path]
        if not (isinstance(old, np.ndarray) and isinstance(new, np.ndarray)):
            if type(old) is not type(new) or old != new:
                return f"{path} was {old!r}, then {new!r}"
        elif old.shape != new.shape:
            return f"{path} had the shape {old.shape}, then {new.shape}"
        elif (unequal := _unequal(old, new, tolerance)).any():
            at = np.unravel_index(int(unequal.argmax()), old.shape)
            index = str(list(map(int, at))) if at else ""
            return f"{path}{index} was {old[at]}, then {new[at]}"
    return None


def _unequal(old: np.ndarray, new: np.ndarray, tolerance: float) -> np.ndarray:
    if old.dtype.kind != "f" or new.dtype.kind != "f":
        return np.asarray(old != new)
    size = np.abs(old[np.isfinite(old)]).max(initial=0.0)
    return np.asarray(~np.isclose(old, new, rtol=0, atol=tolerance * size, equal_nan=True))
