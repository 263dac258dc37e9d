"""Every high-precision solver against algebra, published flows and a convex programme."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize
from tabench import (
    Budget,
    CostConfig,
    Demand,
    MarginalScenario,
    Network,
    OriginFlows,
    RngBundle,
    RunEnded,
    Scenario,
    Solution,
    TaskContext,
    Trace,
    affine_scenario,
    load_model,
    load_scenario,
    load_source,
    load_task,
)

LAWS = ["bpr", "conical", "akcelik"]
pytestmark = pytest.mark.parametrize("model", ["algb", "oba", "gp", "tapas", "itapas"])


def solve(model, scenario, task="ue", start=None, iterations=200, gap=1e-12):
    """Return the witnessed solution and its checkpoint, whose self-report must be true."""
    instance = load_task(task).prepare(scenario, TaskContext())
    budget = Budget(iterations=iterations, target_gap=gap)
    trace = Trace(instance.scorer, "relative_gap", budget, warm_start=start)
    with suppress(RunEnded):
        load_model(model).solve(instance.problem, budget, RngBundle.from_seed(), trace)
    solution, last = trace.finish(), trace.checkpoints[-1]
    assert (last.score.evidence, last.score.reason) == ("witnessed", None)
    assert solution.origins.link_flows(solution.flows.size) == pytest.approx(solution.flows)
    assert last.self_gap == pytest.approx(last.score.metrics["relative_gap"], abs=1e-13)
    return solution, last


def simple_routes(network, node, goal, seen=()):
    if node == goal:
        yield []
    elif node not in seen and (network.through[node] or not seen):
        for link in np.flatnonzero(network.tail == node):
            for rest in simple_routes(network, network.head[link], goal, (*seen, node)):
                yield [link, *rest]


def awkward_scenario(seed, law):
    """A ring with chords, twins, a self-loop, free cycles, constant links and two centroids."""
    rng = np.random.default_rng(seed)
    ring, chords = np.arange(5), rng.integers(0, 7, (2, 7))
    tail = np.r_[ring, 5, 6, rng.integers(0, 5, 2), 2, 0, 1, chords[0]]
    head = np.r_[(ring + 1) % 5, rng.integers(0, 5, 2), 5, 6, 2, 1, 0, chords[1]]
    m = tail.size
    free = rng.random(m) < 0.15
    free[[0, 11]] |= rng.random() < 0.5  # Both ways between nodes 0 and 1.
    constant = free | (rng.random(m) < 0.2)
    alpha, beta = {
        "bpr": (rng.uniform(0.1, 2, m), rng.choice([0.5, 1, 2, 4, 6.5], m)),
        "conical": (rng.uniform(2, 8, m), 1.0),
        "akcelik": (rng.uniform(1, 15, m), rng.uniform(0.1, 3, m)),
    }[law]
    network = Network.from_links(
        tail,
        head,
        zones=[0, 3, 5, 6],
        centroids=[5, 6],
        free_flow_time=~free * rng.integers(1, 5, m),  # Whole numbers make ties.
        capacity=rng.uniform(5, 20, m),
        alpha=~constant * alpha,
        beta=beta,
        preload=rng.choice([0, 0, 3.0], m),
    )
    demand = Demand.from_matrix(network.zone_ids, rng.uniform(0.5, 8, (4, 4)))
    return Scenario(network=network, demand=demand, costs=CostConfig(law=law))


def convex_optimum(scenario):
    """Minimise the objective over the flows of all simple routes, by SLSQP."""
    network, demand = scenario.network, scenario.demand
    columns, cells = [], []
    for cell in np.flatnonzero(demand.interzonal):
        ends = network.zone_nodes[[demand.origin[cell], demand.destination[cell]]]
        for route in simple_routes(network, *ends):
            columns.append(np.bincount(route, minlength=network.n_links))
            cells.append(cell)
    uses, serves = np.array(columns, float).T, 1.0 * (np.unique(cells)[:, None] == cells)
    trips = demand.trips[np.unique(cells)]
    even = (trips / serves.sum(axis=1)) @ serves
    scale = scenario.objective(uses @ even) / trips.sum() or 1.0
    result = minimize(
        lambda h: scenario.objective(uses @ h) / scale,
        even,
        jac=lambda h: scenario.link_cost(uses @ h) @ uses / scale,
        method="SLSQP",
        bounds=[(0, None)] * even.size,
        constraints={"type": "eq", "fun": lambda h: serves @ h - trips, "jac": lambda h: serves},
        options={"ftol": 1e-14, "maxiter": 2000},
    )
    return uses @ result.x


@cache
def solved_scenario(seed, law, task):
    """Return a scenario, the same with the costs that the task equalises, and the optimal flows."""
    priced = scenario = awkward_scenario(seed, law)
    if task == "so":
        priced = MarginalScenario(network=priced.network, demand=priced.demand, costs=priced.costs)
    return scenario, priced, convex_optimum(priced)


def grid(size, zones, seed):
    """Every route is one of many with the same free-flow time, and the demand congests them."""
    rng, node = np.random.default_rng(seed), np.arange(size * size).reshape(size, size)
    a, b = (
        np.r_[node[:, :-1].ravel(), node[:-1].ravel()],
        np.r_[node[:, 1:].ravel(), node[1:].ravel()],
    )
    network = Network.from_links(
        np.r_[a, b],
        np.r_[b, a],
        zones=rng.choice(node.size, zones, replace=False),
        free_flow_time=1,
        capacity=zones**2 / size / 4,
        alpha=0.15,
        beta=4,
    )
    trips = rng.uniform(0, 2, (zones, zones)) * (rng.random((zones, 1)) < 0.9)
    return Scenario(network=network, demand=Demand.from_matrix(network.zone_ids, trips))


@pytest.mark.parametrize(
    ("name", "task", "flows", "tstt"),
    [
        ("braess", "ue", [4, 2, 2, 2, 4], 552),
        ("braess", "so", [3, 3, 0, 3, 3], 498),
        ("tworoute", "ue", [2.5, 2.5, 1.5, 1.5], 18),
    ],
)
def test_analytic_solutions(model, name, task, flows, tstt):
    solution, last = solve(model, load_scenario(name), task)

    assert solution.flows == pytest.approx(flows, abs=1e-8)
    assert last.score.metrics["tstt"] == pytest.approx(tstt)


def test_the_first_iteration_loads_and_the_second_takes_a_newton_step(model):
    # All six trips take the bridge, at cost 136. Either outer route costs 110, and the links that
    # it does not share have slopes 1 + 1 + 10, so 26 / 12 trips leave the bridge.
    links = [(1, 3, 0, 10), (3, 4, 10, 1), (3, 2, 50, 1), (4, 2, 0, 10)]
    half_braess = affine_scenario(links, {(1, 2): 6})

    first, _ = solve(model, half_braess, iterations=1)
    second, _ = solve(
        model if "tapas" in model else f"{model}[passes=0]", half_braess, iterations=2
    )

    assert first.flows == pytest.approx([6, 6, 0, 6])
    assert second.flows == pytest.approx([6, 6 - 13 / 6, 13 / 6, 6 - 13 / 6])


@pytest.mark.parametrize("task", ["ue", "so"])
@pytest.mark.parametrize("law", LAWS)
def test_random_networks_agree_with_a_convex_programme(model, law, task):
    for seed in range(8):
        scenario, priced, optimum = solved_scenario(seed, law, task)

        solution, last = solve(model, scenario, task)

        assert last.self_gap <= 1e-12
        assert priced.objective(solution.flows) == pytest.approx(priced.objective(optimum), 1e-8)
        assert priced.link_cost(solution.flows) == pytest.approx(priced.link_cost(optimum), 2e-3)


def test_a_congested_grid_with_several_batches_of_origins(model):
    scenario = grid(size=9, zones=70, seed=0)

    (solution, last), (again, _) = solve(model, scenario), solve(model, scenario)

    assert last.self_gap <= 1e-12
    assert np.array_equal(solution.flows, again.flows)


def test_a_long_chain_of_choices(model):
    # On each of 300 stages, 10 + x = 20 + (30 - x) / 2.
    links = [(k, k + 1, *cost) for k in range(300) for cost in [(10, 1), (20, 0.5)]]

    solution, _ = solve(model, affine_scenario(links, {(0, 300): 30}))

    assert solution.flows == pytest.approx([50 / 3, 40 / 3] * 300)


def test_a_network_that_costs_nothing(model):
    free = affine_scenario([(1, 2, 0, 0), (2, 1, 0, 0), (2, 3, 0, 0), (3, 2, 0, 0)], {(1, 3): 5})

    assert solve(model, free)[0].flows == pytest.approx([5, 0, 5, 0])


def test_a_warm_start_from_an_equilibrium_is_one(model):
    scenario = grid(size=7, zones=40, seed=1)
    solved, _ = solve(model, scenario)

    solution, last = solve(model, scenario, start=solved, iterations=1)

    assert solution.flows == pytest.approx(solved.flows, rel=1e-7)
    assert last.self_gap < 1e-10


def test_a_warm_start_sheds_its_cycles_and_its_rounding(model):
    roads = [(1, 2, 10, 1), (1, 2, 20, 0.5), (2, 3, 0, 0), (3, 2, 0, 0), (3, 4, 1, 0)]
    loops = [(3, 3, 1, 0), (2, 1, 1, 0), (4, 5, 1, 0), (5, 6, 1, 0), (6, 5, 1, 0)]
    scenario = affine_scenario(roads + loops, {(1, 4): 30})
    flows = np.array([12, 20, 37, 7, 30 + 1e-7, 4, 2, 0, 9, 9])
    start = Solution(flows, OriginFlows.from_matrix([flows, 0 * flows]))

    first, _ = solve(model, scenario, start=start, iterations=1)
    final, _ = solve(model, scenario, start=start)

    assert first.flows[2:] == pytest.approx([30, 0, 30, 0, 0, 0, 0, 0], abs=1e-12)
    assert 10 - 1e-6 <= first.flows[0] <= 12 + 1e-6  # The cycle may take either road's flow.
    assert final.flows[:2] == pytest.approx([50 / 3, 40 / 3])


@pytest.mark.parametrize("law", LAWS)
def test_a_warm_start_from_other_costs_reaches_the_same_optimum(model, law):
    for seed in range(8):
        scenario = awkward_scenario(seed, law)
        times = scenario.network.free_flow_time[::-1]
        other = replace(scenario, network=replace(scenario.network, free_flow_time=times))
        start, _ = solve(model, other, iterations=3)

        first, _ = solve(model, scenario, start=start, iterations=1)
        _, last = solve(model, scenario, start=start)

        assert first.flows == pytest.approx(start.flows, abs=1e-9)
        assert last.self_gap <= 1e-12


def test_link_flows_alone_start_from_the_trees_at_their_costs(model):
    # With all four trips on the second route it costs 9.5, and the first 2.
    start = Solution(np.array([0, 0, 4.0, 4.0]))

    solution, _ = solve(model, load_scenario("tworoute"), start=start, iterations=1)

    assert solution.flows == pytest.approx([4, 4, 0, 0])


def test_the_shortest_paths_that_are_charged(model):
    # Each iteration measures its gap. The first also needs trees; only bushes need none later.
    quick = "tapas[final_passes=0]" if model == "tapas" else model
    _, last = solve(quick, grid(size=7, zones=40, seed=1), iterations=3)

    assert last.work["sp_calls"] == (4 if model in ("algb", "oba") else 6)


@pytest.mark.skipif(not os.getenv("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set")
@pytest.mark.parametrize(
    "name", ["siouxfalls", "anaheim", "barcelona", "winnipeg", "chicagosketch"]
)
def test_published_flows(model, name):
    scenario = load_scenario(name)
    published = np.asarray(load_source(name).published(scenario, "ue"))

    solution, last = solve(model, scenario, iterations=40)

    costs, slopes = scenario.link_cost_and_slope(published)
    assert last.self_gap <= 1e-12
    assert scenario.link_cost(solution.flows) == pytest.approx(costs, rel=1e-7)
    # A gap bounds slope * error**2, so it says little about links that are flat to rounding.
    rising = slopes > 1e-10
    assert solution.flows[rising] == pytest.approx(published[rising], abs=0.01)
