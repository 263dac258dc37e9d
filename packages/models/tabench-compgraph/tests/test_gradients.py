import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.sparse import csr_array
from tabench import OriginFlows, WhiteBoxMixin, affine_scenario, load_scenario
from tabench_compgraph import CompGraph, FlowJacobian
from tabench_compgraph.graph import Graph
from tabench_estimation import Assigned, Counts, EstimationProblem, InnerAssignment, Trajectories


def with_trips(name, trips):
    scenario = load_scenario(name)
    return replace(scenario, demand=replace(scenario.demand, trips=np.array([trips])))


def town(seed):
    """Return a congested 3 x 3 grid of two-way links, with trips between four of its nodes."""
    rng = np.random.default_rng(seed)
    pairs = [(n, n + 1) for n in range(9) if n % 3 < 2] + [(n, n + 3) for n in range(6)]
    links = [(*ends, *rng.uniform(1, 2, 2)) for pair in pairs for ends in (pair, pair[::-1])]
    zones = (0, 2, 4, 8)
    trips = {(a, b): rng.uniform(2, 20) for a in zones for b in zones if a != b}
    return affine_scenario(links, trips)


def test_the_derivative_is_not_the_share():
    scenario = load_scenario("tworoute")
    assigned = InnerAssignment(scenario, None, 1e-12).assign([4.0])

    assert isinstance(CompGraph(), WhiteBoxMixin)
    assert CompGraph().flow_jacobian(scenario) @ [1.0] == pytest.approx(
        [2 / 3, 2 / 3, 1 / 3, 1 / 3]
    )
    assert (FlowJacobian(assigned, csr_array((4, 4))) @ [1.0])[0] == pytest.approx(0.625)


@pytest.mark.parametrize(("trips", "slope"), [(2.0, 1), (6.0, -9 / 13), (10.0, 0)])
def test_braess_bridge_follows_its_three_regimes(trips, slope):
    jacobian = CompGraph().flow_jacobian(with_trips("braess", trips))

    assert (jacobian @ [1.0])[2] == pytest.approx(slope, abs=1e-6)


def test_logit_derivative_on_two_routes():
    scenario = load_scenario("tworoute")
    f = brentq(lambda f: f - 4 / (1 + np.exp(0.5 * (2 + f - 1.5 - 2 * (4 - f)))), 0, 4)
    flows = np.array([f, f, 4 - f, 4 - f])
    assigned = Assigned(scenario, flows, OriginFlows.from_matrix([flows, 0 * flows]), 0.0)
    slopes = CompGraph().cost_jacobian(scenario, flows)

    exact, frozen = (FlowJacobian(assigned, k * slopes, theta=0.5) @ [1.0] for k in (1, 0))

    assert exact[0] == pytest.approx(0.629410, abs=1e-6)
    assert frozen[0] == pytest.approx(0.574774, abs=1e-6)


def assert_matches_differences(scenario, step):
    rng, trips = np.random.default_rng(0), scenario.demand.trips
    change, weights = trips * rng.normal(size=trips.size), rng.normal(size=scenario.network.n_links)
    inner = InnerAssignment(scenario, None, 1e-14)
    up, down = (inner.assign(trips + sign * step * change).flows for sign in (1, -1))
    expected = (up - down) / (2 * step)

    jacobian = CompGraph().flow_jacobian(scenario)

    assert jacobian @ change == pytest.approx(expected, abs=1e-4 * np.abs(expected).max())
    assert (jacobian.T @ weights) @ change == pytest.approx(weights @ expected, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_flows_match_finite_differences(seed):
    assert_matches_differences(town(seed), 1e-4)


@pytest.mark.skipif(not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is unset")
@pytest.mark.parametrize("name", ["siouxfalls", "anaheim"])
def test_public_networks_match_finite_differences(name):
    assert_matches_differences(load_scenario(name), 1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_loss_of_all_sources_matches_finite_differences(seed):
    scenario, rng = town(seed), np.random.default_rng(seed)
    demand, none = scenario.demand, np.zeros(13, np.int64)
    problem = EstimationProblem(
        scenario=scenario,
        counts=Counts(np.arange(0, 24, 3), rng.poisson(15, (4, 8)) * 1.0),
        daily_counts=Counts(np.arange(0, 24, 4), rng.normal(15, 2, (3, 6))),
        trajectories=Trajectories(
            none[1:], demand.origin, demand.destination, rng.poisson(4, 12), none, none[:0], 4, 0.1
        ),
    )
    graph = Graph(problem, InnerAssignment(scenario, None, 1e-14).assign, 0.3, 0.1, 0.02)
    at, change = graph.forward(rng.normal(size=graph.size)), rng.normal(size=graph.size)
    up, down = (graph.forward(at.parameters + step * change) for step in (1e-4, -1e-4))

    jacobian = graph.jacobian(at, CompGraph().flow_jacobian(at.assigned))

    assert len(at.misfits) == 5
    assert jacobian @ change == pytest.approx((up.residuals - down.residuals) / 2e-4, abs=1e-4)
    gradient = jacobian.T @ at.residuals
    assert gradient @ change == pytest.approx((up.loss - down.loss) / 2e-4, rel=1e-4)
