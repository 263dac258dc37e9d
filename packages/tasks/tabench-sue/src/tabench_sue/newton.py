"""Newton's method on v = L(t(v)), with conjugate gradients and a line search.

With D the slopes of the costs and H = -dL/dt, a step p solves (I + HD) p = L - v. H is symmetric
and not negative, so p descends Sheffi & Powell's objective, whose gradient is D (v - L).
"""

from typing import NamedTuple

import numpy as np
from tabench import Floats

from tabench_sue.logit import LogitLoading
from tabench_sue.problems import LogitProblem

_MOST_PRODUCTS = 200  # Of H with a vector, in one step.
_MOST_TRIALS = 20  # Of step lengths.


class Point(NamedTuple):
    """Flows, which need not be balanced, and what follows from them. All are [link]."""

    flows: Floats
    costs: Floats
    slopes: Floats
    loaded: Floats


class Newton:
    """Steps towards the equilibrium of one problem."""

    def __init__(self, problem: LogitProblem, loading: LogitLoading) -> None:
        self._problem, self._loading = problem, loading

    def at(self, flows: Floats) -> Point:
        """Price and load these flows."""
        costs, slopes = self._problem.link_cost_and_slope(flows)
        return Point(flows, costs, slopes, self._loading.load(costs))

    def advance(self, point: Point) -> Point:
        """Return the next iterate: where the objective's slope along the step has halved."""
        step = np.maximum(self._step(point), -point.flows)

        def slope(at: Point) -> float:
            return _dot(step * at.slopes, at.flows - at.loaded)

        if not slope(point) < 0:
            step = point.loaded - point.flows
        start, low, high, length = slope(point), 0.0, 1.0, 1.0
        for _ in range(_MOST_TRIALS):
            trial = self.at(point.flows + length * step)
            reached = slope(trial)
            if reached > -0.5 * start:
                high = length
            elif reached < 0.5 * start and length < 1:
                low = length
            else:
                break
            length = (low + high) / 2
        return trial

    def _step(self, point: Point) -> Floats:
        """Solve (I + SHS) q = S (L - v), where S = sqrt(D) and q = Sp, only as well as pays."""
        root, excess = np.sqrt(point.slopes), point.loaded - point.flows
        bound = self._problem.theta * point.loaded  # On the diagonal of H.
        diagonal = 1 + point.slopes * bound
        solution, response, left = np.zeros(root.size), np.zeros(root.size), root * excess
        direction = left / diagonal
        size = _dot(left, direction)
        # Eisenstat & Walker (1996): a tolerance that falls with the residual converges faster.
        enough = size * min(0.01, self._problem.residual(point.flows, point.loaded))
        for _ in range(_MOST_PRODUCTS):
            if not size > enough:
                break
            moved = self._loading.derivative(point.costs, root * direction)
            image = direction - root * moved
            length = size / _dot(direction, image)
            solution += length * direction
            response += length * moved
            left -= length * image
            before, size = size, _dot(left, left / diagonal)
            direction = left / diagonal + size / before * direction
        # This is (q + left / diagonal) / S, in a form that holds where S is 0.
        return (excess + response + bound * root * solution) / diagonal


def _dot(a: Floats, b: Floats) -> float:
    return np.einsum("i,i", a, b)  # Unlike `@`, this starts no BLAS threads.
