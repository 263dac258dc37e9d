"""Dynamics in which travellers choose by perceived link costs, which follow their experience."""

from typing import Annotated

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    Floats,
    LinkFlows,
    ResultBundle,
    RngBundle,
    Scenario,
    Trace,
    TrafficAssignmentModel,
)
from tabench_sue import LogitLoading, LogitProblem

from tabench_dtd import rules
from tabench_dtd.travellers import Travellers, keep_day

Weight = Annotated[
    float, Field(gt=0, le=1, description="The weight of yesterday's costs in the perceived ones.")
]

_LOGIT_ALPHA = 0.2


class _Perception:
    """Perceived costs [link], which start as those of the empty network."""

    def __init__(self, scenario: Scenario, weight: float) -> None:
        self._scenario, self._weight = scenario, weight
        self.costs = scenario.link_cost(np.zeros(scenario.network.n_links))

    def learn(self, flows: Floats) -> None:
        met = self._scenario.link_cost(flows)
        self.costs = (1 - self._weight) * self.costs + self._weight * met


def _logit_days(problem: LogitProblem, trace: Trace, weight: float, alpha: float) -> ResultBundle:
    loading, perception = LogitLoading(problem, trace), _Perception(problem, weight)
    flows = np.zeros(problem.network.n_links)
    for day in trace.iterations():
        share = alpha if day > 1 else 1.0
        flows = (1 - share) * flows + share * loading.load(perception.costs)
        trace.record(LinkFlows(flows))
        keep_day(problem, trace, flows)
        perception.learn(flows)
    return trace.result()


class CostLearning(TrafficAssignmentModel):
    """Everyone chooses daily by logit on smoothed costs. Too large a weight makes flows cycle."""

    capabilities = Capabilities(paradigm="static_sue_logit", converges=False)
    citations = (
        "Horowitz, J. L. (1984). The stability of stochastic equilibrium in a two-link "
        "transportation network. Transportation Research Part B 18(1), 13-28.",
    )

    weight: Weight = 0.05

    def solve(
        self, scenario: LogitProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record every day, whether or not the days settle."""
        return _logit_days(scenario, trace, self.weight, 1.0)


class LearningWithInertia(TrafficAssignmentModel):
    """Costs are smoothed, and each day only some travellers choose again."""

    capabilities = Capabilities(
        paradigm="static_sue_logit",
        also_solves=("static_ue",),
        converges=False,
    )
    citations = (
        "Cantarella, G. E. & Cascetta, E. (1995). Dynamic processes and equilibrium in "
        "transportation networks: towards a unifying theory. Transportation Science 29(4), "
        "305-329.",
    )

    weight: Weight = 0.2
    alpha: float | None = Field(
        default=None,
        gt=0,
        le=1,
        description="The share of travellers who choose again; for ue it is alpha / n on day n. "
        f"By default {_LOGIT_ALPHA} for sue-logit, and 1 for ue.",
    )

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Choose by logit or, for `ue`, take the route that seems cheapest."""
        if isinstance(scenario, LogitProblem):
            return _logit_days(scenario, trace, self.weight, self.alpha or _LOGIT_ALPHA)
        travellers, perception = Travellers(scenario, trace), _Perception(scenario, self.weight)
        for day in trace.iterations():
            if day > 1:
                travellers.explore(perception.costs)
                dearer = np.where(travellers.excess(perception.costs) > 0, np.inf, 0.0)
                share, chosen = (self.alpha or 1.0) / day, travellers.moved(rules.logit, dearer)
                travellers.travel((1 - share) * travellers.routes.flow + share * chosen)
            travellers.record()
            perception.learn(travellers.links.flow)
        return trace.result()


class StochasticProcess(TrafficAssignmentModel):
    """Single travellers draw their routes by logit. Days never settle, so their mean is scored."""

    capabilities = Capabilities(paradigm="static_sue_logit", deterministic=False, converges=False)
    citations = (
        "Cascetta, E. (1989). A stochastic process approach to the analysis of temporal dynamics "
        "in transportation networks. Transportation Research Part B 23(1), 1-17.",
    )

    weight: Weight = 0.05
    size: float = Field(
        default=1.0, gt=0, le=1e100, description="The trips that one traveller stands for."
    )
    burn_in: int = Field(
        default=100, ge=0, description="The first days, which leave the mean once as many follow."
    )

    def obstacle(self, scenario: LogitProblem) -> str | None:
        """Decline more travellers than can be counted."""
        if scenario.demand.interzonal_total / self.size >= 2.0**53:
            return f"size={self.size:g} gives 2^53 travellers or more."
        return None

    def solve(
        self, scenario: LogitProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the running mean, and keep the days themselves."""
        loading, perception = LogitLoading(scenario, trace), _Perception(scenario, self.weight)
        stream, (early, late) = rng.stream("choices"), np.zeros((2, scenario.network.n_links))
        for day in trace.iterations():
            flows = loading.sample(perception.costs, stream, self.size)
            (early if day <= self.burn_in else late)[:] += flows
            settled = day >= 2 * self.burn_in
            mean = late / (day - self.burn_in) if settled else (early + late) / day
            trace.record(LinkFlows(mean))
            keep_day(scenario, trace, flows)
            perception.learn(flows)
        return trace.result()
