"""A folder of lines, trips, and perhaps walks and zone connectors."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field
from tabench import (
    Component,
    Floats,
    Ids,
    InputError,
    ScenarioInfo,
    Table,
    located,
    positions,
    shown,
    validated,
)

from tabench_transit.discovery import find, required, scenario_name
from tabench_transit.route_sets import read_route_set
from tabench_transit.scenario import LONGEST, SHORTEST_HEADWAY, Segments, TransitScenario, Walks
from tabench_transit.tables import ids, table_of, table_with, trip_table, trips_between

Columns = dict[str, Any]  # Those of `Segments`, with ids for stops, and the table's `row`.


class Options(Component):
    """The factors of a folder of line tables."""

    lines: str | None = None
    links: str | None = None
    demand: str | None = None
    walks: str | None = None
    connectors: str | None = None
    route_set: str | int | None = None
    headway: float | None = Field(default=None, ge=SHORTEST_HEADWAY, le=LONGEST)


def read_line_tables(path: Path, factors: Mapping[str, object]) -> TransitScenario:
    """Return the scenario of a folder, or of a file of lines and the files beside it."""
    options = validated(Options, factors, "a folder of transit lines")
    folder = path if path.is_dir() else path.parent
    file = required(folder, "lines", options.lines) if path.is_dir() else path
    table = table_with(file, {"line", "from", "to", "time"}, {"line", "stops"})
    if table and options.route_set is not None:
        raise InputError("route_set is given, but this is one table of lines.", file=file)
    table = table or read_route_set(file, options.route_set)
    if not table.lines:
        raise InputError("there are no lines below the headings.", file=file)
    if "stops" in table.columns:
        columns = _along_links(table, required(folder, "links", options.links))
    else:
        columns = _as_listed(table)
    rows = columns.pop("row")

    stops = np.union1d(columns["start"], columns["end"])
    ways: list[tuple[Table, str, str]] = []  # Tables of walks, with the headings of their ends.
    demand, zones = trip_table(required(folder, "demand", options.demand)), stops[:0]
    if found := find(folder, "connectors", options.connectors):
        connectors = table_of(found, "zone", "stop", "time")
        zones = ids(connectors, "zone")
        if (both := np.flatnonzero(np.isin(zones, stops))).size:
            cause = f"{zones[both[0]]} is both a zone and a stop."
            raise connectors.error(int(both[0]), cause, "Give zones their own ids, such as Z1.")
        ways += [(connectors, "zone", "stop"), (connectors, "stop", "zone")]
    if found := find(folder, "walks", options.walks):
        walks = table_of(found, "from", "to", "time")
        ways.append((walks, "from", "to"))
        # A place with no line must have trips, so that a misspelt stop is not taken for one.
        walked, wanted = ([ids(t, "from"), ids(t, "to")] for t in (walks, demand))
        places = np.intersect1d(walked, wanted)
        stops = np.union1d(stops, np.setdiff1d(places, zones))
    n_stops, stops = stops.size, np.append(stops, np.unique(zones))

    columns |= {name: positions(stops, columns[name], "stop") for name in ("start", "end")}
    with located(file, lambda segment: table.lines[rows[segment]]):
        return TransitScenario(
            stop_ids=stops,
            is_zone=np.arange(stops.size) >= n_stops,
            segments=Segments(**columns, headway=_headways(table, options.headway)[rows]),
            walks=_walks(ways, stops),
            trips=trips_between(stops, demand),
            info=ScenarioInfo(name=scenario_name(path, factors)),
        )


def _walks(ways: list[tuple[Table, str, str]], stops: Ids) -> Walks:
    parts = [Walks().columns()]
    for table, *ends in ways:
        with table.located():
            start, end = (positions(stops, ids(table, name), "stop") for name in ends)
            parts.append(Walks(start=start, end=end, time=table.numbers("time")).columns())
    return Walks(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _vehicles(table: Table) -> list[tuple[str, str]]:
    """Return each row's line and pattern."""
    patterns = table.columns.get("pattern", [""] * len(table.lines))
    return list(zip(table.columns["line"], patterns, strict=True))


def _filled(table: Table, name: str, cells: list[str]) -> Floats:
    return replace(table, columns={**table.columns, name: cells}).numbers(name)


def _headways(table: Table, given: float | None) -> Floats:
    """Return the headway of each row. An empty cell repeats the line's last."""
    if ("headway" in table.columns) == (given is not None):
        raise InputError(
            "the headway is given both here and in brackets." if given else "there is no headway.",
            remedy="Give either a column 'headway' in minutes, or one for all lines: [headway=10].",
            file=table.path,
        )
    if given:
        return np.full(len(table.lines), given)
    last: dict[tuple[str, str], str] = {}
    cells = []
    for vehicle, cell in zip(_vehicles(table), table.columns["headway"], strict=True):
        last[vehicle] = cell or last.get(vehicle, "")
        cells.append(last[vehicle])
    return _filled(table, "headway", cells)


def _as_listed(table: Table) -> Columns:
    """Read one segment from each row, and put those of a line together."""
    vehicles, first = _vehicles(table), dict[tuple[str, str], int]()
    rows = np.argsort([first.setdefault(v, len(first)) for v in vehicles], kind="stable")
    columns = {
        "line": ids(table, "line"),
        "pattern": np.array([pattern for _, pattern in vehicles]),
        "start": ids(table, "from"),
        "end": ids(table, "to"),
        "time": table.numbers("time"),
    }
    if unclear := [name for name in table.columns if "dwell" in name and name != "dwell"]:
        cause = f"the column {shown(unclear[0])} is not understood."
        raise InputError(cause, remedy="Call it dwell, and give minutes.", file=table.path)
    if "dwell" in table.columns:
        columns["dwell"] = _filled(table, "dwell", [c or "0" for c in table.columns["dwell"]])
    return {name: values[rows] for name, values in columns.items()} | {"row": rows}


def _along_links(table: Table, path: Path) -> Columns:
    """Read one line from each row. It runs both ways, with the times of the links."""
    links, times = table_of(path, "from", "to", "time"), dict[tuple[str, str], float]()
    pairs = zip(ids(links, "from").tolist(), ids(links, "to").tolist(), strict=True)
    for row, (pair, time) in enumerate(zip(pairs, links.numbers("time"), strict=True)):
        if not 0 <= time <= LONGEST:
            raise links.error(row, f"time is {time:g}; it must be from 0 to {LONGEST:g}.")
        if times.setdefault(pair, time) != time:
            raise links.error(row, "an earlier row gives this link another time.")
    segments, seen = [], set()
    for row, (line, text) in enumerate(
        zip(ids(table, "line"), table.columns["stops"], strict=True)
    ):
        stops = re.split(r"\s*[-–]\s*", text)
        if len(stops) < 2:
            raise table.error(row, f"the stops are {shown(text)}.", "Write them like 1-2-3.")
        if line in seen:
            raise table.error(row, f"line {line} is listed twice.", "Each row runs both ways.")
        seen.add(line)
        for pattern, calls in (("out", stops), ("back", stops[::-1])):
            for start, end in pairwise(calls):
                if (start, end) not in times:
                    cause = f"{path.name} has no link from {shown(start)} to {shown(end)}."
                    raise table.error(row, cause, "A line runs both ways, and needs both links.")
                segments.append((row, line, pattern, start, end, times[start, end]))
    names = ("row", "line", "pattern", "start", "end", "time")
    return dict(zip(names, map(np.array, zip(*segments, strict=True)), strict=True))
