"""What is particular to routes. Convergence and warm starts are tested with all solvers'."""

import numpy as np
import pytest
from tabench import Budget, OriginFlows, ShortestPaths, Solution, affine_scenario, run_experiment
from tabench_gp.assignment import Assignment


def test_the_first_shift_on_braess():
    # 13/6 trips leave the bridge for one outer route. Its links then carry 6, 23/6, 13/6 and 23/6,
    # and the integrals of 10v, 10 + v, 50 + v and 10v add up to 2459/6.
    [run] = run_experiment("braess", "gp[passes=0]", Budget(iterations=2)).runs

    assert run["evidence"] == "witnessed"
    assert run["metrics"]["beckmann"] == pytest.approx(2459 / 6)


def test_links_that_only_some_routes_share_do_not_slow_a_shift():
    # Two routes share a steep link that the third avoids. Were its slope counted between those two,
    # each pass would even them out by a millionth. Both carry x: 2e6 x + 1 + x = 2000002.
    links = [(1, 2, 0, 1e6), (2, 3, 1, 1), (2, 3, 1, 1), (1, 3, 2_000_002, 0)]
    scenario = affine_scenario(links, {(1, 3): 10})
    assignment = Assignment(scenario, ShortestPaths(scenario), None)

    for _ in range(6):
        assignment.improve(passes=5, floor=0.0)

    assert assignment.state.flow == pytest.approx([2, 1, 1, 8])


def test_a_warm_start_with_2_to_the_200_used_routes_is_kept():
    links = [(k, k + 1, 1, 1) for k in range(200) for _ in range(2)]
    scenario = affine_scenario(links, {(0, 200): 1})
    share = np.random.default_rng(0).random(200)
    flows = np.column_stack([share, 1 - share]).ravel()
    start = Solution(flows, OriginFlows.from_matrix([flows, 0 * flows]))

    assignment = Assignment(scenario, ShortestPaths(scenario), start)

    assert assignment.state.flow == pytest.approx(flows)
