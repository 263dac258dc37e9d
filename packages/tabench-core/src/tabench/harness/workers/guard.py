"""Undoing what a model does to its process, by mistake or to flatter its score."""

import os
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

import numpy as np

from tabench.harness.sources import package_of, plugin_packages

_LIBRARIES = {"builtins", "copy", "math", "numpy", "numpy.linalg", "scipy.optimize", "time"}
_ABSENT: Any = object()

_Patch = tuple[Any, str, object, object]  # A module or class, a name, the original, the stand-in.


class Guard:
    """Remembers the functions, classes and constants of the core, the plugins and NumPy."""

    def __init__(self) -> None:
        self._owners: dict[int, Any] = {}
        self._live: list[Mapping[str, object]] = []
        self._saved: list[dict[str, object]] = []
        self._modules: set[str] = set()
        self._errors: Any = np.geterr()
        self.patched: set[str] = set()  # The names that the current run was seen to replace.
        self.late_plugins: set[str] = set()  # Those that it imported, and may have patched unseen.
        self.clean = True  # False once the process should not be used again.

    @contextmanager
    def run(self) -> Iterator[None]:
        """Enclose a model's run, and put the process back as it was."""
        self._watch()
        self.patched = set()
        folder, variables, threads = os.getcwd(), os.environb.copy(), set(threading.enumerate())  # noqa: PTH109
        settings, modules = _settings(), len(sys.modules)
        try:
            with np.errstate(), warnings.catch_warnings():
                yield
        finally:
            self._undo()
            self._watch(by_model=True)
            os.chdir(folder)
            # What an import sets must stay, since the import will not happen again.
            if len(sys.modules) == modules and os.environb != variables:
                os.environb.clear()
                os.environb.update(variables)
            left = (t for t in set(threading.enumerate()) - threads if t.name[:8] != "tabench_")
            spoilt = self.patched or self.late_plugins or any(left) or _has_children()
            self.clean &= not spoilt and _settings() == settings

    @contextmanager
    def originals(self) -> Iterator[None]:
        """Inside the block, nothing that the model has replaced is in force."""
        patches = self._undo()
        self._watch(by_model=True)
        try:
            with np.errstate(**self._errors), warnings.catch_warnings(action="ignore"):
                yield
        finally:
            self._watch()
            for owner, name, _, stand_in in patches:
                _put(owner, name, stand_in)

    def _watch(self, *, by_model: bool = False) -> None:
        if len(sys.modules) == len(self._modules):
            return
        known = {package_of(name) for name in self._modules}
        for name in sys.modules.keys() - self._modules:
            module, ours = sys.modules[name], package_of(name) in plugin_packages()
            if ours and by_model and package_of(name) not in known:
                self.late_plugins.add(name)
            if isinstance(module, ModuleType) and (ours or name in _LIBRARIES):
                classes = (x for x in vars(module).values() if ours and isinstance(x, type))
                for owner in (module, *(cls for cls in classes if cls.__module__ == name)):
                    if id(owner) not in self._owners:
                        self._owners[id(owner)] = owner
                        self._live.append(vars(owner))
                        self._saved.append(dict(vars(owner)))
        self._modules = set(sys.modules)

    def _undo(self) -> list[_Patch]:
        patches: list[_Patch] = []
        if _equal(self._live, self._saved):  # The usual case takes about 0.1 ms.
            return patches
        for owner, live, saved in zip(self._owners.values(), self._live, self._saved, strict=True):
            for name in () if _equal(live, saved) else live.keys() | saved.keys():
                old, new = saved.get(name, _ABSENT), live.get(name, _ABSENT)
                if old is not new and _matters(owner, name, old, new):
                    patches.append((owner, name, old, new))
                    home = f"{owner.__module__}." if isinstance(owner, type) else ""
                    self.patched.add(f"{home}{owner.__name__}.{name}")
                    _put(owner, name, old)
            saved.clear()
            saved.update(live)
        return patches


def _equal(live: object, saved: object) -> bool:
    try:
        return live == saved
    except Exception:  # Two different arrays.
        return False


def _matters(owner: object, name: str, old: object, new: object) -> bool:
    """Tell a patch from a cache that was filled or a name that was imported late."""
    if isinstance(owner, ModuleType):
        constant = name.isupper() and old is not None
        return old is not _ABSENT and (callable(old) or isinstance(old, ModuleType) or constant)
    if name.startswith(("__pydantic", "__signature")):
        return False
    return any(callable(x) or hasattr(x, "__get__") for x in (old, new))


def _put(owner: object, name: str, value: object) -> None:
    if value is _ABSENT:
        delattr(owner, name)
    else:
        setattr(owner, name, value)


def _settings() -> tuple[object, ...]:
    return sys.getrecursionlimit(), sys.gettrace(), sys.getprofile(), sys.stdout, sys.stdout.closed


def _has_children() -> bool:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False
