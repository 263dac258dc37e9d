"""A feed's files, read by GTFS Kit, with errors that name the file and line."""

import datetime
import re
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from tabench import (
    Bools,
    Defect,
    Floats,
    Ids,
    InputError,
    Ints,
    UnavailableError,
    read_bytes,
    shown,
)

from tabench_transit.tables import MAX_ID_LENGTH

DAY = 86_400  # Seconds.
MAX_FILE_BYTES = 2 << 30
_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def seconds_of(text: str) -> float:
    """Return the seconds of H:MM or H:MM:SS; NaN if the text is empty, and -1 if it is no time."""
    if match := re.fullmatch(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?", text):
        return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3] or 0)
    return -1 if text else np.nan


@dataclass(frozen=True)
class Sheet:
    """Rows of one file. A column that the file lacks is empty."""

    feed: "Feed"
    name: str
    frame: Any  # A pandas table, whose index counts the file's rows.

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Bools | Ints) -> "Sheet":
        """Return these rows."""
        return Sheet(self.feed, self.name, self.frame.iloc[rows])

    def refuse(self, wrong: Bools, column: str, fault: str) -> None:
        """Raise an error for the first wrong row, if there is one."""
        if wrong.any():
            row = int(wrong.argmax())
            lines = (self.feed.content(self.name) or b"").splitlines()
            filled = [number for number, line in enumerate(lines, 1) if line.strip()]
            value = str(self.take(np.array([row])).coded(column)[0][0])
            raise InputError(
                f"{column} is {shown(value) if value else 'empty'}: {fault}.",
                file=self.feed.path / self.name,
                line=filled[self.frame.index[row] + 1],
            )

    def coded(self, column: str) -> tuple[list[str], Ints]:
        """Return a column's distinct texts, and each row's position among them."""
        if column not in self.frame:
            return [""], np.zeros(len(self), np.int64)
        codes, texts = self.frame[column].factorize()
        return [*(str(text).strip() for text in texts), ""], codes % (len(texts) + 1)

    def text(self, column: str) -> Ids:
        """Return a column of ids."""
        texts, codes = self.coded(column)
        self.refuse(np.array([len(t) > MAX_ID_LENGTH for t in texts])[codes], column, "too long")
        return np.array(texts)[codes]

    def unique(self, column: str) -> Ids:
        """Return a column that identifies the rows."""
        ids, repeated = self.text(column), np.ones(len(self), np.bool_)
        repeated[np.unique(ids, return_index=True)[1]] = False
        self.refuse(repeated | (ids == ""), column, "each row needs its own")
        return ids

    def among(self, column: str, ids: Ids, where: str, *, optional: bool = False) -> Ints:
        """Return the position of each row's id in `ids`, or -1 where an optional one is empty."""
        texts, codes = self.coded(column)
        known = {"": -1} if optional else {}
        known |= {text: position for position, text in enumerate(ids.tolist())}
        found = np.array([known.get(text, -2) for text in texts])[codes]
        self.refuse(found == -2, column, f"it is not in {where}")
        return found

    def numbers(self, column: str) -> Floats:
        """Return a column of numbers, with NaN where it is empty."""
        texts, codes = self.coded(column)
        pattern = r"[+-]?\d+\.?\d*(e[+-]?\d+)?|"
        fine = np.array([bool(re.fullmatch(pattern, text)) for text in texts])
        self.refuse(~fine[codes], column, "it must be a number")
        return np.array([float(text or "nan") for text in texts])[codes]

    def choice(self, column: str, most: int) -> Floats:
        """Return a column of options from 0, which is also what an empty cell means."""
        values = np.nan_to_num(self.numbers(column))
        self.refuse(~np.isin(values, np.arange(most + 1)), column, f"it must be 0 to {most}")
        return values

    def seconds(self, column: str) -> Floats:
        """Return a column of times, with NaN where it is empty."""
        texts, codes = self.coded(column)
        values = np.array([*map(seconds_of, texts)], np.float64)[codes]
        self.refuse(values < 0, column, "write a time like 07:05:00 or 25:10:00")
        return values


class Feed:
    """Reads a file only when it is asked for, so shapes and fares cost nothing."""

    def __init__(self, path: Path) -> None:
        try:
            import gtfs_kit
        except ImportError:
            raise UnavailableError(
                "reading GTFS needs GTFS Kit, which is not installed.",
                remedy="In your clone of TABenchmark, run: pip install '.[gtfs]'",
            ) from None
        self._kit, self.path = gtfs_kit, path
        self.defects: list[Defect] = []  # What was filled in or left out.
        weekly = self.sheet("calendar", "service_id", "start_date", "end_date", *_WEEK)
        dated = self.sheet("calendar_dates", "service_id", "date", "exception_type")
        self._dates: list[str] = []
        tables = {}
        for sheet in filter(None, (weekly, dated)):
            columns = {"service_id": sheet.text("service_id")}
            for name in ("start_date", "end_date") if sheet is weekly else ("date",):
                columns[name] = sheet.text(name)
                fine = [re.fullmatch(r"\d{4}[01]\d[0-3]\d", text) for text in columns[name]]
                sheet.refuse(~np.array(fine, np.bool_), name, "write a date like 20260317")
                self._dates += columns[name].tolist()
            flags, least = (_WEEK, 0) if sheet is weekly else (("exception_type",), 1)
            for name in flags:
                columns[name] = sheet.numbers(name)
                wrong = ~np.isin(columns[name], (least, least + 1))
                sheet.refuse(wrong, name, f"it must be {least} or {least + 1}")
            tables[sheet.name.removesuffix(".txt")] = sheet.frame.assign(**columns)
        if not tables:
            raise InputError("the feed has neither calendar.txt nor calendar_dates.txt.")
        self.service_ids = np.concatenate([s.text("service_id") for s in (weekly, dated) if s])
        self._calendars = gtfs_kit.Feed(dist_units="km", **tables)

    def services(self, date: datetime.date) -> list[str]:
        """Return the ids of the services that run on a date."""
        return self._calendars.get_active_services(f"{date:%Y%m%d}")

    def span(self) -> str:
        """Say which dates the calendars cover."""
        return f"The feed's calendars run from {min(self._dates)} to {max(self._dates)}."

    def note(self, code: str, count: int, detail: str) -> None:
        """Record something that was filled in or left out, if it occurs."""
        if count:
            self.defects.append(Defect(code, f"{detail}: {count:,}."))

    def content(self, name: str) -> bytes | None:
        """Return a file, which in a zip file may lie in a folder."""
        if self.path.is_dir():
            return read_bytes(self.path / name) if (self.path / name).exists() else None
        try:
            with zipfile.ZipFile(self.path) as archive:
                found = [i for i in archive.infolist() if PurePosixPath(i.filename).name == name]
                if len(found) > 1:
                    raise InputError(f"the zip file holds {name} more than once.")
                if found and found[0].file_size > MAX_FILE_BYTES:
                    raise InputError(f"{name} is larger than {MAX_FILE_BYTES:,} bytes.")
                return archive.read(found[0]) if found else None
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"cannot unzip {name}: {error}.") from None

    def sheet(self, table: str, *columns: str) -> Sheet | None:
        """Return a table that must have these columns, or None if it has no rows."""
        name = f"{table}.txt"
        if not (content := self.content(name)) or content.isspace():
            return None
        file, remedy = (
            self.path / name,
            "GTFS files are UTF-8, with commas and one row of headings.",
        )
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / name).write_bytes(content)
            try:
                frame = getattr(self._kit.read_feed(Path(folder), dist_units="km"), table)
            except (ValueError, TypeError, OverflowError) as error:
                cause = f"GTFS Kit cannot read it: {str(error).strip()[:200]}."
                raise InputError(cause, remedy=remedy, file=file) from None
        if frame is None:
            return None
        if lacking := [column for column in columns if column not in frame]:
            raise InputError(f"there is no column {lacking[0]}.", remedy=remedy, file=file, line=1)
        if type(frame.index).__name__ != "RangeIndex":  # Else pandas has shifted the columns.
            raise InputError("the rows have more cells than the headings.", file=file, line=2)
        return Sheet(self, name, frame.dropna(how="all"))

    def required(self, table: str, *columns: str) -> Sheet:
        """Return a table that the feed must have."""
        if sheet := self.sheet(table, *columns):
            return sheet
        raise InputError(f"the feed has no {table}.txt, or it has no rows.")
