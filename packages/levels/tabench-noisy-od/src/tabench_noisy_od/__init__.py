"""The true trip table under lognormal noise."""

import math
from collections.abc import Mapping

from pydantic import Field
from tabench import DataLevel, RngBundle, Scenario, Truth


class NoisyOd(DataLevel):
    """The true trips times independent lognormal factors of mean 1. Empty cells stay empty."""

    version = 1
    provides = ("od_matrix",)

    cv: float = Field(default=0.1, gt=0, le=3, description="A cell's coefficient of variation.")

    def observe(self, truth: Truth, rng: RngBundle) -> Mapping[str, object]:
        """Return the noisy table."""
        assert isinstance(truth.scenario, Scenario)
        demand, variance = truth.scenario.demand, math.log1p(self.cv**2)
        factors = rng.stream().lognormal(-variance / 2, variance**0.5, demand.trips.size)
        return {"od_matrix": demand.scaled(factors)}
