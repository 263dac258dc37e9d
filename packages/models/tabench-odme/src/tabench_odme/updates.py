"""Multiplicative updates of demand [pair], for fixed shares [sensor, pair] and counts [sensor]."""

import numpy as np
from scipy.sparse import csr_array
from tabench import Floats

_MOST_SHRINK = 0.99  # Of a cell in one gradient step. A cell that reached zero would stay there.


def balance(shares: csr_array, counts: Floats, demand: Floats) -> Floats:
    """Return demand after one pass of g <- g (y / Pg)^P over the sensors that see any of it."""
    demand = demand.copy()
    for sensor, count in enumerate(np.maximum(counts, 0)):
        row = slice(shares.indptr[sensor], shares.indptr[sensor + 1])
        pairs, share = shares.indices[row], shares.data[row]
        crossing = demand[pairs]
        modelled = share @ crossing
        if modelled > 0:
            demand[pairs] = crossing * (count / modelled) ** share
    return demand


def gradient_step(shares: csr_array, counts: Floats, demand: Floats) -> Floats:
    """Return g (1 - step G), where G is the gradient of |Pg - y|^2 / 2 and the step is the best."""
    error = shares @ demand - counts
    gradient = shares.T @ error
    response = shares @ (demand * gradient)
    if not response.any():
        return demand
    step = (response @ error) / (response @ response)
    steepest = gradient[demand > 0].max()
    if step * steepest > _MOST_SHRINK:
        step = _MOST_SHRINK / steepest
    return demand * np.maximum(1 - step * gradient, 0)
