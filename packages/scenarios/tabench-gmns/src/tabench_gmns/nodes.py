"""The node table: where each zone's trips start and end, and where routes may not pass."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tabench import Bools, Floats, Ids, InputError, Ints, Table, check_size, shown

from tabench_gmns.links import Links
from tabench_gmns.settings import Factors
from tabench_gmns.tables import (
    amounts,
    as_ids,
    filled,
    heading,
    id_column,
    label,
    open_table,
    own_id,
    plain_id,
    texts,
    truths,
)

_ID = ("node_id", "node", "n", "id")
_TOTAL = re.compile(r"(grand ?|sub-? ?)?(totals?|sum)\W*")
BY_NODE_ID = "If the demand's zones are node ids, add [zones=node_id] after the path."


@dataclass(frozen=True)
class Nodes:
    """A node table."""

    table: Table
    names: list[str]  # [node]
    ids: Ids  # [node]
    marked: Bools  # [node] Whether the table calls it a centroid.


@dataclass(frozen=True)
class Zones:
    """The zones, and the nodes at which their trips may start and end."""

    ids: Ids  # [zone]
    of_node: Ints  # [node] -> zone, or -1


def read_nodes(path: Path | None, links: Links) -> Nodes:
    """Read the node table. With none, the nodes are the links' ends, in order."""
    if path is None:
        ends = {own_id(cell) for name in links.ends for cell in links.table.columns[name]} - {""}
        cells = np.sort(as_ids([*ends])).astype(str).tolist()
        table, names = Table(links.table.path, {}, [1] * len(cells)), cells
    else:
        table = open_table(path, _ID)
        names = id_column(table, str(heading(table, *_ID)))
    marked = np.array([label(cell) == "centroid" for cell in texts(table, "node_type")], np.bool_)
    with table.located():
        check_size(len(names), 1, 1)
        return Nodes(table, names, as_ids(names), marked | (truths(table, "is_centroid") == 1))


def is_total(cell: str) -> bool:
    """Say whether a cell is what spreadsheets call a row or column of totals."""
    return bool(_TOTAL.fullmatch(label(cell)))


def refuse_totals(nodes: Nodes, linked: Ints) -> None:
    """Refuse a node outside `linked` that is called a total, or whose id alone is no number."""
    words = [row for row, name in enumerate(nodes.names) if not name.lstrip("-").isdigit()]
    for row in np.setdiff1d(np.array(words, np.int64), linked).tolist():
        if len(words) == 1 or is_total(nodes.names[row]):
            cause = f"{shown(nodes.names[row])} is on no link, and looks like totals or a note."
            raise nodes.table.error(row, cause, "Delete this row.")


def coordinates(nodes: Nodes) -> Floats | None:
    """Return [node, 2], or None unless every node has its two."""
    axes = (("x_coord", "x", "lon", "longitude"), ("y_coord", "y", "lat", "latitude"))
    points = np.column_stack([amounts(nodes.table, *names, signed=True) for names in axes])
    return points if np.isfinite(points).all() else None


def listed_zones(nodes: Nodes, given: Factors) -> Zones | None:
    """Return the zones of the column zone_id, or None if the demand's zones are node ids."""
    cells = [cell and plain_id(cell) for cell in texts(nodes.table, "zone_id", "zone", "taz")]
    # The dialects write 0 for no zone. It is a zone if it has one node, and others have blanks.
    lone = cells.count("0") == 1 and ("" in cells or nodes.names[cells.index("0")] == "0")
    none = {""} if (lone if given.zone_0 is None else given.zone_0) else {"", "0"}
    places = {
        name: place for place, name in enumerate(dict.fromkeys(x for x in cells if x not in none))
    }
    if given.zones == "node_id" or not places:
        return None
    with nodes.table.located():
        check_size(1, 1, len(places))
        ids = as_ids([*places])
    zone = np.array([places.get(cell, -1) for cell in cells])
    if given.zones != "any_node":
        same = np.array([a == b for a, b in zip(cells, nodes.names, strict=True)])
        zone = _centroids_only(nodes, zone, same & (zone >= 0), given)
    # The writer keeps an order of zones that is not that of their nodes.
    rank = np.zeros(ids.size)
    rank[zone[zone >= 0]] = filled(amounts(nodes.table, "zone_order"), np.inf)[zone >= 0]
    order = np.argsort(rank, kind="stable")
    return Zones(ids[order], np.append(np.argsort(order), -1)[zone])


def _centroids_only(nodes: Nodes, zone: Ints, same: Bools, given: Factors) -> Ints:
    """In a zone that has a centroid, the other nodes only lie there."""
    chosen = nodes.marked & (zone >= 0)
    unmarked = (zone >= 0) & ~np.isin(zone, zone[chosen])
    crowded = unmarked & (np.bincount(zone + 1)[zone + 1] > 1)
    if given.zones == "centroid":
        chosen |= same & unmarked
    elif 2 * np.count_nonzero(same & crowded) > np.unique(zone[crowded]).size:
        row = int((same & crowded).argmax())
        raise nodes.table.error(
            row,
            f"zone {shown(nodes.names[row])} has several nodes, and this one has the zone's id. "
            "Its trips could start at this node only, or at any of them.",
            f"{BY_NODE_ID} Otherwise add [zones=centroid] or [zones=any_node].",
        )
    return np.where(chosen | ~np.isin(zone, zone[chosen]), zone, -1)


def through_nodes(nodes: Nodes, zones: Zones, links: Links, given: Factors) -> tuple[Bools, bool]:
    """Return [node] whether routes may pass through it, and whether a convention decided that."""
    is_zone = zones.of_node >= 0
    if given.centroids is not None:
        barred = {"marked": nodes.marked, "zones": is_zone | nodes.marked}
        return ~barred.get(given.centroids, np.zeros_like(is_zone)), False
    if given.first_through_node is not None:
        if nodes.ids.dtype.kind == "U":
            raise InputError("first_through_node needs node ids that are whole numbers.")
        return (nodes.ids >= given.first_through_node) & ~nodes.marked, False
    if nodes.marked.any() or is_zone.all():
        return ~nodes.marked, False
    # GMNS-Plus lists its centroids first, under their zones' ids.
    columns = links.table.columns
    plus = "vdf_alpha" in columns and "directed" not in columns
    first = np.array_equal(nodes.ids[: is_zone.sum()].astype(str), zones.ids.astype(str))
    return ~(is_zone & plus & first), True
