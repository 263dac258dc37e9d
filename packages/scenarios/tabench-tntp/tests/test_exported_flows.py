"""Published equilibria, as a modeller's software would export them."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from tabench import CostConfig, ShortestPaths, certify, load_scenario, load_source

needs_data = pytest.mark.skipif(
    not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set"
)
networks = pytest.mark.parametrize(
    "name", ["siouxfalls", "anaheim", "barcelona", "winnipeg", "chicagosketch"]
)


@cache
def equilibrium(name):
    scenario = load_scenario(name)
    return scenario, np.asarray(load_source(name).published(scenario, "ue"))


@pytest.fixture
def export(tmp_path):
    """Write flows rounded and shuffled, without their zero rows, and with times to 3 decimals."""

    def export(scenario, flows, decimals):
        network, rounded, costs = scenario.network, flows.round(decimals), scenario.link_cost(flows)
        tails, heads = network.node_ids[network.tail], network.node_ids[network.head]
        order = np.random.default_rng(0).permutation(np.flatnonzero(rounded))
        rows = [f"{tails[k]},{heads[k]},{rounded[k]:.1f},{costs[k]:.3f}" for k in order]
        (tmp_path / "f.csv").write_text("\n".join(["From,To,Volume,Cost", *rows]))
        return tmp_path / "f.csv"

    return export


@needs_data
@networks
@pytest.mark.parametrize("decimals", [-1, 0, 1])
def test_a_rounded_equilibrium_is_scored_and_at_the_floor(export, name, decimals):
    scenario, best = equilibrium(name)
    result = certify(scenario, export(scenario, best, decimals))
    facts = result["diagnosis"]["facts"]

    assert result["evidence"] == ("witnessed" if name == "siouxfalls" else "bounded")
    assert result["metrics"] == certify(scenario, best.round(decimals))["metrics"]
    assert facts["file"]["links_taken_as_zero"] == np.count_nonzero(best.round(decimals) == 0)
    assert (facts["rounding"]["step"], facts["rounding"]["at_floor"]) == (10.0**-decimals, True)
    assert facts["times"][0]["finding"] == "cost"
    assert not result["diagnosis"]["warnings"]
    assert not any(listing["rows"] for listing in result["diagnosis"]["listings"].values())


@needs_data
@networks
def test_the_floor_holds_in_simulation_and_is_not_far_above(name, monkeypatch):
    # With trips and capacities times k, k times the flows are an equilibrium with other digits.
    (scenario, best), shares = equilibrium(name), []
    for k in np.random.default_rng(1).uniform(0.7, 1.4, 12):
        monkeypatch.setattr("tabench.static.tasks.published_flows", lambda *_, k=k: best * k)
        network = replace(scenario.network, capacity=scenario.network.capacity * k)
        scaled = replace(scenario, network=network, demand=scenario.demand.scaled(k))
        result = certify(scaled, (best * k).round())
        gap, rounding = result["metrics"]["relative_gap"], result["diagnosis"]["facts"]["rounding"]
        assert gap <= rounding["bound"]
        shares.append(gap / rounding["floor"])
    assert np.count_nonzero(np.array(shares) > 1) <= 1
    assert max(shares) > 0.1


@needs_data
@pytest.mark.parametrize("decimals", [-1, 0, 1])
def test_rounding_hides_neither_a_loose_iterate_nor_a_shrunken_one(export, decimals):
    scenario, _ = equilibrium("siouxfalls")
    paths, flows = ShortestPaths(scenario), np.zeros(76)
    for k in range(1, 151):
        flows += (paths.all_or_nothing(scenario.link_cost(flows)) - flows) / k

    honest = certify(scenario, export(scenario, flows, decimals))
    shrunk = certify(scenario, export(scenario, flows * 0.9947, decimals))

    assert honest["diagnosis"]["verdict"].startswith("Loosely converged")
    assert "Rounding cannot explain" in honest["diagnosis"]["notes"]["rounding"]
    assert shrunk["evidence"] == "infeasible"


@needs_data
def test_the_costs_of_chicago_reveal_its_missing_weight(export, monkeypatch):
    scenario, best = equilibrium("chicagosketch")
    monkeypatch.setattr("tabench.static.tasks.install_reference", lambda *_, **__: None)
    result = certify(replace(scenario, costs=CostConfig()), export(scenario, best, 1))
    assert "distance_weight=0.04," in result["diagnosis"]["warnings"][0]


def test_a_network_whose_files_cannot_be_had_is_described(tmp_path):
    empty = {"TABENCH_MIRROR": str(tmp_path), "TABENCH_CACHE": str(tmp_path / "cache")}
    line = [sys.executable, "-m", "tabench", "describe", "chicagosketch", "--json"]
    done = subprocess.run(line, env=os.environ | empty, capture_output=True, check=True)
    found = json.loads(done.stdout)
    assert "cannot fetch" in found["unavailable"]
    assert (found["units"]["time"], found["costs"]["distance_weight"]) == ("min", 0.04)
    assert "387 zones" in found["summary"]
    assert "intrazonal-trips" in found["defects"]
