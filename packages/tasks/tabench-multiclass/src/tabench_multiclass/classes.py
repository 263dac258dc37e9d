"""The problem and the output of the `multiclass` task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field
from tabench import (
    BaseScenario,
    Bools,
    Demand,
    Floats,
    InputError,
    Ints,
    Scenario,
    adjusted_table,
    positions,
    read_only,
)

MAX_CLASSES = 32
BANNED_COST = 1e100  # Shortest paths need finite costs.

_Toll = Annotated[float, Field(ge=0, le=1e12)]


class VehicleClass(BaseModel):
    """How one kind of vehicle congests the roads, and what it pays."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    name: str = Field(pattern=r"^[a-z][a-z0-9]{0,29}$", description="Names its column and files.")
    pce: float = Field(default=1.0, ge=1e-3, le=1e3, description="Car equivalents of a vehicle.")
    value_of_time: float = Field(
        default=1.0,
        ge=1e-6,
        le=1e6,
        description="Divides its tolls and the scenario's fixed costs.",
    )
    extra_time: float = Field(
        default=0.0, ge=0, le=1e3, description="The share of the free-flow time that it adds."
    )
    toll_per_length: _Toll = Field(default=0.0, description="Its toll on each unit of length.")
    tolls: dict[str, _Toll] = Field(default_factory=dict, description="Its tolls, by link id.")
    banned: tuple[str, ...] = Field(default=(), description="The ids of links that it may not use.")


@dataclass(frozen=True, eq=False)
class ClassFlows:
    """Vehicles of each class: an array [class, link], or for each class any output of `ue`."""

    classes: ArrayLike | Sequence[object]


class RoadOrMulticlassScenario(BaseScenario):
    """What the `multiclass` task takes: a `Scenario` or a `MulticlassScenario`."""


RoadOrMulticlassScenario.register(Scenario)


@dataclass(frozen=True, eq=False, kw_only=True)
class MulticlassScenario(RoadOrMulticlassScenario):
    """Classes with their own trips and costs on one network.

    Class i meets the congestion of the load sum_j interaction[i, j] * pce[j] * flow[j].
    """

    hash_domain = "multiclass-road-scenario/1"

    road: Scenario  # The network and its costs. Its own demand is not used.
    classes: tuple[VehicleClass, ...]
    demands: tuple[Demand, ...]  # [class] In vehicles.
    interaction: ArrayLike | None = None  # [class, class] By default all ones.

    def __post_init__(self) -> None:
        names, count = [each.name for each in self.classes], len(self.classes)
        if not 0 < count == len(self.demands) <= MAX_CLASSES:
            raise InputError(f"there must be 1 to {MAX_CLASSES} classes, each with a demand.")
        if len(set(names)) < count:
            raise InputError(f"two classes are named '{max(names, key=names.count)}'.")
        self._set(interaction=_checked(self.interaction, count))
        self._set(fixed_costs=self.fixed_costs)  # Building them checks the link ids.

    @cached_property
    def class_roads(self) -> tuple[Scenario, ...]:
        """[class] The road with the trips of that class alone."""
        return tuple(replace(self.road, demand=demand) for demand in self.demands)

    @cached_property
    def weights(self) -> Floats:
        """[i, j] The load that class i meets from one vehicle of class j."""
        return read_only(np.asarray(self.interaction) * [each.pce for each in self.classes])

    @cached_property
    def banned(self) -> Bools:
        """[class, link] Where a class may not go."""
        banned = np.zeros((len(self.classes), self.road.network.n_links), np.bool_)
        for row, each in zip(banned, self.classes, strict=True):
            row[self._links(each, "banned")] = True
        return read_only(banned)

    @cached_property
    def fixed_costs(self) -> Floats:
        """[class, link] What a class pays above the road's cost; `BANNED_COST` where banned."""
        network, shared = self.road.network, self.road.fixed_cost
        extra = np.zeros(self.banned.shape)
        for row, each in zip(extra, self.classes, strict=True):
            money = shared + each.toll_per_length * network.length
            money[self._links(each, "tolls")] += list(each.tolls.values())
            row += money / each.value_of_time - shared
            row[: network.n_roads] += each.extra_time * network.roads.free_flow_time
        return read_only(np.where(self.banned, BANNED_COST, extra))

    def link_costs(self, flows: ArrayLike) -> Floats:
        """Return the costs [class, link] at flows [class, link]. Negative flows count as 0."""
        loads = np.einsum("ij,jk->ik", self.weights, np.maximum(flows, 0.0))
        costs = np.array([self.road.link_cost(load) for load in loads])
        return np.maximum(costs + self.fixed_costs, 0.0)

    def diagonal_table(self, index: int, flows: Sequence[Floats]) -> Floats:
        """Return the cost table of one class while the others stay at flows [class][link]."""
        weights = self.weights[index]
        others = sum(weights[j] * flows[j] for j in range(len(flows)) if j != index)
        return adjusted_table(
            self.road.cost_table,
            stretch=weights[index],
            preload=np.maximum(others, 0.0),
            fixed=self.fixed_costs[index],
        )

    def content(self) -> dict[str, object]:
        """Return what is hashed."""
        return {
            "roads": [road.hash for road in self.class_roads],
            "classes": [each.model_dump() for each in self.classes],
            "interaction": self.interaction,
        }

    def facts(self) -> dict[str, object]:
        """Return the road's facts, with the trips of each class in place of its own."""
        pairs = zip(self.classes, self.demands, strict=True)
        facts = self.road.facts() | {"trips": {c.name: float(d.trips.sum()) for c, d in pairs}}
        return {key: facts[key] for key in facts if key not in ("interzonal_trips", "od_pairs")}

    def _links(self, each: VehicleClass, field: str) -> Ints:
        ids = np.array(list(getattr(each, field)), np.str_)
        try:
            return positions(self.road.network.roads.link_ids.astype(str), ids, "link")
        except InputError as error:
            raise InputError(f"`{field}` of class '{each.name}': {error.cause}") from None


def _checked(interaction: ArrayLike | None, count: int) -> Floats:
    try:
        matrix = np.ones((count, count)) if interaction is None else np.array(interaction, float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (count, count):
        raise InputError(f"`interaction` must be {count} rows of {count} numbers, one a class.")
    if not (((matrix >= 0) & (matrix <= 1e3)).all() and (matrix.diagonal() >= 1e-3).all()):
        raise InputError(
            "`interaction` must hold numbers from 0 to 1000, and at least 0.001 on its diagonal.",
            remedy="No vehicle relieves a road, and each class congests itself.",
        )
    return read_only(matrix)
