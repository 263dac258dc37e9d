"""Tables of text as people save them, with the line of every row kept for error messages."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.errors import InputError, RowError

MAX_FILE_BYTES = 2 << 30
MAX_TITLE_LINES = 200

_LONGEST_HEADER = 1 << 22  # Characters. A square matrix names every zone in it.
_SEPARATORS = ",;\t|"
_SPACES = " '’\u00a0\u202f"  # These only ever group thousands.


def _number(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+"
    return re.compile(rf"[+-]?(?:{whole})(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")


_NUMBERS = {".": _number(".", ","), ",": _number(",", ".")}  # By decimal mark.


@dataclass(frozen=True)
class Table:
    """Columns of text by name."""

    path: Path
    columns: Mapping[str, Sequence[str]]  # name -> [row]
    lines: Sequence[int]  # [row] From 1.

    def error(self, row: int, cause: str, remedy: str | None = None) -> InputError:
        """Return an error that names a row's file and line."""
        return InputError(cause, remedy=remedy, file=self.path, line=self.lines[row])

    @contextmanager
    def located(self) -> Iterator[None]:
        """Give errors from the block this file's name, and a `RowError` its line."""
        with located(self.path, self.lines.__getitem__):
            yield

    def numbers(self, name: str) -> Floats:
        """Return a column as numbers. NaN and infinity pass; an empty cell does not.

        A decimal comma or a mark between thousands is read only where the table shows which it is.
        """
        cells = self.columns[name]
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            if "." not in "".join(cells) and _marks(cells, first=True) == {","}:
                with suppress(ValueError):
                    return np.array([cell.replace(",", ".") for cell in cells], np.float64)
        else:
            # A column such as 1.200, 15.000 may hold thousands, if others have decimal commas.
            plain = "." not in "".join(cells) or _marks(cells, first=True) == {"."}
            if plain or not any("," in "".join(other) for other in self.columns.values()):
                return values
        marks = _marks(cells) or set().union(*map(_marks, self.columns.values()))
        return np.array([self._spelled(name, row, marks) for row in range(len(cells))])

    def integers(self, name: str) -> Ints:
        """Return a column as whole numbers."""
        try:
            return np.array(self.columns[name], np.int64)
        except (ValueError, OverflowError):
            values = self.numbers(name)
        whole = (values == np.rint(values)) & (np.abs(values) < 2**53)
        if not whole.all():
            row = int(whole.argmin())
            raise self.error(
                row, f"{name} is {shown(self.columns[name][row])}, not a whole number."
            )
        return values.astype(np.int64)

    def _spelled(self, name: str, row: int, marks: Set[str]) -> float:
        cell = self.columns[name][row].replace("−", "-")
        readings = _readings(cell)
        if not readings:
            raise self.error(
                row,
                f"{name} is {shown(cell)}, not a number." if cell else f"{name} is empty.",
                "Write a plain number, such as 1234.5.",
            )
        values = {value for mark, value in readings.items() if mark in marks} or {
            *readings.values()
        }
        if len(values) > 1 and np.isfinite([*values]).all():
            raise self.error(
                row,
                f"{name} is {shown(cell)}, which could be {min(values):g} or {max(values):g}.",
                "Write a point for decimals, and nothing between thousands.",
            )
        return values.pop()


def _readings(cell: str) -> dict[str, float]:
    """Return the cell's value under each decimal mark that it can have."""
    if re.fullmatch(r"(?i)[+-]?(nan|inf|infinity)", cell):
        return dict.fromkeys(_NUMBERS, float(cell))
    if len(cell) > 400 or not re.match(r"[+-]?[.,]?\d", cell):
        return {}
    return {
        mark: float(re.sub(rf"[^\deE+{mark}-]", "", cell).replace(",", "."))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(cell)
    }


def _marks(cells: Sequence[str], *, first: bool = False) -> set[str]:
    """Return the decimal marks shown by those cells that can be read in one way only."""
    marks: set[str] = set()
    for cell in cells:
        if "." in cell or "," in cell:
            possible = [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell)]
            if len(possible) == 1:
                marks.update(possible)
                if first:
                    break
    return marks


@contextmanager
def located(path: Path, line_of: Callable[[int], int] | None = None) -> Iterator[None]:
    """Name `path` in any `InputError` that names no file, and the line of a `RowError`'s row."""
    try:
        yield
    except InputError as error:
        if error.file is not None:
            raise
        if not isinstance(error, RowError):
            error.file = path
            raise
        line = line_of(error.row) if line_of else error.line
        raise InputError(error.cause, remedy=error.remedy, file=path, line=line) from None


def shown(text: str) -> str:
    """Quote a user's text for a message: short, and with no control characters."""
    return repr(text if len(text) <= 40 else f"{text[:40]}...")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Return a user's file, or raise `InputError`."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"the file is larger than {limit:,} bytes.", file=path)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}.", file=path) from None


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Return a user's UTF-8 file as text, or raise `InputError`."""
    data = read_bytes(path, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            "this is not UTF-8 text.",
            remedy="Save it as UTF-8; from a spreadsheet, choose CSV UTF-8.",
            file=path,
            line=data.count(b"\n", 0, error.start) + 1,
        ) from None


def column_name(heading: str) -> str:
    """Return a heading in one spelling: `From Node`, `from-node` and `FromNode` are `from_node`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()
    return "_".join(re.findall(r"[^\W_]+", words))


def read_table(
    path: Path,
    is_header: Callable[[Set[str]], bool],
    aliases: Mapping[str, str] | None = None,
) -> Table | None:
    """Read the rows below the first line whose names satisfy `is_header`; None if there is none.

    Names are spelled by `column_name`, then replaced by `aliases`. Cells may be separated by
    commas, semicolons, tabs, bars or spaces. Titles above the header and empty rows are skipped.
    """
    text = read_text(path)
    if not text or text.isspace():
        raise InputError("the file is empty.", file=path)
    stream = io.StringIO(text, newline="")
    for number, separator, cells in possible_headers(stream):
        names = [(aliases or {}).get(name, name) for name in map(column_name, cells)]
        if is_header(set(names)):
            return read_rows(path, stream, separator, names, number)
    return None


def possible_headers(stream: io.StringIO) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each of the first lines under each separator: its number, the separator, its cells."""
    # Spaces come last, because the words of a title such as "Link flows" can pass for a header.
    for separators in (_SEPARATORS, " "):
        stream.seek(0)
        for number, line in enumerate(islice(stream, MAX_TITLE_LINES), 1):
            for separator in separators if len(line) < _LONGEST_HEADER else ():
                with suppress(csv.Error):  # Under the wrong separator, a cell can be too long.
                    rows = csv.reader([line], delimiter=separator, skipinitialspace=True)
                    yield number, separator, next(rows, [])


def read_rows(
    path: Path, stream: Iterable[str], separator: str, names: list[str], header: int
) -> Table:
    """Read the lines that follow line `header` of a file. Columns with no name are left out."""
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(
                f"two columns give {name}.", remedy="Keep one of them.", file=path, line=header
            )
    width = max(index for index, name in enumerate(names) if name) + 1
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=False)
    cells: list[str] = []
    lines: list[int] = []
    line = header + 1
    try:
        for row in reader:
            if "".join(row).strip():
                if len(row) != width and "".join(row[len(names) :]).strip():
                    raise InputError(
                        f"this row has {len(row)} cells, but the header has {len(names)}.",
                        remedy=f"Put double quotes around any cell that holds {separator!r}.",
                        file=path,
                        line=line,
                    )
                cells += row if len(row) == width else (row + [""] * width)[:width]
                lines.append(line)
            line = header + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"cannot read this row: {error}.", remedy="Check its quotes.", file=path, line=line
        ) from None
    columns = {name: [*map(str.strip, cells[i::width])] for i, name in enumerate(names) if name}
    return Table(path, columns, lines)
