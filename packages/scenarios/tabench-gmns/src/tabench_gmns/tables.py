"""Columns under their several names, with blanks; ids; and CSV for other programs to read."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from tabench import Bools, Floats, Ids, InputError, Ints, Table, read_table, shown, spreadsheet_text

_EXPONENT = re.compile(r"-?\d[.,]?(\d{0,20})[eE]\+(\d{1,2})")
_BLANK = frozenset({"", "nan", "null", "(null)", "na", "n/a"})
_TRUTH = {"1": True, "true": True, "t": True, "yes": True, "y": True}
_TRUTH |= dict.fromkeys(("0", "false", "f", "no", "n"), False)


def open_table(path: Path, *needed: Sequence[str]) -> Table:
    """Read a table whose header has one name of each of the `needed` lists."""
    table = read_table(path, lambda names: all(names & {*choices} for choices in needed))
    if table is None:
        wanted = " and ".join(choices[0] for choices in needed)
        raise InputError(f"no header names {wanted}.", remedy="Add that header.", file=path)
    return table


def heading(table: Table, *names: str) -> str | None:
    """Return the first of these columns that the table has."""
    return next((name for name in names if name in table.columns), None)


def texts(table: Table, *names: str) -> Sequence[str]:
    """Return the first of these columns that the table has, with "" for every blank."""
    name = heading(table, *names)
    if name is None:
        return [""] * len(table.lines)
    cells = table.columns[name]
    blanks = {cell for cell in set(cells) if cell and cell.lower() in _BLANK}
    return ["" if cell in blanks else cell for cell in cells] if blanks else cells


def amounts(table: Table, *names: str, signed: bool = False, endless: bool = False) -> Floats:
    """Return [row] the first of these columns that is not blank there, or else NaN."""
    values = np.full(len(table.lines), np.nan)
    for name in names:
        if name in table.columns and np.isnan(values).any():
            cells = [cell or "nan" for cell in texts(table, name)]
            column = Table(table.path, {**table.columns, name: cells}, table.lines).numbers(name)
            if (bad := (np.isinf(column) & (not endless)) | ((column < 0) & (not signed))).any():
                row = int(bad.argmax())
                remedy = f"It must be a finite number{'' if signed else ', 0 or more'}."
                raise table.error(row, f"{name} is {shown(cells[row])}.", remedy)
            values = filled(values, column)
    return values


def filled(values: Floats, others: Floats | float | None) -> Floats:
    """Return the values, with `others` in their gaps."""
    return values if others is None else np.where(np.isnan(values), others, values)


def truths(table: Table, name: str) -> Floats:
    """Return [row] 1 for true, 0 for false and NaN for a blank."""
    cells = texts(table, name)
    values = {cell: _TRUTH.get(plain_id(cell).lower()) if cell else np.nan for cell in set(cells)}
    if wrong := [cells.index(cell) for cell, value in values.items() if value is None][:9]:
        raise table.error(min(wrong), f"{name} is {shown(cells[min(wrong)])}.", "Write 1 or 0.")
    return np.array([values[cell] for cell in cells], np.float64)


def some_rows(table: Table, keep: Bools) -> Table:
    """Return the rows where `keep` is true."""
    if keep.all():
        return table
    rows = np.flatnonzero(keep).tolist()
    columns = {name: [cells[row] for row in rows] for name, cells in table.columns.items()}
    return Table(table.path, columns, [table.lines[row] for row in rows])


def label(cell: str) -> str:
    """Return a word such as `Centroid` or `AUTO` in one spelling."""
    return unicodedata.normalize("NFKC", cell).lower().strip(" .\t")


def own_id(cell: str) -> str:
    """Undo `spreadsheet_text`."""
    return cell[1:] if cell[:1] == "'" and spreadsheet_text(cell[1:]) == cell else cell


def plain_id(cell: str) -> str:
    """Undo what data frames and spreadsheets do to the id 7: 7.0, 7,00 or 7.0e+00."""
    if cell.isdigit():
        return cell
    # With fewer decimals than its exponent, as in 2.5E+11, an id has lost digits.
    if (power := _EXPONENT.fullmatch(cell)) and len(power[1]) >= int(power[2]):
        value = Decimal(cell.replace(",", "."))
        return str(int(value)) if value == int(value) else cell
    whole, mark, zeros = cell.replace(",", ".").partition(".")
    rounded = mark and zeros.strip("0") == "" and len(zeros) != 3 and whole.lstrip("-").isdigit()
    return whole if rounded else own_id(cell)


def as_ids(names: Sequence[str]) -> Ids:
    """Return integers if each id is written as one, and otherwise text: 007 stays 007."""
    try:
        numbers = np.array(names, np.int64)
    except (ValueError, OverflowError):
        pass
    else:
        if [*map(str, numbers.tolist())] == list(names):
            return numbers
    if len(longest := max(names, key=len)) > 200:
        raise InputError(f"the id {shown(longest)} is longer than 200 characters.")
    return np.array(names, np.str_)


def id_column(table: Table, name: str) -> list[str]:
    """Return a column of ids that must be filled and unique."""
    names, rows = [*map(own_id, table.columns[name])], dict[str, int]()
    if all(plain_id(text) != text == own_id(text) for text in table.columns[name]):
        names = [*map(plain_id, names)]  # The whole column was saved as decimals.
    for row, text in enumerate(names):
        if not text:
            raise table.error(row, f"{name} is empty.", "Give every row an id.")
        if rows.setdefault(text, row) != row:
            cause = f"{name} {shown(text)} is on line {table.lines[rows[text]]} too."
            raise table.error(row, cause, "Ids must be unique.")
    return names


class Index:
    """Finds ids by their text."""

    def __init__(self, names: Sequence[str]) -> None:
        exact = {name: place for place, name in enumerate(names)}
        self._places = {plain_id(name): i for name, i in exact.items() if "." in name} | exact

    def find(self, cells: Sequence[str]) -> Ints:
        """Return [cell] the place of each id, or -1."""
        get = self._places.get
        places = np.array([get(own_id(cell), -1) for cell in cells], np.int64)
        for row in np.flatnonzero(places < 0).tolist():
            places[row] = get(plain_id(cells[row]), -1)
        return places

    def column(self, table: Table, name: str, source: str) -> Ints:
        """Return [row] the place of each id in a column. All must be in the file `source`."""
        places = self.find(table.columns[name])
        if (places < 0).any():
            row = int(places.argmin())
            cause = f"{name} is {shown(table.columns[name][row])}, which is not in {source}."
            raise table.error(row, cause, "Correct it, or add it there.")
        return places


def arrow(column: Ids) -> Any:
    """Return a column for `write_csv`. NaN becomes a blank, and text stays text."""
    import pyarrow as pa

    if column.dtype.kind == "U":
        return pa.array([spreadsheet_text(text) or None for text in column.tolist()], pa.string())
    return pa.array(column, from_pandas=True)


def write_csv(path: Path, columns: Mapping[str, Any]) -> None:
    """Write NumPy or Arrow columns at full precision."""
    import pyarrow as pa
    from pyarrow import csv

    table = {name: arrow(x) if isinstance(x, np.ndarray) else x for name, x in columns.items()}
    with path.open("wb") as stream:
        stream.write(",".join(columns).encode() + b"\n")
        csv.write_csv(pa.table(table), stream, csv.WriteOptions(include_header=False))
