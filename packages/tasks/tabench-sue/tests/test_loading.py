"""The loading maps, against listed routes and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra
from tabench import (
    Demand,
    InputError,
    Network,
    Scenario,
    ShortestPaths,
    Turns,
    affine_scenario,
    load_scenario,
    use_threads,
    with_junctions,
)
from tabench_sue import LogitLoading, LogitProblem
from tabench_sue.probit import DrawLoading


def random_roads(seed, costs, nodes=9, zones=4, centroids=2):
    """A ring of through nodes with chords, parallel links and loops. Centroids hang on to it."""
    rng = np.random.default_rng(seed)
    ring, ends = np.arange(centroids, nodes), np.repeat(np.arange(centroids), 2)
    tail = np.r_[ring, rng.choice(ring, 2 * nodes), ends, rng.choice(ring, ends.size)]
    head = np.r_[np.roll(ring, 1), rng.choice(ring, 2 * nodes), rng.choice(ring, ends.size), ends]
    network = Network.from_links(
        tail,
        head,
        zones=np.arange(zones),
        centroids=np.arange(centroids),
        free_flow_time=rng.choice(costs, tail.size),
        capacity=1.0,
        alpha=0.0,
        beta=1.0,
    )
    trips = rng.uniform(0, 9, (zones, zones)) * (rng.random((zones, zones)) < 0.8)
    return Scenario(network=network, demand=Demand.from_matrix(network.zone_ids, trips))


def loaded(scenario, costs=None, theta=0.5, **options):
    costs = scenario.network.free_flow_time if costs is None else costs
    return LogitLoading(LogitProblem.of(scenario, theta=theta, **options)).load(costs)


def by_listing_routes(scenario, ruling, costs, theta):
    """Logit over every route that keeps moving away from its origin at the costs `ruling`."""
    network, flows = scenario.network, np.zeros(costs.size)
    for origin, row in enumerate(scenario.demand.matrix()):
        usable = network.through[network.tail] | (network.tail == origin)
        matrix = np.full((network.n_nodes,) * 2, np.inf)
        np.minimum.at(matrix, (network.tail[usable], network.head[usable]), ruling[usable])
        label = dijkstra(matrix, indices=origin)
        efficient = usable & (label[network.tail] < label[network.head])
        routes = [(origin, [])]
        for node, route in routes:
            exits = np.flatnonzero(efficient & (network.tail == node))
            routes.extend((network.head[link], [*route, link]) for link in exits)
        for zone in set(np.flatnonzero(row)) - {origin}:
            choices = [route for node, route in routes if node == zone]
            totals = np.array([costs[route].sum() for route in choices])
            odds = np.exp(-theta * (totals - totals.min()))
            for route, share in zip(choices, odds / odds.sum(), strict=True):
                flows[route] += row[zone] * share
    return flows


def test_free_flow_load_of_two_routes():
    assert loaded(load_scenario("tworoute"))[0] == pytest.approx(1.7512939965, abs=1e-10)


@pytest.mark.parametrize("theta", [1e-6, 0.5, 100, 1e6])  # From 100, odds underflow.
@pytest.mark.parametrize("efficient", ["frozen", "moving"])
def test_loading_is_logit_over_listed_routes(theta, efficient):
    for seed in range(8):
        scenario = random_roads(seed, [1.0, 2.0, 3.0])  # Whole numbers, for many ties.
        free = scenario.network.free_flow_time
        costs = free + np.random.default_rng(seed).integers(0, 3, free.size)
        expected = by_listing_routes(
            scenario, free if efficient == "frozen" else costs, costs, theta
        )
        assert loaded(scenario, costs, theta, efficient=efficient) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_free_links_strand_nobody_under_any_numbering(seed):
    scenario = random_roads(seed, [0.0, 0.0, 0.1, 0.2, 0.3])
    network, demand, flows = scenario.network, scenario.demand, loaded(scenario)
    gained = np.bincount(network.head, flows) - np.bincount(network.tail, flows)
    assert gained == pytest.approx(np.pad(demand.attractions - demand.productions, (0, 5)))
    assert np.bincount(network.tail, flows)[:2] == pytest.approx(demand.productions[:2])
    least = ShortestPaths(scenario).least_cost(network.free_flow_time)
    assert loaded(scenario, theta=1e6) @ network.free_flow_time == pytest.approx(least)

    rng = np.random.default_rng(seed)
    node, link = rng.permutation(network.n_nodes), rng.permutation(network.n_links)
    shuffled = Network.from_links(
        node[network.tail[link]],
        node[network.head[link]],
        zones=node[:4],
        centroids=node[:2],
        free_flow_time=network.free_flow_time[link],
        capacity=1.0,
        alpha=0.0,
        beta=1.0,
    )
    other = Scenario(network=shuffled, demand=replace(demand, zone_ids=shuffled.zone_ids))
    assert loaded(other) == pytest.approx(flows[link], abs=1e-12)


@pytest.mark.parametrize("unit", [0.1, 1 / 3, 1e-9, 60e9 / 7])
def test_ties_do_not_depend_on_the_unit_of_cost(unit):
    for seed in range(8):
        scenario = random_roads(seed, [1.0, 2.0, 3.0])
        times = scenario.network.free_flow_time * unit
        scaled = replace(scenario, network=replace(scenario.network, free_flow_time=times))
        assert loaded(scaled, theta=0.5 / unit) == pytest.approx(loaded(scenario))


def test_every_free_connector_of_a_destination_is_a_choice():
    links = [(1, 3, 0, 0), (3, 4, 1, 0), (3, 5, 3, 0), (4, 2, 0, 0), (5, 2, 0, 0)]
    flows = loaded(affine_scenario(links, {(1, 2): 1}, centroids=[1, 2]))
    assert flows[3] / flows[4] == pytest.approx(np.e)


def test_routes_merge_at_a_junction_with_turn_rules():
    # Links 0 and 1 meet at node 2. Link 3 is the cheaper exit, but link 1 may not turn into it.
    links = [(1, 2, 1, 0), (1, 2, 2, 0), (2, 3, 4, 0), (2, 3, 3, 0)]
    plain = affine_scenario(links, {(1, 3): 1})
    ends = np.array([[0, 0, 1], [2, 3, 2]])
    turns = Turns(np.array([False, True, False]), *ends, np.array([0, 0.5, 0]))
    scenario = replace(plain, network=with_junctions(plain.network, turns))
    odds = np.exp(-0.5 * np.array([5, 4.5, 6]))
    expected = odds @ [[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 1, 0]] / odds.sum()
    assert loaded(scenario)[:4] == pytest.approx(expected)


def test_more_routes_than_a_float_can_count():
    links = [(node, node + 1, 1e-3, 0) for node in range(1100) for _ in range(2)]
    assert loaded(affine_scenario(links, {(0, 1100): 2})) == pytest.approx(1)


def test_threads_change_no_bit():
    scenario = random_roads(0, np.linspace(0, 2, 21), nodes=400, zones=100, centroids=50)
    with use_threads(3):
        threaded = loaded(scenario)
    assert np.array_equal(threaded, loaded(scenario))


@pytest.mark.parametrize("theta", [0.5, 300])
def test_derivative_matches_central_differences(theta):
    scenario = random_roads(1, [1.0, 2.0])
    loading = LogitLoading(LogitProblem.of(scenario, theta=theta))
    costs = scenario.network.free_flow_time
    direction, step = np.random.default_rng(0).normal(size=costs.size), 1e-5 / theta
    change = loading.load(costs + step * direction) - loading.load(costs - step * direction)
    assert change.any()
    assert loading.derivative(costs, direction) == pytest.approx(change / (2 * step), abs=1e-4)


@pytest.mark.parametrize(("trips", "size", "squares"), [(4, 1, 4), (4.5, 2, 8.25), (500, 1, 500)])
def test_sampled_travellers_are_multinomial(trips, size, squares):
    scenario = affine_scenario([(1, 2, cost, 0) for cost in (1, 2, 3)], {(1, 2): trips})
    loading, rng = LogitLoading(LogitProblem.of(scenario, theta=0.5)), np.random.default_rng(0)
    days = np.array([loading.sample([1, 2, 3], rng, size) for _ in range(2000)])
    shares = np.exp([-0.5, -1, -1.5]) / np.exp([-0.5, -1, -1.5]).sum()
    variance = squares * shares * (1 - shares)
    assert days.sum(axis=1) == pytest.approx(trips)
    assert (np.abs(days.mean(axis=0) - trips * shares) < 4 * np.sqrt(variance / 2000)).all()
    assert days.var(axis=0) == pytest.approx(variance, rel=0.15)


def test_bad_costs_and_lost_trips_are_named():
    roads = load_scenario("tworoute")
    with pytest.raises(ValueError, match=r"link 2 \(3 -> 2\) costs nan"):
        loaded(roads, [1, np.nan, 1, 1])
    with pytest.raises(ValueError, match="shape"):
        loaded(roads, [1, 1])
    with pytest.raises(InputError, match="2 -> 1 has 1 trips but no route"):
        loaded(affine_scenario([(1, 2, 1, 0)], {(2, 1): 1}))


@pytest.mark.parametrize("nodes", [9, 400])
def test_stacked_draws_equal_separate_loads(nodes):
    scenario = random_roads(2, [1.0], nodes=nodes)
    costs = np.random.default_rng(0).uniform(1, 2, (70, scenario.network.n_links))
    paths = ShortestPaths(scenario)
    expected = np.array([paths.all_or_nothing(row) for row in costs])
    np.testing.assert_allclose(DrawLoading(scenario).load(costs), expected, atol=1e-9)
