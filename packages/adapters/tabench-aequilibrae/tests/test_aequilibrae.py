"""The adapter against AequilibraE itself."""

import json
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import tabench_aequilibrae
from tabench import Budget, CostConfig, Demand, Network, Scenario, load_scenario, run_experiment
from tabench_aequilibrae.child import refuse_network
from tabench_aequilibrae.inputs import engine_arrays

pytestmark = pytest.mark.skipif(not find_spec("aequilibrae"), reason="aequilibrae is not installed")


def run(scenario, budget=None, model="aequilibrae", **options):
    return run_experiment(scenario, model, budget, in_process=True, **options).runs[0]


def details(result):
    return json.loads((Path(result["folder"]) / "manifest.json").read_text())["model_details"]


def town(law="bpr", closed=("n", "x"), preload=0.0):
    """Return parallel links, a loop, a free cycle, a lone zone, and short cuts by n and x."""
    rng = np.random.default_rng(0)
    pairs = "ab ab ba bc cb cd dc da ad ac aa an nc na cn ax xc bs sb ds sd"
    time = np.array([2, 3, 2, 2, 2, 3, 3, 2, 2, 5, 1, 0, 0, 0, 0, 0.1, 0.1, 0, 0, 1, 1])
    size, zones = time.size, ["s", "n", "a", "z", "c"]
    alpha, beta = {"bpr": (0.5, [0, 1, 4]), "conical": (4, [0]), "akcelik": (2, [0.5, 1])}[law]
    network = Network.from_links(
        *zip(*pairs.split(), strict=True),
        zones=zones,
        centroids=closed,
        free_flow_time=time,
        capacity=rng.uniform(3, 6, size),
        alpha=alpha * (np.arange(size) % 4 < 3),
        beta=rng.choice(beta, size),
        toll=rng.random(size) * (time > 0),
        length=rng.random(size) * (time > 0),
        preload=preload,
    )
    trips = rng.uniform(1, 5, (5, 5))
    trips[3] = trips[:, 3] = 0
    costs = CostConfig(law=law, toll_weight=0.5, distance_weight=0.2)
    return Scenario(
        network=network, demand=Demand.from_matrix(network.zone_ids, trips), costs=costs
    )


@pytest.mark.parametrize(
    ("scenario", "task"),
    [
        (town(preload=1.0), "ue"),
        (town(closed=()), "ue"),
        (town(closed=tuple("sn")), "so"),
        (town("conical"), "ue"),
        (town("akcelik"), "ue"),
    ],
)
def test_it_is_certified_at_the_target_and_at_its_own_gap(scenario, task, tmp_path):
    result = run(scenario, Budget(iterations=5000, target_gap=1e-6), tasks=task, out=tmp_path)

    assert (result["reason"], result["evidence"]) == (None, "witnessed")
    assert result["metrics"]["relative_gap"] <= 1e-6
    last = details(result)["history"][-1]
    assert last["iteration"] == result["iterations"] == result["sp_calls"]
    assert last["gap"] == pytest.approx(result["metrics"]["relative_gap"], abs=1e-12)


def test_the_algorithm_and_the_budget_are_passed_on_and_nothing_is_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))

    result = run("tworoute", Budget(iterations=9, sp_calls=4.5), "aequilibrae[algorithm=msa]")

    # Three loadings average to f = 8/3 and g = 4/3; the fourth sweep only measures their gap.
    assert result["sp_calls"] == 4
    assert result["metrics"]["tstt"] == pytest.approx(8 / 3 * 14 / 3 + 4 / 3 * 25 / 6)
    assert not list(tmp_path.glob("[!.]*"))


def test_it_stops_by_itself_when_time_is_short(monkeypatch):
    monkeypatch.setattr(tabench_aequilibrae, "time", type("Past", (), {"time": lambda: -1e9}))

    result = run("braess", Budget(iterations=1000), "aequilibrae[algorithm=msa]")

    assert (result["status"], result["iterations"]) == ("ok", 2)


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"link.b_node": np.array([3, 4, 4, 1, 1])}, "left 6 trips unassigned"),
        ({"link.capacity": np.full(5, 2.0)}, "AequilibraE priced link 1"),
    ],
)
def test_silent_failures_are_caught(monkeypatch, wrong, reason):
    monkeypatch.setattr(tabench_aequilibrae, "engine_arrays", lambda x: engine_arrays(x) | wrong)

    result = run("braess")

    assert result["status"] == "failed"
    assert reason in result["reason"]


def test_what_cannot_be_represented_is_a_skip():
    braess = load_scenario("braess")
    concave = replace(braess, network=replace(braess.network, beta=np.full(5, 0.5)))

    assert "no BPR power below 1" in run(concave)["reason"]
    assert "marginal costs only" in run(town("conical"), tasks="so")["reason"]


def test_another_major_version_is_a_skip(monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "1.4.2")

    assert "version 1.4.2" in tabench_aequilibrae.Aequilibrae().unavailable()


def test_the_audit_hook_refuses_connections():
    with pytest.raises(PermissionError):
        refuse_network("socket.connect", ())
    assert refuse_network("open", ()) is None
