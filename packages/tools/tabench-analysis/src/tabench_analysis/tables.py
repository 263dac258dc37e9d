"""Answers as CSV, under the user's own ids, written a part at a time."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from tabench import Floats, Ids, InputError, Ints, atomic_path, spreadsheet_text

from tabench_analysis.analysis import Analysis
from tabench_analysis.routes import Routes

_ROWS = 50_000  # In one part.


def skim_tables(analysis: Analysis) -> Iterator[pa.Table]:
    """Yield the least cost between every two zones. It is empty where there is no route."""
    ids = analysis.scenario.network.zone_ids
    zones, step = _cells(ids), max(64, _ROWS // ids.size)
    for first in range(0, ids.size, step):
        costs = analysis.skims(ids[first : first + step]).ravel()
        origin, destination = np.divmod(np.arange(costs.size) + first * ids.size, ids.size)
        cost = pa.array(costs, mask=np.isinf(costs))
        yield pa.table(
            {"origin": zones.take(origin), "destination": zones.take(destination), "cost": cost}
        )


def pair_table(analysis: Analysis, cells: Ints, **named: Floats) -> pa.Table:
    """Return some cells of the demand, with their trips and further columns [cell]."""
    trips = analysis.scenario.demand.trips
    columns = {"trips": trips, **named}
    values = {name: pa.array(x[cells], mask=np.isnan(x[cells])) for name, x in columns.items()}
    return pa.table(_ends(analysis, cells) | values)


def link_table(analysis: Analysis, selected: Floats) -> pa.Table:
    """Return every link, with its whole flow and the selected part."""
    network = analysis.scenario.network.roads
    nodes, own = _cells(network.node_ids), slice(network.n_links)
    ends = {"from_node": nodes.take(network.tail), "to_node": nodes.take(network.head)}
    flows = {"link_flow": analysis.flows[own], "selected_flow": selected[own]}
    return pa.table({"link_id": _cells(network.link_ids)} | ends | flows)


def route_tables(analysis: Analysis, routes: Routes) -> Iterator[pa.Table]:
    """Yield the routes, with their link ids joined by semicolons."""
    texts = analysis.scenario.network.roads.link_ids.astype(str).tolist()
    quoted = (json.dumps(x, ensure_ascii=False) if {";", '"'} & set(x) else x for x in texts)
    ids = pa.array(map(spreadsheet_text, quoted), pa.string())
    for first in range(0, max(routes.flow.size, 1), _ROWS):
        start, rows = routes.start[first : first + _ROWS + 1], slice(first, first + _ROWS)
        links, offsets = routes.link[start[0] : start[-1]], start - start[0]
        own = links < len(ids)  # Turns add to the cost, but are not listed.
        listed = np.append(0, np.cumsum(own))[offsets], ids.take(links[own])
        columns = {
            "flow": routes.flow[rows],
            "cost": np.add.reduceat(analysis.costs[links], offsets[:-1]),
            "links": pc.binary_join(pa.LargeListArray.from_arrays(*listed), ";"),
        }
        yield pa.table(_ends(analysis, routes.cell[rows]) | columns)


def write_csv(tables: Iterable[pa.Table], path: Path | None) -> None:
    """Write the parts of one table to a file, whole or not at all, or else to standard output."""
    with ExitStack() as stack:
        try:
            draft = path and stack.enter_context(atomic_path(path))
            stream = stack.enter_context(draft.open("wb")) if draft else sys.stdout.buffer
        except OSError as error:
            raise InputError(f"cannot write the file: {error.strerror}.", file=path) from None
        for part, table in enumerate(tables):
            if part == 0:
                stream.write(",".join(table.column_names).encode() + b"\n")
            csv.write_csv(table, stream, csv.WriteOptions(include_header=False))


def _ends(analysis: Analysis, cells: Ints) -> dict[str, pa.Array]:
    demand = analysis.scenario.demand
    zones = _cells(demand.zone_ids)
    return {name: zones.take(getattr(demand, name)[cells]) for name in ("origin", "destination")}


def _cells(ids: Ids) -> pa.Array:
    return pa.array([*map(spreadsheet_text, ids.tolist())] if ids.dtype.kind == "U" else ids)
