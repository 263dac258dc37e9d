"""A large table of ids and numbers, a block of lines at a time.

Arrow reads a plain block. The core's reader takes any other, and names the line of a fault.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv
from tabench import Floats, InputError, Ints, Table, read_rows

BLOCK_BYTES = 1 << 23
# A comma that cannot stand between thousands.
_DECIMAL_COMMA = re.compile(rb",(?:(?<=\d,)(?:\d{1,2}|\d{4,})(?!\d)|(?<=[^\d]0,)\d)")

Coded = tuple[list[str], Ints]  # The distinct cells of a column, and [row] which of them.


@dataclass(frozen=True)
class Layout:
    """Where a file's rows start, and which columns are wanted."""

    path: Path
    data: bytes
    header: int  # Its line, from 1.
    start: int  # The byte after it.
    separator: str
    width: int
    ids: Sequence[int]  # Columns.
    values: Sequence[int]

    def blocks(self) -> Iterator["Block"]:
        """Cut the rows at line ends outside quotes."""
        data, start = self.data, self.start
        newline = b"\n" if data.find(b"\n", start) >= 0 else b"\r"
        while start < len(data):
            stop = data.find(newline, start + BLOCK_BYTES) + 1 or len(data)
            quotes = data.count(b'"', start, stop) if data.find(b'"', start, stop) >= 0 else 0
            while quotes % 2 and stop < min(len(data), start + 2 * BLOCK_BYTES):
                last, stop = stop, data.find(newline, stop) + 1 or len(data)
                quotes += data.count(b'"', last, stop)
            yield Block(self, start, stop)
            start = stop

    @cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark of the whole file, if it is beyond doubt."""
        if self.separator == "," or self.data.find(b",", self.start) < 0:
            return "."
        sure = self.data.find(b".", self.start) < 0 and _DECIMAL_COMMA.search(self.data, self.start)
        return "," if sure else None


@dataclass(frozen=True)
class Block:
    """Some whole rows."""

    layout: Layout
    start: int
    stop: int

    def read(self) -> tuple[list[Coded], Floats, int]:
        """Return the id columns, the values [row, column] with 0 for a blank, and the blanks."""
        return self._by_arrow() or self._by_table()

    def line(self, row: int) -> int:
        """Return the line of a row. This is slow."""
        return self._before() + self._table().lines[row]

    def _before(self) -> int:
        return _line_ends(self.layout.data, self.start)

    def _by_arrow(self) -> tuple[list[Coded], Floats, int] | None:
        layout = self.layout
        if layout.decimal_mark is None or layout.separator == " ":
            return None
        types = {str(column): pa.dictionary(pa.int32(), pa.string()) for column in layout.ids}
        types |= {str(column): pa.float64() for column in layout.values}
        names, size = [*map(str, range(layout.width))], self.stop - self.start
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(layout.data).slice(self.start, size)),
                csv.ReadOptions(column_names=names, block_size=size + 1, use_threads=False),
                csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True),
                csv.ConvertOptions(
                    column_types=types,
                    include_columns=[*types],
                    null_values=[""],
                    decimal_point=layout.decimal_mark,
                ),
            )
        except pa.ArrowException:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        coded, values = columns[: len(layout.ids)], columns[len(layout.ids) :]
        ids: list[Coded] = [
            ([*map(str.strip, x.dictionary.to_pylist())], _numpy(x.indices)) for x in coded
        ]
        if not table.num_rows or any(not x or x[0] == '"' for cells, _ in ids for x in cells):
            return None  # An empty row, or a quote after a space.
        flat = pa.concat_arrays(values)
        trips: Floats = _numpy(flat.fill_null(0.0) if flat.null_count else flat)
        return ids, trips.reshape(len(values), -1).T, flat.null_count

    def _by_table(self) -> tuple[list[Coded], Floats, int]:
        layout, table = self.layout, self._table()
        ids: list[Coded] = []
        for column in layout.ids:
            seen: dict[str, int] = {}
            codes = [seen.setdefault(cell, len(seen)) for cell in table.columns[str(column)]]
            ids.append(([*seen], np.array(codes, np.int64)))
        rows = zip(*(table.columns[str(column)] for column in layout.values), strict=True)
        cells = [*chain.from_iterable(rows)]
        lines = np.repeat(table.lines, len(layout.values)).tolist()
        try:
            trips = Table(layout.path, {"trips": [x or "0" for x in cells]}, lines).numbers("trips")
        except InputError as error:
            raise self._moved(error) from None
        return ids, trips.reshape(-1, len(layout.values)), cells.count("")

    def _table(self) -> Table:
        """Return the block as text, with its lines counted from its own start."""
        layout = self.layout
        names = [*map(str, range(layout.width))]
        raw = layout.data[self.start : self.stop]
        try:
            stream = io.StringIO(raw.decode(), newline="")
            return read_rows(layout.path, stream, layout.separator, names, 0)
        except UnicodeDecodeError as error:
            line = _line_ends(raw, error.start) + 1
            fault = InputError("this is not UTF-8 text.", remedy="Save it as UTF-8.", line=line)
            raise self._moved(fault) from None
        except InputError as error:
            raise self._moved(error) from None

    def _moved(self, error: InputError) -> InputError:
        error.file, error.line = self.layout.path, self._before() + (error.line or 0)
        return error


def _numpy(array: Any) -> Any:
    return np.from_dlpack(array)  # `to_numpy` imports pandas wherever that is installed.


def _line_ends(data: bytes, stop: int) -> int:
    return sum(
        sign * data.count(end, 0, stop) for sign, end in ((1, b"\n"), (1, b"\r"), (-1, b"\r\n"))
    )
