"""Whether any flows serve the demand within the caps."""

import numpy as np
from tabench import ShortestPaths

from tabench_constrained.caps.gates import GatedAssignment
from tabench_constrained.caps.scorer import OVERLOAD
from tabench_constrained.problems import CappedProblem

_ROUNDS, _PASSES = 200, 20


def bottleneck(problem: CappedProblem) -> int | None:
    """Return a link of a set whose caps are proven to be too low, or None.

    The proof is a toll for which the cheapest routes pay more than full links could collect
    (Farkas's lemma). If there is one, the least sum of squared overloads yields it.
    """
    capped, scenario = problem.capped, problem.scenario
    caps, paths = problem.caps[capped], ShortestPaths(scenario)
    routes, tolls = GatedAssignment(problem, real_costs=False), np.zeros(problem.caps.size)
    routes.set_gates(np.zeros(caps.size), 1 / caps)
    for _ in range(_ROUNDS):
        overloads = problem.overloads(routes.flows)
        if overloads.max(initial=0.0) <= OVERLOAD:
            break
        tolls[capped] = np.maximum(overloads, 0.0)
        if paths.least_cost(tolls) > (1 + 1e-9) * (tolls[capped] * caps).sum():
            return int(tolls.argmax())
        routes.improve(_PASSES, 0.0)
    return None
