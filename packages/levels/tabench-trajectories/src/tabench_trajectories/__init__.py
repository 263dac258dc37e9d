"""The routes of a sample of the trips."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field
from tabench import DataLevel, RngBundle, Truth
from tabench_estimation import RouteTruth, Trajectories


class SampledTrajectories(DataLevel):
    """The routes of a sample of the very trips that `link-counts` counts."""

    version = 1
    provides = ("trajectories",)
    truth_type = RouteTruth

    penetration: float = Field(default=0.05, gt=0, le=1, description="The share of trips seen.")
    dropout: float = Field(default=0.0, ge=0, lt=1, description="The share of their links missed.")

    def observe(self, truth: Truth, rng: RngBundle) -> Mapping[str, object]:
        """Keep each trip, and then each of its links, by chance."""
        assert isinstance(truth, RouteTruth)
        routes, demand = truth.routes, truth.scenario.demand
        sampled = rng.stream("trips").binomial(routes.trips, self.penetration)
        period, route = np.nonzero(sampled)
        trips = sampled[period, route]
        if self.dropout:  # Each trip then has a row of its own.
            period, route = np.repeat(period, trips), np.repeat(route, trips)
            trips = np.ones_like(route)
        lengths = np.diff(routes.start)[route]
        start = np.append(0, np.cumsum(lengths))
        places = np.arange(start[-1]) + np.repeat(routes.start[route] - start[:-1], lengths)
        if self.dropout:
            seen = np.flatnonzero(rng.stream("links").random(places.size) >= self.dropout)
            places, start = places[seen], np.searchsorted(seen, start)
        dataset = Trajectories(
            period=period,
            origin=demand.origin[routes.cell[route]],
            destination=demand.destination[routes.cell[route]],
            trips=trips,
            start=start,
            link=truth.approaches.link[routes.entry[places]],
            n_periods=len(sampled),
            penetration=self.penetration,
            dropout=self.dropout,
        )
        return {"trajectories": dataset}
