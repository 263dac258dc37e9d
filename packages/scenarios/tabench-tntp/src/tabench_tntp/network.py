"""The network file and the node file."""

import json
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import BaseModel
from tabench import (
    CostConfig,
    Ids,
    InputError,
    Network,
    Table,
    Units,
    check_size,
    read_bytes,
    validated,
)

from tabench_tntp.headings import heading
from tabench_tntp.text import TntpFile, open_tntp

M = TypeVar("M", bound=BaseModel)

COST_TAGS = {"law": "COST LAW", "toll_weight": "TOLL FACTOR", "distance_weight": "DISTANCE FACTOR"}
UNIT_TAGS = {"time": "TIME UNIT", "length": "LENGTH UNIT", "toll": "TOLL UNIT"}

_VALUES = ("capacity", "length", "free_flow_time", "alpha", "beta")
_COLUMNS = ("from_node", "to_node", *_VALUES, "speed", "toll", "link_type")
_NEEDED = 7  # The columns after these may be absent, or hold something else.


@dataclass(frozen=True)
class NetworkFile:
    """All that a network file says."""

    network: Network
    costs: CostConfig
    units: Units
    rows: Table  # One for each link.


def read_network(path: str | PathLike[str]) -> NetworkFile:
    """Read a network file. Links get the ids 1, 2, ... in the file's order."""
    file = open_tntp(Path(path))
    if file.holds_trips:
        raise file.error(
            file.start,
            "this is a trip table, not a network.",
            "Give the file that lists the links.",
        )
    zones, nodes, links = _sizes(file)
    first_through = file.count("FIRST THRU NODE")
    rows = _link_rows(file, links)
    tails, heads = rows.integers("from_node"), rows.integers("to_node")
    node_ids = _node_ids(rows, np.column_stack([tails, heads]), zones, nodes)
    if first_through > node_ids[-1] + 1:
        cause = f"<FIRST THRU NODE> is {first_through}, but the last node is {node_ids[-1]}."
        raise file.tag_error("FIRST THRU NODE", cause)
    values = {
        name: rows.numbers(name) for name in (*_VALUES, "toll", "preload") if name in rows.columns
    }
    with rows.located():
        network = Network.from_links(
            tails,
            heads,
            zones=np.arange(1, zones + 1),
            nodes=node_ids,
            centroids=node_ids[node_ids < first_through],
            **values,
        )
    others = [name for name in rows.columns if name not in (*_COLUMNS[:2], *values)]
    network = replace(network, attributes={name: _attribute(rows, name) for name in others})
    costs, units = _settings(file, CostConfig, COST_TAGS), _settings(file, Units, UNIT_TAGS)
    return NetworkFile(network, costs, units, rows)


def _sizes(file: TntpFile) -> tuple[int, int, int]:
    sizes = {kind: file.count(f"NUMBER OF {kind.upper()}") for kind in ("zones", "nodes", "links")}
    for kind, size in sizes.items():
        try:
            check_size(**(dict.fromkeys(sizes, 1) | {kind: size}))
        except InputError as error:
            raise file.tag_error(f"NUMBER OF {kind.upper()}", error.cause) from None
    zones, nodes, links = sizes.values()
    if zones > nodes:
        raise file.tag_error(
            "NUMBER OF ZONES",
            f"there are {zones:,} zones but only {nodes:,} nodes.",
            "Zones are the nodes from 1 to <NUMBER OF ZONES>.",
        )
    return zones, nodes, links


def _link_rows(file: TntpFile, links: int) -> Table:
    names = heading(file, _COLUMNS, _NEEDED)
    if names is None or names == list(_COLUMNS[:-1]):  # Some headings omit the last column.
        rows = file.table(_COLUMNS, len(names) if names else _NEEDED)
    else:
        rows = file.table(names)
    missing = [name for name in _COLUMNS[:_NEEDED] if name not in rows.columns and name != "length"]
    if missing:
        raise file.error(
            file.start,
            f"the heading above this row names no column for {', '.join(missing)}.",
            "Use these names: init_node term_node capacity length free_flow_time b power.",
        )
    if len(rows.lines) != links:
        raise file.tag_error(
            "NUMBER OF LINKS",
            f"<NUMBER OF LINKS> is {links:,}, but the file lists {len(rows.lines):,}.",
            "The file may be cut short. If it is whole, correct the tag.",
        )
    return rows


def _node_ids(rows: Table, ends: Ids, zones: int, nodes: int) -> Ids:
    """Return 1 to `nodes`; or ids with gaps, if there are exactly that many."""
    outside = (ends < 1) | (ends > nodes)
    if not outside.any():
        return np.arange(1, nodes + 1)
    named = np.union1d(ends, np.arange(1, zones + 1))
    if named.size == nodes and named[0] == 1:
        return named
    raise rows.error(
        int(outside.any(axis=1).argmax()),
        f"node {ends[outside][0]} is not among the nodes 1 to {nodes}.",
        "Correct the node, or <NUMBER OF NODES>.",
    )


def _attribute(rows: Table, name: str) -> Ids:
    for read in (rows.integers, rows.numbers):
        try:
            return read(name)
        except InputError:
            continue
    return np.array([cell[:100] for cell in rows.columns[name]])


def _settings(file: TntpFile, cls: type[M], tags: dict[str, str]) -> M:
    values = {}
    for key, tag in tags.items():
        if tag in file.tags:
            values[key] = file.value(tag).lower() if key == "law" else file.value(tag)
            try:
                validated(cls, values, f"<{tag}>")
            except InputError as error:
                raise file.tag_error(tag, error.cause, error.remedy) from None
    return cls(**values)


def with_coordinates(network: Network, path: str | PathLike[str]) -> Network:
    """Return the network with the coordinates of a node file, and NaN for nodes that it omits."""
    path = Path(path)
    ids, points = _geojson_nodes(path) if path.suffix.lower() == ".geojson" else _tntp_nodes(path)
    known = np.isin(ids, network.node_ids)
    coordinates = np.full((network.n_nodes, 2), np.nan)
    coordinates[np.searchsorted(network.node_ids, ids[known])] = points[known]
    return replace(network, coordinates=coordinates)


def _tntp_nodes(path: Path) -> tuple[Ids, Ids]:
    file, usual = open_tntp(path), ("node", "x", "y")
    names = heading(file, usual, 3)
    rows = file.table(names if names and set(usual) <= set(names) else usual)
    return rows.integers("node"), np.column_stack([rows.numbers("x"), rows.numbers("y")])


def _geojson_nodes(path: Path) -> tuple[Ids, Ids]:
    data = read_bytes(path)
    try:
        features = json.loads(data)["features"]
        ids = np.array([feature["properties"]["id"] for feature in features], np.int64)
        points = [feature["geometry"]["coordinates"][:2] for feature in features]
        return ids, np.array(points, np.float64).reshape(ids.size, 2)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise InputError("this is not GeoJSON of points that each have an id.", file=path) from None
