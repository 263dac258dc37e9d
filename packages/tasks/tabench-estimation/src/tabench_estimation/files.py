"""Tables of counts and of trips by slice: users' own, and those of a run folder."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from tabench import (
    Demand,
    Floats,
    InputError,
    Network,
    Selection,
    Table,
    key_columns,
    match_ids,
    read_table,
    shown,
    table_flows,
    write_columns,
)

from tabench_estimation.problems import Counts, find_cells

MAX_INTERVALS = 2000
_COUNTS = ("count", "counts", "obs_volume", "observed", "volume", "flow")  # By preference.
_PERIOD = dict.fromkeys(("day", "date"), "period")
_SLICED = ("slice", "o_zone_id", "d_zone_id", "volume")


def read_counts(path: Path, network: Network, *, within_day: bool) -> Counts:
    """Read a long table with a row for each sensor in each period, and interval."""
    table = read_table(
        path, lambda names: any(key_columns(names)) and bool(names & {*_COUNTS}), _PERIOD
    )
    if table is None or not table.lines:
        remedy = "Name the columns link_id (or from_node and to_node), count, and perhaps period."
        raise InputError("this is not a table of counts.", file=path, remedy=remedy)
    if within_day != ("interval" in table.columns):
        remedy = "Counts by interval are for estimation-dynamic, and others for estimation."
        has = "no" if within_day else "an"
        raise InputError(f"the counts have {has} interval column.", file=path, remedy=remedy)
    column, size = next(name for name in _COUNTS if name in table.columns), len(table.lines)
    numbers = table.numbers(column)
    if not (valid := np.isfinite(numbers) & (numbers >= 0)).all():
        row = int(valid.argmin())
        raise table.error(row, f"the count is {numbers[row]:g}.", "It must be finite, 0 or more.")
    intervals = table.integers("interval") if within_day else np.ones(size, np.int64)
    if not (valid := (intervals >= 1) & (intervals <= MAX_INTERVALS)).all():
        raise table.error(int(valid.argmin()), f"intervals are numbered 1 to {MAX_INTERVALS}.")

    periods = [name.casefold() for name in table.columns.get("period", [""] * size)]
    rows = defaultdict(list)
    for row, key in enumerate(zip(periods, intervals.tolist(), strict=True)):
        rows[key].append(row)
    # The numbers were read from the whole table, which shows best what a comma in them means.
    columns = {k: v for k, v in table.columns.items() if k not in _COUNTS}
    columns["count"] = [*map(repr, numbers.tolist())]
    found = {}
    for key, chosen in rows.items():
        cells = {name: [values[row] for row in chosen] for name, values in columns.items()}
        part = Table(path, cells, [table.lines[row] for row in chosen])
        try:
            export = table_flows(part, network, Selection(column="count"))
        except InputError as error:
            if "--where" in (error.remedy or ""):  # That option belongs to `certify`.
                error.remedy = "Tell a link's counts apart in a column named period."
            raise
        found[key] = np.flatnonzero(export.given), export.flows[export.given]

    sensors, values = np.unique(np.concatenate([links for links, _ in found.values()])), []
    for period in dict.fromkeys(periods):
        for interval in range(1, int(intervals.max()) + 1):
            links, counted = found.get((period, interval), (sensors[:0], numbers[:0]))
            if links.size < sensors.size:
                name = network.link_name(int(np.setdiff1d(sensors, links)[0]))
                when = f" in period {shown(period)}" * ("period" in table.columns)
                raise InputError(
                    f"{name} has no count{when}{f' in interval {interval}' * within_day}.",
                    file=path,
                    remedy="Give every sensor in every period, or leave out that sensor or period.",
                )
            values.append(counted)
    shape = (-1, int(intervals.max()), sensors.size) if within_day else (-1, sensors.size)
    return Counts(sensors, np.reshape(values, shape))


def write_counts(path: Path, network: Network, counts: Counts) -> None:
    """Write what `read_counts` reads."""
    *when, sensor = np.indices(counts.values.shape).reshape(counts.values.ndim, -1)
    columns = {name: at + 1 for name, at in zip(("period", "interval"), when, strict=False)}
    ids = network.roads.link_ids[counts.sensors[sensor]]
    write_columns(path, columns | {"link_id": ids, "count": counts.values.ravel()})


def write_slices(path: Path, cells: Demand, trips: Floats) -> None:
    """Write trips [slice, cell] as a long table."""
    start, cell = np.indices(trips.shape).reshape(2, -1)
    ends = cells.zone_ids[cells.origin[cell]], cells.zone_ids[cells.destination[cell]]
    write_columns(path, dict(zip(_SLICED, (start + 1, *ends, trips.ravel()), strict=True)))


def read_slices(path: Path, cells: Demand, slices: int) -> Floats:
    """Read what `write_slices` writes."""
    table = read_table(path, lambda names: names >= {*_SLICED})
    if table is None:
        raise InputError(f"no header names {', '.join(_SLICED)}.", file=path)
    with table.located():
        ends = [match_ids(cells.zone_ids, table.columns[name], "zone") for name in _SLICED[1:3]]
    start, cell = table.integers("slice") - 1, find_cells(cells, *ends)
    if not (valid := (cell >= 0) & (start >= 0) & (start < slices)).all():
        cause = f"a row needs an OD pair of the prior, and a slice from 1 to {slices}."
        raise table.error(int(valid.argmin()), cause)
    trips = np.zeros((slices, cells.trips.size))
    np.add.at(trips, (start, cell), table.numbers("volume"))
    return trips
