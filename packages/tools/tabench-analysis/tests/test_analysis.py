"""Skims, routes and select-link flows, against algebra and against routes listed by brute force."""

import csv
import io
import itertools
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    CallableAdapter,
    InputError,
    OriginFlows,
    PathFlows,
    Solution,
    affine_scenario,
    load_scenario,
    run_experiment,
)
from tabench_analysis import Analysis

# Braess's links are 1-3, 1-4, 3-4, 3-2 and 4-2. At equilibrium each route has 2 trips and costs 92.
BRAESS = PathFlows.from_routes([[0, 3], [1, 4], [0, 2, 4]], [2, 2, 2])


def listed(routes):
    spans = itertools.pairwise(routes.start)
    return {tuple(routes.link[a:b]): flow for (a, b), flow in zip(spans, routes.flow, strict=True)}


def simple_routes(network, node, target, seen=()):
    if node == target:
        yield ()
        return
    for link in np.flatnonzero(network.tail == node):
        if network.head[link] not in (*seen, node):
            for rest in simple_routes(network, network.head[link], target, (*seen, node)):
                yield (link, *rest)


def random_case(seed, two_way=False):
    """Return a scenario with parallel links, and logit route flows, which are proportional."""
    rng = np.random.default_rng(seed)
    ends = [(i, i + 1) for i in range(6)] + [sorted(rng.choice(7, 2, False)) for _ in range(8)]
    ends += [(j, i) for i, j in ends[:6]] * two_way
    names = rng.permutation(7)
    links = [(names[i], names[j], rng.random(), rng.random()) for i, j in rng.permutation(ends)]
    trips = {(names[i], names[j]): rng.uniform(1, 9) for i in (0, 1, 2) for j in (2, 4, 5, 6)}
    scenario = affine_scenario(links, trips)
    network, demand, weight = scenario.network, scenario.demand, rng.uniform(0.2, 2, len(links))
    flows, cells = {}, {}
    for cell in np.flatnonzero(demand.interzonal):
        nodes = network.zone_nodes[[demand.origin[cell], demand.destination[cell]]]
        weights = {route: weight[list(route)].prod() for route in simple_routes(network, *nodes)}
        flows |= {r: demand.trips[cell] * w / sum(weights.values()) for r, w in weights.items()}
        cells |= dict.fromkeys(weights, cell)
    paths = PathFlows.from_routes(list(flows), list(flows.values()))
    return Analysis(scenario, paths), flows, cells


def link_totals(flows, n_links):
    totals = np.zeros(n_links)
    for route, flow in flows.items():
        totals[list(route)] += flow
    return totals


@pytest.mark.parametrize("seed", range(10))
def test_proportional_flows_give_back_their_routes_and_sums(seed):
    analysis, flows, cells = random_case(seed)
    size, chosen = analysis.scenario.demand.trips.size, {seed, seed + 2}
    cost = [flow * analysis.costs[list(route)].sum() for route, flow in flows.items()]

    assert listed(analysis.routes()) == pytest.approx(flows)
    assert analysis.mean_skims(analysis.costs) * analysis.scenario.demand.trips == pytest.approx(
        np.bincount(list(cells.values()), cost, size)
    )
    for match, test in (("any", any), ("all", all)):
        kept = {r: flow * test(link in r for link in chosen) for r, flow in flows.items()}
        selected = analysis.select_link([link + 1 for link in chosen], match)
        assert selected.by_link == pytest.approx(link_totals(kept, analysis.flows.size))
        assert selected.by_pair == pytest.approx(
            np.bincount(list(cells.values()), list(kept.values()), size)
        )


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_routes_and_circulation_add_up_to_the_link_flows(seed, compact):
    analysis, *_ = random_case(seed, two_way=seed % 2)
    network, demand = analysis.scenario.network, analysis.scenario.demand

    routes = analysis.routes(compact=compact)

    totals = link_totals(listed(routes), network.n_links)
    assert totals + analysis.circulation == pytest.approx(analysis.flows)
    assert seed % 2 or totals == pytest.approx(analysis.flows)
    served = np.bincount(routes.cell, routes.flow, demand.trips.size)
    assert served == pytest.approx(demand.interzonal)
    assert all(len(set(network.head[list(route)])) == len(route) for route in listed(routes))
    assert Analysis(analysis.scenario, routes).circulation == pytest.approx(0, abs=1e-9)


def test_a_cycle_of_no_cost_is_set_apart():
    links = [(1, 3, 1, 0), (3, 4, 0, 0), (4, 3, 0, 0), (4, 2, 1, 0), (4, 4, 0, 0)]
    flows = OriginFlows.from_matrix([[5, 12, 7, 5, 1], [0] * 5])

    analysis = Analysis(affine_scenario(links, {(1, 2): 5}), flows)

    assert listed(analysis.routes()) == {(0, 1, 3): 5}
    assert analysis.circulation.tolist() == [0, 7, 7, 0, 1]


def test_too_many_routes_are_refused_but_can_be_selected_and_compacted():
    # 80 pairs of parallel links in a row make 2**80 routes to the end, and 4 to node 2.
    links = [(i, i + 1, 1, 0) for i in range(80) for _ in range(2)]
    flows = np.zeros((3, 160))
    flows[0] = [6] * 4 + [4] * 156
    scenario = affine_scenario(links, {(0, 80): 8, (0, 2): 4})
    analysis = Analysis(scenario, OriginFlows.from_matrix(flows))

    with pytest.raises(InputError, match=r"1.21e\+24 routes"):
        analysis.routes()
    assert analysis.routes([(0, 2)]).flow.tolist() == [1, 1, 1, 1]
    assert analysis.routes([(2, 0)]).flow.size == 0
    assert analysis.routes(compact=True).flow.size <= 4
    assert analysis.select_link([11, 21, 31], "all").by_pair.tolist() == [0, 1]


def test_link_flows_alone_give_only_skims():
    analysis = Analysis(load_scenario("braess"), [4, 2, 2, 2, 4])

    assert analysis.skims() == pytest.approx(np.array([[0, 92], [np.inf, 0]]))
    with pytest.raises(InputError, match="link flows only"):
        analysis.select_link(1)


def test_wrong_results_are_refused():
    braess = load_scenario("braess")
    with pytest.raises(InputError, match="no finite cost"):
        Analysis(braess, [np.nan, 2, 2, 2, 4])
    with pytest.raises(InputError, match="do not serve the demand"):
        Analysis(braess, Solution(np.array([6, 0, 6, 0, 6]), BRAESS)).routes()


def stored(scenario, out):
    model = CallableAdapter(lambda scenario, rng: BRAESS, name="known")
    return run_experiment(scenario, model, out=out, in_process=True).runs[0]["folder"]


def analyse(*words):
    command = [sys.executable, "-m", "tabench", "analyse", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done, list(csv.DictReader(io.StringIO(done.stdout)))


def test_the_command_writes_each_table(tmp_path):
    run = stored("braess", tmp_path)

    skims, routes = analyse("skims", run)[1], analyse("routes", run, "--pair", "1, 2")[1]
    used = analyse("skims", run, "--used")[1]
    pairs = analyse("select-link", run, "--link", "1,5", "--all")[1]
    links = analyse("select-link", run, "--link", "1", "--by-link")[1]

    assert [row["cost"] and round(float(row["cost"])) for row in skims] == [0, 92, "", 0]
    assert float(used[0]["time"]) == pytest.approx(92)
    assert {row["links"]: float(row["flow"]) for row in routes} == pytest.approx(
        {"1;4": 2, "2;5": 2, "1;3;5": 2}
    )
    assert [float(row["selected_flow"]) for row in pairs] == pytest.approx([2])
    assert [float(row["selected_flow"]) for row in links] == pytest.approx([4, 0, 2, 2, 2])


def test_the_command_refuses_bad_input_and_keeps_files(tmp_path):
    run = stored("braess", tmp_path)
    for words, message in (
        (("select-link", run, "--link", "9"), "no link 9"),
        (("skims", run, "--scenario", "tworoute"), "made on other data"),
        (("skims", run, "--out", f"{run}/link_flows.csv"), "exists already"),
    ):
        done = analyse(*words)[0]
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr


def test_text_ids_stay_text(tmp_path):
    from tabench_analysis.tables import route_tables

    braess = load_scenario("braess")
    network = replace(braess.network, link_ids=np.array(["=a", "b;c", "d", "e", "f"]))
    scenario = replace(braess, network=network)
    analysis = Analysis.from_run(stored(scenario, tmp_path), scenario)

    [table] = route_tables(analysis, analysis.routes())

    assert set(table["links"].to_pylist()) == {"'=a;e", '"b;c";f', "'=a;d;f"}
    assert analysis.select_link("b;c").by_pair == pytest.approx([2])
