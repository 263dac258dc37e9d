"""Estimators that weigh a prior against the counts by least squares. The weights set them apart."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from tabench import Component, Floats
from tabench_estimation import Counts, DynamicEstimationProblem, EstimationProblem

from tabench_odme.alternation import Alternating, Fit, estimator, rms
from tabench_odme.least_squares import bounded_gls, count_variance, diagonal, prior_variance
from tabench_odme.series import covariance_of_mean

_UNKNOWN_CV = 0.3
_SETTLING = 100  # The shares' error is at most this many times their last change.
_MOST_SERIES = 3000  # Sensors whose covariance is held as a full matrix.


class UncertainPrior(Component):
    """The factor that says how far a prior is trusted."""

    cv: float | None = Field(
        default=None,
        gt=0,
        le=100,
        description="The prior's coefficient of variation. By default the task's, or else 0.3.",
    )

    def prior_cv(self, problem: EstimationProblem | DynamicEstimationProblem) -> float:
        """Return the coefficient of variation to use."""
        return self.cv or (_UNKNOWN_CV if problem.prior_cv is None else problem.prior_cv)


class Gls(UncertainPrior, Alternating):
    """Weigh the prior against the mean counts by their variances, with no negative trips."""

    citations = (
        "Cascetta, E. (1984). Estimation of trip matrices from traffic counts and survey data: a "
        "generalized least squares estimator. Transportation Research Part B 18(4-5), 289-299.",
    )
    share_error: bool = Field(
        default=True, description="Add the error of shares that still move to that of the counts."
    )

    def fit(self, problem: EstimationProblem) -> Fit:
        """Add the error of the shares to that of the counts.

        Shares taken at a wrong demand are wrong, and a close fit through them distorts the cells.
        Their error in a flow is put at the count RMSE, or less as they settle. So shares that do
        not depend on the demand give plain GLS.
        """
        counts, noise = self._counts(problem)
        prior, variance = self._prior(problem)
        mean, last = counts.mean, None

        def update(shares: csr_array, trips: Floats) -> Floats:
            nonlocal last
            flows = shares @ trips
            error = rms(flows - mean) if self.share_error else 0.0
            if last is not None:
                error = min(error, _SETTLING * rms(flows - last @ trips))
            last, covariance = shares, noise + diagonal(np.full(mean.size, error**2))
            return bounded_gls(shares, mean, covariance, prior, variance)

        return Fit(counts, prior, update)

    def _counts(self, problem: EstimationProblem) -> tuple[Counts, csr_array]:
        """Return the counts and the covariance of their mean."""
        counts = problem.counts
        return counts, diagonal(count_variance(counts.mean, counts.n_periods))

    def _prior(self, problem: EstimationProblem) -> tuple[Floats, Floats]:
        """Return the mean and variance [cell] before the counts."""
        return problem.prior, prior_variance(problem.prior, self.prior_cv(problem))


class Yang(Alternating):
    """Minimise a weighted sum of squared changes in trips and squared errors in equilibrium flows.

    The alternation finds a mutually consistent point, which need not be the bilevel optimum.
    """

    citations = (
        "Yang, H., Sasaki, T., Iida, Y. & Asakura, Y. (1992). Estimation of origin-destination "
        "matrices from link traffic counts on congested networks. Transportation Research Part B "
        "26(6), 417-434.",
    )
    weight: float = Field(
        default=0.2, ge=1e-6, lt=1, description="Of the prior. The counts have the rest."
    )

    def fit(self, problem: EstimationProblem) -> Fit:
        """Give every cell one variance, and every sensor another."""
        variance = np.full(problem.prior.size, 1 / self.weight)
        noise = diagonal(np.full(problem.counts.sensors.size, 1 / (1 - self.weight)))
        mean, prior = problem.counts.mean, problem.prior
        return Fit(
            problem.counts,
            prior,
            lambda shares, _: bounded_gls(shares, mean, noise, prior, variance),
        )


class CountSeries(Gls):
    """GLS with the covariance and persistence of daily counts: the filter for constant demand."""

    citations = (
        "Davis, G. A. & Nihan, N. L. (1993). Large population approximations of a general "
        "stochastic traffic assignment model. Operations Research 41(1), 169-178.",
    )
    pooling: float = Field(
        default=30.0,
        ge=1e-3,
        description="How many days of independent Poisson counts regularise the covariance.",
    )

    def obstacle(self, scenario: EstimationProblem) -> str | None:
        """Decline more sensors than a full covariance can hold."""
        sensors = (scenario.daily_counts or scenario.counts).sensors.size
        if sensors > _MOST_SERIES:
            return f"it takes at most {_MOST_SERIES:,} sensors, not {sensors:,}; use gls."
        return None

    def _counts(self, problem: EstimationProblem) -> tuple[Counts, csr_array]:
        counts = problem.daily_counts or problem.counts
        return counts, csr_array(covariance_of_mean(counts.values, self.pooling))


class ProbeGls(Gls):
    """Update the prior with each cell's sampled trajectories, then fit the counts by GLS."""

    capabilities = estimator("link_counts", "trajectories")

    def _prior(self, problem: EstimationProblem) -> tuple[Floats, Floats]:
        """Take each cell for Gamma with the prior's mean and variance, and its sample for Poisson.

        The sampled trips are also counted, and that small correlation is left out.
        """
        sample, (prior, variance) = problem.trajectories, super()._prior(problem)
        assert sample is not None
        rate = prior / variance
        shape = prior * rate + sample.by_cell(problem.scenario.demand).sum(axis=0)
        rate += sample.penetration * sample.n_periods
        return shape / rate, shape / rate**2
