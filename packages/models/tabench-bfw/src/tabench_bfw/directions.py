"""Conjugate targets (Mitradjieva & Lindberg 2013).

v is the flow, y the all-or-nothing load, s1 and s2 the last two targets, and tau the last step.
Products <x, z> are weighted by the slopes of the link costs.
"""

import numpy as np
from tabench import Floats, bare_kernel

_NEARLY_ONE = 1 - 1e-4


class ConjugateTargets:
    """Blends each all-or-nothing load with up to `memory` earlier targets."""

    def __init__(self, memory: int) -> None:
        self._memory = memory
        self._earlier: list[Floats] = []  # The latest first.
        self._tau = 0.0

    def choose(self, v: Floats, y: Floats, costs: Floats, slopes: Floats) -> Floats:
        """Return the next target. It is feasible, and towards it the objective falls."""
        if not self._earlier:
            return y
        s1, s2, tau = self._earlier[0], self._earlier[-1], self._tau
        p_y, p_p, q_y, q_s = _products(v, y, s1, s2, slopes, tau)
        if len(self._earlier) == 1:
            share = _divide(p_y, p_y - p_p)
            # Clipping just below 1 would repeat the last direction, and jam on ever smaller steps.
            share = share if 0 < share < _NEARLY_ONE else 0.0
            nu, mu = share / (1 - share), 0.0
        else:
            mu = max(0.0, -_divide(q_y, q_s))
            nu = max(0.0, -_divide(p_y, p_p) + mu * tau / (1 - tau))
        target = np.empty_like(v)
        if _blend(v, y, s1, s2, nu, mu, costs, target) < 0:
            return target
        self._earlier = []
        return y

    def remember(self, target: Floats, step: float) -> None:
        """Note the step that was taken. A full one leaves no direction to be conjugate to."""
        self._tau = step
        self._earlier = [target, *self._earlier][: self._memory] if 0 < step < _NEARLY_ONE else []


def _divide(a: float, b: float) -> float:
    return a / b if b else 0.0


@bare_kernel
def _products(
    v: Floats, y: Floats, s1: Floats, s2: Floats, slopes: Floats, tau: float
) -> tuple[float, float, float, float]:
    """Return <p, y - v>, <p, p>, <q, y - v> and <q, s2 - s1>."""
    p_y = p_p = q_y = q_s = 0.0
    for link in range(v.size):
        p = s1[link] - v[link]
        q = (tau * s1[link] + (1 - tau) * s2[link] - v[link]) * slopes[link]
        p_y += p * slopes[link] * (y[link] - v[link])
        p_p += p * slopes[link] * p
        q_y += q * (y[link] - v[link])
        q_s += q * (s2[link] - s1[link])
    return p_y, p_p, q_y, q_s


@bare_kernel
def _blend(
    v: Floats, y: Floats, s1: Floats, s2: Floats, nu: float, mu: float, costs: Floats, s: Floats
) -> float:
    """Fill s, and return the objective's derivative towards it."""
    scale, descent = 1 / (1 + mu + nu), 0.0
    for link in range(v.size):
        s[link] = (y[link] + nu * s1[link] + mu * s2[link]) * scale
        descent += costs[link] * (s[link] - v[link])
    return descent
