"""Writing TNTP files, and renumbering for them."""

from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    CostConfig,
    Demand,
    InputError,
    Network,
    Scenario,
    Units,
    affine_scenario,
    load_scenario,
    read_link_flows,
)
from tabench_tntp import renumbered, write_flows, write_scenario


def random_scenario(seed):
    rng = np.random.default_rng(seed)
    nodes = rng.permutation([f"n{node}" for node in range(12)])
    zones = rng.choice(nodes, 4, replace=False)
    network = Network.from_links(
        *rng.choice(nodes, (2, 30)),
        nodes=nodes,
        zones=zones,
        centroids=zones[rng.random(4) < 0.5],
        link_ids=rng.permutation(30) * 7,
        alpha=1 + rng.random(30),
        beta=rng.random(30),
        capacity=1 + rng.lognormal(0, 9, 30),
        **{name: rng.lognormal(0, 9, 30) for name in ("free_flow_time", "length", "toll")},
    )
    return Scenario(
        network=replace(network, coordinates=rng.normal(size=(12, 2))),
        demand=Demand.from_matrix(zones, rng.lognormal(0, 9, (4, 4)) * (rng.random((4, 4)) < 0.7)),
        costs=CostConfig(
            law=("bpr", "conical", "akcelik")[seed % 3],
            toll_weight=rng.random(),
            distance_weight=seed % 2 / 3,
        ),
        units=Units(time="0.01 h", toll="€"),
    )


@pytest.mark.parametrize("seed", range(12))
def test_renumbering_keeps_the_problem_and_writing_keeps_the_hash(tmp_path, seed):
    old = random_scenario(seed)
    renumbering = renumbered(old)
    nodes, zones = renumbering.nodes, renumbering.zones

    write_scenario(renumbering.scenario, tmp_path)
    new = load_scenario(tmp_path)

    assert new.hash == renumbering.scenario.hash
    for found, expected in [
        (nodes[new.network.tail], old.network.tail),
        (nodes[new.network.head], old.network.head),
        (nodes[new.network.zone_nodes], old.network.zone_nodes[zones]),
        (new.network.through, old.network.through[nodes]),
        (new.network.coordinates, old.network.coordinates[nodes]),
        (new.demand.matrix(), old.demand.matrix()[np.ix_(zones, zones)]),
        (new.cost_table, old.cost_table),
    ]:
        np.testing.assert_array_equal(found, expected)


def test_node_ids_may_have_gaps(tmp_path):
    scenario = affine_scenario([(1, 70, 0, 1), (70, 2, 1, 1)], {(1, 2): 1}, centroids=[1, 2])

    write_scenario(scenario, tmp_path)

    assert load_scenario(tmp_path).hash == scenario.hash


def test_flows_read_back(tmp_path):
    braess, flows = load_scenario("braess"), np.arange(5) / 3

    write_flows(tmp_path / "f.tntp", braess.network, flows, flows + 1)

    np.testing.assert_array_equal(read_link_flows(tmp_path / "f.tntp", braess), flows)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"preload": [0, 0, 1, 0, 0]}, "preloads, and link 3"),
        ({"node_ids": [1, 2, 3, "x"]}, "node id 'x'"),
        ({"node_ids": [1, 2, 4, 3]}, "rising order"),
        ({"link_ids": [2, 1, 3, 4, 5]}, "links have the ids"),
        ({"zone_nodes": [0, 2]}, "zones are the nodes"),
        ({"through": [True, False, True, True]}, "come first"),
    ],
)
def test_what_tntp_cannot_hold_is_refused_before_writing(tmp_path, changes, cause):
    braess = load_scenario("braess")

    with pytest.raises(InputError, match=cause):
        write_scenario(replace(braess, network=replace(braess.network, **changes)), tmp_path)

    assert list(tmp_path.iterdir()) == []


def test_no_numbering_puts_a_closed_junction_before_a_through_zone():
    braess = load_scenario("braess")
    network = replace(braess.network, through=[True, True, False, True])

    with pytest.raises(InputError, match="not through node 3"):
        renumbered(replace(braess, network=network))


def test_files_are_replaced_only_on_request(tmp_path):
    braess, other = load_scenario("braess"), load_scenario("tworoute")
    write_scenario(braess, tmp_path)

    with pytest.raises(InputError, match="exists"):
        write_scenario(other, tmp_path)
    assert load_scenario(tmp_path).hash == braess.hash
    write_scenario(other, tmp_path, overwrite=True)
    assert load_scenario(tmp_path).hash == other.hash
