"""Trip tables as text: long, with a row for each OD pair, or square, with one for each origin."""

import io
import logging
import re
from bisect import bisect_right
from itertools import islice
from pathlib import Path

import numpy as np
from tabench import (
    Bools,
    Demand,
    InputError,
    RowError,
    check_size,
    column_name,
    located,
    possible_headers,
    read_bytes,
    shown,
)

from tabench_gmns.blocks import Block, Layout
from tabench_gmns.tables import plain_id
from tabench_gmns.zone_index import Cells, UnknownZoneError, require_distinct, unknown_zone

_ORIGIN = (
    "o_zone_id o_zone origin origin_id origin_zone orig orig_taz o_taz otaz o_id o from_zone from"
)
_DESTINATION = (
    "d_zone_id d_zone destination destination_id destination_zone dest dest_taz d_taz dtaz d_id d "
    "to_zone to"
)
_TRIPS = {"volume", "trips", "demand", "flow", "total", "value", "od_number", "ton"}
_HEAD_BYTES = 1 << 23

_log = logging.getLogger("tabench")


def read_trip_table(path: Path, cells: Cells, column: str | None) -> Demand:
    """Read either form. `column` chooses the trips of a long table."""
    data = read_bytes(path)
    if not data or data.isspace():
        raise InputError("the file is empty.")
    raw = [m[0] for m in islice(re.finditer(rb"[^\r\n]*(?:\r\n?|\n|$)", data[:_HEAD_BYTES]), 400)]
    lines = [line.decode("utf-8-sig", "replace") for line in raw]
    previous: dict[str, tuple[int, list[str]]] = {}  # By separator, the last line with cells.
    for number, separator, row in possible_headers(io.StringIO("".join(lines), newline="")):
        row = [cell.strip() for cell in row]
        names = [*map(column_name, row)] if len(row) < 500 else []
        if ends := _end_columns(names):
            values = [_trip_column(names, ends, column, number)]
            start = sum(map(len, raw[:number]))
            return _long(
                Layout(path, data, number, start, separator, len(row), ends, values), cells
            )
        above, heads = previous.get(separator, (0, []))
        if zones := _square_zones(heads, row):
            start, values = sum(map(len, raw[:above])), [*range(1, len(zones) + 1)]
            layout = Layout(path, data, above, start, separator, len(row), [0], values)
            return _square(layout, zones, cells)
        if any(row):
            previous[separator] = number, row
    if any("\ufffd" in line for line in lines):
        raise InputError("this is not UTF-8 text.", remedy="Save it as UTF-8 CSV, or as OMX.")
    raise InputError(
        "no header of a trip table was found.",
        remedy="Head the columns o_zone_id, d_zone_id and volume; or give a square matrix with "
        "the zone ids in its first row and its first column.",
    )


def _end_columns(names: list[str]) -> list[int]:
    found = [
        [names.index(x) for x in known.split() if x in names] for known in (_ORIGIN, _DESTINATION)
    ]
    # A title such as "Trips from zone to zone" has these words too.
    plain = all(found) and not (
        names[found[0][0]] == "from" and len(set(names) - _TRIPS - {""}) > 2
    )
    return [found[0][0], found[1][0]] if plain and len(set(names) - {""}) > 2 else []


def _trip_column(names: list[str], ends: list[int], chosen: str | None, line: int) -> int:
    others = [i for i, name in enumerate(names) if name and i not in ends]
    known = [i for i in others if names[i] in ({column_name(chosen)} if chosen else _TRIPS)]
    if len(found := known or ([] if chosen else others)) != 1:
        raise InputError(
            f"which column holds the trips? There are: {', '.join(names[i] for i in others)}.",
            remedy="Choose one: [matrix=NAME].",
            line=line,
        )
    return found[0]


def _square_zones(heads: list[str], row: list[str]) -> list[str]:
    """Return the zones of a line, if the next line starts with one of them and is as long."""
    zones = [*heads]
    while zones and not zones[-1]:
        zones.pop()
    # R leaves out the corner cell.
    zones = zones if len(row) == len(heads) + 1 and heads and heads[0] else zones[1:]
    fits = len(zones) > 1 and all(zones) and len(row) - len(heads) in (0, 1)
    return zones if fits and plain_id(row[0]) in map(plain_id, zones) else []


def _long(layout: Layout, cells: Cells) -> Demand:
    parts: list[tuple[Block, Bools]] = []
    starts, blanks = [], 0
    for block in layout.blocks():
        ends, values, empty = block.read()
        origin, destination = (cells.places(names)[codes] for names, codes in ends)
        trips, known = values[:, 0], (origin >= 0) & (destination >= 0)
        if (lost := ~known & (trips != 0)).any():
            row = int(lost.argmax())
            names, codes = ends[int(origin[row] >= 0)]
            error = unknown_zone(names[codes[row]])
            error.file, error.line = layout.path, block.line(row)
            raise error
        parts.append((block, known))
        starts.append(cells.size)
        cells.add(origin[known], destination[known], trips[known])
        blanks += empty

    def line_of(cell: int) -> int:
        part = bisect_right(starts, cell) - 1
        block, known = parts[part]
        return block.line(int(np.flatnonzero(known)[cell - starts[part]]))

    with located(layout.path, line_of):
        demand = cells.demand()
    if blanks:
        _log.warning("%s: %s rows have no number, and count as 0.", layout.path, f"{blanks:,}")
    return demand


def _square(layout: Layout, zones: list[str], cells: Cells) -> Demand:
    with located(layout.path, lambda _: layout.header):
        check_size(1, 1, len(zones))
        require_distinct(zones, "the header")
    waiting = dict.fromkeys(map(plain_id, zones))
    for block in layout.blocks():
        [(names, codes)], trips, _ = block.read()
        rows = [names[code] for code in codes.tolist()]
        try:
            with located(layout.path, block.line):
                for row, name in enumerate(map(plain_id, rows)):
                    if waiting.pop(name, True):
                        cause = f"the zone {shown(name)} has a row already, or has no column."
                        raise RowError(cause, row=row, remedy="Give each zone one of each.")
                cells.add_rows(rows, zones, trips)
        except UnknownZoneError as error:
            error.line = layout.header
            raise
    if waiting:
        raise InputError(
            f"{len(waiting):,} of the {len(zones):,} zones in this header have no row, such as "
            f"{shown(next(iter(waiting)))}.",
            remedy="Check that the file is whole, and delete any column of totals.",
            line=layout.header,
        )
    return cells.demand()
