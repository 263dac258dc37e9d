"""The table from which kernels price a link: one cache line for each.

With x = (flow + PRELOAD) * PER_CAPACITY, a link's cost has one of two shapes:

    POWER       BASE + SCALE * x**SHAPE
    HYPERBOLA   BASE + SCALE * (y + sqrt(y**2 + SHAPE)),  y = x - KNEE

BPR is the first. The conical and Akçelik laws are both the second.
"""

import numpy as np

from tabench.arrays import Floats, read_only
from tabench.road.network import Network

KIND, BASE, SCALE, SHAPE, KNEE, PER_CAPACITY, PRELOAD, MARGINAL = range(8)
CONSTANT, POWER, HYPERBOLA = range(3)

_Terms = dict[int, Floats | float]


def cost_table(network: Network, law: str, fixed: Floats, *, marginal: bool) -> Floats:
    """Return the table of a law, with `fixed` [link] added to every cost."""
    table = np.zeros((network.n_links, 8))
    with np.errstate(over="ignore", invalid="ignore"):
        for column, values in _LAWS[law](network).items():
            table[:, column] = values
        table[:, BASE] += fixed
        table[:, PER_CAPACITY] = 1 / network.capacity
    table[:, PRELOAD] = network.preload
    table[:, MARGINAL] = marginal
    table[table[:, SCALE] == 0, KIND] = CONSTANT
    finite = np.asarray(np.isfinite(table).all(axis=1))
    network.require(finite, "free_flow_time", "small enough for a finite cost")
    return table


def adjusted_table(
    table: Floats,
    *,
    stretch: float = 1.0,
    preload: Floats | float = 0.0,
    scale: float = 1.0,
    fixed: Floats | float = 0.0,
) -> Floats:
    """Return the table of max(0, scale * cost(stretch * flow + preload) + fixed).

    `cost` is that of `table`, which must not be marginal.
    """
    table = table.copy()
    table[:, PRELOAD] = (table[:, PRELOAD] + preload) / stretch
    table[:, PER_CAPACITY] *= stretch
    table[:, SCALE] *= scale
    base = scale * table[:, BASE] + fixed
    table[:, BASE] = np.where(table[:, KIND] == CONSTANT, np.maximum(base, 0.0), base)
    return read_only(table)


def affine_table(constant: Floats, slope: Floats) -> Floats:
    """Return the table of max(0, constant + slope * flow)."""
    table = np.zeros((slope.size, 8))
    table[:, KIND], table[:, BASE], table[:, SCALE] = POWER, constant, slope
    table[:, [SHAPE, PER_CAPACITY]] = 1.0
    return read_only(table)


def _bpr(network: Network) -> _Terms:
    """t0 * (1 + alpha * x**beta) (Bureau of Public Roads 1964)."""
    scale = network.free_flow_time * network.alpha
    flat = network.beta == 0
    return {
        KIND: POWER,
        BASE: network.free_flow_time + flat * scale,
        SCALE: ~flat * scale,
        SHAPE: network.beta,
    }


def _conical(network: Network) -> _Terms:
    """t0 * (2 + sqrt(alpha**2 * (1 - x)**2 + b**2) - alpha * (1 - x) - b) (Spiess 1990).

    b = (2 alpha - 1) / (2 alpha - 2). Alpha 0 gives the constant time t0, for connectors.
    """
    flat = network.alpha == 0
    network.require(flat | (network.alpha > 1), "alpha", "above 1 for the conical law, or 0")
    alpha = np.where(flat, 2.0, network.alpha)
    b = (2 * alpha - 1) / (2 * alpha - 2)
    return {
        KIND: HYPERBOLA,
        BASE: network.free_flow_time * np.where(flat, 1.0, 2 - b),
        SCALE: network.free_flow_time * network.alpha,
        SHAPE: (b / alpha) ** 2,
        KNEE: 1.0,
    }


def _akcelik(network: Network) -> _Terms:
    """t0 + alpha * (x - 1 + sqrt((x - 1)**2 + beta * x / capacity)) (Akçelik 1991).

    For a period T and delay parameter J, alpha is T / 4 in the unit of t0, and beta is 8 J / T.
    """
    s = network.beta / network.capacity
    valid = (network.alpha == 0) | ((s > 0) & (s < 4))
    network.require(valid, "beta", "above 0 and below 4 * capacity for the Akçelik law")
    return {
        KIND: HYPERBOLA,
        BASE: network.free_flow_time - network.alpha * s / 2,
        SCALE: network.alpha,
        SHAPE: s * (1 - s / 4),
        KNEE: 1 - s / 2,
    }


_LAWS = {"bpr": _bpr, "conical": _conical, "akcelik": _akcelik}
