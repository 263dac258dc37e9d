"""Link costs with their derivatives and integrals, for kernels and for arrays."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Floats
from tabench.compiled.kernel import bare_kernel, inline_kernel
from tabench.road.cost_table import (
    BASE,
    CONSTANT,
    KIND,
    KNEE,
    MARGINAL,
    PER_CAPACITY,
    POWER,
    PRELOAD,
    SCALE,
    SHAPE,
)


@inline_kernel
def _power(x: float, p: float) -> tuple[float, float, float]:
    """Return x**p and its first two derivatives."""
    if p == 4.0:
        return x * x * (x * x), 4.0 * x * x * x, 12.0 * x * x
    if p == 1.0:
        return x, 1.0, 0.0
    if p == 2.0:
        return x * x, 2.0 * x, 2.0
    if p == 3.0:
        return x * x * x, 3.0 * x * x, 6.0 * x
    if x < 1e-100:
        # Below power 1 the slope at 0 is infinite, which would freeze a Newton step.
        return 0.0, (p * 1e-6 ** (p - 1.0) if p < 1.0 else 0.0), 0.0
    value = x**p
    per_x = 1.0 / x
    slope = p * value * per_x
    return value, slope, (p - 1.0) * slope * per_x


@inline_kernel
def _hyperbola(y: float, r: float) -> tuple[float, float, float]:
    """Return y + sqrt(y**2 + r) and its first two derivatives."""
    root = math.sqrt(y * y + r)
    value = y + root if y > 0.0 else r / (root - y)  # The second form does not cancel.
    return value, value / root, r / (root * root * root)


@inline_kernel
def _travel_cost(table: Floats, link: int, flow: float) -> tuple[float, float, float]:
    if table[link, KIND] == CONSTANT:
        return table[link, BASE], 0.0, 0.0
    per_capacity, scale = table[link, PER_CAPACITY], table[link, SCALE]
    x = (flow + table[link, PRELOAD]) * per_capacity
    if table[link, KIND] == POWER:
        value, slope, bend = _power(x, table[link, SHAPE])
    else:
        value, slope, bend = _hyperbola(x - table[link, KNEE], table[link, SHAPE])
    cost = max(table[link, BASE] + scale * value, 0.0)
    return cost, scale * slope * per_capacity, scale * bend * per_capacity * per_capacity


@inline_kernel
def price(table: Floats, link: int, flow: float) -> tuple[float, float]:
    """Return a link's cost and its derivative. `table` is `Scenario.cost_table`."""
    flow = max(flow, 0.0)
    cost, slope, bend = _travel_cost(table, link, flow)
    if table[link, MARGINAL]:
        return cost + flow * slope, 2.0 * slope + flow * bend
    return cost, slope


@inline_kernel
def _primitive(table: Floats, link: int, x: float) -> float:
    shape = table[link, SHAPE]
    if table[link, KIND] == POWER:
        return x * _power(x, shape)[0] / (shape + 1.0)
    y = x - table[link, KNEE]
    value = _hyperbola(y, shape)[0]
    return 0.5 * (y * value + shape * math.log(value))


@inline_kernel
def integral(table: Floats, link: int, flow: float) -> float:
    """Return the integral of a link's cost from 0 to `flow`."""
    flow = max(flow, 0.0)
    if table[link, MARGINAL] or table[link, KIND] == CONSTANT:
        return flow * _travel_cost(table, link, flow)[0]
    per_capacity, preload = table[link, PER_CAPACITY], table[link, PRELOAD]
    upper = _primitive(table, link, (flow + preload) * per_capacity)
    lower = _primitive(table, link, preload * per_capacity)
    return table[link, BASE] * flow + table[link, SCALE] * (upper - lower) / per_capacity


@bare_kernel
def reprice(table: Floats, flows: Floats, costs: Floats, slopes: Floats) -> None:
    """Fill `costs` and `slopes` [link] for `flows`."""
    for link in range(flows.size):
        costs[link], slopes[link] = price(table, link, flows[link])


@bare_kernel
def _integrate(table: Floats, flows: Floats, areas: Floats) -> None:
    for link in range(flows.size):
        areas[link] = integral(table, link, flows[link])


def link_values(values: ArrayLike, n_links: int, name: str) -> Floats:
    """Return values [link] in the one form that kernels are compiled for."""
    array = np.require(values, np.float64, ["C", "W", "E"])
    if array.shape != (n_links,):
        raise ValueError(f"{name} has shape {array.shape}, expected ({n_links},)")
    return array


def prices(table: Floats, flows: ArrayLike) -> tuple[Floats, Floats]:
    """Return the cost [link] and its derivative."""
    costs, slopes = np.empty(len(table)), np.empty(len(table))
    reprice(table, link_values(flows, len(table), "flows"), costs, slopes)
    return costs, slopes


def total_integral(table: Floats, flows: ArrayLike) -> float:
    """Return the sum of every link's integral."""
    areas = np.empty(len(table))
    _integrate(table, link_values(flows, len(table), "flows"), areas)
    return float(areas.sum())


def relative_gap(costs: Floats, flows: Floats, cheapest: Floats) -> float:
    """Return (TSTT - SPTT) / TSTT for a self-report, given these costs' all-or-nothing load."""
    total = np.einsum("i,i", costs, flows)  # Unlike `@`, this starts no BLAS threads.
    return float(1 - np.einsum("i,i", costs, cheapest) / total) if total else 0.0
