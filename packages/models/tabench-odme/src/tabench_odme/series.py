"""The covariance of a mean of counts [period, sensor] that are correlated from day to day."""

import numpy as np
from tabench import Floats

from tabench_odme.least_squares import count_variance

_MOST_PERSISTENCE = 0.98


def persistence(counts: Floats) -> float:
    """Return the lag-one correlation of the centred vectors. Their sums would cancel routes."""
    errors = counts - counts.mean(axis=0)
    total = np.vdot(errors, errors)
    lagged = np.vdot(errors[:-1], errors[1:])
    return float(np.clip(lagged / total, 0, _MOST_PERSISTENCE)) if total else 0.0


def inflation(rho: float) -> float:
    """Return how many times persistence widens the variance of a long mean."""
    return (1 + rho) / (1 - rho)


def covariance_of_mean(counts: Floats, pseudo_periods: float) -> Floats:
    """Return the sample covariance times inflation over periods, [sensor, sensor].

    The sample covariance is singular, so it is pooled with that of independent Poisson counts,
    which weighs as much as `pseudo_periods` periods.
    """
    periods, mean = len(counts), counts.mean(axis=0)
    errors = counts - mean
    pooled = errors.T @ errors + pseudo_periods * np.diag(count_variance(mean, 1))
    return pooled / (periods - 1 + pseudo_periods) * inflation(persistence(counts)) / periods
