"""A user's GMNS folder as a scenario."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from tabench import (
    Bools,
    CostConfig,
    Defect,
    Demand,
    Floats,
    InputError,
    Network,
    Scenario,
    ScenarioInfo,
    Turns,
    Units,
    format_spec,
    located,
    with_junctions,
)

from tabench_gmns import uses
from tabench_gmns.demand import read_demand
from tabench_gmns.discovery import files, only, required
from tabench_gmns.link_costs import check_lengths, is_polynomial
from tabench_gmns.links import Links, read_links
from tabench_gmns.movements import read_turns
from tabench_gmns.nodes import (
    BY_NODE_ID,
    Nodes,
    Zones,
    coordinates,
    is_total,
    listed_zones,
    read_nodes,
    refuse_totals,
    through_nodes,
)
from tabench_gmns.settings import Factors, read_settings
from tabench_gmns.tables import Index, amounts, texts
from tabench_gmns.zone_index import UnknownZoneError

_log = logging.getLogger("tabench")


def read_scenario(
    path: str | PathLike[str], factors: Mapping[str, object] | None = None
) -> Scenario:
    """Read a folder, or a link table and the files beside it."""
    path, factors = Path(path), factors or {}
    folder = path if path.is_dir() else path.parent
    given = read_settings(folder, factors)
    link_file = required(folder, "links", given.links, "link.csv") if path.is_dir() else path
    demand_file = required(folder, "demand", given.demand, "demand.csv or an OMX file")
    admitted = uses.names_of(given.use, folder)
    links = read_links(link_file, given, admitted, only(folder, "link_types", given.link_types))
    if is_polynomial(links.table):
        given = given.model_copy(update={"time_unit": given.time_unit or "unknown"})
    nodes = read_nodes(only(folder, "nodes", given.nodes), links)
    index = Index(nodes.names)
    starts, stops = (index.column(links.table, end, nodes.table.path.name) for end in links.ends)
    refuse_totals(nodes, np.append(starts, stops))
    tail = np.where(links.backward, stops[links.row], starts[links.row])
    head = np.where(links.backward, starts[links.row], stops[links.row])
    points = _coordinates(nodes)
    apart = np.zeros(1) if points is None else np.hypot(*(points[tail] - points[head]).T)
    check_lengths(links.table, links.values["length"], apart, given)

    zones, demand = _trips(demand_file, nodes, given)
    with located(link_file, lambda link: links.table.lines[links.row[link]]):
        through, by_convention = through_nodes(nodes, zones, links, given)
        served = np.flatnonzero(zones.of_node >= 0)
        roads = Network(
            node_ids=nodes.ids,
            through=through,
            zone_ids=zones.ids,
            zone_nodes=served[np.unique(zones.of_node[served], return_index=True)[1]],
            link_ids=links.ids,
            tail=tail,
            head=head,
            coordinates=points,
            attributes=links.attributes,
            junctions=None,
            **links.values,
        )
        turns = None
        if given.turns != "ignore":
            _refuse_other_turn_rules(links)
            if movements := only(folder, "movements", given.movements):
                turns = read_turns(movements, roads, links, (starts, stops), given, admitted)
        notes = [
            *_passing(roads, zones.of_node >= 0) * by_convention,
            *_stranded(roads, turns, given),
            *_left_out(folder, links, given),
        ]
        scenario = Scenario(
            network=with_junctions(roads, turns, zones.of_node),
            demand=demand,
            costs=CostConfig(**given.model_dump(include={*CostConfig.model_fields})),
            units=Units(
                time=given.time_unit or "min",
                length=given.length_unit or given.stated_length or "unknown",
                toll=given.toll_unit or "unknown",
            ),
            info=ScenarioInfo(
                name=format_spec(folder.resolve().name, factors),
                family=given.family,
                citations=tuple((given.citation or "").splitlines()),
                terms=given.terms,
                defects=tuple(notes),
            ),
        )
    for note in notes:
        _log.warning("%s: %s", folder, note.detail)
    return scenario


def _coordinates(nodes: Nodes) -> Floats | None:
    try:
        return coordinates(nodes)
    except InputError as error:  # No result depends on coordinates.
        _log.warning("Node coordinates are left out. %s", error)
        return None


def _trips(path: Path, nodes: Nodes, given: Factors) -> tuple[Zones, Demand]:
    zones = listed_zones(nodes, given)
    try:
        ids = nodes.ids if zones is None else zones.ids
        demand = read_demand(path, ids, matrix=given.matrix, lookup=given.lookup)
    except UnknownZoneError as error:
        if is_total(str(error.zone)):
            error.remedy = "Delete the row and the column of totals."
        elif zones is None:
            error.remedy = f"Zones are matched to the node ids of {nodes.table.path.name}."
        elif error.zone == "0" and given.zone_0 is None:
            error.remedy = "A zone_id of 0 means no zone, unless you add [zone_0=true]."
        else:
            error.remedy = f"Give a node that zone_id in {nodes.table.path.name}. {BY_NODE_ID}"
        raise
    if zones is not None:
        return zones, demand
    used = nodes.marked.copy()
    used[demand.origin] = used[demand.destination] = True
    if not used.any():
        raise InputError("there are no trips.", file=path)
    zone = np.where(used, np.cumsum(used) - 1, -1)
    ends = {"origin": zone[demand.origin], "destination": zone[demand.destination]}
    return Zones(ids[used], zone), replace(demand, zone_ids=ids[used], **ends)


def _refuse_other_turn_rules(links: Links) -> None:
    if rows := [i for i, cell in enumerate(texts(links.table, "restricted_turn_nodes")) if cell]:
        raise links.table.error(
            rows[0],
            "restricted_turn_nodes bans turns, but that column is not read.",
            "Move the bans to movement.csv, or do without any turn rules: [turns=ignore].",
        )


def _passing(roads: Network, is_zone: Bools) -> list[Defect]:
    """Say what a convention decided, if a route could gain by passing through a zone's node."""
    low, high = np.full(roads.n_nodes, roads.n_nodes), np.full(roads.n_nodes, -1)
    for here, there in ((roads.tail, roads.head), (roads.head, roads.tail)):
        np.minimum.at(low, here, there)
        np.maximum.at(high, here, there)
    both = np.isin(np.arange(roads.n_nodes), np.intersect1d(roads.tail, roads.head))
    if not (is_zone & both & (low < high)).any():
        return []
    if roads.through.all():
        detail = "No node is marked as a centroid, so routes may pass through the zones' nodes. "
        return [Defect("passable-zones", f"{detail}[centroids=zones] forbids that.")]
    detail = "Routes may not pass through the zones' nodes, as in GMNS-Plus. "
    return [Defect("implied-centroids", f"{detail}[centroids=off] allows that.")]


def _stranded(roads: Network, turns: Turns | None, given: Factors) -> Iterator[Defect]:
    if turns is None or given.turns is not None:
        return
    stuck = (turns.ruled & roads.through)[roads.head]
    stuck[turns.from_link] = False
    if stuck.any():
        yield Defect(
            "no-way-on",
            f"No movement leads on from {stuck.sum():,} links, such as "
            f"{roads.link_name(int(stuck.argmax()))}. If turns with no row are free, add "
            "[turns=exceptions].",
        )


def _left_out(folder: Path, links: Links, given: Factors) -> Iterator[Defect]:
    if closed := len(links.names) - np.unique(links.row).size:
        yield Defect("closed-links", f"Links closed to {given.use}, and left out: {closed:,}.")
    if unread := files(folder, "time_of_day"):
        yield Defect("time-of-day", f"{unread[0].name} is not read: the base values apply.")
    if (np.abs(amounts(links.table, f"vdf_phf{given.period or 1}", "vdf_phf") - 1) > 0).any():
        yield Defect("peak-hour-factor", "VDF_PHF is not read, and is not 1 on every link.")
