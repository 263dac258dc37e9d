"""Vehicles counted on some links, period by period."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from pydantic import Field
from tabench import RngBundle, Truth
from tabench_estimation import CountedTruth, SensorLevel


class LinkCounts(SensorLevel):
    """The vehicles on some links in each of the truth's periods, never averaged."""

    version = 1
    provides = ("link_counts",)

    noise: Literal["routes", "independent", "exact"] = Field(
        default="routes",
        description="Sums of the realised route flows, Poisson link by link, or the mean flows.",
    )

    def observe(self, truth: Truth, rng: RngBundle) -> Mapping[str, object]:
        """Place the sensors, and read them."""
        assert isinstance(truth, CountedTruth)
        sensors = self.sensors(truth, rng)
        values = truth.counts[..., sensors]
        if self.noise != "routes":
            values = np.broadcast_to(truth.flows[..., sensors], values.shape)
        if self.noise == "independent":
            values = rng.stream("counts").poisson(values).astype(np.float64)
        return {"link_counts": self.counts(sensors, values, self.noise)}
