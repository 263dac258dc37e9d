"""What `describe` finds in a scenario's data."""

from dataclasses import replace

import numpy as np
import pytest
from tabench import Demand, affine_scenario
from tabench.descriptions import descriptions


def test_each_defect_is_counted_and_named():
    links = [(1, 3, 0), (3, 4, 0), (4, 3, 0), (4, 2, 1), (4, 2, 2), (4, 5, 1), (6, 6, 1)]
    trips = {(1, 2): 5, (2, 1): 7, (1, 9): 2, (9, 9): 4}
    survey = affine_scenario([(*link, 0) for link in links], trips, centroids=[1, 2]).survey()
    assert {d.code: d.detail.partition(": ")[2] for d in survey.defects} == {
        "zero-cost-links": "3, namely link 1 (1 -> 3), link 2 (3 -> 4), link 3 (4 -> 3).",
        "zero-cost-cycles": "2, namely link 2 (3 -> 4), link 3 (4 -> 3).",
        "parallel-links": "1, namely link 4 (4 -> 2).",
        "self-loops": "1, namely link 7 (6 -> 6).",
        "isolated-nodes": "1, namely 9.",
        "dead-ends": "1, namely 5.",
        "zones-with-no-way-in": "2, namely 1, 9.",
        "zones-with-no-way-out": "2, namely 2, 9.",
        "unreachable-demand": "2, namely OD pair 1 -> 9, OD pair 2 -> 1.",
    }
    assert survey.facts["connectivity"] == {
        "components": 2,
        "strong_components": 5,
        "nodes_in_largest_strong_component": 2,
        "unreachable_od_pairs": 2,
        "unreachable_trips": 9,
    }


@pytest.mark.parametrize("seed", range(20))
def test_unreachable_trips_are_those_that_dijkstra_finds(seed, random_scenario, distances):
    rng = np.random.default_rng(seed)
    scenario = random_scenario(rng)
    network = scenario.network
    trips = rng.random((network.n_zones, network.n_zones))
    lost = np.isinf(distances(network, np.ones(network.n_links))[:, network.zone_nodes])
    survey = replace(scenario, demand=Demand.from_matrix(network.zone_ids, trips)).survey()
    assert survey.facts["connectivity"]["unreachable_od_pairs"] == lost.sum()
    assert survey.facts["connectivity"]["unreachable_trips"] == pytest.approx(trips[lost].sum())


def test_a_scenario_that_cannot_be_run_is_described(tmp_path):
    (tmp_path / "cut.yaml").write_text(
        "links: [{from: 1, to: 2, free_flow_time: 1, capacity: 1, alpha: 0, beta: 1}]\n"
        "trips: [{from: 2, to: 1, trips: 3}]\n"
    )
    [found] = descriptions(str(tmp_path / "cut.yaml"))
    assert (found["links"], found["connectivity"]["unreachable_trips"]) == (1, 3)
    assert "OD pair 2 -> 1" in found["defects"]["unreachable-demand"]
