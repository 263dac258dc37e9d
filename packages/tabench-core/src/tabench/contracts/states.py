"""The states that a model keeps beside its solutions, such as each day's flows."""

import logging
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Floats
from tabench.errors import ModelError

STATES = "states.parquet"
MAX_STATE_BYTES = 2**27
_ROW_BYTES = 8  # For the count of iterations.


class States:
    """A table with a row for each state. It is stored, and never scored."""

    def __init__(self) -> None:
        self._iterations = bytearray()
        self._columns: dict[str, bytearray] = {}
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._bytes = self._dropped = 0

    def __len__(self) -> int:
        return len(self._iterations) // _ROW_BYTES

    def add(self, iterations: int, values: Mapping[str, ArrayLike]) -> None:
        """Copy a row, or only count it if the table is full."""
        row: dict[str, Floats] = {k: np.asarray(v, np.float64) for k, v in values.items()}
        shapes = {name: array.shape for name, array in row.items()}
        if "iterations" in row or any(array.ndim > 1 or not array.size for array in row.values()):
            raise ModelError(f"it kept {shapes}; keep numbers or vectors, and not 'iterations'.")
        if self._bytes and shapes != self._shapes:
            raise ModelError(f"it kept a state with the shapes {shapes}, after {self._shapes}.")
        self._shapes = shapes
        self._bytes += _ROW_BYTES + sum(array.nbytes for array in row.values())
        if self._bytes > MAX_STATE_BYTES:
            self._dropped += 1
            return
        self._iterations += np.int64(iterations).tobytes()
        for name, array in row.items():
            self._columns.setdefault(name, bytearray()).extend(array.tobytes())

    def files(self) -> dict[str, bytes]:
        """Return the file that holds the states, if any were kept."""
        if self._dropped:
            logging.getLogger("tabench").warning(
                "%s holds the first %d states; %d more would pass its limit of %d MiB.",
                *(STATES, len(self), self._dropped, MAX_STATE_BYTES >> 20),
            )
        if not self:
            return {}
        import pyarrow as pa
        import pyarrow.parquet as pq

        def column(data: bytearray, kind: pa.DataType) -> pa.Array:
            return pa.Array.from_buffers(kind, len(data) // 8, [None, pa.py_buffer(data)])

        columns = {"iterations": column(self._iterations, pa.int64())}
        for name, data in self._columns.items():
            flat, shape = column(data, pa.float64()), self._shapes[name]
            columns[name] = pa.FixedSizeListArray.from_arrays(flat, *shape) if shape else flat
        sink = pa.BufferOutputStream()
        table = pa.table(columns, metadata={"dropped": str(self._dropped)})
        pq.write_table(table, sink, use_dictionary=False)
        return {STATES: sink.getvalue().to_pybytes()}
