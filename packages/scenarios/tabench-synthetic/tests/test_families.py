"""The generated networks."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from tabench import Budget, InputError, load_scenario, load_source, run_experiment
from tabench_synthetic import City, Grid, RingRadial

SMALL = ["grid[size=7]", "ring-radial[rings=5,radials=9]", "city[links=1501,zones=30]"]
# A promise to users, not an oracle: stored results and training cards rely on these.
HASHES = {
    "grid[size=40,seed=1]": "ff9c7ba03b938640",
    "ring-radial": "05e39f8e2ffa0c3d",
    "city": "b473360ae47b514f",
    "city[links=8001,zones=300,destinations=40,congestion=0.6,seed=7]": "8a8c1cefe3bf7396",
    "perturb[trip_ends=0.1,level=0.3,capacity=0.2,closures=0.05]": "436f70e9a2d7198e",
}


def straight_km(scenario):
    places, demand = scenario.network.coordinates[scenario.network.zone_nodes], scenario.demand
    return np.linalg.norm(places[demand.origin] - places[demand.destination], axis=1)


def road_capacity_km(network):
    return (network.capacity * network.length)[
        network.attributes["road_class"] != "connector"
    ].sum()


@pytest.mark.parametrize("spec", HASHES)
def test_hashes_stay_the_same(spec):
    assert load_scenario(spec).hash[:16] == HASHES[spec]


def test_no_ring_coordinate_is_near_enough_to_a_half_for_a_sine_to_decide_it():
    # Radii reach 250 km, where a sine that is 4 ulp off moves a point by under 1e-9 m.
    turns = np.unique(np.concatenate([np.arange(n) / n for n in range(3, 201)]))
    for wave in (np.cos, np.sin):
        metres = np.outer(wave(2 * np.pi * turns), 500.0 * np.arange(1, 501))
        assert np.abs(metres % 1 - 0.5).min() > 1e-8


@pytest.mark.parametrize("spec", SMALL)
def test_seeds_give_other_instances_of_one_family(spec):
    scenarios = [load_source(spec).model_copy(update={"seed": seed}).build() for seed in range(4)]
    assert len({scenario.hash for scenario in scenarios}) == 4
    assert {scenario.info.family for scenario in scenarios} == {spec.partition("[")[0]}


@pytest.mark.parametrize(
    ("source", "nodes", "links"),
    [
        (Grid(size=2), 4, 8),
        (Grid(size=9, zones=81), 81, 4 * 9 * 8),
        (RingRadial(rings=1, radials=3), 4, 12),
        (RingRadial(rings=7, radials=11), 78, 4 * 77),
    ],
)
def test_regular_sizes(source, nodes, links):
    network = source.build().network
    assert (network.n_nodes, network.n_links) == (nodes, links)


def test_a_city_has_the_size_asked_for_and_every_zone_reaches_every_other():
    rng = np.random.default_rng(0)
    for seed, links in enumerate([240, 241, *rng.integers(242, 3000, 60).tolist()]):
        zones = [2, links // 20, links // 50][seed % 3]
        network = City(links=links, zones=zones, seed=seed).build().network
        assert (network.n_links, network.n_zones) == (links, zones)
        assert np.array_equal(np.flatnonzero(~network.through), network.zone_nodes)
        road = network.attributes["road_class"] != "connector"
        assert np.array_equal(road, network.through[network.tail] & network.through[network.head])
        ends = (network.tail[road], network.head[road])
        graph = coo_array((np.ones(road.sum()), ends), (network.n_nodes,) * 2)
        assert connected_components(graph, connection="strong")[0] == zones + 1
        for end in (network.tail, network.head):
            assert (np.bincount(end)[:zones] == 2).all()


@pytest.mark.parametrize("seed", range(6))
def test_no_streets_of_a_city_cross(seed):
    network = City(links=3000, zones=100, seed=seed).build().network
    once = network.tail < network.head
    a, b = (network.coordinates[end[once]] @ [1, 1j] for end in (network.tail, network.head))
    side = [((b - a).conj()[:, None] * (point - a[:, None])).imag for point in (a, b)]
    straddles = side[0] * side[1] < -1e-12
    assert not (straddles & straddles.T).any()


def test_higher_classes_are_faster_wider_and_rarer():
    network = City(links=20_000).build().network
    classes = [
        network.attributes["road_class"] == name
        for name in ("local", "collector", "arterial", "freeway")
    ]
    for lower, higher in itertools.pairwise(classes):
        assert lower.sum() > higher.sum() > 0
        for values in (network.capacity, network.length / network.free_flow_time):
            assert values[lower].mean() < values[higher].mean()


@pytest.mark.parametrize("spec", [*SMALL, "city[links=4000,zones=200,destinations=20]"])
@pytest.mark.parametrize("congestion", [0.001, 0.4, 10])
def test_congestion_is_straight_vehicle_km_over_capacity_km(spec, congestion):
    scenario = load_source(spec).model_copy(update={"congestion": congestion}).build()
    ratio = scenario.demand.trips @ straight_km(scenario) / road_capacity_km(scenario.network)
    assert ratio == pytest.approx(congestion, rel=1e-3)


@pytest.mark.parametrize("spec", SMALL)
def test_equilibrium_delay_rises_with_congestion(spec):
    delays = []
    for congestion in (0.1, 0.4, 0.8):
        scenario = load_source(spec).model_copy(update={"congestion": congestion}).build()
        empty = replace(
            scenario, network=replace(scenario.network, alpha=0 * scenario.network.alpha)
        )
        budget = Budget(iterations=100, target_gap=1e-10)
        runs = run_experiment([scenario, empty], "itapas", budget, in_process=True).runs
        assert all(run["metrics"]["relative_gap"] <= 1e-10 for run in runs)
        delays.append(runs[0]["metrics"]["tstt"] / runs[1]["metrics"]["tstt"] - 1)
    assert 0 < delays[0] < 0.1
    assert delays[0] < delays[1] < delays[2]
    assert delays[2] > 0.5


def test_trips_follow_a_gravity_model():
    scenario = Grid(size=30, zones=20).build()
    demand = scenario.demand
    # Without the deterrence, what is left is a product of origin and destination factors.
    rest = np.log(demand.trips * (1 + (straight_km(scenario) / 6) ** 2) ** 2)
    design = np.hstack([np.eye(20)[demand.origin], np.eye(20)[demand.destination]])
    assert demand.trips.size == 20 * 19
    assert design @ np.linalg.lstsq(design, rest)[0] == pytest.approx(rest, abs=0.01)


def test_thinning_keeps_productions_and_trip_lengths():
    full, thin = (Grid(size=60, zones=600, destinations=n).build() for n in (600, 100))
    assert thin.demand.trips.size <= 600 * 100
    assert thin.demand.productions == pytest.approx(full.demand.productions, rel=0.4)
    lengths = [np.average(straight_km(s), weights=s.demand.trips) for s in (full, thin)]
    assert lengths[1] == pytest.approx(lengths[0], rel=0.01)
    assert Grid(zones=50, destinations=1).build().demand.productions.all()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("grid[size=1]", "size=1"),
        ("grid[size=1000000]", "less than or equal to 1000"),
        ("grid[size=3,zones=10]", "room for 9 zones"),
        ("city[links=600,zones=31]", "room for 30 zones"),
        ("city[zones=1000000000]", "less than or equal to 20000"),
        ("city[links=4000000,destinations=20000]", "Set destinations to 2500 or less"),
        ("ring-radial[congestion=0]", "congestion=0"),
    ],
)
def test_limits_are_refused_with_their_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        load_scenario(spec)
