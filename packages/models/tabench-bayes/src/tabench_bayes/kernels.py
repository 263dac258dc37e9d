"""Metropolis moves of whole route flows. Neither kind changes a count.

A flow with mean m is Poisson if `spread` is 0, else negative binomial with variance
(1 + spread) m. `table` [flow] holds the terms of its log probability that are free of m.
"""

import math
from typing import NamedTuple

from tabench import Floats, Ints, bare_kernel, inline_kernel


class Moves(NamedTuple):
    """Move j adds `step` to `route` for the entries `start[j]:start[j + 1]`."""

    start: Ints  # [move + 1]
    route: Ints  # [entry]
    step: Ints  # [entry]
    reach: Floats  # [move] The most steps in one period.
    joint_reach: Floats  # [move] The most steps in all periods together.


@inline_kernel
def _steps(chance: float, reach: float) -> int:
    """Turn a uniform number into a whole one, symmetric about 0 and never 0."""
    size = 1 + int(abs(2 * chance - 1) * reach)
    return size if chance < 0.5 else -size


@inline_kernel
def _log_posterior(
    mean: float, shape: float, rate: float, flows: Ints, shift: int, spread: float, table: Floats
) -> float:
    """Return a route's log posterior, if its mean and its flows [period] all rose by `shift`."""
    mean += shift
    if mean <= 0:
        return -math.inf
    total, terms = 0, 0.0
    for old in flows:
        flow = old + shift
        if not 0 <= flow < table.size:
            return -math.inf
        total += flow
        terms += table[flow]
        if spread:
            terms += math.lgamma(flow + mean / spread)
    if not spread:
        return terms + (shape - 1 + total) * math.log(mean) - (rate + flows.size) * mean
    terms -= flows.size * (math.lgamma(mean / spread) + mean / spread * math.log1p(spread))
    return terms + (shape - 1) * math.log(mean) - rate * mean


@bare_kernel
def move_periods(
    moves: Moves,
    flows: Ints,
    means: Floats,
    spread: float,
    table: Floats,
    chance: Floats,
    slack: Floats,
) -> None:
    """Try each move in each period. `chance` is uniform and `slack` exponential [move, period]."""
    for move in range(moves.reach.size):
        first, last = moves.start[move], moves.start[move + 1]
        pull = 0.0
        if not spread:
            for entry in range(first, last):
                pull += moves.step[entry] * math.log(means[moves.route[entry]])
        for period in range(flows.shape[1]):
            k = _steps(chance[move, period], moves.reach[move])
            gain = slack[move, period] + k * pull
            for entry in range(first, last):
                old = flows[moves.route[entry], period]
                new = old + k * moves.step[entry]
                if not 0 <= new < table.size:
                    gain = -1.0
                    break
                gain += table[new] - table[old]
                if spread:
                    size = means[moves.route[entry]] / spread
                    gain += math.lgamma(new + size) - math.lgamma(old + size)
            if gain > 0:
                for entry in range(first, last):
                    flows[moves.route[entry], period] += k * moves.step[entry]


@bare_kernel
def move_jointly(
    moves: Moves,
    flows: Ints,
    means: Floats,
    shape: Floats,
    rate: Floats,
    spread: float,
    table: Floats,
    chance: Floats,
    slack: Floats,
) -> None:
    """Try each move on all periods and the means at once. `chance` and `slack` are [move].

    Given its flows a mean is pinned far more tightly than by the counts, so alternating between
    the two alone would take of the order of periods × flow sweeps to cross the posterior.
    """
    for move in range(moves.reach.size):
        first, last = moves.start[move], moves.start[move + 1]
        k, gain = _steps(chance[move], moves.joint_reach[move]), slack[move]
        for entry in range(first, last):
            route, shift = moves.route[entry], k * moves.step[entry]
            mean, a, b = means[route], shape[route], rate[route]
            gain += _log_posterior(mean, a, b, flows[route], shift, spread, table)
            if gain == -math.inf:
                break
            gain -= _log_posterior(mean, a, b, flows[route], 0, spread, table)
        if gain > 0:
            for entry in range(first, last):
                route, shift = moves.route[entry], k * moves.step[entry]
                means[route] += shift
                for period in range(flows.shape[1]):
                    flows[route, period] += shift
