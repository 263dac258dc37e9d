"""The certificate's values, and the wrong flows that a weaker one would reward."""

from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    Demand,
    InputError,
    Network,
    OriginFlows,
    PathFlows,
    Scenario,
    ShortestPaths,
    Solution,
    affine_scenario,
    certify,
    load_scenario,
)
from tabench.static.witness import MAX_LP_VARIABLES

pytestmark = pytest.mark.usefixtures("use_reference")
both_tasks = pytest.mark.parametrize("task", ["ue", "so"])

CROSSING = {(1, 3): 10, (2, 4): 10}
OPPOSED = {(1, 2): 10, (2, 1): 10}
# Links (from, to, a, b) that cost a + b * flow; trips; centroids; both tasks' solution; a fake.
FAKES = {
    "short cut": (
        [(1, 2, 1, 1), (2, 3, 1, 1), (1, 3, 2, 0)],
        *({(1, 2): 1, (2, 3): 1}, [], [1, 1, 0], [0, 0, 1]),
    ),
    "swap": (
        [(1, 3, 1, 0), (2, 4, 1, 0), (1, 4, 1, 0), (2, 3, 1, 0)],
        *(CROSSING, [1, 2, 3, 4], [10, 10, 0, 0], [0, 0, 10, 10]),
    ),
    "mixture": (
        [(1, 3, 2, 0), (2, 4, 2, 0), (1, 4, 1, 0), (2, 3, 1, 0), (1, 5, 2, 0), (5, 3, 2, 0)],
        *(CROSSING, [1, 2, 3, 4], [10, 10, 0, 0, 0, 0], [0, 5, 5, 5, 5, 5]),
    ),
    "circulation": (
        [(1, 2, 1, 0), (2, 1, 1, 0), (1, 3, 1, 0), (3, 1, 1, 0)],
        *(OPPOSED, [], [10, 10, 0, 0], [0, 0, 10, 10]),
    ),
    "island": (
        [(1, 2, 1, 0), (2, 1, 1, 0), (4, 3, 1, 0), (3, 4, 1, 0)],
        *(OPPOSED, [], [10, 10, 0, 0], [0, 0, 10, 10]),
    ),
    "a loop at each zone": (
        [(1, 2, 1, 0), (2, 1, 1, 0), (1, 1, 1, 0), (2, 2, 1, 0)],
        *(OPPOSED, [], [10, 10, 0, 0], [0, 0, 10, 10]),
    ),
    "centroid": (
        [(1, 2, 1, 1), (1, 3, 0.5, 0), (3, 2, 0.5, 0)],
        *({(1, 2): 10}, [1, 2, 3], [10, 0, 0], [0, 10, 10]),
    ),
    "intrazonal": (
        [(1, 2, 1, 0), (1, 3, 2, 0), (3, 2, 2, 0)],
        *({(1, 2): 10, (1, 1): 1e7}, [], [10, 0, 0], [0, 2.5, 2.5]),
    ),
    "units": ([(1, 2, 1e-7, 0), (2, 1, 1e-7, 0)], {(1, 2): 1, (2, 1): 1}, [], [1, 1], [0, 0]),
    "units, a trickle": (
        [(1, 2, 1e-7, 0), (2, 1, 1e-7, 0)],
        *({(1, 2): 1, (2, 1): 1}, [], [1, 1], [1e-6, 1e-6]),
    ),
    # Beside 1e30 vehicles on free loops, rounding hides that the trips jump from node 3 to node 4.
    "drowned in rounding": (
        [(1, 3, 1, 0), (3, 4, 0, 0), (4, 2, 1, 0), (3, 3, 0, 0), (4, 4, 0, 0)],
        *({(1, 2): 10}, [], [10, 10, 10, 0, 0], [10, 0, 10, 1e30, 1e30]),
    ),
}
NEED_A_WITNESS = {"swap", "mixture", "a loop at each zone"}


def case(name, idle=0):
    """Return a scenario, its solution and the fake, with idle links to rule out a search."""
    links, trips, centroids, right, wrong = FAKES[name]
    scenario = affine_scenario(links + [(8, 9, 1, 0)] * idle, trips, centroids=centroids)
    return scenario, np.pad(right, (0, idle)), np.pad(wrong, (0, idle))


def assert_refused(result, cause=""):
    assert result["evidence"] == "infeasible"
    assert result["metrics"]["feasible"] == 0
    assert result["metrics"]["relative_gap"] is result["metrics"]["aec"] is None
    assert cause in result["reason"]


@both_tasks
@pytest.mark.parametrize("referenced", [True, False])
@pytest.mark.parametrize("name", FAKES)
def test_fakes_are_refused_and_solutions_are_not(name, referenced, task, use_reference):
    scenario, right, wrong = case(name)
    if referenced:
        use_reference(lambda _: right)
    good, bad = certify(scenario, right, task), certify(scenario, wrong, task)
    assert (good["evidence"], good["metrics"]["relative_gap"]) == ("witnessed", 0)
    assert_refused(bad)
    assert "link " in bad["reason"] or "node " in bad["reason"]
    assert (bad["metrics"]["flow_nrmse"] is not None) == referenced


@both_tasks
@pytest.mark.parametrize("name", FAKES)
def test_without_a_witness_search_only_constant_costs_can_hide_a_fake(name, task, use_reference):
    scenario, right, wrong = case(name, idle=MAX_LP_VARIABLES)
    use_reference(lambda given: ShortestPaths(given).origin_loads(given.link_cost(right)))
    result = certify(scenario, wrong, task)
    assert result["evidence"] == ("bounded" if name in NEED_A_WITNESS else "infeasible")
    assert result["metrics"]["flow_nrmse"] >= 1


def test_the_four_levels_of_evidence(use_reference):
    scenario, right, _ = case("swap", idle=MAX_LP_VARIABLES)
    witness = ShortestPaths(scenario).origin_loads(scenario.link_cost(right))
    audited = certify(scenario, right)
    assert (audited["evidence"], audited["metrics"]["dual_gap"]) == ("audited", None)
    use_reference(lambda _: right)
    assert certify(scenario, right)["evidence"] == "audited"  # A reference needs a witness.
    use_reference(lambda _: witness)
    found = [certify(scenario, output)["evidence"] for output in (witness, right, right / 2)]
    assert found == ["witnessed", "bounded", "infeasible"]


def test_metrics_of_all_or_nothing_on_braess():
    # Costs are 60, 50, 16, 50, 60. The cheapest route costs 110, and the optimum is 386.
    metrics = certify("braess", [6, 0, 6, 0, 6])["metrics"]
    assert {name: value for name, value in metrics.items() if value is not None} == pytest.approx(
        {
            "feasible": 1,
            "relative_gap": 156 / 816,
            "aec": 26,
            "beckmann": 438,
            "tstt": 816,
            "dual_gap": (386 - 438 + 156) / 552,
            "flow_rmse": 6.4**0.5,
            "flow_nrmse": 6.4**0.5 / 2.8,
        }
    )


def test_metrics_of_the_system_optimum_on_braess():
    best = certify("braess", [3, 3, 0, 3, 3], "so")["metrics"]
    names = ("relative_gap", "tstt", "beckmann", "price_of_anarchy", "toll_revenue")
    assert [best[name] for name in names] == pytest.approx([0, 498, 399, 552 / 498, 198])
    # Marginal costs of 80, 54, 14, 54, 80 make routes of 134, 134 and 174.
    selfish = certify("braess", [4, 2, 2, 2, 4], "so")["metrics"]
    assert selfish["relative_gap"] == pytest.approx(80 / 884)


@both_tasks
@pytest.mark.parametrize("seed", range(8))
def test_feasible_flows_get_the_usual_gap(seed, task, random_scenario, distances):
    rng = np.random.default_rng(seed)
    scenario = random_scenario(rng, nodes=15)
    network, demand, paths = scenario.network, scenario.demand, ShortestPaths(scenario)
    flows = np.mean([paths.all_or_nothing(rng.random(network.n_links)) for _ in range(3)], axis=0)
    delay = (0.15 if task == "ue" else 0.75) * (flows / network.capacity) ** 4
    costs = network.free_flow_time * (1 + delay)
    skims = distances(network, costs)[:, network.zone_nodes]
    gap = 1 - demand.trips @ skims[demand.origin, demand.destination] / (costs @ flows)
    result = certify(scenario, flows, task)
    assert result["evidence"] == "witnessed"
    assert result["metrics"]["relative_gap"] == pytest.approx(gap, abs=1e-12)


ROUNDINGS = {
    "float32": lambda flows: flows.astype(np.float32),
    "6 digits": lambda flows: np.array([float(f"{flow:.6g}") for flow in flows]),
    "7 digits": lambda flows: np.array([float(f"{flow:.6e}") for flow in flows]),
    "whole vehicles": np.round,
    "2 decimals": lambda flows: flows.round(2),
    "2 decimals in float32": lambda flows: flows.round(2).astype(np.float32),
    "residues": lambda flows: flows - 1e-11,
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("seed", range(8))
def test_honest_rounding_is_scored(seed, rounding, random_scenario):
    rng = np.random.default_rng(seed)
    scenario = random_scenario(rng, nodes=6)
    demand = scenario.demand.scaled(1100 / scenario.demand.interzonal_total)
    flat = replace(scenario.network, alpha=np.zeros(scenario.network.n_links))
    scenario = replace(scenario, demand=demand, network=flat)
    paths, costs = ShortestPaths(scenario), scenario.network.free_flow_time
    detour = paths.all_or_nothing(rng.random(costs.size))
    flows = paths.all_or_nothing(costs) * (1 - 1e-5 / 3) + detour * 1e-5 / 3
    rounded = ROUNDINGS[rounding](flows)
    result = certify(scenario, rounded)
    assert (result["reason"], result["evidence"]) == (None, "witnessed")
    assert 0 <= result["metrics"]["relative_gap"] < 1e-2
    by_origin = paths.origin_loads(costs)
    exact = by_origin.link_flows(costs.size)
    assert certify(scenario, Solution(ROUNDINGS[rounding](exact), by_origin))["reason"] is None


def test_shrinking_within_the_tolerance_does_not_reach_zero():
    # Moving d trips to the first route gives the excess 7.5 d, of a total cost of 18.
    first = 2.5 + 1e-6
    honest = np.array([first, first, 4 - first, 4 - first])
    gaps = [
        certify("tworoute", honest * (1 - shrink))["metrics"]["relative_gap"]
        for shrink in np.linspace(0, 8e-7, 9)
    ]
    assert min(gaps) == pytest.approx(7.5e-6 / 18, rel=0.05)


@pytest.mark.parametrize(
    ("flows", "cause"),
    [
        ([4, 2, np.nan, 2, 4], "link 3 (3 -> 4) has the flow nan"),
        ([4, 2, 2, np.inf, 4], "link 4 (3 -> 2) has the flow inf"),
        ([2, 4, -1, 3, 3], "link 3 (3 -> 4) has the flow -1"),
        ([4, 2, 2, 2, 1e300], "link 5 (4 -> 2)"),
        ([4, 2, 2, 2.1, 4.1], "node 2 is unbalanced by 0.2"),
        (np.array([4, 2, 2, 2, 4]) * (1 + 1e-5 / 3), "unbalanced"),
    ],
)
def test_a_refusal_names_the_place(flows, cause):
    assert_refused(certify("braess", flows), cause)


@pytest.mark.parametrize("output", [[1, 2], [[4, 2, 2, 2, 4]], None, ["a"] * 5, [1j] * 5, {}])
def test_what_is_not_flows_is_bad_input(output):
    with pytest.raises(InputError, match="cannot be scored"):
        certify("braess", output)


def test_a_network_that_costs_nothing_has_gap_zero():
    result = certify(affine_scenario([(1, 2, 0, 0)], {(1, 2): 3}), [3])
    assert (result["reason"], result["metrics"]["relative_gap"]) == (None, 0)


@pytest.mark.parametrize(
    ("trips", "cause"), [({(2, 1): 1}, "OD pair 2 -> 1"), ({(1, 1): 1}, "no trips")]
)
def test_a_meaningless_problem_is_bad_input(trips, cause):
    with pytest.raises(InputError, match=cause):
        certify(affine_scenario([(1, 2, 1, 0)], trips), [1])


def by_origin(*rows):
    return OriginFlows.from_matrix(np.pad(rows, ((0, 4 - len(rows)), (0, 0))))


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (by_origin([0, 0, 10, 0], [0, 0, 0, 10]), "the flows from zone 1"),
        (by_origin([0, 10, 0, 0], [10, 0, 0, 0]), "the flows from zone 1"),
        (by_origin([10, 10, 0, 0]), "the flows from zone"),
        (PathFlows.from_routes([[2], [3]], [10, 10]), "the flows from zone 1"),
        (Solution([0, 0, 10, 10], by_origin([10, 0, 0, 0], [0, 10, 0, 0])), "adds up to"),
        (Solution([10, 10, 0, 0], by_origin([10, np.nan, 0, 0], [0, 10, 0, 0])), "flow nan"),
        (by_origin([5, -5, 5, 5], [-5, 5, 5, 5]), "flow -5"),
    ],
)
def test_forged_witnesses(output, cause):
    assert_refused(certify(case("swap")[0], output), cause)


def test_a_witness_cannot_hide_negative_flow_in_many_small_entries():
    # Zone 1's trips reach zone 3 backwards over link 2 -> 4, in 2,000 entries of -1e-5.
    links = FAKES["swap"][0]
    scenario = affine_scenario(links, {(1, 3): 0.02, (2, 4): 2e4})
    link = np.array([2, 3] + [1] * 2001)
    flow = np.array([0.02, 0.02] + [-1e-5] * 2000 + [2e4])
    witness = OriginFlows(np.array([0, 2002, 2003, 2003, 2003]), link, flow)
    assert_refused(certify(scenario, witness), "witness")


def test_a_small_origin_cannot_hide_behind_a_large_one():
    # Zone 1's only trip crosses centroid 3, which is within the tolerance of the link flows.
    links = [(1, 2, 2, 0), (1, 3, 1, 0), (3, 2, 1, 0)]
    small = affine_scenario(links, {(1, 2): 1, (3, 2): 1e7}, centroids=[3])
    witness = OriginFlows.from_matrix([[0, 1, 1], [0, 0, 0], [0, 0, 1e7]])
    assert_refused(certify(small, witness), "zone 1 are off by 1 vehicles at node 3")


def test_routes_are_a_witness():
    result = certify("braess", PathFlows.from_routes([[0, 3], [1, 4], [0, 2, 4]], [2, 2, 2]))
    assert result["evidence"] == "witnessed"
    assert result["metrics"]["tstt"] == pytest.approx(552)


@pytest.mark.parametrize(
    ("witness", "cause"),
    [
        (PathFlows.from_routes([[0, 4]], [6]), "do not join"),
        (PathFlows.from_routes([[3]], [6]), "start at a zone"),
        (PathFlows.from_routes([[0, 3], []], [6, 0]), "no links"),
        (PathFlows.from_routes([[0, 5]], [6]), "outside 0 to 4"),
        (PathFlows.from_routes([[0, 3]], [6, 6]), "shapes"),
        (OriginFlows([0, 1, 1], [-1], [6]), "outside 0 to 4"),
        (OriginFlows([0, 1, 1], [2**32], [6]), "outside 0 to 4"),
        (OriginFlows([0, 9, 1], [0], [6]), "must rise"),
        (OriginFlows([0, 1], [0], [6]), "shapes"),
        (OriginFlows([0, 1, 1], [0.5], [6]), "integers"),
        (Solution([4, 2, 2, 2, 4], "trust me"), "not OriginFlows"),
        (Solution([4, 2, 2, 2, 4], np.ones((2, 5))), "not OriginFlows"),
    ],
)
def test_malformed_witnesses_never_reach_a_kernel(witness, cause):
    with pytest.raises(InputError, match=cause):
        certify("braess", witness)


def test_changing_a_scenario_drops_its_reference():
    braess, flows = load_scenario("braess"), [4, 2, 2, 2, 4]
    renamed = replace(braess, info=replace(braess.info, name="other"))
    changed = replace(braess, demand=braess.demand.scaled(1 + 1e-12))
    assert certify(renamed, flows)["metrics"]["flow_rmse"] == 0
    assert certify(changed, flows)["metrics"]["flow_rmse"] is None


def test_a_reference_is_solved_once_and_checked_whenever_it_is_read(use_reference, tmp_path):
    scenario, right, _ = case("centroid")
    calls = []
    use_reference(lambda _: calls.append(1) or right)
    assert [certify(scenario, right)["metrics"]["flow_rmse"] for _ in range(2)] == [0, 0]
    assert len(calls) == 1
    [path] = (tmp_path / "cache").rglob("*.npy")
    for spoil in (lambda: path.write_bytes(b"junk"), lambda: np.save(path, right / 2)):
        spoil()
        assert certify(scenario, right)["metrics"]["flow_rmse"] == 0
    assert len(calls) == 3


def test_a_cached_reference_of_the_wrong_kind_is_solved_again(use_reference, tmp_path):
    scenario, right, _ = case("centroid")
    use_reference(lambda _: right)
    certify(scenario, right)
    np.save(next((tmp_path / "cache").rglob("*.npy")), np.array(["a", "b", "c"]))
    assert certify(scenario, right)["metrics"]["flow_rmse"] == 0


@pytest.mark.parametrize(
    "solver",
    [lambda _: [4, 4, 0, 0], lambda _: iter(()), lambda _: (x for x in ()), lambda _: 1 / 0],
)
def test_a_reference_solver_that_fails_gives_no_reference(use_reference, solver):
    tworoute = load_scenario("tworoute")
    use_reference(solver)
    result = certify(replace(tworoute, info=replace(tworoute.info, built_by=None)), [4, 4, 0, 0])
    assert result["metrics"]["relative_gap"] == pytest.approx(0.75)
    assert result["metrics"]["dual_gap"] is None


def test_a_faulty_file_is_refused_before_any_reference_is_solved(use_reference, tmp_path):
    scenario, right, _ = case("swap")
    solved = []
    use_reference(lambda _: solved.append(1) or right)
    (tmp_path / "flows.csv").write_text("link_id,flow\n1,1O\n")
    with pytest.raises(InputError, match="line 2"):
        certify(scenario, tmp_path / "flows.csv")
    assert not solved
    assert certify(scenario, right)["metrics"]["flow_rmse"] == 0


def test_flows_that_are_not_unique_are_not_compared(use_reference):
    # One rising link, and then two parallel links of the same constant cost.
    network = Network.from_links(
        [1, 3, 3], [3, 2, 2], zones=[1, 2], free_flow_time=1, capacity=1, alpha=[1, 0, 0], beta=1
    )
    scenario = Scenario(network=network, demand=Demand.from_matrix([1, 2], [[0, 10], [0, 0]]))
    use_reference(lambda _: [10, 10, 0])
    assert certify(scenario, [10, 0, 10])["metrics"]["flow_nrmse"] == 0
    assert certify(scenario, [8, 0, 8])["metrics"]["flow_nrmse"] == pytest.approx(0.2)
