"""A cell packed for another process, and the report that comes back."""

import hashlib
import io
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any

import cloudpickle
from pydantic import BaseModel

from tabench.contracts.budget import Budget
from tabench.errors import InputError
from tabench.harness.cell import Cell
from tabench.harness.run import Outcome
from tabench.harness.sources import is_own

_PACKED = ("scenario", "task", "levels", "model", "warm_start")
_CACHED: Any = type(lru_cache(print))


@dataclass(frozen=True)
class Parcel:
    """A pickled object. A process that already holds its `key` need not be sent it again."""

    key: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Job:
    """All that a worker needs for one run. It names no file."""

    experiment: str
    instance: str
    parcels: Mapping[str, Parcel]  # By field of the cell.
    budget: Budget
    threads: int
    settings: Mapping[str, Any]  # The cell's other fields.
    timeout: float | None
    packages: Mapping[str, str] | None  # The marks that code must have; None if nothing is stored.


@dataclass
class Report:
    """What came of a job."""

    outcome: Outcome  # Without its output, which is in `files`.
    files: dict[str, bytes] = field(default_factory=dict)
    fields: dict[str, Any] = field(default_factory=dict)  # For the manifest.
    post_evaluation: dict[str, Any] | None = None
    same_code: bool = True  # Whether the packages that ran are those that the job expected.


class Packer:
    """Makes the jobs of one experiment. It refuses a model that cannot travel before any runs."""

    def __init__(self, cells: Sequence[Cell], timeout: float | None) -> None:
        self._experiment, self._timeout = uuid.uuid4().hex, timeout
        self._own = [module for name, module in list(sys.modules.items()) if is_own(name)]
        self._latest: dict[str, tuple[object, Parcel]] = {}
        models = {id(cell.model): cell for cell in cells}
        self._models = {key: self._pack(cell, "model") for key, cell in models.items()}

    def job(self, cell: Cell, packages: Mapping[str, str] | None) -> Job:
        """Return the job of a cell."""
        parcels = {"model": self._models[id(cell.model)]}
        for name in set(_PACKED) - set(parcels):
            if name not in self._latest or self._latest[name][0] is not getattr(cell, name):
                self._latest[name] = getattr(cell, name), self._pack(cell, name)
            parcels[name] = self._latest[name][1]
        settings = {f.name: getattr(cell, f.name) for f in fields(cell) if f.name not in _PACKED}
        budget, threads = settings.pop("budget"), settings.pop("threads")
        return Job(
            *(self._experiment, cell.instance_key, parcels, budget, threads),
            *(settings, self._timeout, packages),
        )

    def _pack(self, cell: Cell, name: str) -> Parcel:
        value, data = getattr(cell, name), None
        # By value, the worker needs no file, and sees the user's modules as they are now.
        with suppress(Exception), self._by_value():
            data = _pickled(value)
        try:
            data = data or _pickled(value)
        except Exception as error:
            raise InputError(
                f"the {name} '{cell.labels.get(name)}' cannot be sent to a worker: {error}",
                remedy="Open files, locks and connections inside it, or pass in_process=True.",
            ) from error
        return Parcel(hashlib.sha256(data).hexdigest(), data)

    @contextmanager
    def _by_value(self) -> Iterator[None]:
        already = cloudpickle.list_registry_pickle_by_value()
        with ExitStack() as stack:
            for module in {module for module in self._own if hasattr(module, "__name__")}:
                if module.__name__ in sys.modules and module.__name__ not in already:
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            yield


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED) and is_own(value.__module__):  # It would go by name.
            return _cached, (value.__wrapped__, value.cache_parameters())
        if not (
            isinstance(value, type) and issubclass(value, BaseModel) and value is not BaseModel
        ):
            return super().reducer_override(value)
        # A pydantic class keeps all local variables of the function that defined it, to resolve
        # annotations. Once it is built they can stay behind, open files and all.
        value.model_rebuild(raise_errors=False)
        reduced = super().reducer_override(value)
        if reduced is not NotImplemented:
            reduced[2][0]["__pydantic_parent_namespace__"] = None
        return reduced


def _cached(function: Any, parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)


def _pickled(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()
