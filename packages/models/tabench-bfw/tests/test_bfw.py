"""Frank-Wolfe and its conjugate forms against algebra, published flows and SciPy's SLSQP."""

import os
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from tabench import (
    Budget,
    CostConfig,
    Demand,
    InputError,
    Network,
    RngBundle,
    RunEnded,
    Scenario,
    Solution,
    TaskContext,
    Trace,
    load_model,
    load_scenario,
    load_source,
    load_task,
    run_experiment,
)
from tabench_bfw.directions import ConjugateTargets
from tabench_bfw.line_search import step_towards

each_model = pytest.mark.parametrize("model", ["fw", "cfw", "bfw"])


def solve(scenario, model, task="ue", warm_start=None, **limits):
    """Return the final flows and the checkpoints."""
    scenario = load_scenario(scenario) if isinstance(scenario, str) else scenario
    instance, budget = load_task(task).prepare(scenario, TaskContext()), Budget(**limits)
    trace = Trace(instance.scorer, "relative_gap", budget, warm_start=warm_start)
    with suppress(RunEnded):
        load_model(model).solve(instance.problem, budget, RngBundle.from_seed(), trace)
    return trace.finish().flows, trace.checkpoints


@each_model
def test_the_first_step_on_braess(model):
    flows, points = solve("braess", model, iterations=2)
    metrics = [point.score.metrics for point in points]
    assert flows[2] == pytest.approx(6 * (1 - 13 / 36))
    assert [m["beckmann"] for m in metrics] == pytest.approx([438, 409 + 5 / 6])
    assert [m["relative_gap"] for m in metrics] == pytest.approx([0.191176, 0.2125], abs=5e-5)
    assert points[-1].work["sp_calls"] == 2


@each_model
def test_the_equilibrium_of_braess(model):
    flows, points = solve("braess", model, iterations=500, target_gap=1e-10)
    assert flows == pytest.approx([4, 2, 2, 2, 4], abs=1e-7)
    for point in points[:-1]:
        assert point.self_gap == pytest.approx(point.score.metrics["relative_gap"], abs=1e-12)


@each_model
def test_a_warm_start_is_used_and_left_unchanged(model):
    start = Solution(np.array([6.0, 0, 6, 0, 6]))
    assert solve("braess", model, warm_start=start, iterations=1)[0][2] == pytest.approx(23 / 6)
    assert list(start.flows) == [6, 0, 6, 0, 6]


def test_the_system_optimum_of_braess_with_its_tolls(tmp_path):
    budget = Budget(iterations=500, target_gap=1e-9)
    [run] = run_experiment("braess", "so-bfw", budget, out=tmp_path).runs

    def column(file, name):
        return np.genfromtxt(f"{run['folder']}/{file}", delimiter=",", names=True)[name]

    assert run["task"] == "so"
    assert column("link_flows.csv", "flow") == pytest.approx([3, 3, 0, 3, 3], abs=1e-6)
    assert column("link_flows.csv", "cost") == pytest.approx([30, 53, 10, 53, 30], abs=1e-5)
    assert column("tolls.csv", "toll") == pytest.approx([30, 3, 0, 3, 30], abs=1e-5)
    assert run["metrics"]["tstt"] == pytest.approx(498)
    assert run["metrics"]["price_of_anarchy"] == pytest.approx(1.108434)


def test_conjugate_forms_are_quicker_on_sioux_falls():
    if not os.environ.get("TABENCH_MIRROR"):
        pytest.skip("TABENCH_MIRROR is not set")
    try:
        load_source("siouxfalls")
    except InputError:
        pytest.skip("tabench-tntp is not installed")
    counts = []
    for model in ("bfw", "cfw", "fw"):
        last = solve("siouxfalls", model, iterations=2000, target_gap=1e-4)[1][-1]
        metrics = last.score.metrics
        assert 0 <= metrics["beckmann"] - 4231335.287107 <= 1e-4 * metrics["tstt"]
        counts.append(last.work["iterations"])
    assert counts[0] < counts[1] < counts[2] / 2 < 1000


def conical(x):
    return 2 + np.sqrt(16 * (1 - x) ** 2 + (7 / 6) ** 2) - 4 * (1 - x) - 7 / 6


# The law, its alpha and beta, and the travel time for t0 and x = flow / capacity, at capacity 10.
LAWS = {
    "affine": ("bpr", 1, 1, lambda t0, x: t0 * (1 + x)),
    "quartic": ("bpr", 0.15, 4, lambda t0, x: t0 * (1 + 0.15 * x**4)),
    "steep": ("bpr", 0.5, 8.5, lambda t0, x: t0 * (1 + 0.5 * x**8.5)),
    "concave": ("bpr", 2, 0.5, lambda t0, x: t0 * (1 + 2 * x**0.5)),
    "conical": ("conical", 4, 0, lambda t0, x: t0 * conical(x)),
    "akcelik": ("akcelik", 5, 2, lambda t0, x: t0 + 5 * (x - 1 + np.sqrt((x - 1) ** 2 + x / 5))),
}


def random_problem(seed, law):
    """Return an acyclic scenario, its routes [link, route] and [OD pair, route], and costs."""
    rng, (name, alpha, beta, time) = np.random.default_rng(seed), LAWS[law]
    links = [*pairwise(range(6)), *(np.sort(rng.choice(6, 2, replace=False)) for _ in range(7))]
    t0, toll, preload = rng.uniform([1, 0, 0], [4, 1, 2], (len(links), 3)).T * [
        [1],
        [1],
        [seed % 2],
    ]
    pairs = [(0, 4), (0, 5), (1, 5)]

    def routes(start, end):
        if start == end:
            return [[]]
        onward = [(k, b) for k, (a, b) in enumerate(links) if a == start]
        return [[k, *rest] for k, b in onward for rest in routes(b, end)]

    found = [(pair, route) for pair, ends in enumerate(pairs) for route in routes(*ends)]
    uses = np.array([np.bincount(route, minlength=len(links)) for _, route in found]).T
    serves = np.eye(3)[[pair for pair, _ in found]].T
    network = Network.from_links(
        *np.transpose(links),
        zones=range(6),
        free_flow_time=t0,
        capacity=10,
        alpha=alpha,
        beta=beta,
        toll=toll,
        preload=preload,
    )
    demand = Demand.from_pairs(network.zone_ids, *np.transpose(pairs), rng.uniform(2, 7, 3))
    scenario = Scenario(network=network, demand=demand, costs=CostConfig(law=name, toll_weight=1))
    return scenario, uses, serves, lambda flows: time(t0, (flows + preload) / 10) + toll


@pytest.mark.parametrize("task", ["ue", "so"])
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("seed", range(3))
def test_agreement_with_a_convex_solver_on_route_flows(seed, law, task):
    scenario, uses, serves, cost = random_problem(seed, law)
    points, weights = np.polynomial.legendre.leggauss(30)
    u = (points[:, None] + 1) / 2

    def objective(flows):
        if task == "so":
            return flows @ cost(flows)
        return weights @ (u * cost(flows * u**2)) @ flows  # Squaring u smooths a root at 0.

    trips = scenario.demand.trips
    best = minimize(
        lambda routes: objective(uses @ routes) / 100,
        (trips / serves.sum(axis=1)) @ serves,
        method="SLSQP",
        bounds=[(0, None)] * uses.shape[1],
        constraints={"type": "eq", "fun": lambda routes: serves @ routes - trips},
        options={"ftol": 1e-13, "maxiter": 500},
    )
    for model, tolerance in (("fw", 2e-3), ("cfw", 2e-3), ("bfw", 1e-4)):
        flows, checkpoints = solve(scenario, model, task, iterations=1000, target_gap=1e-6)
        assert -1e-7 < objective(flows) / (100 * best.fun) - 1 < tolerance, model
        falling = [c.score.metrics["beckmann" if task == "ue" else "tstt"] for c in checkpoints]
        assert (np.diff(falling) <= 1e-12 * falling[0]).all()
    assert flows == pytest.approx(uses @ best.x, abs=0.05)


@pytest.mark.parametrize("law", LAWS)
def test_the_line_search_finds_the_root(law):
    scenario, _, _, cost = random_problem(0, law)
    rng = np.random.default_rng(1)
    for _ in range(100):
        start, target = rng.uniform(0, 30, (2, 12)) * (rng.random((2, 12)) < 0.6)

        def derivative(step, start=start, target=target):
            return cost((1 - step) * start + step * target) @ (target - start)

        expected = (
            0 if derivative(0) >= 0 else 1 if derivative(1) <= 0 else brentq(derivative, 0, 1)
        )
        flows = start.copy()
        costs, slopes = scenario.link_cost_and_slope(flows)
        step = step_towards(scenario.cost_table, flows, target, costs, slopes)
        assert step == pytest.approx(expected, rel=1e-4)
        assert flows == pytest.approx(start + step * (target - start))


@pytest.mark.parametrize("memory", [1, 2])
def test_a_direction_is_conjugate_to_the_remembered_ones(memory):
    rng, targets, tau = np.random.default_rng(0), ConjugateTargets(memory), 0.3
    slopes, flows = rng.uniform(1, 9, 12), rng.uniform(50, 60, 12)
    # Three directions that are conjugate to one another: the last, the one before, and a new one.
    last, before, new = np.linalg.qr(rng.normal(size=(12, 3)))[0].T / np.sqrt(slopes)
    targets.remember(flows + (before - tau * last) / (1 - tau), 0.6)
    targets.remember(flows + last, tau)
    cheapest = flows + new - 0.5 * last - 0.7 * before

    direction = targets.choose(flows, cheapest, -slopes * new, slopes) - flows

    expected = new if memory == 2 else new - 0.7 * before
    assert direction / np.linalg.norm(direction) == pytest.approx(
        expected / np.linalg.norm(expected)
    )
    uphill = targets.choose(flows, cheapest, slopes * new, slopes)
    assert list(uphill) == list(cheapest)
