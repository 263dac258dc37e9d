"""Files of link flows: `link_flows.csv`, and whatever an installed plugin reads."""

from collections.abc import Set
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tabench import plugins
from tabench.arrays import Floats, Ids
from tabench.contracts.diagnosis import Selection
from tabench.delimited import column_name, located, read_table
from tabench.errors import InputError
from tabench.road.matching import spreadsheet_text
from tabench.road.network import Network
from tabench.road.scenario import Scenario
from tabench.static.flow_columns import flow_quantities, key_columns
from tabench.static.flow_tables import FlowExport, table_flows


def write_link_flows(
    path: str | PathLike[str], network: Network, flows: ArrayLike, costs: ArrayLike
) -> None:
    """Write flows and costs [link] as CSV, in the network's order and at full precision."""
    write_link_table(path, network, flow=flows, cost=costs)


def write_link_table(path: str | PathLike[str], network: Network, **named: ArrayLike) -> None:
    """Write columns of numbers [link] as CSV, after each link's id and nodes; not the turns."""
    values = [np.asarray(column, np.float64) for column in named.values()]
    if any(column.shape not in ((network.n_links,), (network.n_roads,)) for column in values):
        raise ValueError(f"each column must have shape ({network.n_links},)")
    network, values = network.roads, [column[: network.n_roads] for column in values]
    nodes, header = network.node_ids, ["link_id", "from_node", "to_node", *named]
    columns = [network.link_ids, nodes[network.tail], nodes[network.head], *values]
    write_columns(path, dict(zip(header, columns, strict=True)))


def write_columns(path: str | PathLike[str], columns: dict[str, Ids]) -> None:
    """Write columns of ids or numbers as CSV."""
    import pyarrow as pa
    from pyarrow import csv

    header = [*columns]
    table = pa.Table.from_arrays([*map(_arrow, columns.values())], names=header)
    with Path(path).open("wb") as stream:
        stream.write(",".join(header).encode() + b"\n")
        csv.write_csv(table, stream, csv.WriteOptions(include_header=False, batch_size=8192))


def _arrow(column: Ids) -> Any:
    # Built from buffers, because `pyarrow.array` imports pandas wherever that is installed.
    import pyarrow as pa

    if column.dtype.kind == "U":
        texts = [spreadsheet_text(text).encode() for text in column.tolist()]
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        kind, buffers = pa.large_string(), [offsets, b"".join(texts)]
    else:
        kind, buffers = pa.from_numpy_dtype(column.dtype), [np.ascontiguousarray(column)]
    return pa.Array.from_buffers(kind, column.size, [None, *map(pa.py_buffer, buffers)])


def read_link_flows(path: str | PathLike[str], scenario: Scenario) -> Floats:
    """Return flows [link] from a file that lists every link. Their values are not judged."""
    path = _flow_file(Path(path))
    with located(path):
        return read_flow_export(path, scenario).complete(scenario.network)


def read_flow_export(
    path: str | PathLike[str], scenario: Scenario, selection: Selection | None = None
) -> FlowExport:
    """Read a file in any installed format. Links that it leaves out get no flow."""
    path, selection = _flow_file(Path(path)), selection or Selection()
    found: FlowExport | Floats | None = plugins.hooks().hook.tabench_read_flows(
        path=path, scenario=scenario, selection=selection
    )
    if found is None:
        raise InputError(
            "no installed plugin finds link flows in this file.",
            file=path,
            remedy="Give a table whose header names flow, and either link_id or from_node and "
            "to_node; or a file in a format whose plugin is installed.",
        )
    if isinstance(found, FlowExport):
        return found
    if selection:
        raise InputError("this format has no columns or rows to choose among.", file=path)
    return FlowExport(found, np.ones(len(found), np.bool_), matched_by="the format's own rule")


def read_flow_table(path: Path, network: Network, selection: Selection) -> FlowExport | None:
    """Read delimited text, or return None if it has no header that names links."""
    named = {column_name(selection.column or "")} - {""}

    def names_links(names: Set[str]) -> bool:
        return len(names) > 1 and any(key_columns(names))

    def names_flows(names: Set[str]) -> bool:
        return names_links(names) and bool(named & names or flow_quantities(names))

    table = read_table(path, names_flows) or read_table(path, names_links)
    return None if table is None else table_flows(table, network, selection)


def _flow_file(path: Path) -> Path:
    if path.is_dir() and (path / "link_flows.csv").exists():
        return path / "link_flows.csv"
    if path.is_dir() or not path.exists():
        cause = "this folder has no link_flows.csv." if path.is_dir() else "there is no such file."
        raise InputError(cause, file=path)
    return path
