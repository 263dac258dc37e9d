"""How far travellers go in a day: one step for the whole network."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tabench import Floats

from tabench_dtd.travellers import Travellers

_GROWTH = 8.0  # The most from one day to the next.
_MOST_HALVINGS = 60
_ROUNDING = 1e-13  # Of a sum over the network.
_MOST_GROWTH = 1e30  # Where every route that loses is emptied, any step passes.
_SUFFICIENT = 0.1  # Armijo's share of the fall that the slope promises.


@dataclass(frozen=True)
class Entropy:
    """The term of Fisk's objective that Beckmann's lacks. `floor` lets a new route start at 0."""

    theta: float
    floor: float  # Trips.

    def cost(self, flow: Floats) -> Floats:
        """Return the derivative [route]."""
        return np.log(flow + self.floor) / self.theta

    def total(self, flow: Floats) -> float:
        """Return the term, but for a constant."""
        return float(((flow + self.floor) * self.cost(flow)).sum())


class Pace:
    """A given step, or one that adapts.

    That starts at `scale`. Each day it is the step that would have been best the day before
    (Barzilai & Borwein 1988), halved until the objective falls.
    """

    def __init__(self, given: float | None, scale: float, *, backtrack: bool = False) -> None:
        self._given, self._next, self._longest = given, scale, _MOST_GROWTH * scale
        self._backtrack = backtrack or given is None
        self.step = 0.0  # The last one taken.

    def advance(
        self,
        travellers: Travellers,
        propose: Callable[[float], Floats],
        excess: Floats,
        start: Floats | None = None,
        entropy: Entropy | None = None,
    ) -> Floats:
        """Return the flows [route] that `propose` gives for today's step.

        `excess` [route] drives them from `start`, which is by default yesterday's flows.
        """
        self.step = self._given or self._next
        if not self._backtrack:
            return propose(self.step)
        base = travellers.links.flow
        if start is None:
            start = travellers.routes.flow
        else:
            base = base + travellers.on_links(start - travellers.routes.flow)
        scenario = travellers.scenario
        costs = scenario.link_cost(base)
        for _ in range(_MOST_HALVINGS):
            flow = propose(self.step)
            change = flow - start
            promised = -float((excess * change).sum())
            if promised <= 0:  # At rest, or else the step is lost in rounding.
                if (excess * start).sum() > _ROUNDING * (costs * base).sum():
                    self._next = min(self.step * _GROWTH, self._longest)
                return flow
            moved = travellers.on_links(change)
            # The objective is convex, so it falls if its slope is still negative at the far end.
            # Unlike the objective itself, that can be told however small the change is.
            bend = ((scenario.link_cost(base + moved) - costs) * moved).sum()
            if entropy:
                bend += ((entropy.cost(flow) - entropy.cost(start)) * change).sum()
            best = promised / max(bend, promised / _GROWTH)  # In steps, if the slope is linear.
            if bend > promised:
                before = scenario.objective(base)
                bend = scenario.objective(base + moved) - before - (costs * moved).sum()
                if entropy:
                    bend += entropy.total(flow) - entropy.total(start)
                    bend -= (entropy.cost(start) * change).sum()
                bend = (bend + _ROUNDING * before) / (1 - _SUFFICIENT)
            if bend <= promised:
                self._next = min(self.step * float(best), self._longest)
                return flow
            self.step /= 2
        self.step = 0.0
        return start
