"""What an estimator receives, and what it records. Nothing here holds the truth.

| Task | Paradigm | Problem |
|---|---|---|
| `estimation` | `estimation` | `EstimationProblem` |
| `estimation-dynamic` | `estimation_dynamic` | `DynamicEstimationProblem` |

An estimator declares its `inputs` among `prior_od`, `link_counts`, `daily_counts` and
`trajectories`, and its `outputs` among `od_estimate` and `od_draws`. The unknowns are the cells of
the prior: those between different zones that have trips.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from tabench import Demand, Floats, Frozen, Ints, Scenario, read_only


class _Arrays(Frozen):
    def __post_init__(self) -> None:
        values = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        self._set(**{k: read_only(v) for k, v in values.items() if isinstance(v, np.ndarray)})


@dataclass(frozen=True, eq=False)
class Counts(_Arrays):
    """Vehicles counted on some links, period by period."""

    sensors: Ints  # [sensor] -> link, ascending
    values: Floats  # [period, sensor]; within the day, [day, interval, sensor].
    # "routes": whole numbers y = Ax, from whole route flows x. "independent": Poisson, link by
    # link. "exact": the mean flows. "daily": Gaussian and autocorrelated. "unknown": a user's own.
    noise: str = "unknown"
    violates: str | None = None  # The condition of identifiability that it breaks on purpose.

    @property
    def n_periods(self) -> int:
        """The number of periods, or days."""
        return len(self.values)

    @property
    def mean(self) -> Floats:
        """[sensor], or [interval, sensor]: the mean over periods."""
        return self.values.mean(axis=0)


@dataclass(frozen=True, eq=False)
class Trajectories(_Arrays):
    """Sampled trips. The `trips[r]` trips of row r were seen on `link[start[r]:start[r + 1]]`."""

    period: Ints  # [row]
    origin: Ints  # [row] -> zone
    destination: Ints  # [row] -> zone
    trips: Ints  # [row]
    start: Ints  # [row + 1]
    link: Ints  # In the order of travel.
    n_periods: int
    penetration: float  # The probability that a trip is in the sample.
    dropout: float = 0.0  # The probability that a link of a sampled trip is missing.

    def by_cell(self, demand: Demand) -> Floats:
        """Return the sampled trips [period, cell] in the cells of `demand`."""
        cell = find_cells(demand, self.origin, self.destination)
        sampled, known = np.zeros((self.n_periods, demand.trips.size)), cell >= 0
        np.add.at(sampled, (self.period[known], cell[known]), self.trips[known])
        return sampled


@dataclass(frozen=True, eq=False, kw_only=True)
class EstimationProblem:
    """Estimate the mean trips [cell] of one period."""

    scenario: Scenario  # The network and costs. Its demand is the prior.
    counts: Counts  # Of `link-counts`; without that level, of `daily-counts`, or of no sensor.
    daily_counts: Counts | None = None
    trajectories: Trajectories | None = None
    prior_cv: float | None = None  # The prior's coefficient of variation, where it is known.
    n_draws: int = 200  # How many draws `OdDraws` must hold.

    @property
    def prior(self) -> Floats:
        """[cell] The prior's trips, all above 0."""
        return self.scenario.demand.trips


@dataclass(frozen=True, eq=False, kw_only=True)
class DynamicEstimationProblem:
    """Estimate the trips g [slice, cell]. Interval t has the mean counts sum_l lags[l] g[t - l]."""

    scenario: Scenario  # The network and costs. Its demand is the prior, summed over slices.
    prior: Floats  # [slice, cell]
    counts: Counts  # Values [day, interval, sensor]. An interval is as long as a slice.
    lags: tuple[sparse.csr_array, ...]  # [lag][sensor, cell]
    prior_cv: float | None = None
    n_draws: int = 200

    def stacked(self) -> sparse.csr_array:
        """Return the map from `trips.ravel()` to `counts.mean.ravel()`."""
        return stack_lags(self.lags, self.counts.values.shape[1], len(self.prior))


@dataclass(frozen=True, eq=False)
class OdEstimate:
    """A point estimate, `od_estimate`: trips in the shape of the problem's `prior`.

    A bare array means the same. The static task also takes a `Demand`, which may have other cells.
    """

    trips: ArrayLike
    count_rmse: float | None = None  # The estimator's own RMSE against `counts.mean`; not ranked.


@dataclass(frozen=True, eq=False)
class OdDraws:
    """Draws of the mean demand, `od_draws`. Their mean is the point estimate."""

    trips: ArrayLike  # [draw, cell], or [draw, slice, cell]: exactly `n_draws` of them.


def find_cells(demand: Demand, origin: Ints, destination: Ints) -> Ints:
    """Return the cell of `demand` for each pair of zones, or -1."""
    keys = np.append(demand.origin * demand.n_zones + demand.destination, demand.n_zones**2)
    wanted = origin * demand.n_zones + destination
    found = np.searchsorted(keys, wanted)
    return np.where(keys[found] == wanted, found, -1)


def stack_lags(lags: tuple[sparse.csr_array, ...], intervals: int, slices: int) -> sparse.csr_array:
    """Return the matrix [interval and sensor, slice and cell]."""
    stacked = sparse.csr_array((intervals * lags[0].shape[0], slices * lags[0].shape[1]))
    for lag, shares in enumerate(lags[:intervals]):
        stacked = stacked + sparse.csr_array(sparse.kron(np.eye(intervals, slices, -lag), shares))
    return stacked
