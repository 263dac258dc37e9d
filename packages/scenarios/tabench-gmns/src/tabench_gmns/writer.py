"""Writing a GMNS folder that reads back to the same hash."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tabench import Bools, Ids, InputError, Network, Scenario, reverse_links, turns_of, zones_of

from tabench_gmns.demand import write_demand
from tabench_gmns.folder import read_scenario
from tabench_gmns.links import ATTRIBUTES
from tabench_gmns.tables import as_ids, write_csv
from tabench_gmns.units import size

_COLUMNS = {
    "length": "length",
    "capacity": "capacity",
    "toll": "toll",
    "free_flow_time": "vdf_fftt",
    "alpha": "vdf_alpha",
    "beta": "vdf_beta",
    "preload": "preload",
}
_SPELLED = {"mi": "mile", "km": "kilometer", "m": "meter", "ft": "foot"}

_log = logging.getLogger("tabench")


def write_scenario(
    scenario: Scenario, folder: str | PathLike[str], *, omx: bool = False
) -> list[Path]:
    """Write a scenario into a new or empty folder, whole or not at all; return its files."""
    if type(scenario) is not Scenario:
        raise InputError(f"GMNS cannot hold a {type(scenario).__name__}.")
    network, folder = scenario.network, Path(folder)
    two_way, row = _rows(network.roads)
    movements, penalty_unit = _movements(scenario, network.roads.link_ids[row])
    with new_folder(folder) as draft:
        write_csv(draft / "node.csv", _nodes(network))
        write_csv(draft / "link.csv", _links(scenario, two_way, np.unique(row)))
        write_csv(draft / "config.csv", _config(scenario, penalty_unit))
        if movements["node_id"].size:
            write_csv(draft / "movement.csv", movements)
        write_demand(draft / f"demand.{'omx' if omx else 'csv'}", scenario.demand)
        try:
            fault = None if read_scenario(draft).hash == scenario.hash else "it would change."
        except InputError as error:
            fault = error.cause
        if fault:
            raise InputError(
                f"GMNS cannot hold this scenario: {fault}",
                remedy="Look for ids that are blank, end in spaces, or are written like 7.0.",
            )
    if size("time", scenario.units.time) != 60:
        _log.warning(
            "vdf_fftt has the unit '%s'. Other programs take it for minutes.", scenario.units.time
        )
    return sorted(folder.iterdir())


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill. Its files move to `folder` if the block succeeds."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            remedy = "Nothing is overwritten. Give a new or empty folder."
            raise InputError("this exists already.", remedy=remedy, file=folder)
        parent = folder if folder.exists() else folder.parent
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=parent) as draft:
            yield Path(draft)
            folder.mkdir(exist_ok=True)
            for path in sorted(Path(draft).iterdir()):
                path.rename(folder / path.name)
    except OSError as error:
        raise InputError(f"cannot write there: {error.strerror}.", file=folder) from None


def _rows(roads: Network) -> tuple[Bools, Ids]:
    """Return [link] whether the next link is its way back and alike, and the link of its row."""
    links = np.arange(roads.n_links)
    two_way = reverse_links(roads) == links + 1
    for name in _COLUMNS:
        two_way &= getattr(roads, name) == np.roll(getattr(roads, name), -1)
    two_way &= ~np.roll(two_way, 1) & (roads.tail != roads.head)
    return two_way, links - np.roll(two_way, 1)


def _nodes(network: Network) -> dict[str, Ids]:
    roads, zone = network.roads, zones_of(network)
    points = np.full((roads.n_nodes, 2), np.nan) if roads.coordinates is None else roads.coordinates
    columns = {"node_id": roads.node_ids, "x_coord": points[:, 0], "y_coord": points[:, 1]}
    columns["node_type"] = np.where(roads.through, "", "centroid")
    columns["zone_id"] = np.append(roads.zone_ids.astype(str), "")[zone]
    if (np.diff(roads.zone_nodes) < 0).any():
        columns["zone_order"] = np.where(zone < 0, np.nan, zone + 1)
    return columns


def _links(scenario: Scenario, two_way: Bools, links: Ids) -> dict[str, Ids]:
    roads, units = scenario.network.roads, scenario.units
    columns = {
        "link_id": roads.link_ids,
        "from_node_id": roads.node_ids[roads.tail],
        "to_node_id": roads.node_ids[roads.head],
        "directed": np.where(two_way, 0, 1),
        "lanes": np.ones(roads.n_links, np.int64),
        **{column: getattr(roads, name) for name, column in _COLUMNS.items()},
        **{name: roads.attributes[name] for name in ATTRIBUTES if name in roads.attributes},
    }
    metres, seconds = size("length", units.length), size("time", units.time)
    if metres and seconds:
        hours = np.where(roads.free_flow_time > 0, roads.free_flow_time * seconds / 3600, np.nan)
        columns["free_speed"] = roads.length * metres / _speed_unit(scenario)[1] / hours
    if not roads.preload.any():
        del columns["preload"]
    columns = {name: column[links] for name, column in columns.items()}
    return columns | {"link_id": as_ids(columns["link_id"].astype(str).tolist())}


def _speed_unit(scenario: Scenario) -> tuple[str, float]:
    return ("mph", 1609.344) if scenario.units.length in ("mi", "ft") else ("kph", 1000.0)


def _movements(scenario: Scenario, names: Ids) -> tuple[dict[str, Ids], str]:
    """Return the table and its penalties' unit. `names` [link] are the ids of the links' rows."""
    roads, turns = scenario.network.roads, turns_of(scenario.network)
    penalty, unit = turns.penalty, scenario.units.time
    if seconds := size("time", unit):
        # Of the numbers near the product, take the first that reads back exactly.
        near = penalty * seconds
        tries = np.array([near.round(6), near, np.nextafter(near, 0), np.nextafter(near, np.inf)])
        if (exact := tries / seconds == penalty).any(axis=0).all():
            penalty, unit = tries[exact.argmax(axis=0), np.arange(near.size)], "s"
    # A node where every turn is banned needs a row to say so.
    shut = turns.ruled.copy()
    shut[roads.head[turns.from_link]] = False
    into, out_of = (
        np.flatnonzero(shut[ends])[np.unique(ends[shut[ends]], return_index=True)[1]]
        for ends in (roads.head, roads.tail)
    )
    before, after = np.append(turns.from_link, into), np.append(turns.to_link, out_of)
    return {
        "mvmt_id": np.arange(1, before.size + 1),
        "node_id": roads.node_ids[roads.head[before]],
        "ib_link_id": names[before],
        "ob_link_id": names[after],
        "type": _turn_types(roads, before, after),
        "penalty": np.append(penalty, np.zeros(into.size)),
        "allowed_uses": np.repeat(["", "none"], [penalty.size, into.size]),
    }, unit


def _turn_types(roads: Network, before: Ids, after: Ids) -> Ids:
    """GMNS requires a type. With no coordinates, all but U-turns are `thru`."""
    angle = np.zeros(before.size)
    if roads.coordinates is not None:
        points = roads.coordinates @ np.array([1, 1j])
        course = points[roads.head] - points[roads.tail]
        angle = np.angle(course[after] * course[before].conj(), deg=True)
    cases = [roads.tail[before] == roads.head[after], angle > 45, angle < -45]
    return np.select(cases, ["uturn", "left", "right"], "thru")


def _config(scenario: Scenario, penalty_unit: str) -> dict[str, Ids]:
    units, info = scenario.units, scenario.info
    values = {
        "dataset_name": scenario.name,
        "long_length": _SPELLED.get(units.length, ""),
        "speed": _speed_unit(scenario)[0],
        "currency": "" if units.toll == "unknown" else units.toll,
        "version_number": "0.96",
        **scenario.costs.model_dump(),
        **{f"{kind}_unit": unit for kind, unit in units.model_dump().items()},
        "penalty_unit": penalty_unit,
        "zones": "any_node",
        "zone_0": "true",
        "centroids": "marked",
        "turns": "listed",
        "family": info.family or "",
        "citation": "\n".join(info.citations),
        "terms": info.terms or "",
    }
    return {name: np.array([value]) for name, value in values.items()}
