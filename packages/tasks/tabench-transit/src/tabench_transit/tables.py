"""What the readers share: tables with the usual headings, and the trips."""

from collections.abc import Set
from pathlib import Path

import numpy as np
from tabench import Ids, InputError, Table, positions, read_table

from tabench_transit.scenario import Trips

MAX_ID_LENGTH = 255
_SPELLINGS = {
    "from": "from_stop from_stop_id from_node origin origin_stop o_zone_id",
    "to": "to_stop to_stop_id to_node destination destination_stop d_zone_id",
    "line": "line_id route route_id",
    "pattern": "direction direction_id",
    "stop": "stop_id",
    "zone": "zone_id",
    "time": "travel_time travel_time_min time_min minutes",
    "headway": "headway_min",
    "dwell": "dwell_time dwell_min",
    "trips": "demand volume passengers",
}
_ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}


def table_with(path: Path, *headers: Set[str]) -> Table | None:
    """Read a table that has all the columns of one of `headers`."""
    return read_table(path, lambda names: any(header <= names for header in headers), _ALIASES)


def table_of(path: Path, *names: str) -> Table:
    """Read a table that must have these columns."""
    if table := table_with(path, set(names)):
        return table
    raise InputError(f"no line has the headings {', '.join(names)}.", file=path)


def ids(table: Table, name: str) -> Ids:
    """Return a column of ids, which are text."""
    for row, cell in enumerate(table.columns[name]):
        if not 0 < len(cell) <= MAX_ID_LENGTH:
            fault = f"longer than {MAX_ID_LENGTH} characters" if cell else "empty"
            raise table.error(row, f"'{name}' is {fault}.")
    cells = table.columns[name]
    if all(cell.endswith(".0") and cell[:-2].isdecimal() for cell in cells):
        cells = [cell[:-2] for cell in cells]  # Whole numbers, saved from a column of floats.
    return np.array(cells, np.str_)


def trip_table(path: Path) -> Table:
    """Read a table of trips."""
    return table_of(path, "from", "to", "trips")


def trips_between(stops: Ids, table: Table) -> Trips:
    """Return the trips of a table, all of whose ends must be among these stops."""
    with table.located():
        start, end = (positions(stops, ids(table, name), "stop") for name in ("from", "to"))
        return Trips(start=start, end=end, count=table.numbers("trips"))
