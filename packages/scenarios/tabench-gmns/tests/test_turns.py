"""Turn rules and zones with several nodes, against algebra and a search over pairs of links."""

import csv
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse.csgraph import csgraph_from_dense, dijkstra
from tabench import (
    Budget,
    CallableAdapter,
    InputError,
    certify,
    load_scenario,
    recertify,
    run_experiment,
    turns_of,
    write_link_flows,
)
from tabench_gmns import convert, write_scenario

HEAD = "link_id,from_node_id,to_node_id,directed,capacity,vdf_fftt,vdf_alpha,vdf_beta\n"
MOVES = "node_id,ib_link_id,ob_link_id,penalty\n"
# West and south enter a crossing; east and north leave it.
CROSS = {
    "node": "node_id,zone_id\nW,W\nS,S\nX,\nE,E\nN,N\n",
    "link": HEAD + "w,W,X,1,10,1,1,1\ns,S,X,1,10,1,1,1\ne,X,E,1,10,1,1,1\nn,X,N,1,10,1,1,1\n",
    "demand": "o,d,trips\nW,E,10\nS,N,10\n",
}


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize("model", ["msa", "bfw", "gp", "algb", "oba", "tapas", "itapas"])
def test_every_solver_pays_a_penalty(town, solved, model):
    # 15 + x = 20 + (30 - x) / 2 gives x = 40 / 3.
    scenario = load_scenario(town(movement=MOVES + "2,a,b,300\n"))
    run, flows = solved(scenario, model, 1e-8, 3000)
    assert flows == pytest.approx([40 / 3, 40 / 3, 50 / 3, 50 / 3], abs=0.02)
    assert run["metrics"]["tstt"] == pytest.approx(30 * (15 + 40 / 3), rel=1e-3)


def test_a_run_shows_the_users_links_and_certifies_again(town, solved):
    scenario = load_scenario(town(movement=MOVES + "2,a,b,300\n"))
    run, _ = solved(scenario)
    folder = Path(run["folder"])
    shown = [(r["link_id"], r["from_node"], r["to_node"]) for r in rows(folder / "link_flows.csv")]
    assert shown == [("a", "1", "2"), ("b", "2", "4"), ("c", "1", "3"), ("d", "3", "4")]
    [turn] = rows(folder / "turn_flows.csv")
    assert (turn["node_id"], turn["ib_link_id"], turn["ob_link_id"]) == ("2", "a", "b")
    assert (float(turn["flow"]), float(turn["cost"])) == pytest.approx((40 / 3, 5))
    assert recertify(folder, [scenario])[0]["differences"] == []
    assert certify(scenario, folder / "link_flows.csv")["metrics"]["relative_gap"] < 1e-12


def test_tolls_and_analysis_are_on_the_users_links(town, solved, tmp_path):
    tables = pytest.importorskip("tabench_analysis.tables")
    scenario = load_scenario(town(movement=MOVES + "2,a,b,300\n"))
    analysis = tables.Analysis.from_run(solved(scenario)[0]["folder"], scenario)
    [routes] = tables.route_tables(analysis, analysis.routes())
    assert sorted(routes["links"].to_pylist()) == ["a;b", "c;d"]
    assert routes["cost"].to_pylist() == pytest.approx([15 + 40 / 3] * 2)
    selected = tables.link_table(analysis, analysis.select_link("a").by_link)
    assert selected["selected_flow"].to_pylist() == pytest.approx([40 / 3, 40 / 3, 0, 0])
    # 15 + 2 x = 20 + (30 - x) gives x = 35 / 3, and the toll is x times the slope.
    budget = Budget(iterations=200, target_gap=1e-12)
    [run] = run_experiment(
        scenario, "itapas", budget, tasks="so", out=tmp_path, in_process=True
    ).runs
    tolls = {r["link_id"]: float(r["toll"]) for r in rows(Path(run["folder"]) / "tolls.csv")}
    assert tolls == pytest.approx({"a": 35 / 3, "b": 0, "c": 55 / 6, "d": 0})


def test_a_model_may_emit_the_users_links_alone(town, tmp_path):
    scenario = load_scenario(town(movement=MOVES + "2,a,b,300\n"))
    model = CallableAdapter(lambda problem, rng: [30, 30, 0, 0], name="west")
    [run] = run_experiment(
        scenario, model, Budget(iterations=1), out=tmp_path, in_process=True
    ).runs
    assert run["metrics"]["relative_gap"] == pytest.approx((45 - 20) / 45)
    if run["metrics"]["flow_rmse"] is not None:
        assert run["metrics"]["flow_rmse"] == pytest.approx(50 / 3)
    assert recertify(run["folder"], [scenario])[0]["differences"] == []


def test_flows_that_need_a_banned_turn_are_refused(town):
    link = CROSS["link"] + "bypass,W,N,1,10,50,0,1\n"
    moves = MOVES + "X,w,e,\nX,s,n,\nX,s,e,\n"
    demand = "o,d,trips\nW,N,10\n"
    scenario = load_scenario(town(**CROSS | {"link": link, "demand": demand}, movement=moves))
    assert certify(scenario, [0, 0, 0, 0, 10])["metrics"]["relative_gap"] == 0
    refused = certify(scenario, [10, 0, 0, 10, 0])
    assert refused["reason"] == (
        "at node X, 10 vehicles would need a banned turn, as from link w (W -> X)."
    )
    assert certify(scenario, [10, 0, 0, 0, 0])["reason"] == "node X is unbalanced by 10 vehicles."


def test_honest_flows_pass_although_cheaper_turns_would_fit_them(town):
    moves = MOVES + "X,w,e,600\nX,s,n,600\nX,w,n,0\nX,s,e,0\n"
    result = certify(load_scenario(town(**CROSS, movement=moves)), [10, 10, 10, 10])
    assert (result["evidence"], result["metrics"]["tstt"]) == ("witnessed", pytest.approx(280))
    assert result["metrics"]["relative_gap"] < 1e-12


def test_unlisted_turns_are_banned_unless_the_file_lists_exceptions(town):
    folder = town(**CROSS, movement=MOVES + "X,w,n,prohibited\nX,w,e,30\n")
    with pytest.raises(InputError, match=r"line 2: this row bans a turn(.|\n)*turns=exceptions"):
        load_scenario(folder)
    turns = turns_of(load_scenario(f"{folder}[turns=exceptions]").network)
    found = {*zip(turns.from_link, turns.to_link, turns.penalty, strict=True)}
    assert found == {(0, 2, 0.5), (1, 2, 0), (1, 3, 0)}
    with pytest.raises(InputError, match="OD pair S -> N has 10 trips but no route"):
        certify(load_scenario(f"{folder}[turns=listed]"), [10, 10, 10, 10])


def test_only_rules_that_bind_change_the_hash(town):
    every = MOVES + "X,w,e,{}\nX,s,n,\nX,w,n,\nX,s,e,\n"
    plain, free, dear, dearer = (
        load_scenario(town(**CROSS, movement=text)).hash
        for text in (None, every.format(0), every.format(1), every.format(2))
    )
    assert plain == free
    assert len({plain, dear, dearer}) == 3


def test_a_card_and_a_closure_keep_the_rules(town, solved):
    folder = town(movement=MOVES + "2,a,b,300\n3,c,d,60\n")
    (folder / "card.yaml").write_text("base: .\nedits: [{id: a, remove: true}]\n")
    scenario = load_scenario(folder / "card.yaml")
    assert solved(scenario)[0]["metrics"]["tstt"] == pytest.approx(30 * (35 + 1))
    network = load_scenario(folder).network
    assert (
        replace(scenario, network=network.with_links(network.link_ids != "a")).hash == scenario.hash
    )


def test_trips_use_the_best_node_of_their_zone_and_cannot_cross_it(town, solved):
    node = "node_id,zone_id\n2,home\n3,home\n4,work\n5,far\n"
    link = HEAD + "a,2,4,1,10,10,1,1\nc,3,4,1,20,20,0.5,1\nf,5,3,1,1,1,0,1\n"
    demand = "o,d,trips\nhome,work,28\nfar,work,2\n"
    scenario = load_scenario(town(node=node, link=link, demand=demand))
    assert solved(scenario)[1] == pytest.approx([50 / 3, 40 / 3, 2])
    assert "zone home" in certify(scenario, [30, 0, 2])["reason"]


class Grid:
    """Two-way streets with random bans and penalties, and one zone with two nodes."""

    def __init__(self, seed, town, size):
        rng = np.random.default_rng(seed)
        place = np.arange(size * size).reshape(size, size)
        pairs = [*zip(place[:, :-1].flat, place[:, 1:].flat, strict=True)]
        pairs += zip(place[:-1].flat, place[1:].flat, strict=True)
        self.ends = [pair for a, b in pairs for pair in ((a, b), (b, a))]
        self.time = np.repeat(rng.uniform(1, 3, len(pairs)), 2)
        self.zones = {"A": [0, 1], "B": [size - 1], "C": [size * size - 1], "D": [size + 1]}
        self.trips = {pair: rng.uniform(5, 20) for pair in itertools.permutations(self.zones, 2)}
        self.turns, moves = {}, ""
        for (i, (a, b)), (j, (c, d)) in itertools.product(enumerate(self.ends), repeat=2):
            if b == c and not (b % 2 == 0 and (a == d or rng.random() < 0.1)):
                self.turns[i, j] = int(rng.integers(0, 90)) / 60 * (b % 2 == 0)
                moves += f"{b},{i // 2},{j // 2},{round(self.turns[i, j] * 60)}\n"
        zone = {node: name for name, nodes in self.zones.items() for node in nodes}
        self.folder = town(
            node="node_id,zone_id\n" + "".join(f"{n},{zone.get(n, '')}\n" for n in place.flat),
            link=HEAD
            + "".join(
                f"{k},{a},{b},0,20,{self.time[2 * k]},1,2\n" for k, (a, b) in enumerate(pairs)
            ),
            demand="o,d,trips\n" + "".join(f"{o},{d},{x}\n" for (o, d), x in self.trips.items()),
            movement=MOVES + moves,
        )

    def costs(self, flows):
        return self.time * (1 + (flows / 20) ** 2)

    def at(self, zone, end):
        return [k for k, ends in enumerate(self.ends) if ends[end] in self.zones[zone]]

    def load(self, costs):
        """Return the least total cost, and the link flows and turn cost of the cheapest routes."""
        dense = np.full((costs.size,) * 2, np.inf)
        for (i, j), penalty in self.turns.items():
            dense[i, j] = penalty + costs[j]
        far, back = dijkstra(csgraph_from_dense(dense, np.inf), return_predecessors=True)
        total, flows, turning = 0, np.zeros(costs.size), 0
        for (o, d), trips in self.trips.items():
            options = itertools.product(self.at(o, 0), self.at(d, 1))
            cost, first, link = min((costs[i] + far[i, j], i, j) for i, j in options)
            total += trips * cost
            flows[link] += trips
            while link != first:
                turning += trips * self.turns[back[first, link], link]
                flows[link := back[first, link]] += trips
        return total, flows, turning

    def cheapest_turns(self, flows):
        """Return the least cost of turns that fit the flows, whatever their destinations."""
        m, zones = flows.size, list(self.zones)
        columns = [(i, m + j, cost) for (i, j), cost in self.turns.items()]
        for z, zone in enumerate(zones):
            columns += [(2 * m + z, m + j, 0) for j in self.at(zone, 0)]
            columns += [(i, 2 * m + 4 + z, 0) for i in self.at(zone, 1)]
        matrix = np.zeros((2 * m + 8, len(columns)))
        for k, (i, j, _) in enumerate(columns):
            matrix[[i, j], k] = 1
        ends = [sum(x for p, x in self.trips.items() if p[e] == z) for e in (0, 1) for z in zones]
        return linprog([c for *_, c in columns], A_eq=matrix, b_eq=[*flows, *flows, *ends]).fun


@pytest.mark.parametrize("seed", range(4))
def test_random_junctions_against_a_search_over_pairs_of_links(town, solved, seed, tmp_path):
    grid = Grid(seed, town, 4 if seed % 2 else 9)  # The larger is beyond the witness programme.
    scenario = load_scenario(grid.folder)
    run, best = solved(scenario)
    total = run["metrics"]["tstt"]
    assert total == pytest.approx(grid.load(grid.costs(best))[0], rel=1e-10)
    assert certify(scenario, best)["metrics"]["relative_gap"] < 1e-10
    assert certify(scenario, best.round(1))["metrics"]["feasible"] == 1

    # A mix with other routes has a known true gap. Hiding its turns cannot take the gap below
    # that of the cheapest turns, nor below the dual gap, which no turn flow moves.
    _, other, turning = grid.load(grid.time)
    for share in (1, 0.1, 1e-3):
        flows = share * other + (1 - share) * best
        costs = grid.costs(flows)
        excess = costs @ flows - grid.load(costs)[0]
        true = excess + share * turning + (1 - share) * (total - grid.costs(best) @ best)
        metrics = certify(scenario, flows)["metrics"]
        reported = metrics["relative_gap"] * metrics["tstt"]
        floor = max(excess + grid.cheapest_turns(flows), metrics["dual_gap"] * total)
        assert floor * (1 - 1e-6) <= reported <= true * (1 + 1e-6)
        assert floor > 0

    # Two-way links, turns and zones all survive writing, and AB/BA columns find their links.
    write_scenario(scenario, tmp_path / "copy")
    assert len(rows(tmp_path / "copy" / "link.csv")) == best.size // 2
    assert load_scenario(tmp_path / "copy").hash == scenario.hash
    lines = [f"{k},{ab},{ba}\n" for k, (ab, ba) in enumerate(best.reshape(-1, 2))]
    (tmp_path / "ab.csv").write_text("link_id,ab_flow,ba_flow\n" + "".join(reversed(lines)))
    assert certify(scenario, tmp_path / "ab.csv")["metrics"]["relative_gap"] < 1e-10
    write_link_flows(tmp_path / "own.csv", scenario.network, best, best)
    assert [row["link_id"] for row in rows(tmp_path / "own.csv")[:3]] == ["0", "0:BA", "1"]


def test_tntp_holds_turns_only_as_links(town, solved, tmp_path):
    folder = town(movement=MOVES + "2,a,b,300\n")
    with pytest.raises(InputError, match=r"cannot hold turn rules(.|\n)*--renumber"):
        convert(folder, tmp_path / "out", "tntp")
    assert not list(tmp_path.iterdir())
    convert(folder, tmp_path / "out", "tntp", renumber=True)
    flows = solved(load_scenario(tmp_path / "out"))[1]
    assert flows[:4] == pytest.approx([40 / 3, 40 / 3, 50 / 3, 50 / 3])
    assert [row["link_id"] for row in rows(tmp_path / "out" / "link_ids.csv")] == [*"abcd"]


def test_a_junction_with_no_turn_left_is_written(town, tmp_path):
    scenario = load_scenario(town(movement=MOVES + "2,a,b,inf\n"))
    assert certify(scenario, [0, 0, 30, 30])["metrics"]["relative_gap"] == 0
    write_scenario(scenario, tmp_path)
    assert load_scenario(tmp_path).hash == scenario.hash


def test_link_flows_that_may_hide_penalties_are_not_called_converged(town):
    # Both pairs of routes give these link flows: crossing over is free, going straight on is not.
    link = CROSS["link"] + "ez,E,Z,1,10,0,0,1\nnz,N,Z,1,10,0,0,1\n"
    files = {"node": "node_id,zone_id\nW,W\nS,S\nX,\nE,\nN,\nZ,Z\n", "link": link}
    moves = MOVES + "X,w,e,600\nX,s,n,600\nX,w,n,0\nX,s,e,0\n"
    demand = "o,d,trips\nW,Z,10\nS,Z,10\n"
    scenario = load_scenario(town(**files, demand=demand, movement=moves))
    found = certify(scenario, [10] * 6)["diagnosis"]
    assert found["verdict"].startswith("Convergence is unproven: the relative gap is at least 0")
    assert found["facts"]["turns"] == pytest.approx({"least_gap": 0, "greatest_gap": 200 / 280})

    slight = town(**files, demand=demand, movement=moves.replace("600", "0.006"))
    assert certify(load_scenario(slight), [10] * 6)["diagnosis"]["verdict"].startswith(
        "Converged: the relative gap is at least 0.00e+00 and at most 2.50e-05"
    )
    one_way_on = load_scenario(town(movement=MOVES + "2,a,b,300\n"))
    verdict = certify(one_way_on, np.array([40, 40, 50, 50]) / 3)["diagnosis"]["verdict"]
    assert verdict.startswith("Fully converged")
