"""The unchanged prior, and the estimators that scale its cells."""

from typing import Any

from pydantic import Field
from scipy.sparse import csr_array
from tabench import (
    Budget,
    Floats,
    ResultBundle,
    RngBundle,
    Trace,
    TrafficAssignmentModel,
)
from tabench_estimation import EstimationProblem, OdEstimate

from tabench_odme.alternation import Alternating, Fit, estimator
from tabench_odme.updates import balance, gradient_step


class Prior(TrafficAssignmentModel):
    """Return the prior unchanged: the baseline that an estimator has to beat."""

    capabilities = estimator().model_copy(update={"also_solves": ("estimation_dynamic",)})

    def solve(self, scenario: Any, budget: Budget, rng: RngBundle, trace: Trace) -> ResultBundle:
        """Record the prior of either task."""
        next(trace.iterations(), None)
        trace.record(OdEstimate(scenario.prior))
        return trace.result()


class Entropy(Alternating):
    """Scale the prior, sensor by sensor, to the matrix of most entropy that fits the counts."""

    citations = (
        "Van Zuylen, H. J. & Willumsen, L. G. (1980). The most likely trip matrix estimated from "
        "traffic counts. Transportation Research Part B 14(3), 281-293.",
    )
    passes: int = Field(
        default=5, ge=1, le=10_000, description="Passes over the sensors for each assignment."
    )

    def fit(self, problem: EstimationProblem) -> Fit:
        """Balance from the prior each time, so that g = z prod X^P holds for the latest shares."""
        counts = problem.counts.mean

        def update(shares: csr_array, _: Floats) -> Floats:
            demand = problem.prior
            for _pass in range(self.passes):
                demand = balance(shares, counts, demand)
            return demand

        return Fit(problem.counts, problem.prior, update)


class Spiess(Alternating):
    """Descend the squared count error, changing each cell in proportion to its size."""

    citations = (
        "Spiess, H. (1990). A gradient approach for the O-D matrix adjustment problem. "
        "Publication 693, Centre de recherche sur les transports, Université de Montréal.",
    )
    steps: int = Field(
        default=3,
        ge=1,
        le=10_000,
        description="Gradient steps for each assignment. The paper takes 1.",
    )

    def fit(self, problem: EstimationProblem) -> Fit:
        """Go on from the last demand. Only the early stop keeps it near the prior."""
        counts = problem.counts.mean

        def update(shares: csr_array, demand: Floats) -> Floats:
            for _ in range(self.steps):
                demand = gradient_step(shares, counts, demand)
            return demand

        return Fit(problem.counts, problem.prior, update)
