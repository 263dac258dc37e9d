"""A directed road network. Nodes, links and zones are numbered from 0; ids are the user's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Bools, Floats, Frozen, Ids, Ints, read_only
from tabench.errors import InputError, RowError

MAX_NODES = 5_000_000
MAX_LINKS = 10_000_000
MAX_ZONES = 100_000

LINK_VALUES = ("free_flow_time", "capacity", "alpha", "beta", "length", "toll", "preload")


@dataclass(frozen=True, eq=False)
class Junctions(Frozen):
    """What the internal nodes and links, which follow the user's, stand for. See junctions.py."""

    node: Ints  # [node] -> the user's node that it is, or is a part of
    through: Bools  # [user's node]
    ruled: Bools  # [user's node] True where only the listed turns are permitted.
    zone: Ints  # [user's node] -> the zone whose trips may start and end there, or -1
    from_link: Ints  # [internal link] -> the user's link before it; -1 if any or none
    to_link: Ints  # [internal link] -> the one after it

    def __post_init__(self) -> None:
        self._set(**{name: read_only(values) for name, values in self.content().items()})

    def content(self) -> dict[str, np.ndarray]:
        """Return what is hashed."""
        return {item.name: getattr(self, item.name) for item in fields(self)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Network(Frozen):
    """Links in input order. Parallel links, zero-cost links and cycles are ordinary."""

    node_ids: Ids  # [node]
    through: Bools  # [node] False where a route may only start or end.
    zone_ids: Ids  # [zone]
    zone_nodes: Ints  # [zone] -> node
    link_ids: Ids  # [link]
    tail: Ints  # [link] -> node
    head: Ints  # [link] -> node
    free_flow_time: Floats  # [link]
    capacity: Floats  # [link]
    alpha: Floats  # [link] The cost law's first parameter: B in BPR.
    beta: Floats  # [link] Its second: the power in BPR.
    length: Floats  # [link]
    toll: Floats  # [link]
    preload: Floats  # [link] Fixed flow that congests the link but is not assigned.
    coordinates: Floats | None = None  # [node, 2] For maps only; not hashed.
    attributes: Mapping[str, Ids] = field(default_factory=dict)  # name -> [link]; not hashed.
    junctions: Junctions | None = None  # Set by `with_junctions`. Show users only `roads`.

    def __post_init__(self) -> None:
        check_size(len(self.node_ids), len(self.link_ids), len(self.zone_ids))
        for kind in ("node", "zone", "link"):
            self._set(**{f"{kind}_ids": _unique_ids(kind, getattr(self, f"{kind}_ids"))})
        self._fix("through", np.bool_, self.n_nodes)
        for name, size in (
            ("zone_nodes", self.n_zones),
            ("tail", self.n_links),
            ("head", self.n_links),
        ):
            nodes = self._fix(name, np.int64, size)
            if nodes.min() < 0 or nodes.max() >= self.n_nodes:
                raise InputError(f"{name} must hold node numbers from 0 to {self.n_nodes - 1}.")
        if np.unique(self.zone_nodes).size < self.n_zones:
            raise InputError("two zones share a node.", remedy="Give each zone its own node.")
        for name in LINK_VALUES:
            values = self._fix(name, np.float64, self.n_links)
            self.require(np.isfinite(values) & (values >= 0), name, "a finite number, 0 or more")
        self.require(self.capacity > 0, "capacity", "above 0; remove the link to close it")
        if self.coordinates is not None:
            self._fix("coordinates", np.float64, self.n_nodes, 2)
        self._set(attributes={key: read_only(value) for key, value in self.attributes.items()})
        if self.junctions is not None:
            self._check_internal(self.junctions)

    @classmethod
    def from_links(
        cls,
        from_node: ArrayLike,
        to_node: ArrayLike,
        *,
        zones: ArrayLike,
        free_flow_time: ArrayLike,
        capacity: ArrayLike,
        alpha: ArrayLike,
        beta: ArrayLike,
        length: ArrayLike = 0.0,
        toll: ArrayLike = 0.0,
        preload: ArrayLike = 0.0,
        centroids: ArrayLike = (),
        nodes: ArrayLike | None = None,
        link_ids: ArrayLike | None = None,
    ) -> Self:
        """Build a network from node ids. A scalar applies to every link.

        `zones` are the nodes where trips start and end. Routes may not pass through `centroids`.
        Nodes default to those that are named, sorted, and link ids to 1, 2, ...
        """
        tails, heads, zone_ids = np.asarray(from_node), np.asarray(to_node), np.asarray(zones)
        check_size(1, tails.size, zone_ids.size)
        named = np.concatenate([tails, heads, zone_ids])
        node_ids = np.unique(named) if nodes is None else np.asarray(nodes)
        through = np.ones(node_ids.size, np.bool_)
        through[positions(node_ids, centroids, "node")] = False
        given = (free_flow_time, capacity, alpha, beta, length, toll, preload)
        values = {
            name: np.full(tails.size, value) if np.ndim(value) == 0 else np.asarray(value)
            for name, value in zip(LINK_VALUES, given, strict=True)
        }
        return cls(
            node_ids=node_ids,
            through=through,
            zone_ids=zone_ids,
            zone_nodes=positions(node_ids, zone_ids, "node"),
            link_ids=np.arange(1, tails.size + 1) if link_ids is None else np.asarray(link_ids),
            tail=positions(node_ids, tails, "node"),
            head=positions(node_ids, heads, "node"),
            **values,  # type: ignore[arg-type]
        )

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return self.node_ids.size

    @property
    def n_links(self) -> int:
        """The number of links."""
        return self.link_ids.size

    @property
    def n_zones(self) -> int:
        """The number of zones."""
        return self.zone_ids.size

    def with_links(self, keep: Bools) -> "Network":
        """Return the network with only the links where `keep` [link] is true.

        Turns go with their links; `keep` says nothing about them.
        """
        if self.junctions is not None:
            from tabench.road.junctions import with_roads

            keep = keep[: self.n_roads]
            return with_roads(self, self.roads.with_links(keep), np.flatnonzero(keep))
        columns = ("link_ids", "tail", "head", *LINK_VALUES)
        return replace(
            self,
            attributes={name: column[keep] for name, column in self.attributes.items()},
            **{name: getattr(self, name)[keep] for name in columns},
        )

    @property
    def n_roads(self) -> int:
        """The number of the user's own links. Any further links are turns and connectors."""
        return self.n_links - (self.junctions.from_link.size if self.junctions else 0)

    @property
    def roads(self) -> "Network":
        """The user's own nodes and links, under the same numbers: what files and tables show."""
        return self if self.junctions is None else self._roads

    @cached_property
    def _roads(self) -> "Network":
        assert self.junctions is not None
        node, links = self.junctions.node, slice(self.n_roads)
        nodes = slice(self.junctions.through.size)
        return replace(
            self,
            junctions=None,
            node_ids=self.node_ids[nodes],
            through=self.junctions.through,
            tail=node[self.tail[links]],
            head=node[self.head[links]],
            coordinates=None if self.coordinates is None else self.coordinates[nodes],
            attributes={name: values[links] for name, values in self.attributes.items()},
            **{name: getattr(self, name)[links] for name in ("link_ids", *LINK_VALUES)},
        )

    def node_id(self, node: int) -> object:
        """Return the id of a node, or of the user's node that it is a part of."""
        return self.node_ids[self.junctions.node[node] if self.junctions else node]

    def link_name(self, link: int) -> str:
        """Name a link as the user knows it."""
        tail, head = self.node_id(self.tail[link]), self.node_id(self.head[link])
        if self.junctions is None or link < self.n_roads:
            return f"link {self.link_ids[link]} ({tail} -> {head})"
        ends = (self.junctions.from_link, self.junctions.to_link)
        before, after = (links[link - self.n_roads] for links in ends)
        if min(before, after) >= 0:
            ids = self.link_ids
            return f"the turn from link {ids[before]} to link {ids[after]} at node {tail}"
        if not self.through[self.tail[link]]:
            return f"the start of trips at node {head}"
        kind = "way through" if self.through[self.head[link]] else "end of trips at"
        return f"the {kind} node {tail}"

    def require(self, valid: Bools, name: str, expected: str) -> None:
        """Raise `RowError` for the first link whose value `name` is not valid."""
        if not valid.all():
            link = int(valid.argmin())
            raise RowError(
                f"{self.link_name(link)} has {name} {getattr(self, name)[link]:g}.",
                row=link,
                remedy=f"It must be {expected}.",
            )

    def content(self) -> dict[str, object]:
        """Return what is hashed. Ids count as text, so 7 and "7" are the same id."""
        numbers = ("through", "zone_nodes", "tail", "head", *LINK_VALUES)
        ids = ("node_ids", "zone_ids", "link_ids")
        content = {name: getattr(self, name) for name in numbers} | {
            name: getattr(self.roads, name).astype(str) for name in ids
        }
        return content | ({"junctions": self.junctions.content()} if self.junctions else {})

    def _check_internal(self, junctions: Junctions) -> None:
        links, own = slice(max(self.n_roads, 0), None), junctions.through.size
        internal = np.maximum(self.tail, self.head) >= own
        turn = junctions.from_link >= 0
        if not (
            self.n_roads > 0
            and junctions.node.size == self.n_nodes
            and internal[links].all()
            and np.array_equal(self.head[junctions.from_link[turn]], self.tail[links][turn])
            and not self.alpha[links].any()
        ):
            raise InputError(
                "this change does not fit the network's internal turn links.",
                remedy="Change `network.roads`, and pass the result to `with_roads`.",
            )

    def _fix(self, name: str, dtype: type, *shape: int) -> np.ndarray:
        values = read_only(as_numbers(getattr(self, name), dtype, name))
        if values.shape != shape:
            raise InputError(f"{name} has shape {values.shape}, expected {shape}.")
        self._set(**{name: values})
        return values


def check_size(nodes: int, links: int, zones: int) -> None:
    """Refuse sizes beyond the limits. Readers call this on a header, before they allocate."""
    sizes = (("links", links, MAX_LINKS), ("zones", zones, MAX_ZONES), ("nodes", nodes, MAX_NODES))
    for kind, size, limit in sizes:
        if not 0 < size <= limit:
            raise InputError(f"the network has {size:,} {kind}; it must have 1 to {limit:,}.")


def as_numbers(values: ArrayLike, dtype: type, name: str) -> np.ndarray:
    """Convert a user's values, refusing text and any fraction that would be cut off."""
    try:
        with np.errstate(invalid="ignore"):
            numbers: np.ndarray = np.asarray(values, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if dtype is np.int64 and numbers is not values and not np.array_equal(numbers, values):
        raise InputError(f"{name} must hold whole numbers.")
    return numbers


def positions(known: Ids, wanted: ArrayLike, kind: str) -> Ints:
    """Return where each wanted id stands in `known`, or raise `RowError` for the first unknown."""
    known, ids = np.asarray(known), np.asarray(wanted)
    kinds = {ids.dtype.kind, known.dtype.kind}
    if ids.size and len(kinds) > 1 and not kinds <= set("iuf"):
        known, ids = known.astype(str), ids.astype(str)
    order = np.argsort(known)
    found = order[np.searchsorted(known, ids, sorter=order).clip(max=known.size - 1)]
    missing = known[found] != ids
    if missing.any():
        row = int(missing.argmax())
        raise RowError(f"the network has no {kind} {ids[row]}.", row=row)
    return found


def _unique_ids(kind: str, values: ArrayLike) -> Ids:
    ids = np.asarray(values)
    if ids.dtype.kind == "O":
        ids = np.array(ids.tolist())
    if ids.dtype.kind not in "iuU" or ids.ndim != 1:
        raise InputError(f"{kind} ids must be a list of integers or strings, not of {ids.dtype}.")
    order = np.argsort(ids, kind="stable")
    repeats = order[1:][ids[order[1:]] == ids[order[:-1]]]
    if repeats.size:
        row = int(repeats.min())
        raise RowError(f"{kind} id {ids[row]} occurs twice.", row=row, remedy="Ids must be unique.")
    return read_only(ids)
