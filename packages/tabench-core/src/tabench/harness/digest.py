"""A hash of live objects and the code that they carry, which is the same in every process.

A pickle will not do: it holds file names, line numbers, addresses and the order of sets.
"""

import copyreg
import dis
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

from tabench.harness.sources import is_own, package_of

_PLAIN = (type(None), bool, int, float, complex, str, type(...))
_FILE_LIKE = re.compile(r".{0,1000}[./][^./\n]{1,100}")
_CLASS_PLUMBING = re.compile(r"__\w+__|_abc_impl|model_\w*fields")


class Digest:
    """The user's own code counts by value; installed code by name, with its package noted."""

    def __init__(self, value: object) -> None:
        self.packages: set[str] = set()  # The hash holds only as long as these do not change.
        self.texts: set[str] = set()  # Its strings and paths that could name a file.
        self.complete = True  # False if some part could not be looked into.
        self._seen: dict[int, tuple[object, bytes]] = {}  # Holding the object keeps its id unique.
        try:
            self.hash = self._of(value).hex()
        except RecursionError:
            self.hash, self.complete = "", False

    def _of(self, value: Any) -> bytes:
        if isinstance(value, PurePath) or (type(value) is str and _FILE_LIKE.fullmatch(value)):
            self.texts.add(str(value))
        if type(value) in _PLAIN:
            return repr(value).encode()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, b"cycle"
            digest = hashlib.sha256(type(value).__name__.encode())
            if isinstance(value, bytes | bytearray):
                digest.update(value)
            elif isinstance(value, set | frozenset):
                digest.update(b",".join(sorted(map(self._of, value))))
            elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
                digest.update(f"{value.dtype}{value.shape}".encode())
                digest.update(value.tobytes())
            else:
                digest.update(b",".join(map(self._of, self._parts(value))))
            self._seen[id(value)] = value, digest.digest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) is dict:
            return [part for item in value.items() for part in item]
        if isinstance(value, ModuleType):
            return self._named(value.__name__, "")
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_consts, value.co_exceptiontable, *names]
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, cached_property):
            return [value.func]
        if isinstance(value, BaseModel):
            fields = [getattr(value, name) for name in type(value).model_fields]
            return [type(value), *fields, value.__pydantic_private__]
        return self._state(value)

    def _named(self, module: str | None, name: str) -> list[Any]:
        self.packages.add(package_of(module))
        return [module, name]

    def _function(self, function: FunctionType) -> list[Any]:
        module, code = function.__globals__.get("__name__"), function.__code__
        parts = [function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # A variable that is not set yet.
                parts.append(cell.cell_contents)
        if not is_own(module):
            made_at_run_time = "<locals>" in code.co_qualname
            return self._named(module, code.co_qualname) + (parts if made_at_run_time else [])
        steps = [step for inner in _nested(code) for step in dis.get_instructions(inner)]
        self.packages |= {package_of(s.argval) for s in steps if s.opname == "IMPORT_NAME"}
        loaded = {s.argval for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        parts += [function.__globals__.get(name) for name in sorted(loaded)]
        # An attribute of the user's own module may have been set since its file was read.
        names = sorted({name for inner in _nested(code) for name in inner.co_names})
        own = [vars(x) for x in parts if isinstance(x, ModuleType) and is_own(x.__name__)]
        attributes = [space.get(name) for space in own for name in names]
        return [code, *parts, *attributes, vars(function)]

    def _class(self, cls: type) -> list[Any]:
        if not is_own(cls.__module__):
            return self._named(cls.__module__, cls.__qualname__)
        members = {
            name: member
            for name, member in sorted(vars(cls).items())
            if not _CLASS_PLUMBING.fullmatch(name)
            or isinstance(member, FunctionType | staticmethod | classmethod)
        }
        return [cls.__name__, cls.__bases__, members]

    def _state(self, value: Any) -> list[Any]:
        """Return what pickle would store, except where that differs between processes."""
        try:
            if hasattr(value, "__wrapped__"):  # Compiled and cached functions, class methods.
                return [type(value), value.__wrapped__]
            if hasattr(value, "__dlpack__"):  # Tensors.
                return [type(value), np.asarray(value.tolist())]
            if hasattr(value, "__objclass__") and hasattr(value, "__get__"):  # Slots.
                return [value.__name__]
            reduce: Any = copyreg.dispatch_table.get(type(value))
            state = reduce(value) if reduce else value.__reduce_ex__(4)
            if isinstance(state, str):
                return self._named(getattr(value, "__module__", None), state)
            return [list(part) if isinstance(part, Iterator) else part for part in state]
        except Exception:
            self.complete = False
            return []


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
