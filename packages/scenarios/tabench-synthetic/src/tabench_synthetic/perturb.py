"""Seeded changes to the demand, capacities and streets of any road scenario."""

from dataclasses import replace
from functools import lru_cache

from pydantic import Field
from tabench import (
    BaseScenario,
    Demand,
    InputError,
    Network,
    Scenario,
    ScenarioSource,
    format_spec,
    installed,
    load_scenario,
    load_source,
)

from tabench_synthetic.closures import open_links
from tabench_synthetic.draws import Draws
from tabench_synthetic.family import Family

MAX_NESTING = 20


class Perturb(ScenarioSource):
    """Another scenario with random changes to its demand, capacities and streets.

    A spread s multiplies by a number drawn evenly from 1 - s to 1 + s.
    """

    base: str = Field(
        default="city",
        min_length=1,
        coerce_numbers_to_str=True,  # A folder may be called 2030.
        description="A name with any factors, a card or a folder.",
    )
    seed: int = Field(default=0, ge=0, description="Chooses the instance.")
    demand: float = Field(default=0.2, ge=0, lt=1, description="The spread of each OD pair.")
    trip_ends: float = Field(
        default=0.0, ge=0, lt=1, description="The spread of each origin, and each destination."
    )
    level: float = Field(default=0.0, ge=0, lt=1, description="The spread of the whole table.")
    capacity: float = Field(default=0.0, ge=0, lt=1, description="The spread of each capacity.")
    closures: float = Field(
        default=0.0,
        ge=0,
        le=0.5,
        description="The share of streets to close, if they have detours.",
    )

    def build(self) -> Scenario:
        """Return the changed base."""
        return self.apply(self._base())

    def fetch(self) -> None:
        """Put the files of the base in the cache."""
        self._base()

    def apply(self, base: BaseScenario) -> Scenario:
        """Return the changed copy of a scenario that is at hand, in place of the factor `base`."""
        if type(base) is not Scenario:
            raise InputError(f"'{base.name}' is a {type(base).__name__}; perturb cannot change it.")
        draws = Draws("perturb", base.hash, self.seed)
        factors = self.model_dump(exclude_defaults=True) | {"base": base.name}
        return replace(
            base,
            network=self._network(base.network, draws),
            demand=self._demand(base.demand, draws),
            info=replace(base.derived_info(), name=format_spec("perturb", factors)),
        )

    def _base(self) -> BaseScenario:
        if self.base.count("[") > MAX_NESTING:
            raise InputError(f"the base of perturb has more than {MAX_NESTING} pairs of brackets.")
        name = self.base.partition("[")[0].strip()
        if name in installed("scenarios") and (
            name == self.base or isinstance(load_source(self.base), Family)
        ):
            return _unchanging(self.base)
        return load_scenario(self.base)  # It may come from files that were edited since.

    def _demand(self, demand: Demand, draws: Draws) -> Demand:
        factor = draws.factors("pairs", demand.trips.size, self.demand)
        factor *= draws.factors("origins", demand.n_zones, self.trip_ends)[demand.origin]
        factor *= draws.factors("destinations", demand.n_zones, self.trip_ends)[demand.destination]
        return demand.scaled(factor * draws.factors("level", 1, self.level))

    def _network(self, network: Network, draws: Draws) -> Network:
        if self.capacity:
            factor = draws.factors("capacity", network.n_links, self.capacity)
            factor[network.n_roads :] = 1  # Turns have no capacity to speak of.
            network = replace(network, capacity=network.capacity * factor)
        if self.closures:
            network = network.with_links(open_links(network, self.closures, draws))
        return network


@lru_cache(maxsize=2)
def _unchanging(spec: str) -> BaseScenario:
    return load_scenario(spec)
