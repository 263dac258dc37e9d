"""Scenario cards: YAML files that change another scenario, or spell out a small one."""

import re
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

import numpy as np

from tabench.arrays import Ids, Ints
from tabench.contracts.scenario import ScenarioInfo
from tabench.errors import InputError, RowError
from tabench.loading import load_scenario
from tabench.road.card_schema import Card, Edit
from tabench.road.demand import Demand
from tabench.road.junctions import with_roads
from tabench.road.network import LINK_VALUES, Network, positions
from tabench.road.scenario import Scenario
from tabench.yaml_files import YamlFile, read_yaml

MAX_BASES = 20  # Cards in one chain.

_INLINE = ("links", "link_defaults", "trips", "centroids")
_OPTIONAL = {"length": 0.0, "toll": 0.0, "preload": 0.0}
_chain: ContextVar[tuple[Path, ...]] = ContextVar("cards being read", default=())


def read_card(path: Path, factors: Mapping[str, object]) -> Scenario:
    """Return the scenario of a card."""
    if factors:
        raise InputError(
            "a card takes no factors in brackets.",
            remedy="Write the change in it, or in another card that has it as its base.",
            file=path,
        )
    file = read_yaml(path)
    card = file.validated(Card)
    start = _inline(file, card) if card.base is None else _base(file, card, card.base)
    network, kept, edited_by = _edited(file, start.network.roads, card.edits)
    network = with_roads(start.network, network, kept)
    with file.located("demand_scale"), np.errstate(over="ignore"):
        demand = start.demand.scaled(card.demand_scale)
    info = _info(file, card, start.info if card.base is None else start.derived_info())
    try:
        return Scenario(
            network=network,
            demand=demand,
            costs=start.costs.model_copy(update=card.costs.model_dump(exclude_unset=True)),
            units=start.units.model_copy(update=card.units.model_dump(exclude_unset=True)),
            info=info,
        )
    except RowError as error:  # The cost law refuses a link's numbers.
        link = int(kept[error.row])
        inline = ("links", link) if card.base is None else ("costs",)
        with file.located(*(("edits", edited_by[link]) if edited_by[link] >= 0 else inline)):
            raise InputError(error.cause, remedy=error.remedy) from None


def _info(file: YamlFile, card: Card, base: ScenarioInfo) -> ScenarioInfo:
    if base.family and card.family not in (None, base.family):
        with file.located("family"):
            raise InputError(
                f"the base is of the family '{base.family}', which a card cannot leave.",
                remedy="Delete this line.",
            )
    return replace(
        base,
        name=card.name or file.path.stem,
        family=base.family or card.family,
        citations=tuple(dict.fromkeys([*base.citations, *card.citation])),
        default_budget=card.default_budget or base.default_budget,
    )


def _base(file: YamlFile, card: Card, spec: str) -> Scenario:
    for key in _INLINE:
        if key in card.model_fields_set:
            with file.located(key):
                raise InputError(
                    f"a card with a base cannot have '{key}'.",
                    remedy="Change the base with 'edits' and 'demand_scale'.",
                )
    chain = (*_chain.get(), file.path.resolve())
    with file.located("base"):
        if chain[-1] in chain[:-1]:
            names = " -> ".join(path.name for path in chain)
            raise InputError(f"the cards are each other's base: {names}.")
        if len(chain) > MAX_BASES:
            raise InputError(f"more than {MAX_BASES} cards build on one another.")
        token = _chain.set(chain)
        try:
            base = load_scenario(spec, folder=file.path.parent)
        except InputError as error:
            if error.file is not None and error.line is None:
                cause = f"{error.file}: {error.cause}"
                raise InputError(cause, remedy=error.remedy) from None
            raise
        finally:
            _chain.reset(token)
        if type(base) is not Scenario:
            raise InputError(f"'{spec}' is a {type(base).__name__}, which cards cannot change.")
    return base


def _inline(file: YamlFile, card: Card) -> Scenario:
    if not card.links or not card.trips:
        with file.located():
            raise InputError("a card needs either 'base', or both 'links' and 'trips'.")
    ends = _ids([node for link in card.links for node in (link.tail, link.head)])
    nodes = np.unique(ends)
    with file.located("centroids"):
        centroids = nodes[positions(nodes, card.centroids, "node")]
    with file.located("trips"):
        origins = nodes[positions(nodes, [cell.origin for cell in card.trips], "node")]
        destinations = nodes[positions(nodes, [cell.destination for cell in card.trips], "node")]
    with file.located("links"):
        network = Network.from_links(
            ends[0::2],
            ends[1::2],
            zones=np.unique(np.concatenate([origins, destinations, centroids])),
            centroids=centroids,
            link_ids=_ids([link.id or str(row) for row, link in enumerate(card.links, 1)]),
            **_link_values(card),
        )
    with file.located("trips"):
        trips = [cell.trips for cell in card.trips]
        demand = Demand.from_pairs(network.zone_ids, origins, destinations, trips)
    with file.located("links"):
        return Scenario(network=network, demand=demand)


def _ids(texts: Sequence[str]) -> Ids:
    """Return integers if every id is written as one, so that they sort as numbers."""
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts)
    return np.array(texts, np.int64 if whole else np.str_)


def _link_values(card: Card) -> dict[str, list[float]]:
    defaults = _OPTIONAL | card.link_defaults.given()
    links = [defaults | link.given() for link in card.links]
    for row, link in enumerate(links):
        if missing := [name for name in LINK_VALUES if name not in link]:
            raise RowError(
                f"this link has no {', '.join(missing)}.",
                row=row,
                remedy="Give each here, or for all links under 'link_defaults'.",
            )
    return {name: [link[name] for link in links] for name in LINK_VALUES}


def _edited(file: YamlFile, network: Network, edits: list[Edit]) -> tuple[Network, Ints, list[int]]:
    """Return the new network, the old numbers of its links, and [old link] the last edit or -1."""
    values = {name: getattr(network, name).copy() for name in LINK_VALUES}
    keep = np.ones(network.n_links, np.bool_)
    edited_by = np.full(network.n_links, -1)
    named = _links_by_name(network) if edits else {}
    for index, edit in enumerate(edits):
        with file.located("edits", index):
            links = _chosen(edit, network, named)
            if edit.remove == bool(edit.given()):
                raise InputError("an edit must either set numbers or say 'remove: true'.")
            if edit.capacity == 0:
                raise InputError("capacity is 0.", remedy="To close a link, say 'remove: true'.")
        for name, value in edit.given().items():
            values[name][links] = value
        keep[links] &= not edit.remove
        edited_by[links] = index
    with file.located("edits"):
        network = replace(network, **values).with_links(keep)
    return network, np.flatnonzero(keep), edited_by.tolist()


def _links_by_name(network: Network) -> dict[object, list[int]]:
    """Return the links of each id, and of each pair of node ids."""
    nodes = network.node_ids.astype(str)
    pairs = zip(nodes[network.tail].tolist(), nodes[network.head].tolist(), strict=True)
    named: dict[object, list[int]] = {}
    for names in (network.link_ids.astype(str).tolist(), pairs):
        for link, name in enumerate(names):
            named.setdefault(name, []).append(link)
    return named


def _chosen(edit: Edit, network: Network, named: dict[object, list[int]]) -> int | slice:
    pair = (edit.tail, edit.head)
    if edit.all == bool(edit.id or any(pair)) or any(pair) != all(pair):
        raise InputError(
            "this edit does not say which link it changes.",
            remedy="Give 'id', or both 'from' and 'to'; or instead 'all: true'.",
        )
    if edit.all:
        return slice(None)
    links = named.get(edit.id or pair, [])
    if not links:
        raise InputError(f"the network has no link {edit.id or f'{edit.tail} -> {edit.head}'}.")
    if len(links) > 1:
        ids = ", ".join(map(str, network.link_ids[links]))
        raise InputError(
            f"the links {ids} all lead from {edit.tail} to {edit.head}.",
            remedy="Choose one with 'id'.",
        )
    if all(pair) and links[0] not in named.get(pair, []):
        link = network.link_name(links[0])
        raise InputError(f"{link} does not lead from {edit.tail} to {edit.head}.")
    return links[0]
