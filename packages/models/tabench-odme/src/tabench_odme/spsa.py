"""Simultaneous perturbation stochastic approximation, on the logarithms of the trips."""

import math
from collections.abc import Callable

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from tabench import Budget, Floats, ResultBundle, RngBundle, Trace
from tabench_estimation import EstimationProblem, InnerAssignment, OdEstimate

from tabench_odme.alternation import Assigning, estimator, rms


def slopes(
    errors: Callable[[Floats], Floats],
    point: Floats,
    shift: Floats,
    weights: csr_array | None = None,
) -> Floats:
    """Estimate the gradient [cell] of the mean squared `errors` from `point` +- `shift`.

    With `weights` [sensor, cell], a cell answers only for its own sensors (Lu et al. 2015).
    """
    change = errors(point + shift) ** 2 - errors(point - shift) ** 2
    blame = change.sum() if weights is None else weights.T @ change
    return blame / (2 * shift * change.size)


class Spsa(Assigning):
    """Follow slopes from two assignments of randomly perturbed demand, as for a black box."""

    capabilities = estimator("link_counts", deterministic=False)
    citations = (
        "Spall, J. C. (1992). Multivariate stochastic approximation using a simultaneous "
        "perturbation gradient approximation. IEEE Transactions on Automatic Control 37(3), "
        "332-341.",
    )
    steps: int = Field(default=50, ge=1, description="The most steps, of three assignments each.")
    patience: int = Field(
        default=15, ge=1, description="Stop after this many steps with no better fit."
    )
    first_step: float = Field(
        default=0.03, gt=0, le=1, description="The typical early change in a cell's logarithm."
    )
    perturbation: float = Field(
        default=0.05, gt=0, le=1, description="The first perturbation of a cell's logarithm."
    )
    bound: float = Field(
        default=10.0, gt=1, le=1e6, description="Cells stay within this factor of the prior."
    )
    weighted: bool = Field(
        default=False, description="W-SPSA: weigh each sensor by the prior's share of each cell."
    )

    def solve(
        self, scenario: EstimationProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the best demand that was assigned, starting with the prior."""
        search = _Search(scenario, InnerAssignment(scenario.scenario, trace, self.inner_gap), self)
        stream, sensors = rng.stream("perturbations"), scenario.counts.sensors
        stability = min(self.steps, budget.iterations or self.steps) / 10  # Spall's A.
        point, weights, scale, improved = np.zeros(scenario.prior.size), None, 0.0, 0
        for iteration in trace.iterations():
            before, k = search.least, iteration - 2
            if iteration == 1:
                search.errors(point)
                if self.weighted and search.inner.last:
                    weights = search.inner.last.shares(sensors)
            else:
                shift = stream.choice((-1.0, 1.0), point.size) * self.perturbation
                slope = slopes(search.errors, point, shift / (k + 1) ** 0.101, weights)
                # Spall's a, from the steepest slope so far. That also clips the step.
                scale = max(scale, rms(slope))
                gain = self.first_step * ((1 + stability) / (k + 1 + stability)) ** 0.602
                point = search.bounded(point - gain * np.clip(slope / (scale or 1), -3, 3))
                search.errors(point)
            if search.least < before:
                improved = iteration
                trace.record(OdEstimate(search.best, search.least))
            if iteration > self.steps or iteration - improved >= self.patience or not search.least:
                break
        return trace.result()


class _Search:
    """Assigns points ln(trips / prior), and remembers the trips that fitted best."""

    def __init__(self, problem: EstimationProblem, inner: InnerAssignment, model: Spsa) -> None:
        self._problem, self.inner, self._reach = problem, inner, math.log(model.bound)
        self.best, self.least = problem.prior, math.inf

    def bounded(self, point: Floats) -> Floats:
        return np.clip(point, -self._reach, self._reach)

    def errors(self, point: Floats) -> Floats:
        counts, trips = self._problem.counts, self._problem.prior * np.exp(self.bounded(point))
        errors = self.inner.assign(trips).flows[counts.sensors] - counts.mean
        if rms(errors) < self.least:
            self.best, self.least = trips, rms(errors)
        return errors
