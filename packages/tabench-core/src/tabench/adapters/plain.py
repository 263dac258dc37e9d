"""A road scenario in the terms that outside engines share."""

from dataclasses import replace

import numpy as np

from tabench.errors import InputError
from tabench.road.scenario import MarginalScenario, Scenario


def plain_scenario(scenario: Scenario) -> Scenario:
    """Return a `Scenario` with the same `link_cost`, or raise `InputError` if there is none.

    Marginal costs become ordinary ones, and no congestible BPR link has the power 0, for which
    engines disagree about the cost at no flow.
    """
    network, bpr = scenario.network, scenario.costs.law == "bpr"
    marginal = isinstance(scenario, MarginalScenario)
    if marginal and (not bpr or network.preload.any()):
        raise InputError("its cost laws hold marginal costs only for BPR links with no preload.")
    if bpr:
        flat = network.beta == 0
        network = replace(
            network,
            free_flow_time=network.free_flow_time * (1 + flat * network.alpha),
            alpha=np.where(flat, 0.0, network.alpha * (1 + marginal * network.beta)),
        )
    return Scenario(network=network, demand=scenario.demand, costs=scenario.costs)
