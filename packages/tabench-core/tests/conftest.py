"""Random road networks, and SciPy's Dijkstra as their oracle."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from tabench import CallableAdapter, Demand, Network, Scenario, plugins


def _distances(network, costs):
    """Return least costs [zone, node]. Links out of a non-through node leave a copy of it."""
    n = network.n_nodes
    tail = network.tail + n * ~network.through[network.tail]
    order = np.argsort(costs, kind="stable")
    cheapest = order[np.unique((tail * n + network.head)[order], return_index=True)[1]]
    ends = (tail[cheapest].astype(np.int32), network.head[cheapest].astype(np.int32))
    roots = network.zone_nodes + n * ~network.through[network.zone_nodes]
    distance = dijkstra(csr_array((costs[cheapest], ends), (2 * n, 2 * n)), indices=roots)[:, :n]
    distance[np.arange(network.n_zones), network.zone_nodes] = 0
    return distance


def _random_scenario(rng, nodes=None):
    """Return a network with every oddity, and trips between some of the zones that have routes."""
    n = nodes or int(rng.choice([3, 6, 15, 50, 120]))
    m = int(n * rng.uniform(1.5, 4))
    tail = rng.integers(0, n, m)
    head = (tail + np.where(rng.random(m) < 0.1, rng.integers(0, n, m), rng.integers(-4, 5, m))) % n
    back, twin = rng.random(m) < 0.5, rng.random(m) < 0.1
    # Node n is a dead end, and node n + 1 is isolated.
    tails = np.concatenate([[0, 1], tail, head[back], tail[twin]])
    heads = np.concatenate([[1, n], head, tail[back], head[twin]])
    ids = rng.permutation(n + 2) * 7 + 3
    zones = rng.permutation(np.union1d([0, 1], np.flatnonzero(rng.random(n + 2) < 0.7)))
    network = Network.from_links(
        ids[tails],
        ids[heads],
        nodes=rng.permutation(ids),
        zones=ids[zones],
        centroids=ids[rng.random(n + 2) < rng.choice([0, 0.1, 0.3, 1], p=[0.25, 0.3, 0.4, 0.05])],
        free_flow_time=rng.uniform(1, 10, tails.size),
        capacity=rng.uniform(20, 200, tails.size),
        alpha=0.15,
        beta=4,
    )
    reachable = np.isfinite(_distances(network, np.ones(tails.size))[:, network.zone_nodes])
    wanted = rng.random(reachable.shape) < rng.choice([0.1, 0.9])
    wanted[zones == 0, zones == 1] = True
    trips = reachable * wanted * 10 ** rng.uniform(-2, 2, reachable.shape)
    return Scenario(network=network, demand=Demand.from_matrix(network.zone_ids, trips))


@pytest.fixture(scope="session")
def distances():
    return _distances


@pytest.fixture(scope="session")
def random_scenario():
    return _random_scenario


@pytest.fixture
def use_reference(monkeypatch, tmp_path):
    """Start with no reference solver and no cached reference, whatever is installed.

    Calling the fixture installs a stand-in solver that returns `flows(scenario)`.
    """

    def install(flows):
        solver = flows and CallableAdapter(lambda scenario, rng: flows(scenario), "stand-in")
        monkeypatch.setattr(plugins.hooks().hook, "tabench_reference_solver", lambda: solver)

    monkeypatch.setattr("tabench.static.reference.cache_dir", lambda: tmp_path / "cache")
    install(None)
    return install
