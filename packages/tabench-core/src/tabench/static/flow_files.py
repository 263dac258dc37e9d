"""Files of link flows: `link_flows.csv`, and whatever an installed plugin reads."""

from collections.abc import Set
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tabench import plugins
from tabench.arrays import Floats, Ids
from tabench.delimited import Table, read_table
from tabench.errors import InputError
from tabench.road.matching import match_links, spreadsheet_text
from tabench.road.network import Network
from tabench.road.scenario import Scenario

_ALIASES = {
    alias: name
    for name, aliases in {
        "link_id": "link linkid",
        "from_node": "from fromnode from_node_id init_node tail a_node",
        "to_node": "to tonode to_node_id term_node head b_node",
        "flow": "flows volume",
    }.items()
    for alias in aliases.split()
}


def write_link_flows(
    path: str | PathLike[str], network: Network, flows: ArrayLike, costs: ArrayLike
) -> None:
    """Write flows and costs [link] as CSV, in the network's order and at full precision."""
    write_link_table(path, network, flow=flows, cost=costs)


def write_link_table(path: str | PathLike[str], network: Network, **named: ArrayLike) -> None:
    """Write columns of numbers [link] as CSV, after each link's id and nodes."""
    import pyarrow as pa
    from pyarrow import csv

    values = [np.asarray(column, np.float64) for column in named.values()]
    if any(column.shape != (network.n_links,) for column in values):
        raise ValueError(f"each column must have shape ({network.n_links},)")
    nodes, header = network.node_ids, ["link_id", "from_node", "to_node", *named]
    columns = [network.link_ids, nodes[network.tail], nodes[network.head], *values]
    table = pa.Table.from_arrays([_arrow(column) for column in columns], names=header)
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
    """Return flows [link] from a file in any installed format. Their values are not judged."""
    path = Path(path)
    if path.is_dir() and (path / "link_flows.csv").exists():
        path /= "link_flows.csv"
    if path.is_dir() or not path.exists():
        cause = "this folder has no link_flows.csv." if path.is_dir() else "there is no such file."
        raise InputError(cause, file=path)
    flows: Floats | None = plugins.hooks().hook.tabench_read_flows(path=path, scenario=scenario)
    if flows is None:
        raise InputError(
            "no installed plugin finds link flows in this file.",
            file=path,
            remedy="Give a table whose header names flow, and either link_id or from_node and "
            "to_node; or a file in a format whose plugin is installed.",
        )
    return flows


def read_flow_table(path: Path, network: Network) -> Floats | None:
    """Return flows [link] from delimited text, or None if it has no header that names them."""
    table = read_table(path, _is_header, _ALIASES)
    return None if table is None else table_flows(table, network)


def table_flows(table: Table, network: Network) -> Floats:
    """Return flows [link] from the columns `flow`, and `link_id` or `from_node` and `to_node`."""
    columns = table.columns
    values = table.numbers("flow")
    with table.located():
        links = match_links(
            network,
            link_ids=columns.get("link_id"),
            from_nodes=columns.get("from_node"),
            to_nodes=columns.get("to_node"),
        )
    flows = np.empty(network.n_links)
    flows[links] = values
    return flows


def _is_header(names: Set[str]) -> bool:
    return "flow" in names and ("link_id" in names or {"from_node", "to_node"} <= names)
