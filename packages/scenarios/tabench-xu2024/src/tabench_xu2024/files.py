"""The files of a city's folder `03_AequilibraE_results`, which hold the instance as solved."""

from pathlib import Path

import numpy as np
from tabench import Demand, Floats, InputError, Network, Table, positions, read_bytes, read_table

# The header of an AequilibraE matrix with one core and one index. All numbers are little-endian.
_ZONE_COUNT_AT, _IDS_AT = 10, 252


def read_demand(path: Path) -> Demand:
    """Read `od_demand.aem`: the ids of the zones, then trips [origin, destination]."""
    data = read_bytes(path)
    zones = int.from_bytes(data[_ZONE_COUNT_AT : _ZONE_COUNT_AT + 4], "little")
    if len(data) != _IDS_AT + 8 * zones * (zones + 1):
        raise InputError(f"this is not one matrix of {zones:,} zones.", file=path)
    trips = np.frombuffer(data, "<f8", offset=_IDS_AT + 8 * zones).reshape(zones, zones)
    return Demand.from_matrix(np.frombuffer(data, "<i8", zones, _IDS_AT), trips)


def read_network(path: Path, demand: Demand) -> Network:
    """Read `network.csv`. As in the published runs, routes may pass through every node."""
    table = _table(path, "a_node b_node capacity free_flow_time a b direction link_id")
    if (two_way := table.integers("direction") != 1).any():
        raise table.error(int(two_way.argmax()), "this link does not run from a_node to b_node.")
    with table.located():
        return Network.from_links(
            table.integers("a_node"),
            table.integers("b_node"),
            zones=demand.zone_ids,
            free_flow_time=table.numbers("free_flow_time"),
            capacity=table.numbers("capacity"),
            alpha=table.numbers("a"),
            beta=table.numbers("b"),
            link_ids=table.integers("link_id"),
        )


def read_flows(path: Path, network: Network) -> Floats:
    """Read `assignment_result.csv` as flows [link]."""
    table, flows = _table(path, "link_id matrix_ab"), np.zeros(network.n_links)
    with table.located():
        links = positions(network.link_ids, table.integers("link_id"), "link")
    flows[links] = table.numbers("matrix_ab")
    return flows


def _table(path: Path, columns: str) -> Table:
    table = read_table(path, set(columns.split()).issubset)
    if table is None:
        raise InputError(f"there is no header with the columns {columns}.", file=path)
    return table
