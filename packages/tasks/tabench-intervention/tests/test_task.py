"""Changes, truths and scores, against algebra."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from tabench import (
    CostConfig,
    InputError,
    RngBundle,
    Scorer,
    TaskContext,
    Truth,
    Turns,
    affine_scenario,
    load_level,
    load_scenario,
    load_task,
    with_junctions,
)
from tabench_estimation import truth_streams
from tabench_intervention import Change


def prepared(factors, scenario="braess", levels=("full-od",), seed=0):
    task = load_task(f"intervention[{factors}]")
    scenario = load_scenario(scenario) if isinstance(scenario, str) else scenario
    task.require(scenario)
    return task.prepare(scenario, TaskContext(tuple(map(load_level, levels)), seed))


def scorer_of(factors, scenario="braess"):
    scorer = prepared(f"perturbation=0,{factors}", scenario).scorer
    return lambda flows: scorer.score_final(scorer.accept(flows))


def test_closing_the_middle_link_of_braess():
    score = scorer_of("change=closure,links=3")

    new, old = score([3, 3, 0, 3, 3]).metrics, score([4, 2, 2, 2, 4]).metrics

    assert (new["flow_rmse"], new["signed_gap"]) == pytest.approx((0, 0), abs=1e-8)
    assert (new["skill"], new["audit_passed"]) == pytest.approx((1, 1))
    assert (new["tstt"], old["tstt"]) == pytest.approx((6 * 83, 6 * 92))
    assert old["flow_rmse"] == pytest.approx(1.264911, abs=1e-6)
    assert old["flow_nrmse"] == pytest.approx(1.264911 / 2.4, abs=1e-6)
    assert old["tstt_error"] == pytest.approx(9 / 83)
    assert (old["skill"], old["audit_passed"]) == pytest.approx((0, 0), abs=1e-8)


@pytest.mark.parametrize(
    ("factors", "scenario", "new"),
    [
        (f"change=demand,factor={8 / 6}", "braess", np.array([56, 48, 8, 48, 56]) / 13),
        ("links=4", "tworoute", [3.1, 3.1, 0.9, 0.9]),  # 2 + f = 1.5 + 4 (4 - f)
        ("change=toll,links=2,toll=1.5", "tworoute", [2, 2, 2, 2]),  # 3.5 + f = 1.5 + 2 (4 - f)
    ],
)
def test_the_new_flows_are_those_of_algebra(factors, scenario, new):
    metrics = scorer_of(factors, scenario)(new).metrics

    assert (metrics["flow_rmse"], metrics["signed_gap"]) == pytest.approx((0, 0), abs=1e-8)


def test_a_new_toll_is_no_part_of_the_total_cost():
    metrics = scorer_of("change=toll,links=2,toll=1.5", "tworoute")([2, 2, 2, 2]).metrics

    assert metrics["tstt"] == pytest.approx(2 * 4 + 2 * 5.5)


@pytest.mark.parametrize("weight", [0, 0.5])
def test_a_toll_adds_its_cost_and_wakes_no_other(weight):
    roads = load_scenario("tworoute")
    network = replace(roads.network, toll=np.full(4, 7.0))
    before = replace(roads, network=network, costs=CostConfig(toll_weight=weight))

    after = Change(links=np.array([1]), toll=3).apply(before)

    assert after.link_cost(np.ones(4)) - before.link_cost(np.ones(4)) == pytest.approx([0, 3, 0, 0])


def test_a_shift_scales_the_trips_of_its_zones_once():
    trips = {(1, 2): 1.0, (2, 3): 2.0, (3, 4): 4.0}
    line = affine_scenario([(1, 2, 1, 1), (2, 3, 1, 1), (3, 4, 1, 1)], trips)

    change = load_task("intervention[change=demand,zones=[1,2],factor=3]").change_of(line)

    assert change.apply(line).demand.trips.tolist() == [3, 6, 4]


@pytest.mark.parametrize(
    "factors",
    ["", "change=closure,count=2", "change=toll,links=[a,b]", "change=demand,zones=7"],
)
@pytest.mark.parametrize("truth", ["ue", "sue"])
def test_the_example_of_any_factors_is_the_truth(factors, truth):
    task = load_task(f"intervention[truth={truth},{factors}]")
    [example] = task.examples()
    scorer = task.prepare(example.scenario, TaskContext((load_level("full-od"),))).scorer

    assert scorer.score(scorer.accept(example.good)).metrics["flow_nrmse"] < 1e-8


def test_logit_travellers_also_make_the_earlier_counts():
    levels = ("full-od", "link-counts[noise=exact,links=[2]]")

    problem = prepared("truth=sue,perturbation=0", "tworoute", levels).problem

    assert problem.before.counts.mean == pytest.approx([2.2990959494])


def test_hidden_costs_make_both_the_counts_and_the_new_flows():
    levels = ("full-od", "link-counts[noise=exact,coverage=1]")
    instance = prepared("truth=perturbed,perturbation=0,factor=1", "tworoute", levels)
    before = instance.problem.before

    metrics = instance.scorer.score(before.counts.mean).metrics

    assert before.scenario.hash == load_scenario("tworoute").hash
    assert abs(before.counts.mean[0] - 2.5) > 0.01
    assert metrics["flow_rmse"] < 1e-8
    assert metrics["skill"] is metrics["affected_rmse"] is None  # Nothing moves.


def test_only_unique_flows_are_scored_and_only_moved_ones_are_affected():
    # Two equal constant links, then 1 + x beside 1 + y, then a link that all must use.
    links = [(1, 2, 1, 0), (1, 2, 1, 0), (2, 3, 1, 1), (2, 3, 1, 1), (3, 4, 1, 1)]
    score = scorer_of("links=3", affine_scenario(links, {(1, 4): 6}))

    for tie in ([6, 0], [1, 5]):
        assert score([*tie, 2, 4, 6]).metrics["flow_rmse"] == pytest.approx(0, abs=1e-8)
    wrong = score([3, 3, 2.5, 3.5, 9])
    assert wrong.reason is None
    assert wrong.metrics["audit_passed"] == 0
    assert wrong.metrics["flow_rmse"] == pytest.approx(math.sqrt(9.5 / 3))
    near = [wrong.metrics[f"affected_{name}"] for name in ("rmse", "nrmse", "skill")]
    assert near == pytest.approx([0.5, 0.5 / 3, 0.5])
    for value in (-1, math.nan, 1e300):
        assert "link 5 (3 -> 4)" in score([3, 3, 2, 4, value]).reason


def test_a_closure_obeys_turn_rules():
    links = [(1, 2, 1, 1), (1, 2, 1, 1), (2, 3, 1, 1), (2, 3, 1, 1), (1, 3, 2, 2)]
    roads = affine_scenario(links, {(1, 3): 6})
    turns = Turns(np.array([False, True, False]), np.array([0, 1]), np.array([2, 3]), np.zeros(2))
    ruled = replace(roads, network=with_junctions(roads.network, turns))

    metrics = scorer_of("change=closure,links=1", ruled)([0, 3, 0, 3, 3]).metrics

    assert (metrics["flow_rmse"], metrics["audit_passed"]) == pytest.approx((0, 1), abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_the_rule_keeps_every_route_and_ignores_the_numbers_of_trips(seed):
    rng = np.random.default_rng(seed)
    pairs = [(n, n % 8 + 1) for n in range(1, 9)] + [*rng.integers(1, 9, (12, 2)).tolist()]
    links = [(a, b, rng.uniform(1, 5), 1.0) for a, b in pairs if a != b]
    ring = affine_scenario(links, {(a, b): 1.0 for a in range(1, 9) for b in range(1, 9)})
    other = replace(ring, demand=ring.demand.scaled(rng.uniform(0.1, 100, 64)))
    task = load_task("intervention[change=closure,count=3]")

    after = task.change_of(ring).apply(ring)

    assert task.change_of(other).hash == task.change_of(ring).hash
    assert after.network.n_links == len(links) - 3
    load_task("ue").check(after)


@pytest.mark.parametrize(
    ("factors", "words"),
    [
        ("change=closure,links=[1,2]", r"link 1 \(1 -> 3\), link 2 .* OD pair 1 -> 2 no route"),
        ("change=closure,count=4", "count is 4, but 3 links"),
        ("links=9", "no link '?9"),
        ("change=demand,zones=3", "no zone '?3"),
        ("change=closure,factor=0.5", "only with change=capacity or demand"),
        ("theta=2", "only with truth=sue"),
        ("links=1,count=2", "not both"),
    ],
)
def test_bad_changes_are_refused_by_name(factors, words):
    with pytest.raises(InputError, match=words):
        prepared(factors)


def test_the_order_of_ids_is_no_factor():
    assert load_task("intervention[links=[2,1]]") == load_task('intervention[links=["1",2,2]]')


def test_nothing_that_a_model_is_handed_leads_to_the_truth():
    truths = []

    class Onlooker(TaskContext):
        def observe(self, truth):
            truths.append(truth)
            return super().observe(truth)

    task, seed = load_task("intervention[truth=perturbed]"), 7_654_321_987
    context = Onlooker(tuple(map(load_level, task.default_levels)), seed)
    instance = task.prepare(load_scenario("braess"), context)
    [truth], handed = truths, (instance.problem, RngBundle.from_seed(seed))
    met = []

    class Walker(pickle.Pickler):
        def persistent_id(self, part):
            met.append(part)

    class Sink:
        data = b""

        def write(self, chunk):
            self.data += bytes(chunk)

    Walker(sink := Sink()).dump(handed)

    true, streams = truth.scenario, [truth_streams(context), context.evaluation_streams()]
    streams.append(RngBundle.from_seed(seed, 0, "observation"))
    numbers = [true.demand.trips, true.network.capacity, true.network.free_flow_time]
    numbers += [truth.flows, instance.scorer._new]
    assert instance.problem.before.prior.tobytes() in sink.data  # The search does find numbers.
    assert not any(value.tobytes() in sink.data for value in np.concatenate(numbers) if value)
    assert not any(bundle.key.encode() in sink.data for bundle in streams)
    assert not any(isinstance(x, Truth | Scorer | TaskContext | np.random.Generator) for x in met)
    assert seed not in [x for x in met if isinstance(x, int)]
    assert instance.problem.before.scenario.info.built_by is None
