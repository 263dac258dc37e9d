"""Partial linearisation: link costs are linearised, and the demand side is kept exact."""

from functools import cache

import numpy as np
from pydantic import Field
from scipy.optimize import brentq
from tabench import (
    Budget,
    Capabilities,
    Floats,
    ResultBundle,
    RngBundle,
    Scenario,
    ShortestPaths,
    Trace,
    TrafficAssignmentModel,
)
from tabench_bfw import ConjugateTargets

from tabench_elastic.problems import FlowsAndTrips, VariableDemandProblem
from tabench_elastic.responses import Response


class _PartialLinearisation(TrafficAssignmentModel):
    memory: int = Field(
        default=2,
        ge=0,
        le=2,
        description="Earlier directions that each is conjugate to; 0 is the published method.",
    )

    def solve(
        self, scenario: VariableDemandProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Skim, load the trips that are wanted, and move flows and trips there by one step."""
        problem, roads, n = scenario, scenario.scenario, scenario.scenario.network.n_links
        paths, targets = ShortestPaths(roads, trace), ConjugateTargets(self.memory)
        state = np.zeros(n + problem.origin.size)
        flows, trips = state[:n], state[n:]
        for k in trace.iterations():
            costs, slopes = roads.link_cost_and_slope(flows)
            pair_costs = problem.pair_costs(paths, costs)
            response = problem.respond(pair_costs)
            if k > 1 and (total := _dot(costs, flows)):
                excess = abs(total - _dot(pair_costs, trips))
                trace.report((excess + response.loss(trips)) / total)
            # While congestion is too wild for the table to balance, only the routes move.
            wanted = response.trips if response.exact or k == 1 else trips
            target = np.append(paths.all_or_nothing(costs, problem.table(wanted)), wanted)
            if k == 1:
                state[:] = target
            else:
                gradient = np.append(costs, response.overpayment(trips) - pair_costs)
                curvature = np.append(slopes, response.curvature(trips))
                target = targets.choose(state, target, gradient, curvature)
                step = _best_step(roads, response, pair_costs, state, target)
                targets.remember(target, step)
                state[:] = (1 - step) * state + step * target
            trace.record(FlowsAndTrips(flows, problem.table(trips)))
            if k > 1 and step == 0 and np.array_equal(target[n:], wanted):
                break  # Rounding leaves no way down.
        return trace.result()


class ElasticFrankWolfe(_PartialLinearisation):
    """Frank-Wolfe steps towards the all-or-nothing load of the trips wanted at current costs."""

    capabilities = Capabilities(
        paradigm="static_elastic", outputs=("flows_and_trips",), provides_gap=True
    )
    citations = (
        "Florian, M. & Nguyen, S. (1974). A method for computing network equilibrium with elastic "
        "demands. Transportation Science 8(4), 321-332.",
        "LeBlanc, L. J. & Farhangian, K. (1981). Efficient algorithms for solving elastic demand "
        "traffic assignment problems and mode split-assignment problems. Transportation Science "
        "15(4), 306-317.",
    )


class Evans(_PartialLinearisation):
    """Steps towards the all-or-nothing load of the gravity table at current costs."""

    capabilities = Capabilities(
        paradigm="static_combined", outputs=("flows_and_trips",), provides_gap=True
    )
    citations = (
        "Evans, S. P. (1976). Derivation and analysis of some models for combining trip "
        "distribution and assignment. Transportation Research 10(1), 37-57.",
    )


def _best_step(
    roads: Scenario, response: Response, pair_costs: Floats, state: Floats, target: Floats
) -> float:
    """Return the step, from 0 to 1, at which the objective is least."""
    n, change = roads.network.n_links, target - state
    fixed = _dot(pair_costs, change[n:])

    @cache
    def derivative(step: float) -> float:
        point = state + step * change
        on_links = _dot(roads.link_cost(point[:n]), change[:n])
        return on_links - fixed + _dot(response.overpayment(point[n:]), change[n:])

    if derivative(0.0) >= 0:
        return 0.0
    if derivative(1.0) <= 0:
        return 1.0
    return float(brentq(derivative, 0.0, 1.0, xtol=1e-15, rtol=1e-6, disp=False))


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i", a, b))  # Unlike `@`, this starts no BLAS threads.
