"""An outdated trip table, as the prior of demand estimation."""

from collections.abc import Mapping

from pydantic import Field
from tabench import DataLevel, RngBundle, Scenario, Truth

_LEAST = 1e-30  # A gamma factor of small shape can round to 0, which would drop its cell.


class StalePrior(DataLevel):
    """The true trips times independent gamma factors of mean 1. Empty cells stay empty.

    Each cell is worth 1 / cv^2 pseudo-counts.
    """

    version = 1
    provides = ("prior_od", "prior_cv")

    cv: float = Field(default=0.3, ge=1e-6, le=3, description="A cell's coefficient of variation.")

    def observe(self, truth: Truth, rng: RngBundle) -> Mapping[str, object]:
        """Return the prior, and how uncertain it is."""
        assert isinstance(truth.scenario, Scenario)
        demand = truth.scenario.demand
        factors = rng.stream().gamma(self.cv**-2, self.cv**2, demand.trips.size)
        return {"prior_od": demand.scaled(factors.clip(_LEAST)), "prior_cv": self.cv}
