"""A road scenario: a network, its demand and how links are priced."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from tabench.arrays import Floats, read_only
from tabench.contracts.rng import RngBundle
from tabench.contracts.scenario import BaseScenario, Survey
from tabench.errors import InputError
from tabench.road.cost_table import cost_table
from tabench.road.demand import Demand
from tabench.road.network import Network
from tabench.road.relabelling import relabel


class CostConfig(BaseModel):
    """Link cost = the law's travel time + toll_weight * toll + distance_weight * length."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    law: Literal["bpr", "conical", "akcelik"] = "bpr"
    toll_weight: float = Field(default=0.0, ge=0, description="Time units per unit of toll.")
    distance_weight: float = Field(default=0.0, ge=0, description="Time units per unit of length.")


class Units(BaseModel):
    """The units of the data, such as "min", "mi" and "cent". They are never converted."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    time: str = "unknown"
    length: str = "unknown"
    toll: str = "unknown"


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario(BaseScenario):
    """The problem of the `ue` task. Derive variants with `dataclasses.replace`."""

    hash_domain = "road-scenario/1"

    network: Network
    demand: Demand
    costs: CostConfig = field(default_factory=CostConfig)
    units: Units = field(default_factory=Units)

    def __post_init__(self) -> None:
        if not np.array_equal(self.network.zone_ids.astype(str), self.demand.zone_ids.astype(str)):
            raise InputError(
                f"the demand's {self.demand.n_zones} zones are not the network's "
                f"{self.network.n_zones}, in the same order.",
                remedy="Build the demand with `network.zone_ids`.",
            )
        self._set(cost_table=self.cost_table)  # Building it checks the law's parameters.

    @cached_property
    def cost_table(self) -> Floats:
        """[link, column] The costs that routes equalise, for `price` and `integral` in kernels."""
        return read_only(self._cost_table())

    @property
    def fixed_cost(self) -> Floats:
        """[link] The weighted toll and length, which no flow changes."""
        network, costs = self.network, self.costs
        return costs.toll_weight * network.toll + costs.distance_weight * network.length

    def _cost_table(self, *, marginal: bool = False) -> Floats:
        return cost_table(self.network, self.costs.law, self.fixed_cost, marginal=marginal)

    def link_cost(self, flows: ArrayLike) -> Floats:
        """Return the cost [link] at these flows. Negative flows count as 0."""
        return self.link_cost_and_slope(flows)[0]

    def link_cost_and_slope(self, flows: ArrayLike) -> tuple[Floats, Floats]:
        """Return the cost [link] and its derivative by the link's own flow."""
        from tabench.road.costs import prices  # Reading a scenario should not load Numba.

        return prices(self.cost_table, flows)

    def objective(self, flows: ArrayLike) -> float:
        """Return the sum of the integrals of `link_cost`: Beckmann's objective."""
        from tabench.road.costs import total_integral

        return total_integral(self.cost_table, flows)

    def relabelled(self, rng: RngBundle) -> Self | None:
        """Shuffle nodes, zones and links, and give them ids that are text."""
        if len(fields(self)) > len(fields(Scenario)):
            return None  # A subclass's own fields may follow the old order.
        if self.network.junctions is not None:
            return None  # Internal links must stay behind the user's.
        network, demand = relabel(self.network, self.demand, rng.stream())
        return replace(self, network=network, demand=demand)

    def content(self) -> dict[str, object]:
        """Return what is hashed."""
        return {
            "network": self.network.content(),
            "demand": self.demand.content(),
            "costs": self.costs.model_dump(exclude_defaults=True),
            "units": self.units.model_dump(exclude_defaults=True),
        }

    def survey(self) -> Survey:
        """Return the connectivity, and the defects that the network and trips show."""
        from tabench.road.survey import survey

        return survey(self)

    def facts(self) -> dict[str, object]:
        """Return sizes, cost settings and units."""
        network, demand = self.network.roads, self.demand
        return {
            "zones": network.n_zones,
            "nodes": network.n_nodes,
            "links": network.n_links,
            "non_through_nodes": int((~network.through).sum()),
            "trips": float(demand.trips.sum()),
            "interzonal_trips": demand.interzonal_total,
            "od_pairs": int(np.count_nonzero(demand.interzonal)),
            "costs": self.costs.model_dump(),
            "units": self.units.model_dump(),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class MarginalScenario(Scenario):
    """The problem of the `so` task: `link_cost` is the marginal cost, `objective` the total cost.

    Its equilibrium is the system optimum, so any solver that prices links through it finds that.
    """

    hash_domain = "marginal-road-scenario/1"

    def _cost_table(self, *, marginal: bool = True) -> Floats:
        return super()._cost_table(marginal=marginal)
