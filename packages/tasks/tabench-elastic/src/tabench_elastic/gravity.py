"""The doubly constrained gravity model: d_ij = a_i b_j exp(-beta u_ij)."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from tabench import Bools, Demand, Floats, Ints

_TOLERANCE = 1e-12  # Of each zone's own total.
_ROUNDS, _SWEEPS = 100, 50


def usable_pairs(demand: Demand, reachable: Bools) -> tuple[Ints, Ints]:
    """Return the origins and destinations of the pairs that some table with these totals uses.

    A pair can take trips only on a cycle that otherwise adds to reachable pairs and takes from
    used ones. With any other pair, balancing would never end.
    """
    n, used = demand.n_zones, demand.interzonal > 0
    origin, destination = np.nonzero(reachable & ~np.eye(n, dtype=np.bool_))
    tails = np.append(origin, n + demand.destination[used])
    heads = np.append(n + destination, demand.origin[used])
    graph = coo_array((np.ones(tails.size), (tails, heads)), (2 * n, 2 * n))
    part = connected_components(graph, connection="strong")[1]
    usable = part[origin] == part[n + destination]
    return origin[usable], destination[usable]


def balance(
    origin: Ints, destination: Ints, exponents: Floats, productions: Floats, attractions: Floats
) -> tuple[Floats, bool]:
    """Return ln(a_i b_j) + `exponents` [pair] by Furness's method, and if the totals are met."""
    rows, columns = productions > 0, attractions > 0
    cells = (np.cumsum(rows)[origin] - 1, np.cumsum(columns)[destination] - 1)
    starting, ending = productions[rows], attractions[columns]
    logs = np.full((starting.size, ending.size), -np.inf)
    logs[cells] = exponents
    for _ in range(_ROUNDS):
        # Each round moves the factors into the logarithms, so that no row or column underflows.
        logs -= logs.max(axis=1, keepdims=True)
        peaks = logs.max(axis=0)
        logs -= peaks
        weights, b = np.exp(logs), np.exp(np.maximum(peaks, -200.0))
        sums = np.einsum("ij,j->i", weights, b)
        for _ in range(_SWEEPS):
            a = starting / sums
            b = ending / np.einsum("ij,i->j", weights, a)
            sums = np.einsum("ij,j->i", weights, b)
            if balanced := bool(np.abs(a * sums / starting - 1).max() <= _TOLERANCE):
                break
        logs += np.log(a)[:, None] + np.log(b)
        if balanced:
            break
    return logs[cells], balanced
