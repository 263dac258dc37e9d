"""What is particular to bushes. Convergence and warm starts are tested with all solvers'."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from tabench import (
    Budget,
    RngBundle,
    TaskContext,
    Trace,
    affine_scenario,
    load_model,
    load_task,
)


@pytest.mark.parametrize("model", ["algb", "oba"])
@pytest.mark.parametrize("iterations", [2, 3, 8])
def test_no_origin_ever_has_flow_on_a_cycle(model, iterations):
    rng = np.random.default_rng(iterations)
    streets = [(k, (k + step) % 12) for k in range(12) for step in (1, 3)]
    costs = rng.uniform(0.1, 2, (24, 2)) * (rng.random((24, 1)) < 0.7)
    links = [
        (*ends, *c) for (a, b), c in zip(streets, costs, strict=True) for ends in [(a, b), (b, a)]
    ]
    scenario = affine_scenario(links, {(o, d): 5 for o in range(12) for d in range(12)})
    instance, budget = (
        load_task("ue").prepare(scenario, TaskContext()),
        Budget(iterations=iterations),
    )
    trace = Trace(instance.scorer, "relative_gap", budget)

    load_model(model).solve(instance.problem, budget, RngBundle.from_seed(), trace)

    origins, network = trace.finish().origins, scenario.network
    for zone in range(12):
        used = origins.of(zone, network.n_links) > 0
        graph = coo_array((used[used], (network.tail[used], network.head[used])), (12, 12))
        assert connected_components(graph, connection="strong")[0] == 12
