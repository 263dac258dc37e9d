import math
import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq, fsolve
from tabench import (
    Budget,
    CallableAdapter,
    Capabilities,
    Demand,
    InputError,
    OriginFlows,
    TaskContext,
    Turns,
    affine_scenario,
    certify,
    load_scenario,
    load_task,
    read_link_flows,
    recertify,
    run_experiment,
    with_junctions,
)
from tabench_elastic import FlowsAndTrips

WIDE = affine_scenario([(1, 3, 1, 0), (3, 2, 1, 1), (1, 4, 1, 0), (4, 2, 2, 1)], {(1, 2): 10})
TEN_MINUS_U = "elastic[form=linear,sensitivity=0.1]"
CROSSING = affine_scenario(
    [(1, 3, 1, 0.1), (2, 4, 1, 0.1), (1, 4, 3, 0.1), (2, 3, 3, 0.1)], {(1, 3): 10, (2, 4): 10}
)
SWAP = [(1, 3, 1, 1), (2, 4, 1, 1), (1, 4, 1, 0), (2, 3, 1, 0)]
CROSSING_PAIRS = [(1, 3), (2, 4), (1, 4), (2, 3)]


def output(scenario, flows, trips):
    origins, destinations = zip(*trips, strict=True)
    table = Demand.from_pairs(scenario.network.zone_ids, origins, destinations, [*trips.values()])
    return FlowsAndTrips(flows, table)


def numerator(result):
    return result["metrics"]["relative_gap"] * result["metrics"]["tstt"]


@pytest.fixture
def solve(tmp_path):
    def solve(scenario, model, task, gap=1e-12):
        budget = Budget(iterations=500, target_gap=gap)
        experiment = run_experiment(
            scenario, model, budget, tasks=task, out=tmp_path, in_process=True
        )
        [run] = experiment.runs
        assert run["status"] == "ok", run["reason"]
        assert experiment.table["relative_gap"].null_count == 0
        return run, read_link_flows(run["folder"], scenario)

    return solve


@pytest.mark.parametrize(("memory", "error"), [(2, 1e-5), (0, 0.1)])
def test_linear_demand_on_two_routes(solve, memory, error):
    run, flows = solve(WIDE, f"fw-elastic[memory={memory}]", TEN_MINUS_U)

    assert flows == pytest.approx([3, 3, 2, 2], abs=error)
    assert run["metrics"]["trips"] == pytest.approx(5, abs=error)


def test_exponential_demand_on_two_routes(solve):
    # Both routes cost u when they carry 2u - 5 trips. The default k is 0.25 / 2.
    u = brentq(lambda u: 2 * u - 5 - 10 * math.exp(-u / 8), 3, 10)

    assert solve(WIDE, "fw-elastic", "elastic")[1][1:3] == pytest.approx([u - 2, u - 3], abs=1e-5)


def test_the_fixed_demand_equilibrium_forgoes_surplus():
    result = certify(WIDE, output(WIDE, [5.5, 5.5, 4.5, 4.5], {(1, 2): 10}), TEN_MINUS_U)

    assert numerator(result) == pytest.approx(28.125)
    assert result["metrics"]["wanted_trips"] == pytest.approx(2.5)


def test_evans_on_crossing_roads(solve):
    flows = solve(CROSSING, "evans", "combined[beta=0.5]")[1]

    assert flows == pytest.approx([6.917388, 6.917388, 3.082612, 3.082612], abs=1e-6)


def test_an_even_spread_has_the_right_totals_only():
    even = output(CROSSING, [5] * 4, dict.fromkeys(CROSSING_PAIRS, 5))

    assert numerator(certify(CROSSING, even, "combined[beta=0.5]")) == pytest.approx(4.804580)


@pytest.mark.parametrize("form", ["linear", "exponential"])
def test_no_sensitivity_gives_the_user_equilibrium(solve, form):
    task = f"elastic[form={form},sensitivity=0]"

    flows = solve(load_scenario("braess"), "fw-elastic", task)[1]
    fewer = certify(WIDE, output(WIDE, [3, 3, 2, 2], {(1, 2): 5}), task)

    assert flows == pytest.approx([4, 2, 2, 2, 4], abs=1e-5)
    assert "OD pair 1 -> 2 has 5 trips, but they are fixed at 10" in fewer["reason"]


@pytest.mark.parametrize("form", ["linear", "exponential"])
def test_the_gap_bounds_the_error_of_the_objective(form):
    k = 0.15  # At costs above 6.7, linear demand is cut off.
    share = {"linear": lambda u: max(0, 1 - k * u), "exponential": lambda u: math.exp(-k * u)}[form]

    def objective(f, g):
        d = f + g
        worth = d - d * d / 20 if form == "linear" else d * (1 - math.log(d / 10))
        return 2 * f + f * f / 2 + 3 * g + g * g / 2 - worth / k

    u = brentq(lambda u: 2 * u - 5 - 10 * share(u), 3, 10)
    task = load_task(f"elastic[form={form},sensitivity={k}]")
    scorer = task.prepare(WIDE, TaskContext()).scorer
    for f, g in np.random.default_rng(0).uniform(0, 7, (30, 2)):
        score = scorer.score(scorer.accept(output(WIDE, [f, f, g, g], {(1, 2): f + g})))

        assert numerator(vars(score)) >= objective(f, g) - objective(u - 2, u - 3) > 0


def test_gravity_with_unequal_totals_agrees_with_a_root_finder(solve):
    rng = np.random.default_rng(1)
    pairs = [(i, j) for i in (1, 2, 3) for j in (1, 2, 3) if i != j]
    a, b, given = rng.uniform(1, 5, 6), rng.uniform(0.1, 0.5, 6), rng.uniform(2, 20, 6)
    links = [(*pair, *cost) for pair, *cost in zip(pairs, a, b, strict=True)]
    scenario = affine_scenario(links, dict(zip(pairs, given, strict=True)), centroids=[1, 2, 3])
    # The totals leave one freedom: more trips one way round the triangle, and fewer the other.
    cycle = np.array([1, -1, -1, 1, 1, -1])
    [x] = fsolve(lambda x: cycle @ (a + b * (d := given + x * cycle) + np.log(d) / 0.3), 0.0)

    assert solve(scenario, "evans", "combined[beta=0.3]")[1] == pytest.approx(given + x * cycle)


def test_a_pair_that_the_totals_leave_empty_is_left_out(solve):
    chain = affine_scenario([(1, 2, 1, 1), (2, 3, 1, 1)], {(1, 2): 1, (2, 3): 1})

    run, flows = solve(chain, "evans", "combined")

    assert flows == pytest.approx([1, 1])
    assert run["metrics"]["relative_gap"] < 1e-12


@pytest.mark.parametrize(("model", "task"), [("fw-elastic", "elastic"), ("evans", "combined")])
def test_free_trips_and_banned_turns(solve, tmp_path, model, task):
    links = [(1, 4, 1, 1), (4, 2, 1, 0), (4, 5, 1, 1), (5, 2, 1, 0), (3, 2, 0, 0)]
    plain = affine_scenario(links, {(1, 2): 2, (3, 2): 4, (3, 3): 9})
    turns = Turns(plain.network.node_ids == 4, np.array([0]), np.array([2]), np.array([0.5]))
    scenario = replace(plain, network=with_junctions(plain.network, turns))

    run, flows = solve(scenario, model, task)

    # A trip from zone 1 costs 3.5 + 2d, and the mean trip 3.5 / 3 at free flow.
    d = brentq(lambda d: d - 2 * math.exp(-0.75 / 3.5 * (3.5 + 2 * d)), 0, 2)
    d = d if task == "elastic" else 2
    assert flows == pytest.approx([d, 0, d, d, 4], abs=1e-6)
    assert [each["differences"] for each in recertify(run["folder"], scenario)] == [[]]


def test_swapped_trips_are_refused_by_the_bound():
    # At the cost 1, each pair wants one trip. They cross over, which balances and has no excess.
    # The idle links make the network too large for a linear programme.
    scenario = affine_scenario([*SWAP, *[(8, 9, 0, 0)] * 2500], {(1, 3): 2, (2, 4): 2})
    fake = output(scenario, np.pad([0, 0, 1, 1], (0, 2500)), {(1, 3): 1, (2, 4): 1})
    task = load_task("elastic[form=linear,sensitivity=0.5]")
    scorer = task.prepare(scenario, TaskContext()).scorer

    early, final = scorer.score(scorer.accept(fake)), scorer.score_final(scorer.accept(fake))

    assert (early.evidence, early.metrics["relative_gap"]) == ("audited", pytest.approx(0))
    assert "below the optimum" in final.reason


def test_a_fake_does_not_reach_a_target():
    # At equal costs the gravity table is even, so this has no gap until its routing is checked.
    scenario = affine_scenario(SWAP, {(1, 3): 2, (2, 4): 2})
    fake = output(scenario, [0, 0, 2, 2], dict.fromkeys(CROSSING_PAIRS, 1))
    declared = Capabilities(paradigm="static_combined", outputs=("flows_and_trips",))
    model = CallableAdapter(lambda scenario, rng: fake, name="fake", capabilities=declared)

    [run] = run_experiment(scenario, model, Budget(target_gap=1e-4), in_process=True).runs

    assert (run["evidence"], run["metrics"]["relative_gap"]) == ("infeasible", None)


def test_trips_that_are_swapped_over_constant_costs_fail_their_witness():
    links = [(*pair, 1, 0) for pair in CROSSING_PAIRS]
    scenario = affine_scenario(links, {(1, 3): 20, (2, 4): 20})
    witness = OriginFlows.from_matrix([[0, 0, 10, 0], [0, 0, 0, 10], [0] * 4, [0] * 4])

    for flows in ([0, 0, 10, 10], witness):
        swapped = output(scenario, flows, {(1, 3): 10, (2, 4): 10})
        result = certify(scenario, swapped, "elastic[form=linear,sensitivity=0.5]")

        assert result["evidence"] == "infeasible"


@pytest.mark.parametrize(
    ("task", "trips", "reason"),
    [
        ("elastic", {(1, 4): 5}, "OD pair 1 -> 4 has trips, but can have none"),
        ("elastic", {(1, 1): 1e7}, "0 trips between zones"),
        ("combined", {(1, 3): 10, (2, 3): 10}, "20 trips end in zone 3, not 10"),
    ],
)
def test_wrong_tables_are_refused(task, trips, reason):
    assert reason in certify(CROSSING, output(CROSSING, [0] * 4, trips), task)["reason"]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("elastic[sensitivity=-1]", "sensitivity"),
        ("elastic[form=linear,sensitivity=0.5]", "sensitivity=0.5, nobody travels"),
        ("elastic[sensitivity=1000]", "sensitivity=1000, nobody travels"),
        ("combined[beta=0]", "beta"),
    ],
)
def test_meaningless_parameters_are_refused_by_name(task, message):
    with pytest.raises(InputError, match=message):
        load_task(task).check(WIDE)


def test_free_trips_give_no_default_scale():
    with pytest.raises(InputError, match="beta has no default"):
        load_task("combined").check(affine_scenario([(1, 2, 0, 0)], {(1, 2): 1}))


def test_a_folder_of_ones_own(tmp_path):
    (tmp_path / "link_flows.csv").write_text("link_id,flow\n1,3\n2,3\n3,2\n4,2\n")
    with pytest.raises(InputError, match="needs the trips"):
        certify(WIDE, tmp_path, TEN_MINUS_U)

    (tmp_path / "trips.csv").write_text("Trips\n\nOrigin;Destination;Trips\n1;2;5,0\n")
    assert certify(WIDE, tmp_path, TEN_MINUS_U)["metrics"]["relative_gap"] < 1e-14

    (tmp_path / "trips.csv").write_text("origin,destination,trips\n1,2,5\n1,7,1\n")
    with pytest.raises(InputError, match=r"line 3: .* no zone '7'"):
        certify(WIDE, tmp_path, TEN_MINUS_U)


@pytest.mark.skipif(not os.environ.get("TABENCH_MIRROR"), reason="TABENCH_MIRROR is not set")
@pytest.mark.parametrize("name", ["siouxfalls", "winnipeg"])
@pytest.mark.parametrize(("model", "task"), [("fw-elastic", "elastic"), ("evans", "combined")])
def test_public_networks(solve, name, model, task):
    run = solve(load_scenario(name), model, task, gap=1e-4)[0]

    assert run["metrics"]["relative_gap"] <= 1e-4
    assert run["evidence"] in ("witnessed", "bounded")
