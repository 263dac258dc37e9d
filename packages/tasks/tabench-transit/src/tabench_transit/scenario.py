"""A transit network with its trips. Times are in minutes, and stops go by position."""

# ruff: noqa: RUF009  # `_column` returns a dataclass field.

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from tabench import (
    BaseScenario,
    Bools,
    Floats,
    Frozen,
    Ids,
    InputError,
    Ints,
    RngBundle,
    RowError,
    read_only,
)

MAX_STOPS = 1_000_000
MAX_ROWS = {"segments": 5_000_000, "walks": 10_000_000, "trips": 100_000_000}
LONGEST = 1e9  # Minutes.
SHORTEST_HEADWAY = 1e-6
MOST_TRIPS = 1e15


def _column(dtype: type, default: object = None) -> Any:
    """Declare a column. One value, given or by default, stands for every row."""
    return field(default=() if default is None else default, metadata={"dtype": dtype})


def _within(name: str, values: Floats, least: float, most: float, *, inf: bool = False) -> None:
    fine = ((values >= least) & (values <= most)) | (inf & (values == np.inf))
    if not fine.all():
        row = int(fine.argmin())
        raise RowError(
            f"{name} is {values[row]:g}; it must be from {least:g} to {most:g}.", row=row
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Rows(Frozen):
    start: Ints = _column(np.int32)  # The stop at which each row begins.
    end: Ints = _column(np.int32)

    def __post_init__(self) -> None:
        kind, size = type(self).__name__.lower(), np.size(self.start)
        if size > MAX_ROWS[kind]:
            raise InputError(f"there are {size:,} rows of {kind}; the limit is {MAX_ROWS[kind]:,}.")
        for column in fields(self):
            values = np.asarray(getattr(self, column.name), column.metadata["dtype"])
            if values.shape not in ((), (size,)):
                raise InputError(f"{kind} have {size} rows, but {values.size} of {column.name}.")
            self._set(**{column.name: read_only(np.broadcast_to(values, size))})

    def columns(self) -> dict[str, Any]:
        """Return the columns by name."""
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def renumbered(self, stops: Ints, rows: Ints) -> Self:
        """Return these rows, with stop i as `stops[i]`."""
        columns = {name: values[rows] for name, values in self.columns().items()}
        return type(self)(**columns | {name: stops[columns[name]] for name in ("start", "end")})


@dataclass(frozen=True, eq=False, kw_only=True)
class Segments(_Rows):
    """Rides from one stop to the next. Adjacent rows of one line and pattern are one vehicle's."""

    line: Ids = _column(np.str_)
    pattern: Ids = _column(np.str_, "")  # Tells a line's directions and branches apart.
    time: Floats = _column(np.float64)
    headway: Floats = _column(np.float64)  # At `start`. Infinite where nobody may board.
    dwell: Floats = _column(np.float64, 0.0)  # At `end`, for those who stay aboard.
    may_alight: Bools = _column(np.bool_, True)

    def __post_init__(self) -> None:
        super().__post_init__()
        _within("time", self.time, 0, LONGEST)
        _within("dwell", self.dwell, 0, LONGEST)
        _within("headway", self.headway, SHORTEST_HEADWAY, LONGEST, inf=True)
        if (broken := np.flatnonzero(self.continues & (self.end != np.roll(self.start, -1)))).size:
            raise RowError(
                f"this segment of line {self.line[broken[0]]} does not start where the last ended.",
                row=int(broken[0]) + 1,
                remedy="List a line's segments in order, and give each direction its own pattern.",
            )

    @property
    def continues(self) -> Bools:
        """[segment] Whether the vehicle goes on to the next row."""
        same = (self.line[1:] == self.line[:-1]) & (self.pattern[1:] == self.pattern[:-1])
        return np.append(same, False)[: self.line.size]


@dataclass(frozen=True, eq=False, kw_only=True)
class Walks(_Rows):
    """One-way walks, which need no wait."""

    time: Floats = _column(np.float64)

    def __post_init__(self) -> None:
        super().__post_init__()
        _within("time", self.time, 0, LONGEST)


@dataclass(frozen=True, eq=False, kw_only=True)
class Trips(_Rows):
    """Passengers between stops. Those who end where they start are not assigned."""

    count: Floats = _column(np.float64)

    def __post_init__(self) -> None:
        super().__post_init__()
        _within("the number of trips", self.count, 0, MOST_TRIPS)
        order = np.lexsort((self.start, self.end))
        repeats = order[1:][(np.diff(self.start[order]) == 0) & (np.diff(self.end[order]) == 0)]
        if repeats.size:
            raise RowError(
                "an earlier row has the same origin and destination.",
                row=int(repeats.min()),
                remedy="Give each pair once.",
            )


@dataclass(frozen=True, eq=False, kw_only=True)
class TransitScenario(BaseScenario):
    """Stops, the lines and walks between them, and the trips."""

    hash_domain = "transit-scenario/1"

    stop_ids: Ids
    segments: Segments
    trips: Trips
    walks: Walks = field(default_factory=Walks)
    is_zone: Bools = _column(np.bool_, False)  # [stop] Trips only start or end there.
    # [stop] From alighting until one can wait for the next vehicle. Infinite if forbidden.
    change_time: Floats = _column(np.float64, 0.0)

    def __post_init__(self) -> None:
        ids = read_only(self.stop_ids, np.str_)
        if ids.size > MAX_STOPS:
            raise InputError(f"there are {ids.size:,} stops; the limit is {MAX_STOPS:,}.")
        if np.unique(ids).shape != ids.shape:
            raise InputError("stop_ids must be a list in which no id is repeated.")
        self._set(
            stop_ids=ids,
            is_zone=read_only(np.broadcast_to(self.is_zone, ids.shape), np.bool_),
            change_time=read_only(np.broadcast_to(self.change_time, ids.shape), np.float64),
        )
        _within("change_time", self.change_time, 0, LONGEST, inf=True)
        for rows in (self.segments, self.walks, self.trips):
            for stops in (rows.start, rows.end):
                _within("a stop's position", stops.astype(np.float64), 0, ids.size - 1)

    def content(self) -> Mapping[str, object]:
        """Return the stops and the three tables."""
        tables = {name: getattr(self, name).columns() for name in MAX_ROWS}
        return tables | {"stops": [self.stop_ids, self.is_zone, self.change_time]}

    def facts(self) -> dict[str, object]:
        """Return the sizes."""
        return {
            "stops": int((~self.is_zone).sum()),
            "zones": int(self.is_zone.sum()),
            "lines": np.unique(self.segments.line).size,
            "segments": self.segments.start.size,
            "walks": self.walks.start.size,
            "od_pairs": int(np.count_nonzero(self.trips.count)),
            "trips": float(self.trips.count.sum()),
            "units": {"time": "min"},
        }

    def relabelled(self, rng: RngBundle) -> Self:
        """Rename the stops, and shuffle them, the lines, the walks and the trips."""
        shuffled = rng.stream("relabel").permutation
        stops, last = shuffled(self.stop_ids.size), ~self.segments.continues
        old = np.argsort(stops)
        vehicle: Ints = np.cumsum(last) - last
        rows = np.argsort(shuffled(last.size)[vehicle], kind="stable")
        segments = replace(self.segments, pattern=vehicle.astype(str))
        return replace(
            self,
            stop_ids=np.strings.add("stop ", self.stop_ids[old]),
            is_zone=self.is_zone[old],
            change_time=self.change_time[old],
            segments=segments.renumbered(stops, rows),
            walks=self.walks.renumbered(stops, shuffled(self.walks.start.size)),
            trips=self.trips.renumbered(stops, shuffled(self.trips.start.size)),
        )
