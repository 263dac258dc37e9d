"""The problem of the `vi` task: links whose costs depend on the flows of other links."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from tabench import (
    BaseScenario,
    Floats,
    Frozen,
    Ids,
    InputError,
    Ints,
    Scenario,
    Survey,
    adjusted_table,
    affine_table,
    read_only,
)

MAX_INTERACTIONS = 50_000_000


@dataclass(frozen=True, eq=False)
class GiveWay(Frozen):
    """Links whose delay is ln(1 + exp(theta * steepness * (load / capacity - 1))) / theta."""

    link: Ints
    theta: float  # In inverse units of time.
    steepness: float  # The delay that each further capacity of load adds, far above capacity.

    def __post_init__(self) -> None:
        self._set(link=read_only(self.link, np.int64))
        for name in ("theta", "steepness"):
            if not 0 < getattr(self, name) < np.inf:
                raise InputError(f"{name} is {getattr(self, name):g}; it must be above 0.")


class RoadOrAsymmetricScenario(BaseScenario):
    """What the `vi` task takes: a `Scenario` or an `AsymmetricScenario`."""


RoadOrAsymmetricScenario.register(Scenario)


@dataclass(frozen=True, eq=False, kw_only=True)
class AsymmetricScenario(RoadOrAsymmetricScenario):
    """Each link is priced at its load: its own flow, plus weighted flows of other links.

    It is no `Scenario`, so that nothing can take it for one and leave the interactions out.
    """

    hash_domain = "asymmetric-road-scenario/1"

    road: Scenario  # The network, the trips, and the cost of a link at a given load.
    link: Ints  # [entry] The link that is hindered.
    other: Ints  # [entry] The link whose flow hinders it.
    weight: Floats  # [entry]
    give_way: GiveWay | None = None  # These links' delay replaces that of the road's cost law.

    def __post_init__(self) -> None:
        self._set(
            link=read_only(self.link, np.int64),
            other=read_only(self.other, np.int64),
            weight=read_only(self.weight, np.float64),
        )
        if not self.link.shape == self.other.shape == self.weight.shape == (self.link.size,):
            raise InputError("link, other and weight must be lists of the same length.")
        named = np.concatenate([self.link, self.other, self.give_way.link if self.give_way else []])
        if not ((named >= 0) & (named < self.road.network.n_roads)).all():
            raise InputError(f"links must be numbered from 0 to {self.road.network.n_roads - 1}.")
        if not (np.isfinite(self.weight) & (self.weight >= 0)).all():
            raise InputError("each weight must be a finite number, 0 or more.")

    @classmethod
    def from_road(cls, road: Scenario, merging: float, opposing: float) -> Self:
        """Hinder each link by the mean flow of its junction's other approaches, and by oncoming."""
        roads = road.network.roads
        link, other = equal_pairs(roads.head, roads.head)
        merges = (link != other) & roads.through[roads.head[link]]
        link, other = link[merges], other[merges]
        ends = (roads.tail * roads.n_nodes + roads.head, roads.head * roads.n_nodes + roads.tail)
        ahead, back = equal_pairs(*ends)
        ahead, back = ahead[ahead != back], back[ahead != back]
        weight = np.append(merging / np.bincount(link)[link], opposing / np.bincount(ahead)[ahead])
        link, other, kept = np.append(link, ahead), np.append(other, back), weight > 0
        return cls(
            road=road, link=link[kept], other=other[kept], weight=weight[kept], info=road.info
        )

    def hindrance(self, flows: Floats) -> Floats:
        """Return the load [link] that comes from other links."""
        loads = np.bincount(self.link, self.weight * flows[self.other], flows.size)
        return loads.astype(np.float64)

    def link_cost(self, flows: ArrayLike) -> Floats:
        """Return the cost [link] at these flows. Negative flows count as 0."""
        return self.link_cost_and_slope(flows)[0]

    def link_cost_and_slope(self, flows: ArrayLike) -> tuple[Floats, Floats]:
        """Return the cost [link] and its derivative by the link's own flow."""
        own = np.maximum(np.asarray(flows, np.float64), 0.0)
        loads = own + self.hindrance(own)
        costs, slopes = self.road.link_cost_and_slope(loads)
        if rule := self.give_way:
            network, links = self.road.network, rule.link
            capacity = network.capacity[links]
            ratio = (loads[links] + network.preload[links]) / capacity
            exponent = rule.theta * rule.steepness * (ratio - 1)
            soft = np.logaddexp(0.0, exponent)
            free = network.free_flow_time[links] + self.road.fixed_cost[links]
            costs[links] = free + soft / rule.theta
            slopes[links] = rule.steepness / capacity * np.exp(exponent - soft)
        return costs, slopes

    def diagonal_table(self, flows: Floats) -> Floats:
        """Return a cost table in which each link sees the others stay at these flows.

        A link that gives way gets its tangent, as no cost table has its shape.
        """
        table = adjusted_table(self.road.cost_table, preload=self.hindrance(flows))
        if self.give_way is None:
            return table
        costs, slopes = self.link_cost_and_slope(flows)
        table, links = table.copy(), self.give_way.link
        table[links] = affine_table((costs - slopes * flows)[links], slopes[links])
        return read_only(table)

    def content(self) -> dict[str, object]:
        """Return what is hashed."""
        rule = self.give_way
        return {
            "road": self.road.hash,
            "interactions": [self.link, self.other, self.weight],
            "give_way": rule and [rule.link, float(rule.theta), float(rule.steepness)],
        }

    def facts(self) -> dict[str, object]:
        """Return the road's facts, and how many links interact."""
        giving_way = self.give_way.link.size if self.give_way else 0
        return self.road.facts() | {"interactions": self.link.size, "give_way_links": giving_way}

    def survey(self) -> Survey:
        """Return what a look at the road finds."""
        return self.road.survey()


def equal_pairs(left: Ids, right: Ids) -> tuple[Ints, Ints]:
    """Return every i and j with `left[i] == right[j]`."""
    order = np.argsort(right, kind="stable")
    first = np.searchsorted(right, left, "left", order)
    counts = np.searchsorted(right, left, "right", order) - first
    if (total := int(counts.sum())) > MAX_INTERACTIONS:
        raise InputError(f"{total:,} pairs of links meet; the limit is {MAX_INTERACTIONS:,}.")
    places = np.arange(total) + np.repeat(first - np.cumsum(counts) + counts, counts)
    return np.repeat(np.arange(left.size), counts), order[places]
