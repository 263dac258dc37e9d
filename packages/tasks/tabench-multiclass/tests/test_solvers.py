"""The models, against algebra, published flows and an independent certificate."""

import csv
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from tabench import (
    Budget,
    Turns,
    affine_scenario,
    certify,
    fetch_files,
    load_scenario,
    load_source,
    load_task,
    recertify,
    run_experiment,
    with_junctions,
)
from tabench_multiclass import AsymmetricScenario
from tabench_tntp import read_network

needs_data = pytest.mark.skipif(
    not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set"
)

VI_MODELS = ("vi-diag", "vi-extragradient")
LIMITS = [
    ("multiclass-diag", 'multiclass[classes=[{"name":"car","share":1}]]'),
    *((model, "vi[merging=0,opposing=0]") for model in VI_MODELS),
]


@pytest.fixture
def solve(tmp_path):
    def run(scenario, model, task=(), gap=1e-10, iterations=500):
        budget = Budget(iterations=iterations, target_gap=gap)
        options = {"tasks": task, "out": tmp_path, "in_process": True}
        [result] = run_experiment(scenario, model, budget, **options).runs
        assert (result["status"], result["evidence"]) == ("ok", "witnessed"), result["reason"]
        return result

    return run


def column(run, name="flow"):
    with Path(run["folder"], "link_flows.csv").open() as file:
        return np.array([float(row[name]) for row in csv.DictReader(file)])


def example(task, name):
    return next(each.scenario for each in load_task(task).examples() if each.name == name)


@pytest.mark.parametrize("model", VI_MODELS)
def test_the_asymmetric_check_value(solve, model):
    run = solve(example("vi", "wide"), model)

    assert column(run) == pytest.approx([60 / 13, 70 / 13])
    assert column(run, "cost") == pytest.approx([121 / 13] * 2)


@pytest.mark.parametrize(("name", "expected"), [("symmetric", (2.5, 1.5)), ("one-way", (2, 1.75))])
def test_the_multiclass_check_values(solve, name, expected):
    run = solve(example("multiclass", name), "multiclass-diag")

    assert (column(run, "flow_car")[0], column(run, "flow_van")[0]) == pytest.approx(expected)


def test_those_who_value_time_most_pay_the_toll(solve):
    # The rich are indifferent where 1 + x + 8 / 4 = 1 + (10 - x); the poor would pay 8.
    roads = affine_scenario([(1, 2, 1, 1), (1, 2, 1, 1)], {(1, 2): 10})
    rich = '{"name":"rich","share":0.5,"value_of_time":4,"tolls":{"1":8}}'
    task = f'multiclass[classes=[{rich},{{"name":"poor","share":0.5,"tolls":{{"1":8}}}}]]'

    run = solve(roads, "multiclass-diag", task)

    assert column(run, "flow_rich") == pytest.approx([4, 1])
    assert column(run, "flow_poor") == pytest.approx([0, 5])
    assert recertify(run["folder"], roads)[0]["differences"] == []
    table = certify(roads, Path(run["folder"], "link_flows.csv"), task)
    assert table["metrics"]["relative_gap"] < 1e-9


def test_extragradient_converges_where_diagonalisation_circles(solve):
    # With x and y on the first road of two OD pairs, the differences in cost are
    # 2 (x - 4) + 3 (y - 5) and 2 (y - 5) - 3 (x - 4): strongly monotone, but mostly a rotation.
    links = [(1, 2, 1, 1), (1, 2, 14, 1), (3, 4, 13, 1), (3, 4, 1, 1)]
    road = affine_scenario(links, {(1, 2): 10, (3, 4): 10})
    scenario = AsymmetricScenario(road=road, link=[0, 3], other=[2, 0], weight=[3, 3])

    assert column(solve(scenario, "vi-extragradient")) == pytest.approx([4, 6, 5, 5])
    assert column(solve(scenario, "vi-diag[relaxation=0.3]")) == pytest.approx([4, 6, 5, 5])
    assert solve(scenario, "vi-diag", iterations=50)["metrics"]["relative_gap"] > 0.01


@pytest.mark.parametrize(("model", "task"), LIMITS)
def test_one_class_and_no_interaction_give_ue(solve, model, task):
    assert column(solve("braess", model, task)) == pytest.approx([4, 2, 2, 2, 4])


@needs_data
@pytest.mark.parametrize(("model", "task"), LIMITS)
def test_they_give_the_published_flows_of_sioux_falls(solve, model, task):
    published = load_source("siouxfalls").published(load_scenario("siouxfalls"), "ue")

    assert column(solve("siouxfalls", model, task)) == pytest.approx(published, rel=1e-6)


def random_grid(rng, side=4):
    cells = [(row, col) for row in range(side) for col in range(side)]
    links = [
        (1 + a[0] * side + a[1], 1 + b[0] * side + b[1], rng.uniform(1, 3), rng.uniform(0.05, 0.3))
        for a in cells
        for b in cells
        if abs(a[0] - b[0]) + abs(a[1] - b[1]) == 1
    ]
    zones = rng.choice(side * side, 4, replace=False) + 1
    trips = {(a, b): rng.uniform(1, 20) for a in zones for b in zones if a != b}
    return affine_scenario(links, trips), np.array(links)


def scipy_totals(road, costs, flows, share=1.0):
    network, usable = road.network, np.isfinite(costs)
    ends = (network.tail[usable], network.head[usable])
    graph = csr_array((costs[usable], ends), (network.n_nodes,) * 2)
    skims = dijkstra(graph, indices=network.zone_nodes)[:, network.zone_nodes]
    return np.array([costs[usable] @ flows[usable], share * (skims * road.demand.matrix()).sum()])


@pytest.mark.parametrize("seed", range(4))
def test_random_classes_are_in_equilibrium_by_scipy(solve, seed):
    rng = np.random.default_rng(seed)
    road, links = random_grid(rng)
    ban, matrix = int(rng.integers(len(links))), rng.uniform(0.3, 1, (2, 2)).round(2)
    np.fill_diagonal(matrix, 1)
    truck = f'{{"name":"truck","share":0.3,"pce":2.5,"extra_time":0.4,"banned":[{ban + 1}]}}'
    task = (
        f'multiclass[classes=[{{"name":"car","share":0.7}},{truck}],interaction={matrix.tolist()}]'
    )

    for iterations in (1, 500):
        run = solve(road, "multiclass-diag", task, iterations=iterations)
        flows = np.array([column(run, "flow_car"), column(run, "flow_truck")])
        costs = np.outer([1, 1.4], links[:, 2]) + links[:, 3] * (matrix * [1, 2.5] @ flows)
        costs[1, ban] = np.inf
        tstt, sptt = sum(map(scipy_totals, [road] * 2, costs, flows, [0.7, 0.3]))
        assert run["metrics"]["relative_gap"] == pytest.approx(1 - sptt / tstt, abs=1e-13)
        assert flows[1, ban] == 0
    assert 1 - sptt / tstt < 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_both_vi_models_agree_on_random_grids(solve, seed):
    road, _ = random_grid(np.random.default_rng(seed))

    first, second = (solve(road, model) for model in VI_MODELS)

    assert column(first) == pytest.approx(column(second), abs=1e-5)
    tstt, sptt = scipy_totals(road, column(first, "cost"), column(first))
    assert sptt == pytest.approx(tstt, rel=1e-9)


@pytest.mark.parametrize("model", ["multiclass-diag", *VI_MODELS])
def test_turn_rules_are_obeyed_and_files_show_only_the_users_links(solve, model):
    # Braess's short cut 1 -> 3 -> 4 is forbidden, and the two other routes are alike.
    braess = load_scenario("braess")
    turns = Turns(braess.network.node_ids == 3, np.array([0]), np.array([3]), np.zeros(1))
    scenario = replace(braess, network=with_junctions(braess.network, turns))
    task = "vi[merging=0]" if model in VI_MODELS else "multiclass"

    run = solve(scenario, model, task)

    loads = column(run) if model in VI_MODELS else column(run, "pce") / 1.1
    assert loads == pytest.approx([3, 3, 0, 3, 3])
    assert recertify(run["folder"], scenario)[0]["differences"] == []
    table = certify(scenario, Path(run["folder"], "link_flows.csv"), task)
    assert table["metrics"]["relative_gap"] < 1e-8


@needs_data
@pytest.mark.parametrize("model", ["multiclass-diag", *VI_MODELS])
@pytest.mark.parametrize("name", ["siouxfalls", "winnipeg"])
def test_public_networks_get_an_honest_progress_curve(name, model):
    budget = Budget(iterations=100, target_gap=1e-4)

    table = run_experiment(name, model, budget, in_process=True).table

    gaps, claimed = (table[key].to_pylist() for key in ("relative_gap", "self_gap"))
    assert gaps[0] > 1e-4 >= gaps[-1]
    assert claimed == pytest.approx(gaps, rel=1e-6)


@needs_data
@pytest.mark.parametrize(
    ("city", "hours", "minor_capacity", "junctions"),
    [("winnipeg", 7, 400, 275), ("terrassa", 5, 4000, 177), ("hessen", 21.5, 25000, 348)],
)
def test_asymmetric_networks_have_the_published_costs(
    solve, city, hours, minor_capacity, junctions
):
    name = f"{city}-asymmetric"
    [path] = fetch_files([load_source(name).files()["net"]])
    file = read_network(path).network
    major = file.attributes["link_type"] == 1

    run = solve(name, "vi-diag", gap=1e-6)

    flows = column(run)
    ratio = flows / (hours * np.where(major, file.capacity, minor_capacity))
    priority = np.bincount(file.head, ratio * major, file.n_nodes)[file.head]
    giving_way = 0.75 + np.log1p(np.exp(0.2 * 4 * (ratio + priority - 1))) / 0.2
    expected = np.where(major, 0.75 * (1 + 0.1 * ratio**1.5), giving_way)
    assert column(run, "cost") == pytest.approx(expected, rel=1e-12)
    assert np.unique(file.head[~major]).size == junctions
    assert run["metrics"]["relative_gap"] <= 1e-6
    assert solve(name, "vi-extragradient", gap=0.05)["metrics"]["relative_gap"] <= 0.05
