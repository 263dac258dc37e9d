"""The `sc-tap` model."""

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    ResultBundle,
    RngBundle,
    Trace,
    TrafficAssignmentModel,
)

from tabench_constrained.caps.gates import GatedAssignment
from tabench_constrained.problems import CappedProblem, FlowsAndTolls

_GROWTH, _STIFFEST = 1.5, 1e4  # Of a link's penalty, at a stall and in all.
_EXACT = 1e-13


class AugmentedLagrangian(TrafficAssignmentModel):
    """Equilibrate under surcharges for exceeding the caps, and keep those as the next tolls."""

    capabilities = Capabilities(
        paradigm="static_sc_ue", outputs=("flows_and_tolls",), provides_gap=True
    )
    citations = (
        "Larsson, T. & Patriksson, M. (1995). An augmented Lagrangean dual algorithm for link "
        "capacity side constrained traffic assignment problems. Transportation Research Part B "
        "29(6), 433-455.",
    )

    penalty: float = Field(
        default=0.1,
        ge=1e-6,
        le=1e6,
        description="The first surcharge for twice the cap, in mean costs of a trip.",
    )
    passes: int = Field(
        default=20, ge=0, description="The most extra passes over the routes in an iteration."
    )

    def solve(
        self, scenario: CappedProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the flows and surcharges after each round of gradient projection."""
        problem, capped = scenario, scenario.capped
        caps, trips = problem.caps[capped], problem.scenario.demand.interzonal_total
        routes, tolls = GatedAssignment(problem, trace), np.zeros(problem.caps.size)
        gentlest = self.penalty * (routes.least_cost() / trips or 1.0) / caps
        rates, errors, excess = gentlest, np.full(caps.size, np.inf), 0.0
        routes.set_gates(tolls[capped], rates)
        for k in trace.iterations():
            if k > 1:
                routes.improve(self.passes, 0.1 * excess / trips)
            flows, overloads = routes.flows, problem.overloads(routes.flows)
            # An open gate still costs a trace, since its corner is rounded.
            tolls[capped] = routes.surcharges * (routes.surcharges > 1e-18 * rates * caps)
            excess = abs(routes.total_cost() - routes.least_cost())
            slackness = float((tolls[capped] * caps * np.abs(overloads)).sum())
            tstt = float((problem.scenario.link_cost(flows) * flows).sum()) or trips
            overload = float(overloads.max(initial=0.0))
            gap = (excess + slackness) / tstt + overload
            trace.record(FlowsAndTolls(flows, tolls), gap=gap, witness=routes.origin_flows)
            if gap < _EXACT:
                break
            # Tolls change only once the routes are nearer to their equilibrium than to the caps.
            if k > 1 and excess <= slackness + 0.01 * overload * tstt:
                before, errors = errors, np.abs(overloads) * (tolls[capped] > 0)
                stalled = errors > np.maximum(0.5 * before, 0.1 * errors.max(initial=0.0))
                rates = np.minimum(rates * np.where(stalled, _GROWTH, 1.0), _STIFFEST * gentlest)
                routes.set_gates(tolls[capped], rates)
        return trace.result()
