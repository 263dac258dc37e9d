"""Proper scores of forecasts that are distributions (Gneiting & Raftery 2007)."""

import numpy as np
from scipy.special import gammaln, logsumexp
from tabench import Floats

ALPHA = 0.05  # Intervals are central, and hold 95%.
LEAST_MEAN = 1e-6  # So that one vehicle where none is forecast costs a finite amount.
_REACH = 9  # Standard deviations; the mass beyond is lost in rounding.


def log_mass(counts: Floats, means: Floats, overdispersion: float) -> Floats:
    """Return ln p(count), for a Poisson or negative binomial of this mean."""
    if not overdispersion:
        return counts * np.log(means) - means - gammaln(counts + 1)
    size = means / overdispersion
    ways = gammaln(counts + size) - gammaln(size) - gammaln(counts + 1)
    return ways + counts * np.log(overdispersion) - (counts + size) * np.log1p(overdispersion)


def interval_scores(low: Floats, high: Floats, seen: Floats) -> tuple[float, float]:
    """Return the coverage, and the mean of the width plus 2 / alpha times the distance outside."""
    outside = np.maximum(low - seen, 0) + np.maximum(seen - high, 0)
    return float(np.mean(outside == 0)), float(np.mean(high - low + 2 / ALPHA * outside))


def demand_scores(draws: Floats, truth: Floats) -> dict[str, float]:
    """Score draws [draw, unknown] of the mean demand."""
    size, ordered = len(draws), np.sort(draws, axis=0)
    # The sum over pairs is divided by S(S - 1), since S^2 would favour draws that are too narrow.
    half_spread = (2 * np.arange(size) - size + 1) @ ordered / (size * (size - 1))
    error = sum(np.abs(draw - truth) for draw in ordered) / size
    # Draw k of S has on average k / (S + 1) of the mass below it.
    low, high = np.quantile(ordered, [ALPHA / 2, 1 - ALPHA / 2], axis=0, method="weibull")
    coverage, score = interval_scores(low, high, truth)
    crps = float(np.mean(error - half_spread))
    return {"od_crps": crps, "od_coverage": coverage, "od_interval_score": score}


def count_scores(means: Floats, counts: Floats, overdispersion: float = 0.0) -> dict[str, float]:
    """Score counts [period, sensor], one by one, under the mixture of means [draw, sensor]."""
    means = np.sort(np.maximum(means, LEAST_MEAN), axis=0)
    crps, low, high = np.empty((3, counts.shape[1]))
    for sensor in range(counts.shape[1]):
        values, mass = _mixture(means[:, sensor], overdispersion)
        below = np.cumsum(mass)
        error = np.abs(values - counts[:, sensor, None]).mean(axis=0) @ mass
        crps[sensor] = error - (below * (1 - below))[:-1] @ np.diff(values)
        low[sensor], high[sensor] = values[np.searchsorted(below, [ALPHA / 2, 1 - ALPHA / 2])]
    logs = [logsumexp(log_mass(period, means, overdispersion), axis=0) for period in counts]
    coverage, score = interval_scores(low, high, counts)
    return {
        "heldout_log_likelihood": float(np.mean(logs) - np.log(len(means))),
        "heldout_crps": float(crps.mean()),
        "heldout_coverage": coverage,
        "heldout_interval_score": score,
    }


def _mixture(means: Floats, overdispersion: float) -> tuple[Floats, Floats]:
    """Return the counts near any of the ascending means, and their probabilities."""
    reach = _REACH * np.sqrt(means[-1] * (1 + overdispersion))
    steps = np.arange(int(2 * reach + 30 * (1 + overdispersion)))
    lowest = np.floor(np.maximum(means - reach, 0))
    gaps = np.minimum(np.diff(lowest, prepend=lowest[0]), steps.size)
    place = np.cumsum(gaps).astype(np.int64)[:, None] + steps
    values = np.empty(place[-1, -1] + 1)
    values[place] = counts = lowest[:, None] + steps
    mass = np.exp(log_mass(counts, means[:, None], overdispersion))
    return values, np.bincount(place.ravel(), mass.ravel()) / mass.sum()
