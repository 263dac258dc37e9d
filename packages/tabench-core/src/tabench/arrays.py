"""Array types, and values that stay read-only when they are copied or pickled."""

import copy
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Ids = NDArray[Any]  # Integers or strings, as the user gave them.


def read_only(values: ArrayLike, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return the values in immutable memory, which `setflags(write=True)` cannot unlock."""
    array = np.asarray(values, dtype=dtype)
    owner: object = array
    # An unpickled array can be writeable although bytes own its memory.
    while isinstance(owner, np.ndarray) and not owner.flags.writeable:
        owner = owner.base
    if isinstance(owner, bytes) and array.flags.c_contiguous:
        return array.view()
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


class Frozen:
    """Base of frozen dataclasses that hold arrays. Copies share the immutable memory."""

    def _set(self, **values: object) -> None:
        self.__dict__.update(values)

    def __getstate__(self) -> dict[str, Any]:
        # Cached properties stay behind, so that no copy inherits a stale or altered one.
        return {field.name: self.__dict__[field.name] for field in fields(self)}  # type: ignore[arg-type]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**{name: _share(value) for name, value in state.items()})

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy.copy(self)


def _share(value: object) -> object:
    if isinstance(value, np.ndarray):
        return read_only(value)
    if isinstance(value, dict):
        return {key: _share(item) for key, item in value.items()}
    return copy.deepcopy(value)
