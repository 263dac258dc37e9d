"""Baseline solvers of stochastic user equilibrium."""

import math

import numpy as np
from tabench import (
    Budget,
    Capabilities,
    LinkFlows,
    ResultBundle,
    RngBundle,
    ShortestPaths,
    Trace,
    TrafficAssignmentModel,
)

from tabench_sue.logit import LogitLoading
from tabench_sue.newton import Newton
from tabench_sue.problems import LogitProblem, ProbitProblem

_NEARLY_EXACT = 1e-9  # A residual below which only rounding stops Newton's method from gaining.

_AVERAGES = (
    "Powell, W. B. & Sheffi, Y. (1982). The convergence of equilibrium algorithms with "
    "predetermined step sizes. Transportation Science 16(1), 45-55."
)


class LogitMsa(TrafficAssignmentModel):
    """Average Dial's logit loadings, with the step 1/k."""

    capabilities = Capabilities(paradigm="static_sue_logit", provides_gap=True)
    citations = (_AVERAGES,)

    def solve(
        self, scenario: LogitProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record each average. The next load tells its residual."""
        loading, flows = LogitLoading(scenario, trace), np.zeros(scenario.network.n_links)
        for k in trace.iterations():
            loaded = loading.load(scenario.link_cost(flows))
            if k > 1:
                trace.report(scenario.residual(flows, loaded))
            flows += (loaded - flows) / k
            trace.record(LinkFlows(flows))
        return trace.result()


class LogitNewton(TrafficAssignmentModel):
    """Solve logit equilibrium by Newton steps, with conjugate gradients on exact derivatives."""

    capabilities = Capabilities(paradigm="static_sue_logit", provides_gap=True)
    citations = (
        "Sheffi, Y. & Powell, W. B. (1982). An algorithm for the equilibrium assignment problem "
        "with random link times. Networks 12(2), 191-207.",
        "Eisenstat, S. C. & Walker, H. F. (1996). Choosing the forcing terms in an inexact Newton "
        "method. SIAM Journal on Scientific Computing 17(1), 16-32.",
    )

    def obstacle(self, scenario: LogitProblem) -> str | None:
        """Decline a loading that jumps."""
        if scenario.efficient == "moving":
            return "it needs a smooth loading, and with efficient=moving the loading jumps."
        return None

    def solve(
        self, scenario: LogitProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the best loading of any iterate, since iterates need not serve the trips."""
        newton = Newton(scenario, LogitLoading(scenario, trace))
        point, least = newton.at(np.zeros(scenario.network.n_links)), math.inf
        for k in trace.iterations():
            if k > 1:
                point = newton.advance(point)
            loaded = newton.at(point.loaded)
            if k == 1:
                point = loaded
            if (residual := scenario.residual(loaded.flows, loaded.loaded)) < least:
                best, least = loaded.flows, residual
            elif least < _NEARLY_EXACT:
                break
            trace.record(LinkFlows(best), gap=least)
        return trace.result()


class ProbitMsa(TrafficAssignmentModel):
    """Average all-or-nothing loadings of perceived costs, with one new draw in each step."""

    capabilities = Capabilities(paradigm="static_sue_probit", deterministic=False)
    citations = (_AVERAGES,)

    def solve(
        self, scenario: ProbitProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record each average. The length of a step says nothing about its residual."""
        paths, stream = ShortestPaths(scenario, trace), rng.stream("perception")
        flows = np.zeros(scenario.network.n_links)
        for k in trace.iterations():
            costs = scenario.perceived(scenario.link_cost(flows), scenario.errors(stream, 1)[0])
            flows += (paths.all_or_nothing(costs) - flows) / k
            trace.record(LinkFlows(flows))
        return trace.result()
