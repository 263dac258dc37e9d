"""The model {{ cookiecutter.name }}."""

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    LinkFlows,
    ResultBundle,
    RngBundle,
    Scenario,
    ShortestPaths,
    Trace,
    TrafficAssignmentModel,
)


class Model(TrafficAssignmentModel):
    """Average all-or-nothing loadings, with more weight on the later ones."""

    capabilities = Capabilities(paradigm="static_ue", deterministic=True)

    # Each field is a factor, which users set in brackets after the model's name.
    weight: float = Field(default=2.0, ge=1, le=10, description="1 gives the plain average.")

    def solve(
        self, scenario: Scenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record each solution. The harness counts the work, scores it and ends the loop."""
        paths = ShortestPaths(scenario, trace)
        flows = np.zeros(scenario.network.n_links)  # [link]
        for k in trace.iterations():
            target = paths.all_or_nothing(scenario.link_cost(flows))
            step = self.weight / (k + self.weight - 1)
            flows += step * (target - flows)
            trace.record(LinkFlows(flows))
        return trace.result()
