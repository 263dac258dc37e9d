"""Markov chains on route flows and their means, given counts y_t = A x_t."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csc_array, diags_array, eye_array, hstack
from scipy.sparse.linalg import spsolve
from scipy.special import gammaln
from tabench import Floats, Ints

from tabench_bayes.kernels import Moves, move_jointly, move_periods
from tabench_bayes.lattice import find_moves, fitting_flows

_TINY = 1e-200  # A Gamma draw of small shape can round to 0, which has no logarithm.
_START_STEPS = 6
_REACH = 4.0  # Standard deviations. A uniform proposal this wide is accepted about 2 times in 5.


@dataclass(frozen=True, eq=False)
class CountModel:
    """Independent route flows, whose means have Gamma priors, and the counts that they add up to.

    A flow with mean m has the variance (1 + spread) m.
    """

    incidence: csc_array  # [sensor, route]
    counts: Floats  # [period, sensor]
    shape: Floats  # [route]
    rate: Floats  # [route]
    spread: float = 0.0
    has_errors: bool = False  # Whether the last routes are those of `with_errors`.

    def with_errors(self, error: float) -> Self:
        """Return a model that any counts fit: each sensor adds one flow and misses another.

        Their means are exponential, so a sensor's bias is Laplace. Its standard deviation is
        `error` times the mean count, or times 1 if that is more. Counts are rounded.
        """
        one = eye_array(self.counts.shape[1], dtype=np.int64)
        rate = np.sqrt(2) / (error * np.maximum(self.counts.mean(axis=0), 1))
        return type(self)(
            csc_array(hstack([self.incidence, one, -one])),
            np.rint(self.counts),
            np.append(self.shape, np.ones(2 * rate.size)),
            np.concatenate([self.rate, rate, rate]),
            self.spread,
            has_errors=True,
        )

    def only(self, routes: Ints) -> Self:
        """Return the model of these routes, among which are all that any sensor counts."""
        shape, rate = self.shape[routes], self.rate[routes]
        return replace(self, incidence=self.incidence[:, routes], shape=shape, rate=rate)

    def start(self, rng: np.random.Generator) -> Ints | None:
        """Return flows [route, period] that fit the counts, from a draw of the prior, or None."""
        means = self._towards_counts(rng.gamma(self.shape, 1 / self.rate))
        periods, sensors = self.counts.shape
        if self.has_errors:
            flows = rng.poisson(means[:, None], (means.size, periods))
            left = self.counts.T.astype(np.int64) - self.incidence @ flows
            flows[means.size - 2 * sensors :] += np.maximum(np.vstack([left, -left]), 0)
            return flows
        flows = np.zeros((means.size, periods), np.int64)
        for period, counts in enumerate(self.counts):
            found = fitting_flows(self.incidence, counts, means)
            if found is None:
                return None
            flows[:, period] = found
        return flows

    def _towards_counts(self, means: Floats) -> Floats:
        """Scale means [route] until they nearly give the mean counts, by weighted least squares."""
        counted, incidence = self.counts.mean(axis=0), self.incidence
        noise = diags_array(np.maximum(counted, 1) / len(self.counts))
        for _ in range(_START_STEPS):
            covariance = incidence @ diags_array(means / self.rate) @ incidence.T + noise
            pull = spsolve(csc_array(covariance), counted - incidence @ means) @ incidence
            means = means * np.clip(1 + pull / self.rate, 0.3, 3)
        return means

    def moves(self, means: Floats) -> Moves:
        """Choose the split and the lengths of steps from a sample of means [draw, route]."""
        typical = np.maximum(means.mean(axis=0), _TINY**0.5)
        of_mean, of_flow = typical / self.rate, typical * (1 + self.spread)  # Variances.
        # A route of the invertible part blocks many moves whenever it is nearly empty.
        least = means.min(axis=0)
        steps = find_moves(self.incidence, np.minimum(least / self.rate, least**2 / 9) + least)
        squares = steps.power(2).T
        return Moves(
            steps.indptr.astype(np.int64),
            steps.indices.astype(np.int64),
            steps.data,
            _REACH / np.sqrt(squares @ (1 / of_flow)),
            _REACH / np.sqrt(squares @ (1 / of_mean)),
        )

    def log_weights(self, flows: Ints) -> Floats:
        """Return the terms of these flows' log probabilities that do not hold their means."""
        odds = self.spread / (1 + self.spread) if self.spread else 1.0
        return flows * np.log(odds) - gammaln(flows + 1)

    def log_likelihood(self, flows: Ints, means: Floats) -> Floats:
        """Return the log probability [route] of flows [route, period] with these means [route]."""
        mean = means[:, None]
        if self.spread:
            size = mean / self.spread
            terms = gammaln(flows + size) - gammaln(size) - size * np.log1p(self.spread)
        else:
            terms = flows * np.log(mean) - mean
        return (terms + self.log_weights(flows)).sum(axis=1)


class Chain:
    """One chain. `flows` [route, period] always fit the counts; `means` are [route]."""

    def __init__(self, model: CountModel, flows: Ints, rng: np.random.Generator) -> None:
        if flows.shape != (model.shape.size, len(model.counts)) or flows.min(initial=0) < 0:
            raise ValueError("flows must be [route, period], and 0 or more")
        self._model, self._rng = model, rng
        self.flows = np.array(flows, np.int64, order="C")
        self.means = (model.shape + flows.sum(axis=1)) / (model.rate + flows.shape[1])

    @cached_property
    def _table(self) -> Floats:
        # Without errors no counted flow exceeds a count. With them, this cuts off a far tail.
        most = max(self.flows.max(initial=0), np.abs(self._model.counts).max(initial=0))
        return self._model.log_weights(np.arange(int(4 * most) + 1000))

    def run(self, moves: Moves, sweeps: int) -> Floats:
        """Return the means [sweep, route] after each of so many sweeps."""
        model, rng, table = self._model, self._rng, self._table
        size = (moves.reach.size, self.flows.shape[1])
        kept = np.empty((sweeps, self.means.size))
        for sweep in range(sweeps):
            random = rng.random(size), rng.standard_exponential(size)
            move_periods(moves, self.flows, self.means, float(model.spread), table, *random)
            random = rng.random(size[0]), rng.standard_exponential(size[0])
            prior = model.shape, model.rate, float(model.spread)
            move_jointly(moves, self.flows, self.means, *prior, table, *random)
            kept[sweep] = self.means = np.maximum(self._next_means(), _TINY)
        return kept

    def _next_means(self) -> Floats:
        model, rng, old = self._model, self._rng, self.means
        totals, periods = self.flows.sum(axis=1), self.flows.shape[1]
        if not model.spread:
            return rng.standard_gamma(model.shape + totals) / (model.rate + periods)
        # No longer conjugate: a Metropolis step on the logarithm.
        precision = model.shape + totals / (1 + model.spread)
        step = 2.4 * rng.standard_normal(old.size) / np.sqrt(np.maximum(precision, 0.01))
        new = old * np.exp(step)
        gain = model.log_likelihood(self.flows, new) - model.log_likelihood(self.flows, old)
        gain += model.shape * step - model.rate * (new - old)
        return np.where(gain + rng.standard_exponential(old.size) > 0, new, old)


def tune(model: CountModel, chains: list[Chain], sweeps: int, pilots: int = 2) -> Moves:
    """Spend `sweeps` of each chain on pilot runs, and return the moves to use from then on."""
    moves = model.moves(np.array([chain.means for chain in chains]))
    for _ in range(pilots):
        runs = [chain.run(moves, max(sweeps // pilots, 1)) for chain in chains]
        moves = model.moves(np.concatenate([run[len(run) // 2 :] for run in runs]))
    return moves
