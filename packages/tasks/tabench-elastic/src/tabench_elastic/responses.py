"""The trips d* that are wanted at given OD costs u, and what another table d loses by comparison.

With F the demand function, the loss is the sum of the integrals of F^-1(w) - u from d to d*.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from tabench import Floats

_FEWEST = 1e-100  # Trips. It keeps logarithms and their slopes finite.


class Response(ABC):
    """The demand side of the problem at fixed OD costs. Every array is [pair]."""

    exact: bool = True  # False if `trips` breaks the problem's constraints. `loss` still holds.

    @property
    @abstractmethod
    def trips(self) -> Floats:
        """The wanted trips, d*."""

    @abstractmethod
    def loss(self, trips: Floats) -> float:
        """Return the surplus that these trips forgo, which is 0 only at d*."""

    @abstractmethod
    def overpayment(self, trips: Floats) -> Floats:
        """Return u - F^-1(trips), the derivative of the loss."""

    @abstractmethod
    def curvature(self, trips: Floats) -> Floats:
        """Return the second derivative of the loss."""


@dataclass(frozen=True, eq=False)
class LinearResponse(Response):
    """Demand that falls along a straight line."""

    line: Floats  # d*, before it is cut off at 0.
    cost_per_trip: Floats  # The slope of -F^-1.

    @cached_property
    def trips(self) -> Floats:
        return np.maximum(self.line, 0.0)

    def loss(self, trips: Floats) -> float:
        widths, heights = trips - self.trips, self.overpayment(0.5 * (trips + self.trips))
        return float((widths * heights).sum())

    def overpayment(self, trips: Floats) -> Floats:
        return (trips - self.line) * self.cost_per_trip

    def curvature(self, trips: Floats) -> Floats:
        return self.cost_per_trip


@dataclass(frozen=True, eq=False)
class ExponentialResponse(Response):
    """Demand in proportion to exp(-rate * u). The loss is sum(d ln(d / d*) - d + d*) / rate."""

    log_trips: Floats  # ln d*, which is finite even where d* underflows.
    rate: float
    exact: bool = True

    @cached_property
    def trips(self) -> Floats:
        return np.exp(self.log_trips)

    def loss(self, trips: Floats) -> float:
        ratio = self._log_ratio(trips)
        close = trips * (ratio + np.expm1(-np.maximum(ratio, -1.0)))  # This form does not cancel.
        return (
            float(np.where(ratio > -1, close, self.trips + trips * (ratio - 1)).sum()) / self.rate
        )

    def overpayment(self, trips: Floats) -> Floats:
        return self._log_ratio(trips) / self.rate

    def curvature(self, trips: Floats) -> Floats:
        return 1 / self.rate / np.maximum(trips, _FEWEST)

    def _log_ratio(self, trips: Floats) -> Floats:
        return np.log(np.maximum(trips, _FEWEST)) - self.log_trips
