"""Generalised least squares over demands that cannot be negative."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import splu
from tabench import Floats

_NEWTON_STEPS = 100
_LARGEST_DENSE = 3000  # Counts whose normal equations are factored as a full matrix.


def bounded_gls(
    shares: csr_array, counts: Floats, covariance: csr_array, prior: Floats, variance: Floats
) -> Floats:
    """Minimise (g - z)' W^-1 (g - z) + (y - Pg)' V^-1 (y - Pg) over g >= 0.

    P is `shares` [count, pair], V is `covariance` and W is diag(`variance`). Counts are far fewer
    than pairs, so Newton's method runs on the dual. With a multiplier u for each count,
    g(u) = max(0, z + W P'u), and u minimises the convex u'Vu / 2 - u'y + g' W^-1 g / 2.
    """
    multipliers, unclipped = np.zeros(counts.size), prior
    for _ in range(_NEWTON_STEPS):
        free = unclipped >= 0
        demand = np.maximum(unclipped, 0)
        residual = counts - shares @ demand - covariance @ multipliers
        normal = shares @ diags_array(variance * free) @ shares.T + covariance
        direction = _solve(csr_array(normal), residual)
        pull = shares.T @ direction
        change, curvature = variance * pull, direction @ (covariance @ direction)
        if np.array_equal(unclipped + change >= 0, free):  # One quadratic piece: this is exact.
            return np.maximum(unclipped + change, 0)
        step = _line_search(unclipped, change, pull, curvature, direction @ residual)
        multipliers, unclipped = multipliers + step * direction, unclipped + step * change
        if np.abs(step * change).max() <= 1e-13 * demand.max():
            break
    return np.maximum(unclipped, 0)


def sequential_gls(
    shares: csr_array, counts: Floats, noise: Floats, prior: Floats, variance: Floats
) -> Floats:
    """Estimate each slice from the first interval that sees it, with the others taken as exact.

    `counts` and their variances `noise` are [interval, sensor], `prior` and its `variance` are
    [slice, pair], and `shares` maps the flattened demand to the flattened counts.
    """
    sensors, pairs = counts.shape[1], prior.shape[1]
    demand, columns = prior.copy(), shares.tocsc()
    unexplained = counts - (shares @ prior.ravel()).reshape(counts.shape)
    for index, start in enumerate(prior):
        own = csr_array(columns[:, index * pairs : (index + 1) * pairs])
        rows = own.nonzero()[0]
        if rows.size:
            first = rows.min() // sensors
            seen = own[first * sensors : (first + 1) * sensors]
            target = unexplained[first] + seen @ start
            demand[index] = bounded_gls(
                seen, target, diagonal(noise[first]), start, variance[index]
            )
            unexplained -= (own @ (demand[index] - start)).reshape(counts.shape)
    return demand


def diagonal(values: Floats) -> csr_array:
    """Return the covariance of independent errors with these variances."""
    return csr_array(diags_array(values))


def prior_variance(prior: Floats, cv: float) -> Floats:
    """Return (cv z)^2 + eps, where eps lets an empty cell move and follows the unit of demand."""
    typical = prior.mean() if prior.any() else 1.0
    return (cv * prior) ** 2 + (1e-3 * typical) ** 2


def count_variance(mean: Floats, periods: int) -> Floats:
    """Return the variance of the mean of Poisson counts, taken as at least one vehicle."""
    return np.maximum(mean, 1) / periods


def _solve(matrix: csr_array, right: Floats) -> Floats:
    if right.size <= _LARGEST_DENSE:
        return cho_solve(cho_factor(matrix.toarray(), overwrite_a=True), right)
    return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0).solve(right)


def _line_search(
    unclipped: Floats, change: Floats, pull: Floats, curvature: float, descent: float
) -> float:
    """Return a step in (0, 1] that is at, or just short of, the dual's least value on the line."""
    start = np.maximum(unclipped, 0)

    def falls(step: float) -> bool:
        moved = np.maximum(unclipped + step * change, 0) - start
        return step * curvature + pull @ moved <= descent

    if falls(1.0):
        return 1.0
    low, high = 0.0, 1.0
    while high - low > 0.01 * low + 1e-15:
        middle = (low + high) / 2
        low, high = (middle, high) if falls(middle) else (low, middle)
    return low
