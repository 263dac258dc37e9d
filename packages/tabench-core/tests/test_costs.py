"""Cost laws against their textbook formulas, quadrature and numerical derivatives."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from tabench import (
    CostConfig,
    Demand,
    InputError,
    MarginalScenario,
    Network,
    Scenario,
    WhiteBoxMixin,
    affine_scenario,
    link_state,
    shift,
)

T0, CAPACITY = 3.0, 50.0


def bpr(x, alpha, beta):
    return T0 * (1 + alpha * x**beta)


def conical(x, alpha, _):
    b = (2 * alpha - 1) / (2 * alpha - 2)
    return T0 * (2 + np.sqrt(alpha**2 * (1 - x) ** 2 + b**2) - alpha * (1 - x) - b)


def akcelik(x, alpha, beta):
    period = 4 * alpha
    delay = beta * period / 8
    return T0 + period / 4 * (x - 1 + np.sqrt((x - 1) ** 2 + 8 * delay * x / (CAPACITY * period)))


LAWS = [
    *((bpr, 0.15, power) for power in (0, 0.3, 0.5, 1, 1.5, 2, 3, 4, 4.446, 16.83)),
    (bpr, 0, 4),
    *((conical, alpha, 0) for alpha in (1.01, 4, 12)),
    *((akcelik, 15, beta) for beta in (0.01, 0.8, 150)),
]


def roads(law, alpha, beta, preload=0.0, kind=Scenario, count=1, time=T0):
    """Return parallel roads whose tolls and lengths add 2 to their costs."""
    network = Network.from_links(
        [1] * count,
        [2] * count,
        zones=[1, 2],
        free_flow_time=time,
        capacity=CAPACITY,
        alpha=alpha,
        beta=beta,
        preload=preload,
        toll=25,
        length=6,
    )
    return kind(
        network=network,
        demand=Demand.from_pairs(network.zone_ids, [1], [2], [100]),
        costs=CostConfig(law=law, toll_weight=0.02, distance_weight=0.25),
    )


@pytest.mark.parametrize("preload", [0, 30])
@pytest.mark.parametrize(("law", "alpha", "beta"), LAWS)
def test_costs_slopes_and_integrals(law, alpha, beta, preload):
    true = roads(law.__name__, alpha, beta, preload)
    marginal = roads(law.__name__, alpha, beta, preload, MarginalScenario)

    def cost(flow):
        return law((flow + preload) / CAPACITY, alpha, beta) + 2

    def slope(flow):
        return cost(flow + 1e-30j).imag / 1e-30  # A complex step has no rounding error.

    def marginal_cost(flow):
        return cost(flow) + flow * slope(flow)

    for scenario in (true, marginal):
        assert scenario.link_cost([0])[0] == pytest.approx(cost(0), rel=1e-12)
        assert scenario.link_cost([-5]) == scenario.link_cost([0])
        assert 0 <= scenario.link_cost_and_slope([0])[1][0] < np.inf
        assert scenario.objective([0]) == 0
    for flow in (0.5, 20, 50, 51, 170):
        assert_allclose(true.link_cost_and_slope([flow]), [[cost(flow)], [slope(flow)]], rtol=1e-9)
        area = quad(cost, 0, flow, epsabs=0, epsrel=1e-12, limit=200)[0]
        assert true.objective([flow]) == pytest.approx(area, rel=1e-10)
        [found], [found_slope] = marginal.link_cost_and_slope([flow])
        assert found == pytest.approx(marginal_cost(flow), rel=1e-12)
        difference = (marginal_cost(flow + 1e-4) - marginal_cost(flow - 1e-4)) / 2e-4
        assert found_slope == pytest.approx(difference, rel=1e-5, abs=1e-8)
        assert marginal.objective([flow]) == pytest.approx(flow * cost(flow), rel=1e-12)


@pytest.mark.parametrize("law", ["bpr", "conical", "akcelik"])
def test_alpha_zero_is_a_constant_time(law):
    assert_array_equal(roads(law, 0, 0).link_cost_and_slope([1e9]), [[T0 + 2], [0]])
    assert roads(law, 0, 0).objective([7]) == 7 * (T0 + 2)


@pytest.mark.parametrize(
    ("law", "alpha", "beta", "fault"),
    [
        ("conical", 0.15, 4, "alpha 0.15"),
        ("conical", 1, 4, "alpha 1"),
        ("akcelik", 15, 0, "beta 0"),
        ("akcelik", 15, 200, "beta 200"),
        ("bpr", 1e308, 4, "finite cost"),
    ],
)
def test_parameters_outside_a_law_are_refused_by_link(law, alpha, beta, fault):
    with pytest.raises(InputError, match=rf"(?s)link 1 \(1 -> 2\).*{fault}"):
        roads(law, alpha, beta)


def test_flows_of_the_wrong_shape_never_reach_a_kernel():
    for call in (roads("bpr", 1, 1).link_cost, roads("bpr", 1, 1).objective):
        with pytest.raises(ValueError, match="shape"):
            call([1, 2])


def test_a_derived_scenario_is_priced_afresh():
    assert replace(roads("bpr", 0, 0), costs=CostConfig()).link_cost([1]) == T0


def test_white_box_shows_the_costs_and_their_derivatives():
    scenario = affine_scenario([(1, 2, 10, 1), (1, 2, 20, 0.5)], {(1, 2): 30})
    box, flows = WhiteBoxMixin(), np.array([10.0, 20.0])
    assert_allclose(box.link_costs(scenario, flows), [20, 30])
    assert_allclose(box.cost_jacobian(scenario, flows).toarray(), [[1, 0], [0, 0.5]])
    assert box.objective(scenario, flows) == pytest.approx(150 + 500)


FIRST, SECOND = np.array([0]), np.array([1])


@pytest.mark.parametrize(
    ("links", "most", "moved"),
    [
        ([(1, 2, 10, 1), (1, 2, 20, 0.5)], 30.0, 40 / 3),  # 40 - x = 20 + x / 2
        ([(1, 2, 10, 1), (1, 2, 20, 0.5)], 5.0, 5),
        ([(1, 2, 10, 1), (1, 2, 20, 0.5)], 0.0, 0),
        ([(1, 2, 10, 1), (1, 2, 40, 0.5)], 30.0, 0),
        ([(1, 2, 10, 1), (1, 2, 50, 0.5)], 30.0, 0),
        ([(1, 2, 2, 0), (1, 2, 1, 0)], 30.0, 30),
    ],
)
def test_one_shift_settles_affine_costs(links, most, moved):
    state = link_state(affine_scenario(links, {(1, 2): 30}), [30, 0])
    assert shift(state, FIRST, SECOND, most) == pytest.approx(moved)
    assert state.flow == pytest.approx([30 - moved, moved])


@pytest.mark.parametrize(("law", "alpha", "beta"), [x for x in LAWS if x[1:] != (0, 4)][1:])
def test_repeated_shifts_equalise_any_law(law, alpha, beta):
    scenario = roads(law.__name__, alpha, beta, count=2, time=[T0, 1.05 * T0])
    state = link_state(scenario, [0, 300])
    for _ in range(30):
        shift(state, SECOND, FIRST, state.flow[1])
        shift(state, FIRST, SECOND, state.flow[0])
    assert state.flow.sum() == pytest.approx(300, rel=1e-13)
    assert state.cost[0] == pytest.approx(state.cost[1], rel=1e-12)
    assert_array_equal((state.cost, state.slope), scenario.link_cost_and_slope(state.flow))
