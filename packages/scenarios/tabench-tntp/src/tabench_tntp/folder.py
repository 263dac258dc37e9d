"""A user's own TNTP files as a scenario."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

from pydantic import Field
from tabench import CostConfig, InputError, Scenario, ScenarioInfo, format_spec, located, validated

from tabench_tntp.catalogue import TntpSource, catalogue, source
from tabench_tntp.discovery import files_by_role, name_parts
from tabench_tntp.network import NetworkFile, read_network, with_coordinates
from tabench_tntp.scenario import assemble
from tabench_tntp.trips import read_trips

_log = logging.getLogger("tabench")
_WORDS = {"net": "network file", "trips": "trip table"}


class Factors(CostConfig):
    """What may follow the path in brackets. It overrides the network file's tags."""

    net: str | None = Field(default=None, description="The network file, within the folder.")
    trips: str | None = Field(default=None, description="The trip table, within the folder.")
    nodes: str | None = Field(default=None, description="The node file, within the folder.")


def read_scenario(
    path: str | PathLike[str], factors: Mapping[str, object] | None = None
) -> Scenario:
    """Read a folder, or a network file and the trip table beside it. Flow files are left alone."""
    path = Path(path)
    with located(path):
        chosen = validated(Factors, factors or {}, "a TNTP scenario")
        if chosen.net and not path.is_dir():
            raise InputError("the factor net chooses a file within a folder; this is a file.")
    folder = path if path.is_dir() else path.parent
    found = files_by_role(folder)
    net = _only(folder, "net", found["net"], chosen.net) if path.is_dir() else path
    if "law" not in chosen.model_fields_set:
        _refuse_excluded(net)
    file = read_network(net)
    trips = _only(folder, "trips", _companions(net, found, "trips"), chosen.trips)
    demand = read_trips(trips, file.network.n_zones)
    if chosen.nodes:
        file = replace(file, network=with_coordinates(file.network, folder / chosen.nodes))
    elif len(nodes := _companions(net, found, "nodes")) == 1:
        try:
            file = replace(file, network=with_coordinates(file.network, nodes[0]))
        except InputError as error:  # No result depends on coordinates.
            _log.warning("Node coordinates are left out. %s", error)
    given = chosen.model_dump(exclude_unset=True)
    costs = {key: value for key, value in given.items() if key in CostConfig.model_fields}
    name = format_spec(path.resolve().name if path.is_dir() else path.stem, given)
    return assemble(file, demand, _info(name, file, costs), costs, {})


def _companions(net: Path, found: dict[str, list[Path]], role: str) -> list[Path]:
    """Return the files of a role; where the folder has several networks, those named like `net`."""
    if not set(found["net"]) - {net}:
        return found[role]
    named = {name_parts(path)[0] for path in found["net"]}
    alike = [path for path in found[role] if name_parts(path)[0] == name_parts(net)[0]]
    return alike or [path for path in found[role] if name_parts(path)[0] not in named]


def _only(folder: Path, role: str, candidates: list[Path], chosen: str | None) -> Path:
    if chosen:
        return folder / chosen
    if not candidates:
        raise InputError(
            f"the {_WORDS[role]} is missing from this folder.",
            remedy=f"Name it like city_{role}.tntp, or give it in brackets: [{role}=FILE].",
            file=folder,
        )
    if len(candidates) > 1:
        names = [path.name for path in candidates]
        raise InputError(
            f"there is more than one {_WORDS[role]}: {', '.join(names[:10])}.",
            remedy=f"Choose one in brackets after the path: {format_spec('', {role: names[0]})}.",
            file=folder,
        )
    return candidates[0]


def _refuse_excluded(net: Path) -> None:
    for key, entry in (catalogue()["excluded"] | catalogue()["not_bpr"]).items():
        if net.name.lower() == entry["net"].lower():
            raise InputError(
                f"this file has the name of the network '{key}'. {entry['reason']}",
                remedy="To read it as plain BPR all the same, put [law=bpr] after the path.",
                file=net,
            )


def _info(name: str, file: NetworkFile, costs: Mapping[str, object]) -> ScenarioInfo:
    """A copy of a public network, known by its file name, keeps the family and the citations."""
    for key, entry in catalogue()["networks"].items():
        if file.rows.path.name.lower() != Path(entry["files"]["net"][0]).name.lower():
            continue
        if "costs" in entry and not costs and not file.costs.model_fields_set:
            _log.warning(
                "%s states no cost weights, so they are 0. The scenario '%s' has %s.",
                file.rows.path,
                key,
                format_spec("", entry["costs"]),
            )
        public = source(key)
        assert issubclass(public, TntpSource)
        return replace(public.info(), name=name, defects=())
    return ScenarioInfo(name)
