"""What a model of stochastic user equilibrium receives."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

import numpy as np
from tabench import Floats, Scenario


@dataclass(frozen=True, eq=False, kw_only=True)
class SueProblem(Scenario):
    """A road scenario whose flows must equal their own stochastic loading."""

    @classmethod
    def of(cls, scenario: Scenario, **parameters: Any) -> Self:
        """Add the parameters of route choice to a scenario."""
        return cls(**{f.name: getattr(scenario, f.name) for f in fields(Scenario)}, **parameters)

    def residual(self, flows: Floats, loaded: Floats) -> float:
        """Return the vehicles by which two flows [link] differ on the user's links, per trip."""
        difference = np.abs(flows - loaded)[: self.network.n_roads]
        return float(difference.sum()) / self.demand.interzonal_total


@dataclass(frozen=True, eq=False, kw_only=True)
class LogitProblem(SueProblem):
    """Travellers choose among efficient routes with odds of exp(-theta * cost)."""

    hash_domain = "logit-sue-problem/1"

    theta: float  # Per unit of cost.
    efficient: Literal["frozen", "moving"] = "frozen"

    def content(self) -> dict[str, object]:
        """Return what is hashed."""
        return super().content() | {"theta": float(self.theta), "efficient": self.efficient}


@dataclass(frozen=True, eq=False, kw_only=True)
class ProbitProblem(SueProblem):
    """Travellers perceive each link's cost with a normal error, and take the cheapest route."""

    hash_domain = "probit-sue-problem/1"

    beta: float  # The error's variance per unit of free-flow time.

    def content(self) -> dict[str, object]:
        """Return what is hashed."""
        return super().content() | {"beta": float(self.beta)}

    def errors(self, rng: np.random.Generator, draws: int) -> Floats:
        """Return errors of perception [draw, link]."""
        time = self.network.free_flow_time
        return np.sqrt(self.beta) * np.sqrt(time) * rng.standard_normal((draws, time.size))

    def perceived(self, costs: Floats, errors: Floats) -> Floats:
        """Return costs plus errors, cut off just above 0 so that no cycle is free."""
        return np.maximum(costs + errors, 1e-9 * self.network.free_flow_time.mean())
