"""Numba compilation with a cache that notices changes in other files.

Numba checks a cached kernel only against its own file, so it would keep an old copy of a callee
from another module. Here the cache folder is named by a digest of all that a kernel can see.
"""

import hashlib
import inspect
import logging
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.extending import _Intrinsic

from tabench.cache import cache_dir
from tabench.contracts.clock import untimed

F = TypeVar("F", bound=Callable[..., Any])

_digests: dict[str, str] = {}  # Module name -> digest, for modules that define kernels.


def kernel(function: F) -> F:
    """Compile a function of arrays, scalars and named tuples. It releases the GIL."""
    return _compile(function)


def bare_kernel(function: F) -> F:
    """Compile a kernel that allocates no array, and so is spared all reference counting."""
    return _compile(function, _nrt=False)


def inline_kernel(function: F) -> F:
    """Compile a bare kernel into each kernel that calls it. Python cannot call it."""
    _digest(function)
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function))


def _compile(function: F, **options: bool) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    default = numba.config.CACHE_DIR
    folder = cache_dir() / "kernels" / _digest(function)[:20]
    numba.config.CACHE_DIR = str(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):  # Else Numba would fall back on a folder with no digest.
            compiled.enable_caching()
    except (OSError, RuntimeError):
        pass  # Nowhere to write, or no source file: compile in every process.
    finally:
        numba.config.CACHE_DIR = default
    return cast(F, compiled)


def _digest(function: Callable[..., Any]) -> str:
    parts = [_source_digest(__name__), _source_digest(function.__module__)]
    for name, value in sorted(function.__globals__.items()):
        if isinstance(value, int | float):
            parts.append(f"{name}={value}")
        elif isinstance(value, type) and issubclass(value, tuple):
            parts.append(f"{name}={getattr(value, '_fields', ())}")
        elif isinstance(value, np.ndarray):
            parts.append(hashlib.sha256(value.tobytes()).hexdigest())
        elif isinstance(value, tuple) and all(isinstance(item, int | float) for item in value):
            parts.append(f"{name}={value}")
        elif isinstance(value, ModuleType):
            parts.append(_digests.get(value.__name__, ""))
            holds_kernels = any(module.startswith(f"{value.__name__}.") for module in _digests)
            if holds_kernels or value.__name__.startswith("tabench"):
                parts.append(_tree_digest(inspect.getfile(value)))
        elif isinstance(value, _Intrinsic):
            parts.append(_source_digest(value.__module__))
        elif isinstance(value, numba.core.dispatcher.Dispatcher):
            module = value.py_func.__module__
            if module != function.__module__:
                parts.append(_digests.get(module) or _source_digest(module))
    _digests[function.__module__] = hashlib.sha256("\n".join(parts).encode()).hexdigest()
    return _digests[function.__module__]


@cache
def _tree_digest(file: str) -> str:
    """Cover a whole package, since a kernel can reach anything in it by attribute."""
    path = Path(file)
    sources = sorted(path.parent.rglob("*.py")) if path.name == "__init__.py" else [path]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


@cache
def _source_digest(module: str) -> str:
    try:
        return hashlib.sha256(Path(inspect.getfile(sys.modules[module])).read_bytes()).hexdigest()
    except (KeyError, OSError, TypeError):
        return ""


class _StopTheClock(event.Listener):  # type: ignore[misc]
    """Numba holds one lock while it compiles or loads any function, a plugin's included."""

    def on_start(self, _: event.Event) -> None:
        untimed.begin()

    def on_end(self, _: event.Event) -> None:
        untimed.end()


class _Announce(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__ in _digests:
            self.announced = True
            logging.getLogger("tabench").info(
                "Compiling kernels for this machine. This happens once, and is not timed."
            )

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compiler_lock", _StopTheClock())
event.register("numba:compile", _Announce())
