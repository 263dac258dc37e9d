"""The residual and the entropy, against check values and against a search with no pruning."""

import itertools

import numpy as np
import pytest
from tabench import OriginFlows, PathFlows, acyclic, affine_scenario, certify
from tabench.static import proportionality

# Origins 1 and 2 join at 4, and reach 3 by the segments 4-5-3 and 4-6-3. 5-7-5 is a free cycle.
LINKS = [(1, 4), (2, 4), (4, 5), (5, 3), (4, 6), (6, 3), (5, 7), (7, 5)]


def scores(first, second, *, task="ue", circling=0, extra_cost=0):
    links = [(*ends, 1 + extra_cost * (ends == (4, 5)), 0) for ends in LINKS[:6]]
    links += [(*ends, 0, 0) for ends in LINKS[6:]]
    scenario = affine_scenario(links, {(1, 3): sum(first), (2, 3): sum(second)})
    flows = [
        [sum(first), 0, *np.repeat(first, 2), circling, circling],
        [0, sum(second), *np.repeat(second, 2), 0, 0],
        [0] * 8,
    ]
    metrics = certify(scenario, OriginFlows.from_matrix(flows), task)["metrics"]
    return metrics["proportionality_residual"], metrics["entropy"]


@pytest.mark.parametrize("task", ["ue", "so"])
def test_check_values(task):
    assert scores((25, 75), (15, 45), task=task) == pytest.approx((0, 89.9736), abs=1e-4)
    assert scores((40, 60), (0, 60), task=task) == pytest.approx((0.1875, 67.3012), abs=1e-4)


@pytest.mark.parametrize("extra_cost", [0, 1e-9, 0.5, -0.5])
def test_origins_that_each_keep_to_one_segment_are_found(extra_cost):
    # pi = 100/160, so each origin is 37.5 off.
    assert scores((100, 0), (0, 60), extra_cost=extra_cost) == pytest.approx((75 / 160, 0))


def test_a_free_cycle_buys_nothing():
    assert scores((40, 60), (0, 60), circling=500) == pytest.approx(scores((40, 60), (0, 60)))


def test_there_is_no_score_without_a_valid_witness():
    wrong = PathFlows.from_routes([[0, 3]], [5])
    for output in ([4, 2, 2, 2, 4], wrong):
        metrics = certify("braess", output)["metrics"]
        assert (metrics["proportionality_residual"], metrics["entropy"]) == (None, None)


def test_a_search_that_is_cut_short_gives_no_residual(monkeypatch):
    monkeypatch.setattr(proportionality, "STEPS", 0)
    monkeypatch.setattr(proportionality, "STEPS_PER_ENTRY", 0)

    assert scores((40, 60), (0, 60)) == (None, pytest.approx(67.3012, abs=1e-4))


def one_way_grid(seed, n_origins, *, proportional):
    """Return a grid with many equal costs, and flows [zone, link] to its far corner."""
    rng, side = np.random.default_rng(seed), 4
    ends = [(n, n + 1) for n in range(side * side) if n % side < side - 1]
    ends += [(n, n + side) for n in range(side * side - side)] + [(5, 6)]
    ends += [(100 + zone, rng.choice([0, 1, 4, 5])) for zone in range(n_origins)]
    trips = {(100 + zone, 15): rng.uniform(1, 9) for zone in range(n_origins)}
    scenario = affine_scenario([(i, j, rng.integers(3), 0) for i, j in ends], trips)
    network, common = scenario.network, rng.uniform(0.1, 1, len(ends))
    flows = np.zeros((network.n_zones, network.n_links))
    for zone, total in enumerate(trips.values(), 1):
        weight = common if proportional else rng.random(len(ends)) ** 4
        at = np.zeros(network.n_nodes)
        at[network.zone_nodes[zone]] = total
        for node in [network.zone_nodes[zone], *range(15)]:
            out = np.flatnonzero(network.tail == node)
            if not proportional and rng.random() < 0.7:
                out = out[[weight[out].argmax()]]
            flows[zone, out] = at[node] * weight[out] / weight[out].sum()
            np.add.at(at, network.head[out], flows[zone, out])
    return scenario, np.where(flows > 1e-7, flows, 0)


def residual_by_definition(scenario, flows):
    network = scenario.network
    inflow = [np.bincount(network.head, own, network.n_nodes) for own in flows]
    traces = set()
    for zone, link in zip(*np.nonzero(flows), strict=True):
        trace = [link]
        while inflow[zone][network.tail[trace[-1]]]:
            trace.append((flows[zone] * (network.head == network.tail[trace[-1]])).argmax())
        traces.add(tuple(trace))
    pairs = set()
    for a, b in itertools.combinations(traces, 2):
        tails = [list(network.tail[list(trace)]) for trace in (a, b)]
        met = [node for node in tails[0] if node in tails[1]]
        if a[0] != b[0] and network.head[a[0]] == network.head[b[0]] and met:
            pairs.add(frozenset([a[: tails[0].index(met[0]) + 1], b[: tails[1].index(met[0]) + 1]]))
    share, total = flows / np.maximum(np.array(inflow)[:, network.head], 1e-300), 0.0
    for pair in pairs:
        g1, g2 = (flows[:, s[0]] * share[:, list(s[1:])].prod(axis=1) for s in pair)
        total += np.abs(g1 - g1.sum() / (g1 + g2).sum() * (g1 + g2)).sum()
    return total / scenario.demand.interzonal_total


@pytest.mark.parametrize(("seed", "n_origins"), [*((seed, 5) for seed in range(12)), (12, 140)])
def test_the_search_finds_every_pair_of_the_definition(seed, n_origins):
    scenario, flows = one_way_grid(seed, n_origins, proportional=False)

    found = proportionality.route_metrics(scenario, flows.sum(0), OriginFlows.from_matrix(flows))

    expected = residual_by_definition(scenario, flows)
    assert found["proportionality_residual"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_common_turning_shares_are_proportional(seed):
    scenario, flows = one_way_grid(seed, 70, proportional=True)

    found = proportionality.route_metrics(scenario, flows.sum(0), OriginFlows.from_matrix(flows))

    assert found["proportionality_residual"] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_acyclic_keeps_the_balance_and_orders_the_links(seed):
    rng = np.random.default_rng(seed)
    ends = list(itertools.product(range(6), repeat=2))
    network = affine_scenario([(*pair, 0, 0) for pair in ends], {(0, 5): 1}).network
    walks = [[0, *rng.integers(6, size=12), 5] for _ in range(3)]
    links = np.array([6 * i + j for walk in walks for i, j in itertools.pairwise(walk)], np.int32)
    given = OriginFlows(np.array([0, 39, 39]), links, np.repeat([0.1, 0.7, 0.2], 13))

    left = acyclic(network, given)

    flows, tail, head = left.of(0, 36), network.tail[left.link], network.head[left.link]
    assert (flows <= given.of(0, 36) + 1e-12).all()
    balance = np.bincount(network.head, flows) - np.bincount(network.tail, flows)
    assert balance == pytest.approx([-1, 0, 0, 0, 0, 1])
    assert all(node not in head[place:] for place, node in enumerate(tail))
