"""Baseline solvers of stochastic user equilibrium."""

import numpy as np
from tabench import (
    Budget,
    Capabilities,
    LinkFlows,
    ResultBundle,
    RngBundle,
    Trace,
    TrafficAssignmentModel,
)

from tabench_sue.logit import LogitLoading
from tabench_sue.problems import LogitProblem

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
