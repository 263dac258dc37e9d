"""The data level {{ cookiecutter.name }}."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field
from tabench import DataLevel, RngBundle, Scenario, Truth


class Level(DataLevel):
    """The trips that leave each zone, counted with an unbiased error."""

    version = 1  # Raise it whenever the same truth and stream give other data.
    provides = ("departures",)

    noise: float = Field(default=0.1, gt=0, le=2, description="The error's deviation, in logs.")

    def observe(self, truth: Truth, rng: RngBundle) -> Mapping[str, object]:
        """Return the counts [zone]. Draw only from `rng`, and return no view of the truth."""
        assert isinstance(truth.scenario, Scenario)
        departures = truth.scenario.demand.productions
        error = rng.stream("counts").normal(-(self.noise**2) / 2, self.noise, departures.size)
        return {"departures": departures * np.exp(error)}
