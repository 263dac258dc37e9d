import numpy as np
import pytest
from tabench import Budget, TaskContext, Trace, affine_scenario, load_scenario, load_task
from tabench_estimation import InnerAssignment, TruthFactors, reference_equilibrium


def merge_then_fork():
    """Zones 1 and 2 send 40 and 120 trips over two roads from 3 to 4, which take 1/4 and 3/4."""
    links = [(1, 3, 1, 0), (2, 3, 1, 0), (3, 4, 1, 3), (3, 4, 1, 1), (4, 5, 1, 0)]
    return affine_scenario(links, {(1, 5): 40, (2, 5): 120})


def exact_truth(scenario, **factors):
    return TruthFactors(perturbation=0, **factors).draw_truth(scenario, TaskContext())


def test_every_origin_splits_in_the_same_proportions():
    shares = exact_truth(merge_then_fork()).approaches.shares(range(5)).toarray()

    expected = [[1, 0], [0, 1], [0.25, 0.25], [0.75, 0.75], [1, 1]]
    assert shares == pytest.approx(np.array(expected), abs=1e-8)


@pytest.mark.parametrize("overdispersion", [0, 3])
def test_counts_have_the_covariance_of_independent_route_flows(overdispersion):
    counts = exact_truth(merge_then_fork(), periods=1000, overdispersion=overdispersion).counts
    routes = np.array([[1, 0, 1, 0, 1], [1, 0, 0, 1, 1], [0, 1, 1, 0, 1], [0, 1, 0, 1, 1]]).T
    means = np.array([10, 30, 30, 90])

    assert counts.mean(axis=0) == pytest.approx(routes @ means, rel=0.04)
    found = np.cov(counts.T) / (1 + overdispersion)
    assert found == pytest.approx(routes * means @ routes.T, rel=0.15, abs=6)
    assert np.array_equal(counts[:, 0] + counts[:, 1], counts[:, 2] + counts[:, 3])


def test_realised_routes_join_their_zones_and_follow_the_mean_flows():
    truth = TruthFactors(periods=200).draw_truth(load_scenario("city"), TaskContext())
    network, demand, routes = truth.scenario.network, truth.scenario.demand, truth.routes
    links = truth.approaches.link[routes.entry]

    for route, cell in enumerate(routes.cell):
        own = links[routes.start[route] : routes.start[route + 1]]
        ends = network.zone_nodes[[demand.origin[cell], demand.destination[cell]]]
        assert [*network.tail[own], ends[1]] == [ends[0], *network.head[own]]
    assert truth.flows == pytest.approx(reference_equilibrium(truth.scenario).flows, abs=1e-2)
    assert (np.abs(truth.counts.mean(axis=0) - truth.flows) <= 5 * (truth.flows / 200) ** 0.5).all()


def test_the_truth_is_a_seeded_perturbation_of_mean_one():
    def trips(seed):
        return TruthFactors().true_scenario(scenario, TaskContext(seed=seed)).demand.trips[0]

    scenario = merge_then_fork()
    factors = np.array([trips(seed) for seed in range(1000)]) / 40

    assert (factors.mean(), factors.std()) == pytest.approx((1, 0.3), abs=0.03)
    assert trips(7) == 40 * factors[7]


def test_on_braess_one_count_fits_two_demands():
    inner = InnerAssignment(load_scenario("braess"), None, gap=1e-12)
    flows = np.array([inner.assign([trips]).flows for trips in (2, 6, 40 / 11, 80 / 9)])

    assert flows[:, 2] == pytest.approx([2, 2, 40 / 11, 0], abs=1e-8)
    assert flows[:2, 0] == pytest.approx([2, 4])


def test_the_inner_assignment_is_charged_starts_warm_and_keeps_empty_cells():
    scenario = load_scenario("city")
    trace = Trace(load_task("ue").prepare(scenario, TaskContext()).scorer, "", Budget())
    inner, trips = InnerAssignment(scenario, trace, gap=1e-8), scenario.demand.trips.copy()
    trips[::3] = 0

    inner.assign(trips)
    cold = trace.work()["sp_calls"]
    assigned = inner.assign(trips)
    shares = assigned.shares(range(scenario.network.n_links))

    assert cold > 2
    assert trace.work()["sp_calls"] == cold + 1
    assert shares @ trips == pytest.approx(assigned.flows, abs=1e-4)
    assert (shares.sum(axis=0)[scenario.demand.interzonal > 0] >= 1).all()
