"""Demand by departure slice, from counts by interval. The lags are given: nothing is assigned."""

from tabench import Budget, Floats, ResultBundle, RngBundle, Trace, TrafficAssignmentModel
from tabench_estimation import DynamicEstimationProblem, OdEstimate

from tabench_odme.alternation import estimator
from tabench_odme.gls import UncertainPrior
from tabench_odme.least_squares import (
    bounded_gls,
    count_variance,
    diagonal,
    prior_variance,
    sequential_gls,
)


class Simultaneous(UncertainPrior, TrafficAssignmentModel):
    """Estimate all slices at once, by GLS with no negative trips."""

    capabilities = estimator("link_counts", paradigm="estimation_dynamic")
    citations = (
        "Cascetta, E., Inaudi, D. & Marquis, G. (1993). Dynamic estimators of origin-destination "
        "matrices using traffic counts. Transportation Science 27(4), 363-373.",
    )

    def solve(
        self, scenario: DynamicEstimationProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the one estimate."""
        next(trace.iterations(), None)
        noise = count_variance(scenario.counts.mean, scenario.counts.n_periods)
        variance = prior_variance(scenario.prior, self.prior_cv(scenario))
        trace.record(OdEstimate(self._estimate(scenario, noise, variance)))
        return trace.result()

    def _estimate(
        self, problem: DynamicEstimationProblem, noise: Floats, variance: Floats
    ) -> Floats:
        counts, prior = problem.counts.mean.ravel(), problem.prior
        return bounded_gls(
            problem.stacked(), counts, diagonal(noise.ravel()), prior.ravel(), variance.ravel()
        ).reshape(prior.shape)


class Sequential(Simultaneous):
    """Estimate the slices in order, each from the first interval that sees it."""

    def _estimate(
        self, problem: DynamicEstimationProblem, noise: Floats, variance: Floats
    ) -> Floats:
        counts = problem.counts.mean
        return sequential_gls(problem.stacked(), counts, noise, problem.prior, variance)
