"""The two tasks, on outputs that no model made."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    InputError,
    OriginFlows,
    ShortestPaths,
    Solution,
    affine_scenario,
    certify,
    load_scenario,
    load_task,
)
from tabench_multiclass import AsymmetricScenario, ClassFlows, GiveWay

TWO_ROADS = affine_scenario([(1, 2, 2, 1), (1, 2, 3, 1)], {(1, 2): 10})
ALIKE = 'multiclass[classes=[{"name":"a","share":0.5},{"name":"b","share":0.5}]]'
SEPARATE = "vi[merging=0,opposing=0]"
CROSS = [(1, 3, 1, 0), (2, 4, 1, 0), (1, 4, 1, 0), (2, 3, 1, 0)]
CROSSING = {(1, 3): 10, (2, 4): 10}

# Links, trips, centroids, and flows that balance at every node with no excess.
FAKES = {
    "short cut": (
        [(1, 2, 1, 1), (2, 3, 1, 1), (1, 3, 2, 0)],
        {(1, 2): 1, (2, 3): 1},
        [],
        [0, 0, 1],
    ),
    "swap": (CROSS, CROSSING, [1, 2, 3, 4], [0, 0, 10, 10]),
    "mixture": (
        [(1, 3, 2, 0), (2, 4, 2, 0), *CROSS[2:], (1, 5, 2, 0), (5, 3, 2, 0)],
        *(CROSSING, [1, 2, 3, 4], [0, 5, 5, 5, 5, 5]),
    ),
    "circulation": (
        [(1, 2, 1, 0), (2, 1, 1, 0), (1, 3, 1, 0), (3, 1, 1, 0)],
        *({(1, 2): 10, (2, 1): 10}, [], [0, 0, 10, 10]),
    ),
    "centroid": (
        [(1, 2, 1, 1), (1, 3, 0.5, 0), (3, 2, 0.5, 0)],
        *({(1, 2): 10}, [1, 2, 3], [0, 10, 10]),
    ),
    "intrazonal": (
        [(1, 2, 1, 0), (1, 3, 2, 0), (3, 2, 2, 0)],
        *({(1, 2): 10, (1, 1): 1e7}, [], [0, 2.5, 2.5]),
    ),
    "units": ([(1, 2, 1e-7, 0), (2, 1, 1e-7, 0)], {(1, 2): 1, (2, 1): 1}, [], [0, 0]),
}


def classes(*each, more=""):
    return f"multiclass[classes=[{','.join(each)}]{more}]"


def example(task, name):
    return next(each for each in load_task(task).examples() if each.name == name)


@pytest.mark.parametrize("name", FAKES)
def test_flows_that_only_balance_are_refused(name):
    links, trips, centroids, flows = FAKES[name]
    scenario = affine_scenario(links, trips, centroids=centroids)

    assert certify(scenario, flows, SEPARATE)["evidence"] == "infeasible"
    assert certify(scenario, np.outer([0.5, 0.5], flows), ALIKE)["evidence"] == "infeasible"


def test_on_a_large_network_only_a_witness_tells_a_swap_from_the_truth():
    scenario = affine_scenario(CROSS + [(1, 3, 9, 0)] * 2500, CROSSING, centroids=[1, 2, 3, 4])

    def verdict(rows, witnessed):
        matrix = np.pad(np.array(rows, float), ((0, 2), (0, 2500)))
        output = OriginFlows.from_matrix(matrix) if witnessed else matrix.sum(axis=0)
        return certify(scenario, output, "vi")["evidence"]

    direct, swapped = [[10, 0, 0, 0], [0, 10, 0, 0]], [[0, 0, 10, 0], [0, 0, 0, 10]]
    assert verdict(direct, False) == verdict(swapped, False) == "audited"
    assert (verdict(direct, True), verdict(swapped, True)) == ("witnessed", "infeasible")


@pytest.mark.parametrize("kind", [OriginFlows.from_matrix, lambda rows: rows[0]])
def test_trips_lost_within_the_tolerance_buy_no_gap(kind):
    # 1e-6 trips take a road that costs 1 more; losing as many elsewhere makes TSTT equal SPTT.
    scenario = affine_scenario([(1, 2, 1, 0), (1, 2, 2, 0)], {(1, 2): 10})

    result = certify(scenario, kind([[10 - 2e-6, 1e-6], [0, 0]]), "vi")

    assert result["metrics"]["relative_gap"] == pytest.approx(1e-7, rel=1e-5)
    assert result["evidence"] == "witnessed"


def test_shrunken_link_flows_of_several_origins_are_not_witnessed():
    scenario = affine_scenario([(1, 2, 1, 0), (1, 2, 2, 0), (2, 1, 1, 0)], {(1, 2): 10, (2, 1): 1})
    shrunken = np.array([10 - 2e-6, 1e-6, 1])

    assert certify(scenario, shrunken, "vi")["evidence"] == "audited"
    assert certify(scenario, np.outer([0.5, 0.5], shrunken), ALIKE)["evidence"] == "audited"


def test_link_flows_cannot_flatter_their_witness():
    witness = OriginFlows.from_matrix([[5.5 + 2e-6, 4.5 - 2e-6], [0, 0]])

    result = certify(TWO_ROADS, Solution(np.array([5.5, 4.5]), witness), SEPARATE)

    assert result["metrics"]["relative_gap"] == pytest.approx(5.5 * 4e-6 / 75, rel=1e-5)


def test_the_symmetrised_answer_has_the_gap_of_algebra():
    wide = example("vi", "wide").scenario
    f, g = 75 / 13, 55 / 13
    first, second = 2 + f + 0.5 * g, 3 + g + 0.2 * f

    right = certify(wide, [60 / 13, 70 / 13], "vi")
    wrong = certify(wide, [f, g], "vi")["metrics"]

    assert right["metrics"]["relative_gap"] < 1e-14
    assert "beckmann" not in wrong
    assert wrong["relative_gap"] == pytest.approx(f * (first - second) / (f * first + g * second))


def test_right_totals_with_the_wrong_split_have_the_gap_of_algebra():
    # At x = (3, 1) cars meet the costs 5.5 and 5, and vans 4.5 and 5.
    symmetric = example("multiclass", "symmetric").scenario

    metrics = certify(symmetric, ClassFlows([[3, 1], [1, 1]]), "multiclass")["metrics"]

    expected = {"relative_gap": 2 / 31, "aec": 2 / 6, "tstt": 31, "worst_class_gap": 1.5 / 21.5}
    assert metrics == pytest.approx({"feasible": 1, **expected})


def test_totals_alone_are_not_scored():
    with pytest.raises(InputError, match="totals cannot be scored"):
        certify(TWO_ROADS, np.array([5.5, 4.5]), ALIKE)


def test_a_tiny_class_is_audited_at_its_own_scale():
    task = classes('{"name":"car","share":0.99999999}', '{"name":"rare","share":1e-8}')

    reason = certify(TWO_ROADS, [[5.5, 4.5 - 1e-7], [0, 0]], task)["reason"]

    assert reason.startswith("class 'rare'")


@pytest.mark.parametrize("flow", [np.nan, np.inf, -1.0, 1e300])
def test_an_absurd_flow_is_blamed_on_its_own_class(flow):
    reason = certify(TWO_ROADS, [[2.75, 2.25], [flow, 2.25]], ALIKE)["reason"]

    assert reason.startswith("class 'b': link 1")


def test_a_banned_link_is_named():
    task = classes('{"name":"bus","share":1,"banned":[1]}')

    assert "link 1 (1 -> 2) is banned" in certify(TWO_ROADS, [[5.5, 4.5]], task)["reason"]
    assert certify(TWO_ROADS, [[0, 10]], task)["metrics"]["relative_gap"] == 0


def test_class_costs_add_up_as_documented():
    network = replace(TWO_ROADS.network, length=np.array([4.0, 6.0]), toll=np.array([10.0, 0.0]))
    costs = TWO_ROADS.costs.model_copy(update={"toll_weight": 0.1})
    task = classes(
        '{"name":"car","share":0.5}',
        '{"name":"truck","share":0.5,"pce":3,"value_of_time":2,"extra_time":0.5,'
        '"toll_per_length":0.25,"tolls":{"2":7}}',
    )
    problem = load_task(task).problem(replace(TWO_ROADS, network=network, costs=costs))

    found = problem.link_costs([[1, 4], [2, 3]])

    # The loads are 7 and 13, and the times 9 and 16.
    truck = [9 + 1 + (1 + 1) / 2, 16 + 1.5 + (1.5 + 7) / 2]
    np.testing.assert_allclose(found, [[9 + 1, 16], truck])
    assert pickle.loads(pickle.dumps(problem)).hash == problem.hash


def test_links_are_loaded_by_merging_and_oncoming_flow():
    links = [(1, 4, 1, 1), (2, 4, 1, 1), (3, 4, 1, 1), (4, 1, 1, 1), (2, 1, 1, 1)]
    road = affine_scenario(links, {(2, 1): 1}, centroids=[1])

    problem = load_task("vi[merging=0.5,opposing=0.1]").problem(road)

    # Nothing merges at the centroid 1.
    hindrance = [0.5 * 3 + 0.1 * 8, 0.5 * 2.5, 0.5 * 1.5, 0.1 * 1, 0]
    flows = np.array([1, 2, 4, 8, 16])
    np.testing.assert_allclose(problem.link_cost(flows), 1 + flows + hindrance)
    assert problem.hash != load_task("vi").problem(road).hash


def test_the_slope_of_giving_way_is_the_derivative():
    rule = GiveWay(np.array([0]), 0.2, 4)
    problem = AsymmetricScenario(road=TWO_ROADS, link=[0], other=[1], weight=[0.5], give_way=rule)
    flows, step = np.array([0.5, 1.0]), np.array([1e-6, 0])

    costs, slopes = problem.link_cost_and_slope(flows)

    assert costs[0] == pytest.approx(2 + 5 * np.log(2))  # At capacity.
    difference = problem.link_cost(flows + step) - problem.link_cost(flows - step)
    assert slopes[0] == pytest.approx(difference[0] / 2e-6)


def test_with_one_class_or_no_interaction_the_gap_is_that_of_ue():
    braess = load_scenario("braess")
    flows = ShortestPaths(braess).all_or_nothing(braess.link_cost(np.zeros(5)))

    one = certify(braess, [flows], classes('{"name":"car","share":1}'))["metrics"]
    separate = certify(braess, flows, SEPARATE)["metrics"]

    for metrics in (one, separate):
        assert (metrics["tstt"], metrics["aec"]) == pytest.approx((816, 26))


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (classes('{"name":"a","share":0.5}'), "`share`s of the classes add up to 0.5"),
        (classes('{"name":"a","share":1,"pce":0}'), "pce"),
        (classes('{"name":"a","share":1,"value_of_time":0}'), "value_of_time"),
        (classes('{"name":"a","share":1,"tolls":{"1":-1}}'), "tolls"),
        (classes('{"name":"a","share":1,"tolls":{"9":1}}'), "`tolls` of class 'a'.* no link 9"),
        (classes('{"name":"a","share":1,"banned":[1,2]}'), "'a' leaves OD pair 1 -> 2 with no"),
        (classes('{"name":"../a","share":1}'), "name"),
        (classes(*['{"name":"a","share":0.5}'] * 2), "two classes are named 'a'"),
        ("multiclass[interaction=[[1,1],[1]]]", "`interaction` must be 2 rows"),
        ("multiclass[interaction=[[1,-1],[1,1]]]", "`interaction` must hold"),
        ("multiclass[interaction=[[0,1],[1,1]]]", "diagonal"),
        ("vi[merging=-0.1]", "merging"),
    ],
)
def test_meaningless_factors_are_refused_by_name(task, message):
    with pytest.raises(InputError, match=message):
        load_task(task).require(TWO_ROADS)


def test_a_scenario_with_interactions_takes_no_others_and_no_other_task():
    wide = example("vi", "wide").scenario

    with pytest.raises(InputError, match="own interactions, so `merging`"):
        load_task("vi[merging=0.3]").require(wide)
    for task in ("ue", "multiclass"):
        with pytest.raises(InputError, match="AsymmetricScenario"):
            load_task(task).require(wide)


def test_a_table_with_a_column_for_each_class_is_certified(tmp_path):
    path = tmp_path / "link_flows.csv"
    path.write_text("Link ID;Flow Truck;Flow Car\n2;0;5\n1;1;4\n")

    for given in (path, tmp_path):
        assert certify(TWO_ROADS, given, "multiclass")["metrics"]["relative_gap"] == 0
    path.write_text("link_id,flow\n1,5\n2,5\n")
    with pytest.raises(InputError, match="flow_car"):
        certify(TWO_ROADS, path, "multiclass")
