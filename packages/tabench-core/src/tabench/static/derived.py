"""For tasks whose solutions are user equilibria of a scenario that depends on the output."""

import numpy as np

from tabench.contracts.task import Score
from tabench.paths.shortest_paths import ShortestPaths
from tabench.road.scenario import Scenario
from tabench.static.certificate import Certificate
from tabench.static.outputs import Solution
from tabench.static.reference import install_reference


def certify_equilibrium(
    scenario: Scenario, solution: Solution, *, search: bool, solve_reference: bool
) -> Score:
    """Score accepted flows as `ue` does, on a scenario that has no published solution."""
    certificate = Certificate(scenario)
    solution = certificate.with_turns(solution)
    score = certificate.score(solution, search=search)
    if score.reason or not solve_reference:
        return score
    install_reference(certificate, None)
    return certificate.score(solution, search=search)


def mean_free_flow_cost(scenario: Scenario) -> float:
    """Return the mean cost of a trip on empty roads: a scale for parameters in units of cost."""
    costs = scenario.link_cost(np.zeros(scenario.network.n_links))
    return ShortestPaths(scenario).least_cost(costs) / scenario.demand.interzonal_total
