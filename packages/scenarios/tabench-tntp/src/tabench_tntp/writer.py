"""Writing TNTP files, at full precision and in the columns that other programs expect."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from tabench import Demand, Ids, InputError, Network, Scenario, atomic_path, located, shown

from tabench_tntp.network import COST_TAGS, UNIT_TAGS

_RENUMBER = "Write `tabench_tntp.renumbered(scenario).scenario` instead."


def write_scenario(
    scenario: Scenario,
    folder: str | PathLike[str],
    name: str = "scenario",
    *,
    overwrite: bool = False,
) -> dict[str, Path]:
    """Write `NAME_net.tntp`, `NAME_trips.tntp` and perhaps `NAME_node.tntp`; return them by role.

    Reading them back gives the same hash. What TNTP cannot hold is refused before any is written.
    """
    network = scenario.network
    if Path(name).name != name:
        raise InputError(f"the name {shown(name)} must not hold a folder.")
    _require_plain(scenario)
    texts = {"net": _network_lines(scenario), "trips": _trip_lines(scenario.demand)}
    if network.coordinates is not None:
        columns = {
            "node": network.node_ids,
            "x": network.coordinates[:, 0],
            "y": network.coordinates[:, 1],
        }
        texts["nodes"] = _table(columns, "", "\t;")
    paths = {role: Path(folder) / f"{name}_{role.replace('nodes', 'node')}.tntp" for role in texts}
    for path in paths.values():
        if path.exists() and not overwrite:
            raise InputError(
                "the file exists.", remedy="Choose another name, or pass overwrite=True.", file=path
            )
    for role, path in paths.items():
        _write(path, texts[role])
    return paths


def write_flows(
    path: str | PathLike[str], network: Network, flows: ArrayLike, costs: ArrayLike
) -> None:
    """Write a flow file of flows and costs [link]."""
    with located(Path(path)):
        nodes = _numbers(network.node_ids)
    columns = {"From": nodes[network.tail], "To": nodes[network.head]}
    columns |= {"Volume": np.asarray(flows, np.float64), "Cost": np.asarray(costs, np.float64)}
    _write(Path(path), _table(columns, "", ""))


def _numbers(node_ids: Ids) -> Ids:
    for text in node_ids.astype(str).tolist():
        if not re.fullmatch(r"[1-9][0-9]{0,17}", text):
            cause = f"TNTP cannot hold the node id {shown(text)}: its nodes are numbers from 1."
            raise InputError(cause, remedy=_RENUMBER)
    return node_ids.astype(np.int64)


def _require_plain(scenario: Scenario) -> None:
    network = scenario.network
    if type(scenario) is not Scenario:
        raise InputError(f"TNTP cannot hold a {type(scenario).__name__}.")
    if network.junctions is not None:
        cause = "TNTP cannot hold turn rules, or zones with several nodes, except as more links."
        raise InputError(cause, remedy=_RENUMBER)
    if network.preload.any():
        link = network.link_name(int(network.preload.argmax()))
        raise InputError(f"TNTP cannot hold preloads, and {link} has one.")
    for unit in scenario.units.model_dump().values():
        if not unit.isprintable() or "~" in unit or unit != unit.strip(" ;,"):
            raise InputError(f"TNTP cannot hold the unit {shown(unit)}.", remedy="Respell it.")
    nodes = _numbers(network.node_ids)
    rules = {
        "its nodes are in rising order": (np.diff(nodes) > 0).all(),
        "its zones are the nodes 1, 2 and so on": _counts_up(network.zone_ids)
        and _counts_up(nodes[network.zone_nodes]),
        "its links have the ids 1, 2 and so on": _counts_up(network.link_ids),
        "the nodes that routes may not pass through come first": not (
            network.through[:-1] & ~network.through[1:]
        ).any(),
        "every node has a link, or the nodes are numbered without gaps": _counts_up(nodes)
        or np.unique(np.r_[network.tail, network.head, network.zone_nodes]).size == nodes.size,
    }
    for rule, holds in rules.items():
        if not holds:
            raise InputError(f"TNTP holds a network only if {rule}.", remedy=_RENUMBER)


def _counts_up(ids: Ids) -> bool:
    return np.array_equal(ids.astype(str), np.arange(1, ids.size + 1).astype(str))


def _network_lines(scenario: Scenario) -> Iterator[str]:
    network = scenario.network
    nodes = network.node_ids.astype(np.int64)
    tags = {
        "NUMBER OF ZONES": network.n_zones,
        "NUMBER OF NODES": network.n_nodes,
        "FIRST THRU NODE": nodes[~network.through].max(initial=0) + 1,
        "NUMBER OF LINKS": network.n_links,
    }
    costs = scenario.costs.model_dump(exclude_defaults=True)
    tags |= {COST_TAGS[key]: 0.0 for key in ("toll_weight", "distance_weight")}
    tags |= {COST_TAGS[key]: value for key, value in costs.items()}
    units = scenario.units.model_dump(exclude_defaults=True)
    tags |= {UNIT_TAGS[key]: value for key, value in units.items()}
    credits = filter(None, (*scenario.info.citations, scenario.info.terms))
    columns = {
        "init_node": nodes[network.tail],
        "term_node": nodes[network.head],
        "capacity": network.capacity,
        "length": network.length,
        "free_flow_time": network.free_flow_time,
        "b": network.alpha,
        "power": network.beta,
        "speed": _attribute(network, "speed", "iuf"),
        "toll": network.toll,
        "link_type": _attribute(network, "link_type", "iu"),
    }
    comments = (f"~ {' '.join(text.split())}\n" for text in credits)
    return chain(_metadata(tags), comments, ["~"], _table(columns, "\t", "\t;"))


def _attribute(network: Network, name: str, kinds: str) -> Ids:
    column = network.attributes.get(name)
    usable = column is not None and column.dtype.kind in kinds
    return np.asarray(column) if usable else np.zeros(network.n_links, np.int64)


def _trip_lines(demand: Demand) -> Iterator[str]:
    total = float(demand.trips.sum())
    yield from _metadata({"NUMBER OF ZONES": demand.n_zones, "TOTAL OD FLOW": total})
    for origin, (start, stop) in enumerate(pairwise(demand.start.tolist()), 1):
        destinations = (demand.destination[start:stop] + 1).tolist()
        cells = [*map("{} : {!r};".format, destinations, demand.trips[start:stop].tolist())]
        rows = (" ".join(cells[first : first + 5]) for first in range(0, len(cells), 5))
        yield "\n".join([f"Origin {origin}", *rows, "\n"])


def _metadata(tags: Mapping[str, object]) -> list[str]:
    return [*(f"<{tag}> {value}\n" for tag, value in tags.items()), "<END OF METADATA>\n\n"]


def _table(columns: Mapping[str, Ids], start: str, end: str) -> Iterator[str]:
    rows = zip(*(map(repr, column.tolist()) for column in columns.values()), strict=True)
    return (start + "\t".join(row) + end + "\n" for row in chain([tuple(columns)], rows))


def _write(path: Path, lines: Iterable[str]) -> None:
    try:
        with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as stream:
            stream.writelines(lines)
    except OSError as error:
        raise InputError(f"cannot write the file: {error.strerror}.", file=path) from None
