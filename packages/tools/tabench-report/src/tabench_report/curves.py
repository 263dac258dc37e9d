"""Step functions of work, and statistics that keep censored values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from tabench import Floats

Rule = Literal["order", "simopt"]


@dataclass(frozen=True, eq=False)
class Curve:
    """A right-continuous step function, which holds its last value."""

    x: Floats  # [knot] Strictly increasing.
    y: Floats  # [knot]
    before: float = math.inf  # The value left of the first knot.

    @classmethod
    def of(cls, work: ArrayLike, values: ArrayLike, budget: float = math.inf) -> Self:
        """Return a run's progress from its checkpoints, in the order in which it emitted them.

        NaN is censored. The last checkpoint at equal work wins, and none beyond the budget counts.
        """
        x, y = np.asarray(work, float), np.asarray(values, float)
        order = np.argsort(x, kind="stable")
        x, y = x[order], y[order]
        kept = (x <= budget) & (x != np.append(x[1:], math.nan))
        return cls(x[kept], np.where(np.isfinite(y), y, math.inf)[kept])

    def at(self, work: ArrayLike) -> Floats:
        """Return the values at these amounts of work."""
        return np.append(self.before, self.y)[np.searchsorted(self.x, np.asarray(work), "right")]

    def solve_time(self, alpha: float) -> float:
        """Return the least work at which the curve is strictly below `alpha`, or infinity."""
        below = self.x[self.y < alpha]
        return float(below[0]) if below.size else math.inf

    def area(self, budget: float = 1.0) -> float:
        """Return the mean value over [0, budget]."""
        edges = np.unique(np.clip(np.append(self.x, [0.0, budget]), 0.0, budget))
        return float(self.at(edges[:-1]) @ np.diff(edges)) / budget

    def bounded(self, floor: float) -> "Curve":
        """Return the curve on a log scale from 0, at `floor` or below, to 1, at 1 or above."""
        return Curve(self.x, 1 - np.log(np.clip(self.y, floor, 1.0)) / math.log(floor), 1.0)


def order_index(beta: float, count: int) -> int:
    """Return the place, from 0, of the `beta`-quantile among `count` sorted values."""
    return max(math.ceil(round(beta * count, 9)), 1) - 1


def quantile(values: ArrayLike, beta: float, rule: Rule = "order") -> Floats:
    """Return the quantile along the last axis.

    `order` is the order statistic number ceil(beta * M), which keeps infinities. `simopt` is the
    interpolation of that library, which may extrapolate, and gives NaN beside an infinity.
    """
    if not 0 < beta <= 1:
        raise ValueError(f"beta is {beta}; it must be above 0 and at most 1")
    ordered = np.sort(np.asarray(values, float), axis=-1)
    count = ordered.shape[-1]
    if rule == "order" or count == 1:
        return ordered[..., order_index(beta, count)]
    place = (int(99 * beta) + 1) * (count + 1)  # In hundredths, from 1.
    upper = min(max(place // 100, 1), count - 1)
    share = place - 100 * upper
    with np.errstate(invalid="ignore"):
        return (ordered[..., upper - 1] * (100 - share) + ordered[..., upper] * share) / 100


def knots(curves: Sequence[Curve]) -> Floats:
    """Return the union of the curves' knots."""
    return np.unique(np.concatenate([curve.x for curve in curves]))


def sampled(curves: Sequence[Curve], work: Floats) -> Floats:
    """Return the values [knot, curve]."""
    return np.stack([curve.at(work) for curve in curves], axis=-1)


def mean_curve(curves: Sequence[Curve]) -> Curve:
    """Return the pointwise mean, which is infinite wherever one curve is."""
    x = knots(curves)
    return Curve(x, np.sort(sampled(curves, x)).mean(axis=-1))  # Sorted, so order cannot matter.


def quantile_curve(curves: Sequence[Curve], beta: float, rule: Rule = "order") -> Curve:
    """Return the pointwise quantile."""
    x = knots(curves)
    return Curve(x, quantile(sampled(curves, x), beta, rule))


def difference(first: Curve, second: Curve) -> Curve:
    """Return `first - second`, where infinity less infinity is zero."""
    x = knots([first, second])
    a, b = first.at(np.append(-math.inf, x)), second.at(np.append(-math.inf, x))
    y = np.subtract(a, b, out=np.zeros_like(a), where=a != b)
    return Curve(x, y[1:], float(y[0]))
