"""What `certify` says beside the score."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    Budget,
    CallableAdapter,
    Capabilities,
    CostConfig,
    InputError,
    ShortestPaths,
    Turns,
    affine_scenario,
    certify,
    run_experiment,
    with_junctions,
)

pytestmark = pytest.mark.usefixtures("use_reference")

# 10 + x / 100 = 20 + (3000 - x) / 200 gives x = 5000 / 3.
ROADS = affine_scenario([(1, 2, 10, 0.01), (1, 2, 20, 0.005)], {(1, 2): 3000})


def rows(result, name):
    return result["diagnosis"]["listings"][name]["rows"]


def test_the_floor_of_two_roads():
    # Half a vehicle on each road miscounts 80/3 in all. It moves the costs by 1/200 and 1/400,
    # and the all-or-nothing load is 1667 vehicles away.
    diagnosis = certify(ROADS, [1667, 1333])["diagnosis"]
    rounding = diagnosis["facts"]["rounding"]
    assert rounding["bound"] == pytest.approx((80 / 3 + 1667.5 * 0.0075) / 80_000, rel=1e-3)
    assert (rounding["step"], rounding["at_floor"]) == (1, True)
    assert diagnosis["verdict"].startswith("As converged as this rounding can show")


@pytest.mark.parametrize(
    ("shift", "verdict"),
    [(0, "Fully"), (1e-3, "Tightly"), (0.1, "Converged"), (10, "Loosely"), (1000, "Not")],
)
def test_the_verdict_follows_the_gap(shift, verdict):
    # The gap is about shift * 0.015 * 1667 / 80000.
    result = certify(ROADS, [5000 / 3 + shift, 4000 / 3 - shift])
    assert result["diagnosis"]["verdict"].startswith(verdict)
    assert result["diagnosis"]["facts"]["rounding"]["floor"] == 0


def test_the_worst_links_and_pairs_of_braess():
    # Costs are 60, 50, 16, 50, 60 against the equilibrium's 40, 52, 12, 52, 40.
    result = certify("braess", [6, 0, 6, 0, 6])
    links = [(row["link"], row["excess_cost"]) for row in rows(result, "links")]
    assert links == [(1, 40), (5, 40), (3, 16), (2, 4), (4, 4)]
    assert rows(result, "od_pairs") == [
        {"origin": 1, "destination": 2, "trips": 6, "least_cost": 110, "equilibrium": 92}
    ]
    assert rows(result, "nodes") == []


@pytest.mark.parametrize("seed", range(6))
def test_without_a_reference_the_links_account_for_no_more_than_the_excess(
    seed, random_scenario, distances
):
    rng = np.random.default_rng(seed)
    scenario = random_scenario(rng, nodes=15)
    network, origins = scenario.network, np.flatnonzero(scenario.demand.productions)
    flows = ShortestPaths(scenario).all_or_nothing(rng.random(network.n_links))
    result, costs = certify(scenario, flows), scenario.link_cost(flows)
    labels = distances(network, costs)
    for row in rows(result, "links"):
        link = row["link"] - 1
        tail, head = network.tail[link], network.head[link]
        users = [o for o in origins if network.through[tail] or network.zone_nodes[o] == tail]
        users = [o for o in users if np.isfinite(labels[o, tail])]
        least = (labels[users, tail] + costs[link] - labels[users, head]).min()
        assert row["detour"] == pytest.approx(least)
    excess = result["metrics"]["relative_gap"] * result["metrics"]["tstt"]
    assert sum(row["excess_cost"] for row in rows(result, "links")) <= excess * (1 + 1e-9)


def test_refused_flows_are_explained_too():
    result = certify("braess", [4, 2, 2, 0, 4])
    assert result["diagnosis"]["verdict"].startswith("Refused: node")
    nodes = {row["node"]: (row["vehicles"], row["fault"]) for row in rows(result, "nodes")}
    assert nodes == {2: (2, "unbalanced"), 3: (2, "unbalanced")}
    assert [row["link"] for row in rows(result, "links")] == [4]


def test_turn_rules_show_on_the_users_own_nodes_and_links():
    links = [(1, 3), (2, 3), (3, 4), (3, 5), (5, 4)]
    town = affine_scenario([(*link, 1, 0.001) for link in links], {(1, 4): 1000, (2, 5): 500})
    # Link 1 may not turn into link 3.
    turns = Turns(town.network.node_ids == 3, np.array([0, 1, 1]), np.array([3, 2, 3]), np.ones(3))
    town = replace(town, network=with_junctions(town.network, turns))

    result = certify(town, [1000, 500, 1000, 500, 0])

    [row] = rows(result, "nodes")
    assert [*row.values()] == [3, 1500, 1500, 0, 0, 500, "no permitted turn"]
    assert (town.facts()["links"], town.facts()["nodes"]) == (5, 5)


@pytest.mark.parametrize("flow", [np.nan, np.inf, -5, 1e300])
def test_absurd_flows_still_give_strict_json(flow):
    text = json.dumps(certify("braess", [4, 2, flow, 2, 4]), allow_nan=False)
    assert json.loads(text)["diagnosis"]["verdict"].startswith("Refused")


FREE, SLOPE = np.array([3.1, 4.7, 2.3, 5.9]), np.array([1, 3, 2, 5]) / 1000
LENGTH, TOLL = np.array([2.0, 1, 7, 3]), np.array([0.0, 50, 0, 10])
TIME, FIXED = FREE + SLOPE * 1000.4, 0.02 * TOLL + 0.5 * LENGTH


@pytest.mark.parametrize(
    ("heading", "times", "finding", "warning"),
    [
        ("cost", TIME + FIXED, "cost", None),
        ("time", TIME, "time", None),
        ("cost", TIME, "time", "leaves out its toll"),
        ("time", FREE, "free_flow", None),
        ("time", TIME * 60, "factor", "60 times the scenario's on every link"),
        ("cost", (TIME + FIXED) / 60, "factor", "minutes against hours"),
        ("cost", TIME + 0.1 * TOLL, "weights", "toll_weight=0.1 and distance_weight=0,"),
        ("time", TIME + np.array([0, 0, 0.01, 0]), "different", "1 of 4 links"),
    ],
)
def test_link_times_check_the_cost_function(tmp_path, heading, times, finding, warning):
    chain = affine_scenario([(k, k + 1, FREE[k], SLOPE[k]) for k in range(4)], {(0, 4): 1000.4})
    network = replace(chain.network, length=LENGTH, toll=TOLL)
    chain = replace(chain, network=network, costs=CostConfig(toll_weight=0.02, distance_weight=0.5))
    lines = [f"{link},1000,{time:.4f}" for link, time in enumerate(times, 1)]
    (tmp_path / "f.csv").write_text("\n".join([f"link_id,flow,{heading}", *lines]))

    result = certify(chain, tmp_path / "f.csv")

    diagnosis = result["diagnosis"]
    assert diagnosis["facts"]["times"][0]["finding"] == finding
    assert [warning in text for text in diagnosis["warnings"]] == [True] * bool(warning)
    if finding == "different":
        assert [row["link"] for row in rows(result, "times")] == [3]


def test_a_run_folder_keeps_its_task_unless_told_otherwise(tmp_path):
    declared = Capabilities(paradigm="static_so", deterministic=True)
    optimum = CallableAdapter(lambda scenario, rng: [3, 3, 0, 3, 3], "best", capabilities=declared)
    made = run_experiment("braess", optimum, Budget(iterations=1), out=tmp_path, in_process=True)
    folder = made.runs[0]["folder"]
    for scenario in ("braess", None):
        own, other = certify(scenario, folder), certify(scenario, folder, "ue")
        assert (own["task"], own["metrics"]["relative_gap"], own["differences"]) == ("so", 0, [])
        assert own["diagnosis"]["verdict"].startswith("Fully converged")
        # Both used routes cost 83, and the unused one 70.
        assert other["metrics"]["relative_gap"] == pytest.approx(13 / 83)
    with pytest.raises(InputError, match="no link"):
        certify("tworoute", folder)


def test_the_command(tmp_path):
    text = "link_id,period,am,time\n1,a,6,1\n3,a,6,1\n5,a,6,2\n1,b,0,1\n"
    (tmp_path / f"{'long name ' * 12}.csv").write_text(text)
    line = [sys.executable, "-m", "tabench", "certify", "--scenario", "braess"]
    line += [*map(str, tmp_path.glob("*.csv")), "--column", "AM", "--where", "period=a"]
    out = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    assert out.startswith("Not converged: the relative gap is 1.91e-01.")  # 156 / 816
    assert "taken as zero: 2 of 5" in " ".join(out.split())
    assert "Warning: The file's time differs" in out
    assert max(map(len, out.splitlines())) <= 80
