"""Counts that vary from day to day as travellers change routes."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field
from tabench import RngBundle, Truth
from tabench_estimation import RouteTruth, SensorLevel


class DailyCounts(SensorLevel):
    """Mean flows plus an autoregressive Gaussian error with the covariance of route choice.

    Counts may be fractional or negative. They centre on the user equilibrium.
    """

    version = 1
    provides = ("daily_counts",)
    truth_type = RouteTruth
    citations = (
        "Davis, G. A. & Nihan, N. L. (1993). Large population approximations of a general "
        "stochastic traffic assignment model. Operations Research 41(1), 169-178.",
    )

    days: int = Field(default=30, ge=1, le=10_000, description="The length of the series.")
    rho: float = Field(default=0.5, ge=0, lt=1, description="The correlation of successive days.")
    population_scale: float = Field(
        default=1.0, gt=0, le=1e9, description="Travellers who choose independently, to a trip."
    )

    def observe(self, truth: Truth, rng: RngBundle) -> Mapping[str, object]:
        """Draw errors of covariance Q = sum of (g^2 / n) D (diag p - p p') D', never forming Q.

        A route is a chain of independent choices among the approaches to a node. So Q is the sum,
        over nodes, of the covariance of one choice, carried back to the origin.
        """
        assert isinstance(truth, RouteTruth)
        sensors, stream = self.sensors(truth, rng), rng.stream("days")
        graph, trips = truth.approaches, truth.scenario.demand.trips
        travellers = np.maximum(1, np.rint(self.population_scale * trips))
        spread, no_trips = np.sqrt(graph.load(trips**2 / travellers)), np.zeros(trips.size)
        errors = np.empty((self.days, sensors.size))
        for day in range(self.days):
            shifts = spread * stream.standard_normal(spread.size)
            shifts -= graph.share * np.bincount(graph.head, shifts)[graph.head]
            errors[day] = graph.on_links(graph.load(no_trips, shifts))[sensors]
            if day:
                errors[day] = self.rho * errors[day - 1] + (1 - self.rho**2) ** 0.5 * errors[day]
        return {"daily_counts": self.counts(sensors, truth.flows[sensors] + errors, "daily")}
