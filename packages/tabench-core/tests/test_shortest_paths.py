"""Shortest paths against SciPy's Dijkstra."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tabench import (
    Budget,
    Demand,
    InputError,
    Network,
    RunEnded,
    Scenario,
    ShortestPaths,
    Trace,
    affine_scenario,
    in_parallel,
    use_threads,
)
from tabench.compiled.threads import with_helpers

COSTS = {
    "smooth": lambda rng, m: rng.uniform(0.1, 10, m),
    "ties": lambda rng, m: rng.integers(1, 3, m).astype(float),
    "ties within rounding": lambda rng, m: rng.integers(0, 4, m) * 0.1,
    "zero cycles": lambda rng, m: rng.random(m) * (rng.random(m) < 0.4),
    "all zero": lambda rng, m: np.zeros(m),
    "15 orders": lambda rng, m: 10 ** rng.uniform(-8, 7, m),
    "lost in rounding": lambda rng, m: rng.choice([0, 1e-16, 3e-16, 1e-9, 1, 1e7], m),
}
SEEDS = range(25)


@pytest.fixture(params=COSTS)
def cases(request, random_scenario, distances):
    def generate():
        for seed in SEEDS:
            rng = np.random.default_rng([seed, list(COSTS).index(request.param)])
            scenario = random_scenario(rng)
            paths = ShortestPaths(scenario)
            for _ in range(2):  # The second use must not see the first.
                costs = COSTS[request.param](rng, scenario.network.n_links)
                yield scenario, paths, costs, distances(scenario.network, costs)

    return generate()


def cheapest_total(network, demand, distance):
    return demand.trips @ distance[demand.origin, network.zone_nodes[demand.destination]]


def assert_carries(network, flows, trips):
    """Assert that flows conserve trips [origin, destination], and pass no non-through node."""
    trips = trips * (1 - np.eye(len(trips)))
    arriving = np.bincount(network.head, flows, network.n_nodes)
    leaving = np.bincount(network.tail, flows, network.n_nodes)
    arriving[network.zone_nodes] -= trips.sum(axis=0)
    leaving[network.zone_nodes] -= trips.sum(axis=1)
    tolerance = 1e-13 * trips.sum()
    assert flows.min() >= 0
    assert np.abs(arriving - leaving).max() <= tolerance
    assert np.abs(leaving[~network.through]).max(initial=0) <= tolerance


def test_skims_and_least_cost(cases):
    for scenario, paths, costs, distance in cases:
        network = scenario.network
        skims, some = distance[:, network.zone_nodes], [network.n_zones - 1, 0, 0]
        assert_allclose(paths.skims(costs), skims, rtol=1e-13)
        assert_allclose(paths.skims(costs, some), skims[some], rtol=1e-13)
        least = cheapest_total(network, scenario.demand, distance)
        assert_allclose(paths.least_cost(costs), least, rtol=1e-13)


def test_all_or_nothing_serves_any_demand_at_least_cost(cases):
    for scenario, paths, costs, distance in cases:
        network, own = scenario.network, scenario.demand
        other = own.scaled(np.arange(own.trips.size) % 3 * 1e9)
        for demand, given in ((other, other), (own, None)):
            flows = paths.all_or_nothing(costs, given)
            assert_carries(network, flows, demand.matrix())
            assert_allclose(flows @ costs, cheapest_total(network, demand, distance), rtol=1e-11)


def test_a_trip_meets_no_node_twice_where_every_link_costs_something(random_scenario):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        scenario = random_scenario(rng)
        network, demand = scenario.network, scenario.demand
        cell = rng.choice(np.flatnonzero(demand.interzonal))
        one = replace(demand, trips=np.arange(demand.trips.size) == cell)
        flows = ShortestPaths(scenario).all_or_nothing(COSTS["ties"](rng, network.n_links), one)
        assert set(flows) <= {0, 1}
        assert np.bincount(network.head, flows).max() == 1


def test_trees_lead_back_to_their_roots_at_least_cost(cases):
    for scenario, paths, costs, distance in cases:
        network, trees = scenario.network, paths.trees(costs)
        assert_allclose(trees.distance, distance, rtol=1e-13)
        roots, nodes = network.zone_nodes[:, None], np.arange(network.n_nodes)
        has_link = trees.via >= 0
        assert_array_equal(has_link, np.isfinite(distance) & (nodes != roots))
        assert (network.head[trees.via] == nodes)[has_link].all()
        parent = np.where(has_link, network.tail[trees.via], nodes)
        assert (network.through[parent] | (parent == roots))[has_link].all()
        length = np.where(has_link, costs[trees.via], 0)
        for _ in range(8):  # Each pass doubles the number of links walked.
            length = length + np.take_along_axis(length, parent, axis=1)
            parent = np.take_along_axis(parent, parent, axis=1)
        assert (parent == roots)[has_link].all()
        assert_allclose(length[has_link], distance[has_link], rtol=1e-13)


def test_origin_loads_serve_each_origin_on_a_tree(cases):
    for scenario, paths, costs, distance in cases:
        network, matrix = scenario.network, scenario.demand.matrix()
        loads = paths.origin_loads(costs)
        for origin in range(0, network.n_zones, 3):
            flows = loads.of(origin, network.n_links)
            assert_carries(network, flows, matrix * (np.arange(len(matrix)) == origin)[:, None])
            assert np.bincount(network.head[flows > 0], minlength=1).max() <= 1
        flows = loads.link_flows(network.n_links)
        assert_carries(network, flows, matrix)
        least = cheapest_total(network, scenario.demand, distance)
        assert_allclose(flows @ costs, least, rtol=1e-13)


def test_forests_hold_each_origin_once_in_its_lane(random_scenario, distances):
    scenario = random_scenario(np.random.default_rng(3), nodes=150)
    network, paths = scenario.network, ShortestPaths(scenario)
    costs, zones = network.free_flow_time, paths.batches.zone
    distance, trips = distances(network, costs), scenario.demand.matrix()
    assert len(zones) > 1
    assert sorted(zones[zones >= 0]) == list(np.flatnonzero(scenario.demand.productions))
    paths.set_costs(costs)
    for batch, lanes in enumerate(zones):
        forest = paths.forest(batch)
        links, flows = paths.load(batch, forest)
        assert not flows[:, lanes < 0].any()
        for lane, zone in enumerate(lanes[lanes >= 0]):
            assert_allclose(forest.label[paths.graph.vertex, lane], distance[zone], rtol=1e-13)
            assert (forest.on_tree[links[flows[:, lane] > 0]] >> lane & 1).all()
            ends = np.flatnonzero(trips[zone])
            least = trips[zone, ends] @ distance[zone, network.zone_nodes[ends]]
            assert flows[:, lane] @ costs[links] == pytest.approx(least, rel=1e-13)
    paths.skims(costs)
    with pytest.raises(ValueError, match="set_costs"):
        paths.forest(0)


def square(size):
    """Return a grid with 490 zones, and costs with many ties."""
    rng, node = np.random.default_rng(0), np.arange(size**2).reshape(size, size)
    a, b = np.append(node[:-1], node[:, :-1]), np.append(node[1:], node[:, 1:])
    network = Network.from_links(
        np.append(a, b),
        np.append(b, a),
        zones=node.ravel()[:: size**2 // 490][:490],
        centroids=node.ravel()[:: size**2 // 490][:490:3],
        free_flow_time=rng.integers(0, 4, 2 * a.size) * 0.1,
        capacity=1,
        alpha=0,
        beta=0,
    )
    trips = rng.random((490, 490))
    return Scenario(network=network, demand=Demand.from_matrix(network.zone_ids, trips))


def test_loads_do_not_overflow_in_a_large_web_of_free_links():
    grid, rng = square(160), np.random.default_rng(0)
    network, paths = grid.network, ShortestPaths(grid)
    costs = rng.random(network.n_links) * (rng.random(network.n_links) > 0.6)
    pairs = [tuple(rng.choice(490, 2, replace=False)) for _ in range(35)]
    for pair in pairs[-3:]:  # A route like the last can cross one link over 16 times.
        trips = np.zeros((490, 490))
        trips[pair] = 0.99
        flows = paths.all_or_nothing(costs, Demand.from_matrix(network.zone_ids, trips))
        assert_carries(network, flows, trips)


@pytest.mark.parametrize("scale", [1.0, 1e-9])
def test_no_route_goes_round_a_free_cycle(scale):
    # Far from the trips, half the links may be dear enough to mislead a guess at the scale.
    grid, rng = square(24), np.random.default_rng(5)
    network = grid.network
    street = np.minimum(network.tail, network.head) * 1000 + np.maximum(network.tail, network.head)
    free = np.isin(street, rng.choice(street, street.size // 6))
    costs = np.where(free, 0.0, rng.uniform(1, 2, street.size))
    costs[np.minimum(network.tail, network.head) < 24 * 10] *= scale
    paths = ShortestPaths(grid)
    near = network.zone_ids[network.zone_nodes < 24 * 10]
    for _ in range(40):
        trip = Demand.from_pairs(network.zone_ids, *rng.choice(near, (2, 1), replace=False), [1.0])

        flows = paths.all_or_nothing(costs, trip)

        assert np.bincount(network.head, flows).max() == 1
        assert flows @ costs == pytest.approx(paths.least_cost(costs, trip), rel=1e-12, abs=0)


def test_results_are_the_same_bits_on_any_number_of_threads(distances, monkeypatch):
    grid = square(70)
    costs, counts, results = grid.network.free_flow_time, [], []

    def spy(work, count):
        counts.append(count)
        with_helpers(work, count)

    monkeypatch.setattr("tabench.paths.shortest_paths.with_helpers", spy)
    for threads in (1, 2, 3):
        with use_threads(threads):
            paths = ShortestPaths(grid)
            loads = paths.least_cost(costs), paths.all_or_nothing(costs)
            assert counts[-1] == threads
            for _ in range(10):  # Which thread takes which task differs from call to call.
                assert_array_equal(paths.all_or_nothing(costs), loads[1])
            results.append([*loads, paths.skims(costs), paths.trees(costs).via])
    for other in results[1:]:
        for expected, found in zip(results[0], other, strict=True):
            assert_array_equal(found, expected)
    least = cheapest_total(grid.network, grid.demand, distances(grid.network, costs))
    assert results[0][0] == pytest.approx(least, rel=1e-12)
    assert results[0][1] @ costs == pytest.approx(least, rel=1e-12)


def test_in_parallel_runs_at_once_and_passes_errors_on():
    barrier = threading.Barrier(3, timeout=60)
    in_parallel(lambda _: barrier.wait(), 3)
    with pytest.raises(ZeroDivisionError):
        in_parallel(lambda index: 1 / (index - 2), 3)


@pytest.fixture
def line():
    """Return four zones in a row. Three are origins, and no route leads back."""
    links = [(1, 2, 1, 0), (2, 3, 1, 0), (3, 4, 1, 0)]
    return affine_scenario(links, {(1, 4): 1, (2, 4): 2, (3, 4): 4, (4, 4): 8})


def test_a_sweep_is_one_call_and_a_tree_its_share(line):
    trace = Trace(None, "relative_gap", Budget(sp_calls=6))
    paths, costs = ShortestPaths(line, trace), np.ones(3)
    for call, total in [
        (paths.least_cost, 1),
        (paths.all_or_nothing, 2),
        (paths.origin_loads, 3),
        (lambda costs: paths.trees(costs, [0]), 10 / 3),
        (lambda costs: paths.skims(costs, [1, 2]), 4),
        (lambda costs: paths.all_or_nothing(costs, line.demand.scaled([1, 0, 0, 1])), 13 / 3),
        (paths.skims, 17 / 3),
    ]:
        call(costs)
        assert trace.work()["sp_calls"] == total
    with pytest.raises(RunEnded):
        paths.all_or_nothing(costs)


@pytest.mark.parametrize("method", ["least_cost", "all_or_nothing", "skims", "trees", "set_costs"])
def test_bad_costs_are_refused_by_link(line, method):
    call = getattr(ShortestPaths(line), method)
    for bad in (np.nan, np.inf, -1e-300):
        with pytest.raises(ValueError, match=r"link 2 \(2 -> 3\)"):
            call([1, bad, 1])
    with pytest.raises(ValueError, match="shape"):
        call([1, 1])


@pytest.mark.parametrize("method", ["least_cost", "all_or_nothing", "origin_loads"])
def test_unreachable_demand_is_named(line, method):
    demand = Demand.from_pairs(line.network.zone_ids, [1, 3], [4, 2], [1, 2.5])
    with pytest.raises(InputError, match=r"OD pair 3 -> 2 has 2\.5 trips but no route"):
        getattr(ShortestPaths(replace(line, demand=demand)), method)(np.ones(3))


def test_a_refusal_leaves_the_paths_usable(line):
    paths = ShortestPaths(line)
    with pytest.raises(InputError):
        paths.all_or_nothing(np.ones(3), Demand.from_matrix(line.network.zone_ids, np.ones((4, 4))))
    assert_array_equal(paths.all_or_nothing([1, 1, 1]), [1, 3, 7])


@pytest.mark.parametrize("factor", [0, 1e-200, 1e200])
def test_loads_scale_with_any_unit_of_demand(line, factor):
    flows = ShortestPaths(line).all_or_nothing(np.ones(3), line.demand.scaled(factor))
    assert_allclose(flows, np.array([1, 3, 7]) * factor, rtol=1e-14)
