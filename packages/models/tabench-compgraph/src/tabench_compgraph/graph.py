"""The layers: parameters, productions, OD shares, trips, link flows, and a loss for each source."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator
from tabench import Floats
from tabench_estimation import Assigned, EstimationProblem

from tabench_compgraph.sensitivity import FlowJacobian


@dataclass(frozen=True, eq=False)
class Pass:
    """The values of the layers for one vector of parameters."""

    parameters: Floats  # [zone + cell] In standard deviations of the prior, from the prior.
    shares: Floats  # [cell] Of its origin's production.
    trips: Floats  # [cell]
    assigned: Assigned
    misfits: dict[str, Floats]  # By source of data, in standard deviations.

    @property
    def residuals(self) -> Floats:
        """All the misfits. The loss is half of their sum of squares."""
        return np.concatenate(list(self.misfits.values()))

    @property
    def loss(self) -> float:
        """The sum of the sources' losses."""
        return float(np.square(self.residuals).sum() / 2)


class Graph:
    """Demand is positive and shares add up to 1 for any parameters, and 0 gives the prior."""

    def __init__(
        self,
        problem: EstimationProblem,
        assign: Callable[[Floats], Assigned],
        cv: float,
        production_cv: float,
        error: float,
    ) -> None:
        demand = problem.scenario.demand
        self._assign, self._origin, self._zones = assign, demand.origin, demand.n_zones
        self._productions = self._by_origin(problem.prior)[self._origin]  # [cell]
        self._shares = problem.prior / self._productions
        self._share_scale = np.sqrt(np.log1p(cv**2))
        # Independent errors in its cells leave a production this uncertain, too.
        squared_cv = cv**2 * self._by_origin(self._shares**2) + production_cv**2
        self._production_scale = np.sqrt(np.log1p(squared_cv))[self._origin]
        self.size = self._zones + problem.prior.size

        self._counts = {}  # Source -> links, their mean counts, and those means' deviations.
        for name, counts in (("daily_counts", problem.daily_counts), ("counts", problem.counts)):
            if counts is not None and (name == "counts" or counts is not problem.counts):
                level = np.maximum(counts.mean, 1)
                deviation = np.sqrt(level / counts.n_periods + (error * level) ** 2)
                self._counts[name] = counts.sensors, counts.mean, deviation
        self._sample = None  # The sampled trips [cell], and how many are expected for each trip.
        if (seen := problem.trajectories) is not None:
            self._sample = seen.by_cell(demand).sum(axis=0), seen.penetration * seen.n_periods

    def forward(self, parameters: Floats) -> Pass:
        """Evaluate every layer, which takes one assignment."""
        of_zone, of_cell = np.split(parameters, [self._zones])
        productions = self._productions * np.exp(self._production_scale * of_zone[self._origin])
        weights = self._shares * np.exp(self._share_scale * of_cell)
        shares = weights / self._by_origin(weights)[self._origin]
        trips = productions * shares
        assigned = self._assign(trips)
        misfits = {"productions": of_zone, "shares": of_cell}
        for name, (links, mean, deviation) in self._counts.items():
            misfits[name] = (assigned.flows[links] - mean) / deviation
        if self._sample is not None:
            # The root of a Poisson number plus 3/8 has the mean of the root of its mean plus 1/8,
            # and a variance of 1/4 (Anscombe 1948).
            sampled, exposure = self._sample
            misfits["trajectories"] = 2 * (
                np.sqrt(exposure * trips + 1 / 8) - np.sqrt(sampled + 3 / 8)
            )
        return Pass(parameters, shares, trips, assigned, misfits)

    def jacobian(self, at: Pass, flows: FlowJacobian) -> LinearOperator:
        """Return d residuals / d parameters. Its transpose takes residuals to the gradient."""
        origin, ends = self._origin, np.cumsum([part.size for part in at.misfits.values()])
        exposure = 0.0 if self._sample is None else self._sample[1]
        sample_slope = exposure / np.sqrt(exposure * at.trips + 1 / 8)

        def tangent(change: Floats) -> Floats:
            of_zone, of_cell = np.split(change.ravel(), [self._zones])
            of_share = of_cell - self._by_origin(at.shares * of_cell)[origin]
            trips = at.trips * (
                self._production_scale * of_zone[origin] + self._share_scale * of_share
            )
            moved = flows.matvec(trips)
            parts = [moved[links] / deviation for links, _, deviation in self._counts.values()]
            return np.concatenate([of_zone, of_cell, *parts, sample_slope * trips])[: ends[-1]]

        def backward(weights: Floats) -> Floats:
            parts = dict(zip(at.misfits, np.split(weights.ravel(), ends[:-1]), strict=True))
            by_flow = np.zeros(flows.shape[0])
            for name, (links, _, deviation) in self._counts.items():
                np.add.at(by_flow, links, parts[name] / deviation)
            by_trips = flows.rmatvec(by_flow) + sample_slope * parts.get("trajectories", 0.0)
            by_log = at.trips * by_trips
            by_zone = self._by_origin(self._production_scale * by_log)
            by_cell = self._share_scale * (by_log - at.shares * self._by_origin(by_log)[origin])
            return np.append(by_zone + parts["productions"], by_cell + parts["shares"])

        return LinearOperator((ends[-1], self.size), tangent, backward, dtype=np.float64)

    def _by_origin(self, values: Floats) -> Floats:
        return np.bincount(self._origin, values, self._zones).astype(np.float64)
