"""Dynamics in which trips move between routes, in answer to yesterday's costs."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import count

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    Floats,
    ResultBundle,
    RngBundle,
    Scenario,
    Trace,
    TrafficAssignmentModel,
)
from tabench_sue import LogitProblem

from tabench_dtd import rules
from tabench_dtd.pace import Entropy, Pace
from tabench_dtd.travellers import Travellers, keep_day

Day = Callable[[], Floats]  # Returns the next day's flows [route].

_WITNESSED = ("link_flows", "origin_flows")
_ADAPTS = "By default it adapts each day, so that the objective falls."
_LARGEST = 1e100  # Of a step. Its product with a cost must stay finite.


class _RouteDynamics(TrafficAssignmentModel):
    capabilities = Capabilities(paradigm="static_ue", outputs=_WITNESSED)

    @abstractmethod
    def _dynamics(self, travellers: Travellers) -> Day: ...

    def _may_cycle(self) -> bool:
        return False

    def declaration(self) -> Capabilities:
        """Promise no convergence for a step that is held fixed."""
        declared = self.capabilities
        return declared.model_copy(update={"converges": False}) if self._may_cycle() else declared

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record every day."""
        travellers = Travellers(scenario, trace)
        keep_day(scenario, trace, travellers.links.flow)
        day = self._dynamics(travellers)
        for _ in trace.iterations():
            travellers.explore(travellers.links.cost)
            travellers.travel(day())
            travellers.record()
        return trace.result()


def _per_cost(travellers: Travellers) -> float:
    """Return 1 over the mean cost of a trip."""
    total = float((travellers.links.flow * travellers.links.cost).sum())
    return travellers.scenario.demand.interzonal_total / total if total else 1.0


def _per_slope(travellers: Travellers) -> float:
    """Return 1 over the steepest slope of a link's cost, in trips per unit of cost."""
    steepest = float(travellers.links.slope.max())
    trips = travellers.scenario.demand.interzonal_total
    return 1 / max(steepest, 1e-6 / (trips * _per_cost(travellers)))


class RouteSwap(_RouteDynamics):
    """Each day, trips leave a route for every cheaper one, in proportion to the saving."""

    citations = (
        "Smith, M. J. (1984). The stability of a dynamic model of traffic assignment: an "
        "application of a method of Lyapunov. Transportation Science 18(3), 245-252.",
    )

    step: float | None = Field(
        default=None,
        gt=0,
        le=_LARGEST,
        description=f"The share of a route's trips that swap, per unit of cost saved. {_ADAPTS}",
    )
    backtrack: bool = Field(
        default=True, description="Whether a given step is halved until the objective falls."
    )

    def _may_cycle(self) -> bool:
        return self.step is not None and not self.backtrack

    def _entropy(self, scenario: Scenario) -> Entropy | None:
        return None

    def _dynamics(self, travellers: Travellers) -> Day:
        pace = Pace(self.step, _per_cost(travellers), backtrack=self.backtrack)
        entropy = self._entropy(travellers.scenario)
        most = 0.9 if entropy else 1.0  # Logit choice leaves no route empty.

        def day() -> Floats:
            own = entropy.cost(travellers.routes.flow) if entropy else 0.0
            excess = travellers.excess(travellers.links.cost, own)
            return pace.advance(
                travellers,
                lambda step: travellers.moved(rules.swap, step * excess, most),
                excess,
                entropy=entropy,
            )

        return day


class LogitSwap(RouteSwap):
    """Swap routes by cost + ln(flow) / theta. It rests at logit choice among the routes found."""

    capabilities = Capabilities(paradigm="static_sue_logit", converges=False, outputs=_WITNESSED)
    citations = (
        "Smith, M. J. & Watling, D. P. (2016). A route-swapping dynamical system and Lyapunov "
        "function for stochastic user equilibrium. Transportation Research Part B 85, 132-141.",
    )

    def _entropy(self, scenario: Scenario) -> Entropy:
        assert isinstance(scenario, LogitProblem)
        return Entropy(scenario.theta, 1e-15 * scenario.demand.interzonal_total)


class _Projection(_RouteDynamics):
    step: float | None = Field(
        default=None, gt=0, le=_LARGEST, description=f"Trips per unit of cost. {_ADAPTS}"
    )

    @abstractmethod
    def _propose(self, travellers: Travellers, excess: Floats, step: float) -> Floats: ...

    def _may_cycle(self) -> bool:
        return self.step is not None

    def _dynamics(self, travellers: Travellers) -> Day:
        pace = Pace(self.step, _per_slope(travellers))

        def day() -> Floats:
            excess = travellers.excess(travellers.links.cost)
            return pace.advance(travellers, partial(self._propose, travellers, excess), excess)

        return day


class ProjectedDynamics(_Projection):
    """Each day, all route flows step against their costs and are projected back on the demand."""

    citations = (
        "Friesz, T. L., Bernstein, D., Mehta, N. J., Tobin, R. L. & Ganjalizadeh, S. (1994). "
        "Day-to-day dynamic network disequilibria and idealized traveler information systems. "
        "Operations Research 42(6), 1120-1136.",
    )

    def _propose(self, travellers: Travellers, excess: Floats, step: float) -> Floats:
        return travellers.moved(rules.project, step * excess)


class LinkDynamics(_Projection):
    """Each day, link flows move towards the feasible flows nearest to a step against the costs."""

    citations = (
        "He, X., Guo, X. & Liu, H. X. (2010). A link-based day-to-day traffic assignment model. "
        "Transportation Research Part B 44(4), 597-608.",
    )

    rate: float = Field(
        default=1.0, gt=0, le=1, description="The share of the way to the target that a day covers."
    )
    tolerance: float = Field(
        default=1e-4,
        ge=0,
        lt=1,
        description="A projection ends when a pass adds less than this share to its gain.",
    )
    passes: int = Field(default=100, ge=1, description="The most passes of a projection.")

    def _propose(self, travellers: Travellers, excess: Floats, step: float) -> Floats:
        flow, pull = travellers.routes.flow, step * travellers.links.cost
        target, marks, total = (
            travellers.routes._replace(flow=flow.copy()),
            np.zeros(pull.size),
            0.0,
        )
        for _ in range(self.passes):
            gain = rules.approach(target, pull, marks)
            total += gain
            if gain <= self.tolerance * total:
                break
        return (1 - self.rate) * flow + self.rate * target.flow


class CumulativeLogit(_RouteDynamics):
    """Choose routes by logit on the sum, not the mean, of the costs of all past days."""

    citations = (
        "Li, J., Wang, Q. & Nie, Y. M. (2024). Wardrop equilibrium can be boundedly rational: a "
        "new behavioral theory of route choice. Transportation Science 58(5), 973-994.",
    )

    r: float | None = Field(
        default=None,
        gt=0,
        le=_LARGEST,
        description="How sharply summed costs are told apart, per unit of cost. By default its "
        "product with a day's weight adapts, so that the objective falls.",
    )
    decay: float = Field(
        default=1.0, ge=0, le=1, description="With a given r, day n has the weight n**-decay."
    )

    def _may_cycle(self) -> bool:
        return self.r is not None and not self.decay

    def _dynamics(self, travellers: Travellers) -> Day:
        # A route's sum is that of its links, so a route that is found late has its whole history.
        valuation, costs = np.zeros(travellers.links.cost.size), travellers.links.cost
        pace, days = Pace(None, _per_cost(travellers)), count(1)

        def choose(step: float) -> Floats:
            return travellers.moved(rules.logit, travellers.excess(valuation + step * costs))

        def day() -> Floats:
            if self.r is None:
                flow = pace.advance(travellers, choose, travellers.excess(costs), choose(0.0))
                step = pace.step
            else:
                flow = choose(step := self.r / next(days) ** self.decay)
            valuation[:] += step * costs
            return flow

        return day
