"""Perturbations, and what the lineage gate makes of them."""

from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    Budget,
    Demand,
    InputError,
    Network,
    Scenario,
    TrainingCard,
    Turns,
    certify,
    load_scenario,
    recertify,
    run_experiment,
    with_junctions,
)
from tabench_synthetic import Perturb

TOWN = """
link_defaults: {alpha: 0.15, beta: 4, free_flow_time: 1, capacity: 10}
links: [{from: a, to: b}, {from: a, to: c}, {from: c, to: b}]
trips: [{from: a, to: b, trips: %d}]
"""


@pytest.fixture
def town(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "town.yaml").write_text(TOWN % 20)
    return path


def reachable(network):
    """Return [node, node] by Warshall's algorithm, passing through nodes only."""
    reach = np.eye(network.n_nodes, dtype=bool)
    reach[network.tail, network.head] = True
    for node in np.flatnonzero(network.through):
        reach |= np.outer(reach[:, node], reach[node])
    return reach


def test_no_spread_changes_nothing():
    assert load_scenario("perturb[base=grid,demand=0]").hash == load_scenario("grid").hash


def test_demand_and_capacity_fill_their_ranges_and_do_not_move_each_other():
    base = load_scenario("grid[size=20]")
    both = Perturb(demand=0.3, capacity=0.1).apply(base)
    for ratio, spread in (
        (both.demand.trips / base.demand.trips, 0.3),
        (both.network.capacity / base.network.capacity, 0.1),
    ):
        even = np.linspace(1 - spread, 1 + spread, ratio.size)
        assert np.abs(ratio - 1).max() <= spread
        assert np.sort(ratio) == pytest.approx(even, abs=0.1 * spread)
    assert np.array_equal(Perturb(demand=0.3).apply(base).demand.trips, both.demand.trips)


def test_level_and_trip_ends_move_whole_tables_rows_and_columns():
    base = load_scenario("grid")
    level = Perturb(demand=0, level=0.5).apply(base).demand.trips / base.demand.trips
    assert level == pytest.approx(level[0])
    assert level[0] != 1
    ends = Perturb(demand=0, trip_ends=0.5).apply(base).demand.matrix()[:6, 6:]
    ratio = ends / base.demand.matrix()[:6, 6:]
    assert np.linalg.matrix_rank(ratio, tol=1e-9) == 1
    assert min(np.ptp(ratio[0]), np.ptp(ratio[:, 0])) > 0


def test_closures_take_both_directions_of_their_share_of_streets():
    base = load_scenario("grid[size=10]")
    network = Perturb(closures=0.1).apply(base).network
    assert network.n_links == 360 - 2 * 18
    assert set(zip(network.tail, network.head, strict=True)) == set(
        zip(network.head, network.tail, strict=True)
    )
    assert np.array_equal(network.capacity, base.network.capacity[network.link_ids - 1])


@pytest.mark.parametrize("seed", range(40))
def test_closures_cut_no_route_among_one_way_streets_parallel_links_and_centroids(seed):
    tail, head = np.random.default_rng(seed).integers(0, 14, (2, 50))
    costs = {"free_flow_time": 1, "capacity": 1, "alpha": 1, "beta": 1}
    network = Network.from_links(
        tail, head, zones=[0, 1], centroids=[0, 1, 2], nodes=range(14), **costs
    )
    base = Scenario(network=network, demand=Demand.from_pairs(network.zone_ids, [0], [1], [1]))
    closed = Perturb(closures=0.5, seed=seed).apply(base).network
    assert closed.n_links < 50
    assert np.array_equal(reachable(closed), reachable(network))


@pytest.mark.parametrize("seed", range(30))
def test_closures_cut_no_trip_under_turn_rules(seed):
    rng, base = np.random.default_rng(seed), load_scenario(f"grid[size=5,zones=12,seed={seed}]")
    roads = base.network
    before, after = np.nonzero(roads.head[:, None] == roads.tail)
    turns = Turns(rng.random(25) < 0.7, before, after, np.zeros(before.size))
    network = with_junctions(roads, turns.where(rng.random(before.size) < 0.8))
    closed = Perturb(closures=0.5, capacity=0.5).apply(replace(base, network=network)).network
    assert closed.n_roads < roads.n_links
    assert (closed.capacity[closed.n_roads :] == 1).all()
    zones = np.ix_(roads.zone_nodes, roads.zone_nodes)
    assert np.array_equal(reachable(closed)[zones], reachable(network)[zones])


def test_a_base_may_have_brackets_and_be_perturbed_itself():
    base = load_scenario("grid[size=4,seed=2]")
    once = Perturb(seed=1).apply(base)
    twice = load_scenario("perturb[base=perturb[base=grid[size=4,seed=2],seed=1],seed=1]")
    assert twice.hash == Perturb(seed=1).apply(once).hash == load_scenario(twice.name).hash
    assert load_scenario(once.name).hash == once.hash
    first, second = once.demand.trips / base.demand.trips, twice.demand.trips / once.demand.trips
    assert first != pytest.approx(second)


def test_a_card_as_base_is_read_anew_and_relative_to_the_card_that_names_it(town):
    assert load_scenario("perturb[base=town.yaml,demand=0]").demand.trips == [20]
    town.write_text(TOWN % 30)
    assert load_scenario("perturb[base=town.yaml,demand=0]").demand.trips == [30]
    (inner := town.parent / "inner").mkdir()
    (inner / "town.yaml").write_text(TOWN % 40)
    (inner / "card.yaml").write_text("base: perturb[base=town.yaml,demand=0]")
    assert load_scenario("inner/card.yaml").demand.trips == [40]


def test_a_folder_as_base(town):
    tntp = pytest.importorskip("tabench_tntp")
    tntp.write_scenario(load_scenario("city"), "2030")
    assert load_scenario("perturb[base=2030]").hash == load_scenario("perturb[base=city]").hash


def test_the_base_s_solution_is_not_the_perturbation_s():
    assert certify("perturb[base=braess]", [4, 2, 2, 2, 4])["evidence"] == "infeasible"


def test_a_manifest_cannot_name_a_file_as_its_base(town):
    specs, budget = ["perturb[base=town.yaml]", "perturb[base=braess]"], Budget(iterations=3)
    run_experiment(specs, "itapas", budget, out="out", in_process=True)
    with pytest.raises(InputError, match="neither installed nor among those given"):
        recertify("out")
    assert [run["differences"] for run in recertify("out", specs[0])] == [[], []]


@pytest.mark.parametrize("base", ["grid", "town.yaml"])  # The second has no family.
@pytest.mark.parametrize(
    ("split", "allowed"),
    [
        ("unseen_demands", {"base", "demand", "closed", "other"}),
        ("unseen_topologies", {"closed", "other"}),
        ("unseen_families", {"other"}),
    ],
)
def test_the_gate_allows_just_what_the_split_holds_out(town, base, split, allowed):
    specs = {
        "seen": f"perturb[base={base},seed=1]",
        "renamed": f"perturb[base=perturb[base={base},seed=1],demand=0]",
        "base": base,
        "demand": f"perturb[base={base},seed=2]",
        "closed": f"perturb[base={base},closures=0.1]",
        "other": "perturb[base=city]",
    }
    card = TrainingCard.of([load_scenario(specs["seen"])], split=split)
    assert {k for k, spec in specs.items() if not card.overlap(load_scenario(spec))} == allowed


def test_the_gate_knows_descendants_of_a_base_by_its_name_or_hash(town):
    base, closed = map(load_scenario, ("town.yaml", "perturb[base=town.yaml,closures=0.1]"))
    assert TrainingCard.of([base]).overlap(closed)
    for name in ("town", base.hash):
        assert TrainingCard(families=(name,)).overlap(closed)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("perturb[base=gird]", "grid"),
        ("perturb[base=absent.yaml]", "no such file"),
        ("perturb[demand=1]", "less than 1"),
        ("perturb[base=tworoute,closures=0.5]", "no street of the base has a detour"),
        ("perturb[base=" * 30 + "grid" + "]" * 30, "more than 20"),
        ("loop.yaml", "each other's base"),
    ],
)
def test_bad_input_names_its_cause(town, spec, cause):
    town.with_name("loop.yaml").write_text("base: perturb[base=loop.yaml]")
    with pytest.raises(InputError, match=cause):
        load_scenario(spec)
