"""What the models receive, and what they record."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from tabench import Floats, Frozen, Ints, Scenario, read_only


@dataclass(frozen=True, eq=False, kw_only=True)
class BandProblem(Frozen):
    """No used route may cost more than `epsilon` above its OD pair's cheapest."""

    scenario: Scenario
    epsilon: float  # In units of cost.


@dataclass(frozen=True, eq=False, kw_only=True)
class CappedProblem(Frozen):
    """A user equilibrium under tolls that keep flows within their caps, and fall on full links."""

    scenario: Scenario
    caps: Floats  # [link] Above 0; inf where there is none.

    @cached_property
    def capped(self) -> Ints:
        """The links that have a cap."""
        return read_only(np.flatnonzero(np.isfinite(self.caps)))

    def overloads(self, flows: Floats) -> Floats:
        """Return (flow - cap) / cap [capped link]."""
        return flows[self.capped] / self.caps[self.capped] - 1


@dataclass(frozen=True, eq=False)
class FlowsAndTolls:
    """Link flows, with the multipliers of their caps."""

    flows: object  # Whatever the `ue` task takes: link, per-origin or path flows.
    tolls: ArrayLike  # [link] In units of cost; 0 where there is no cap.
