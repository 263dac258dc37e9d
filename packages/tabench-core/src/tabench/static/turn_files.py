"""`turn_flows.csv`: a run's flows on the internal links, so that it can be certified again."""

from pathlib import Path

import numpy as np

from tabench.arrays import Floats
from tabench.delimited import read_table
from tabench.errors import InputError
from tabench.road.network import Network
from tabench.static.flow_files import write_columns


def write_turn_flows(path: Path, network: Network, flows: Floats, costs: Floats) -> None:
    """Write each turn's node and links. A link is blank where it could be any, or none."""
    junctions, own = network.junctions, network.n_roads
    assert junctions is not None
    links = np.append(network.roads.link_ids.astype(str), "")
    tail, head = network.tail[own:], network.head[own:]
    kinds = np.select([~network.through[tail], ~network.through[head]], ["start", "end"], "turn")
    columns = {
        "turn": np.arange(1, tail.size + 1),
        "kind": kinds,
        "node_id": network.node_ids[junctions.node[np.maximum(tail, head)]],
        "ib_link_id": links[junctions.from_link],
        "ob_link_id": links[junctions.to_link],
    }
    write_columns(path, columns | {"flow": flows[own:], "cost": costs[own:]})


def read_turn_flows(path: Path, network: Network) -> Floats:
    """Return the flows [internal link] that `write_turn_flows` wrote."""
    table = read_table(path, lambda names: {"turn", "flow"} <= names)
    turns = table.integers("turn") if table else np.empty(0, np.int64)
    expected = np.arange(1, network.n_links - network.n_roads + 1)
    if table is None or not np.array_equal(np.sort(turns), expected):
        remedy = "Certify link_flows.csv alone."
        raise InputError("these are not this scenario's turns.", remedy=remedy, file=path)
    return table.numbers("flow")[np.argsort(turns)]
