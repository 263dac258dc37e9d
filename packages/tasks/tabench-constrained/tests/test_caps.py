import csv
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from tabench import InputError, TaskContext, affine_scenario, certify, load_scenario, load_task
from tabench_constrained import FlowsAndTolls

FOUR = 'sc-ue[caps={"2":4}]'
public = pytest.mark.skipif(
    not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set"
)


def output(f, toll):
    return FlowsAndTolls([f, f, 10 - f, 10 - f], [0, toll, 0, 0])


def column(run, name):
    with (Path(run["folder"]) / "tolls.csv").open() as stream:
        return [float(row[name]) for row in csv.DictReader(stream)]


def test_the_multiplier_is_written_as_a_toll(solve, wide):
    run, flows = solve(wide, "sc-tap", FOUR)

    assert flows == pytest.approx([4, 4, 6, 6])
    assert column(run, "toll") == pytest.approx([0, 3, 0, 0])
    assert column(run, "cap") == [np.inf, 4, np.inf, np.inf]


def test_results_stay_on_the_users_links(solve, junction):
    run, flows = solve(junction, "sc-tap", FOUR)

    assert flows == pytest.approx([10, 4, 6, 0])
    assert column(run, "toll") == pytest.approx([0, 3, 0, 0])


@pytest.mark.parametrize(
    ("f", "toll", "numerator", "overload"),
    [(4, 3, 0, 0), (0, 0, 110, 0), (3, 5, 5, 0), (5.5, 0, 0, 0.375), (5, 1, 1, 0.25)],
)
def test_the_certificate(wide, f, toll, numerator, overload):
    metrics = certify(wide, output(f, toll), FOUR)["metrics"]

    assert metrics["duality_gap"] * metrics["tstt"] == pytest.approx(numerator, abs=1e-12)
    assert metrics["capped_gap"] == pytest.approx(metrics["duality_gap"] + overload)
    assert metrics["within_caps"] == (not overload)


def test_the_gap_bounds_the_error_of_the_objective(wide):
    scorer = load_task(FOUR).prepare(wide, TaskContext()).scorer
    for f, toll in np.random.default_rng(0).uniform(0, [4, 9], (30, 2)):
        metrics = scorer.score(scorer.accept(output(f, toll))).metrics

        assert metrics["capped_gap"] * metrics["tstt"] >= metrics["beckmann"] - 52 > 0


@pytest.mark.parametrize("task", ["sc-ue[factor=10]", "sc-ue[basis=capacity,factor=4.5]"])
def test_slack_caps_give_the_user_equilibrium(solve, task):
    run, flows = solve(load_scenario("braess"), "sc-tap", task)

    assert flows == pytest.approx([4, 2, 2, 2, 4])
    assert column(run, "toll") == pytest.approx([0] * 5, abs=1e-9)


def test_default_caps_are_just_above_the_optimum(solve):
    # The optimum has 3 on the outer links. Within 3.15, the middle route can take 0.3.
    flows = solve(load_scenario("braess"), "sc-tap", "sc-ue")[1]

    assert flows == pytest.approx([3.15, 2.85, 0.3, 2.85, 3.15])


def test_a_network_with_nothing_to_cap(solve):
    free = affine_scenario([(1, 2, 0, 0), (1, 2, 1, 0)], {(1, 2): 3})

    assert solve(free, "sc-tap", "sc-ue")[1] == pytest.approx([3, 0])


@pytest.mark.parametrize(
    ("tolls", "reason"),
    [
        ([0, -1, 0, 0], "link 2 (3 -> 2) has the toll -1"),
        ([0, np.nan, 0, 0], "has the toll nan"),
        ([3, 0, 0, 0], "link 1 (1 -> 3) has the toll 3, but no cap"),
    ],
)
def test_wrong_tolls_are_refused(wide, tolls, reason):
    assert reason in certify(wide, FlowsAndTolls([4, 4, 6, 6], tolls), FOUR)["reason"]


def test_a_huge_toll_on_a_full_bridge_hides_nothing():
    scenario = affine_scenario([(1, 3, 1, 0), (3, 2, 1, 1), (3, 2, 1, 1)], {(1, 2): 4})
    lopsided = FlowsAndTolls([4, 4, 0], [2.0**80, 0, 0])

    assert certify(scenario, lopsided, 'sc-ue[caps={"1":4}]')["metrics"]["capped_gap"] > 16 / 24


def test_swapped_trips_are_refused_by_the_bound_under_its_tolls():
    # The fake's objective, 4.71, is above the 3 of the plain equilibrium, and it has no excess. The
    # idle links make the network too large for a linear programme.
    links = [(1, 3, 1, 1), (2, 4, 1, 1), (1, 4, 2.5, 0), (2, 3, 2.5, 0)]
    links += [(1, 3, 2.5, 1), (2, 4, 2.5, 1)]
    scenario = affine_scenario([*links, *[(8, 9, 0, 0)] * 2500], {(1, 3): 1, (2, 4): 1})
    flows, tolls = np.pad([[0.1, 0.1, 0.9, 0.9], [1.4, 1.4, 0, 0]], ((0, 0), (0, 2502)))
    scorer = load_task('sc-ue[caps={"1":0.1,"2":0.1}]').prepare(scenario, TaskContext()).scorer
    fake = scorer.accept(FlowsAndTolls(flows, tolls))

    early, final = scorer.score(fake), scorer.score_final(fake)

    assert (early.evidence, early.metrics["capped_gap"]) == ("audited", pytest.approx(0))
    assert "below the optimum" in final.reason


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ('sc-ue[caps={"2":4,"4":5.9}]', "(?s)no flows can serve.*Raise caps"),
        ("sc-ue[factor=0.9]", "factor=0.9, no flows can serve"),
        ("sc-ue[basis=capacity]", "basis=capacity and factor=1.05, no flows can serve"),
        ('sc-ue[caps={"9":4}]', "caps does not fit .* no link '9'"),
        ('sc-ue[caps={"2":4},factor=2]', "caps replaces basis and factor"),
        ('sc-ue[caps={"2":0}]', "caps"),
        ("sc-ue[factor=0]", "factor"),
    ],
)
def test_impossible_caps_are_refused_by_name(wide, task, message):
    with pytest.raises(InputError, match=message):
        load_task(task).check(wide)


@public
def test_feasibility_agrees_with_a_linear_programme():
    scenario = load_scenario("siouxfalls")
    network, trips = scenario.network, scenario.demand.matrix()
    incidence = np.eye(24)[network.head].T - np.eye(24)[network.tail].T
    conserve = sparse.hstack([sparse.kron(sparse.eye(24), incidence), np.zeros((24 * 24, 1))])
    share = np.column_stack([np.tile(np.eye(76), 24), -network.capacity])
    ending = (trips - np.diag(trips.sum(axis=1))).ravel()
    least = linprog([0] * 24 * 76 + [1], share, np.zeros(76), conserve, ending).fun

    load_task(f"sc-ue[basis=capacity,factor={1.002 * least}]").check(scenario)
    with pytest.raises(InputError, match="no flows can serve"):
        load_task(f"sc-ue[basis=capacity,factor={0.998 * least}]").check(scenario)


@public
@pytest.mark.parametrize(("name", "gap"), [("siouxfalls", 1e-9), ("winnipeg", 1e-3)])
def test_public_networks_have_caps_that_bind(solve, name, gap):
    assert solve(load_scenario(name), "sc-tap", "sc-ue", gap)[0]["metrics"]["toll_revenue"] > 0


def test_a_folder_of_ones_own(wide, tmp_path):
    (tmp_path / "link_flows.csv").write_text("link_id,flow\n1,4\n2,4\n3,6\n4,6\n")
    with pytest.raises(InputError, match="needs the tolls"):
        certify(wide, tmp_path, FOUR)

    (tmp_path / "tolls.csv").write_text("Tolls\n\nLink ID;Toll\n2;3,0\n")
    assert certify(wide, tmp_path, FOUR)["metrics"]["capped_gap"] < 1e-14
