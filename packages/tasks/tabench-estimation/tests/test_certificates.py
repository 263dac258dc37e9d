import gc
import pickle
from dataclasses import replace
from types import FunctionType, ModuleType

import numpy as np
import pytest
from scipy import sparse, stats
from tabench import (
    Budget,
    Capabilities,
    Cell,
    Demand,
    ModelError,
    RngBundle,
    Scorer,
    TaskContext,
    TrafficAssignmentModel,
    Truth,
    affine_scenario,
    load_level,
    load_scenario,
    load_task,
    run_cell,
)
from tabench_estimation import OdDraws, OdEstimate
from tabench_estimation.truth import truth_streams


def prepared(task, scenario, *levels):
    context = TaskContext(tuple(map(load_level, levels)))
    return load_task(task).prepare(scenario, context)


def scored(instance, output):
    return instance.scorer.score_final(instance.scorer.accept(output))


def two_routes(factors=""):
    levels = "stale-prior", "link-counts[links=[1],noise=exact]"
    task = f"estimation[perturbation=0,periods=1000{factors}]"
    return prepared(task, load_scenario("tworoute"), *levels)


def test_point_scores_on_two_routes():
    # Seven trips split 4.5 and 2.5, against the true 2.5 and 1.5.
    metrics = scored(two_routes(), OdEstimate([7], count_rmse=0.5)).metrics

    exact = {"observed_rmse": 2, "observed_floor": 0, "heldout_flow_rmse": 1, "claim_error": -1.5}
    exact |= {"od_rmse": 3 / 2**0.5, "od_nrmse": 1.5 / 2**0.5, "total_demand_error": 0.75}
    assert {name: metrics[name] for name in exact} == pytest.approx(exact, abs=1e-8)
    assert metrics["heldout_floor"] == pytest.approx(1.5**0.5, rel=0.06)
    assert metrics["heldout_rmse"] == pytest.approx(2.5**0.5, rel=0.06)
    assert metrics["assignment_gap"] <= 1e-10
    assert "heldout_crps" not in metrics


def test_draws_are_scored_through_the_assignment_and_stored(tmp_path):
    instance = two_routes(",draws=2")
    draws = instance.scorer.accept(OdDraws([[4], [7]]))
    k = np.arange(30)
    mixture = stats.poisson.pmf(k, [[1.5], [2.5]]).mean(axis=0)

    metrics = instance.scorer.score_final(draws).metrics
    instance.scorer.write(draws, tmp_path)

    expected = stats.poisson.pmf(k, 1.5) @ np.log(mixture)
    assert metrics["heldout_log_likelihood"] == pytest.approx(expected, abs=0.05)
    assert metrics["total_demand_error"] == 0.375
    assert instance.scorer.read(tmp_path).draws.tolist() == [[4], [7]]
    assert sparse.load_npz(tmp_path / "link_counts_incidence.npz")[0, 0] == pytest.approx(0.625)
    masks = np.loadtxt(tmp_path / "sensors.csv", delimiter=",", skiprows=1)[:, 3:]
    assert masks.T.tolist() == [[1, 0, 0, 0], [0, 0, 1, 1]]


def test_what_is_refused():
    instance, zones = two_routes(), np.array([1, 2])

    assert scored(instance, [0]).metrics["observed_rmse"] == pytest.approx(2.5)
    for trips, cause in (([-1e-3], "-0.001"), ([np.inf], "inf"), ([1e300], "times the prior")):
        assert cause in scored(instance, trips).reason
    assert "no route" in scored(instance, Demand.from_matrix(zones, [[0, 4], [1, 0]])).reason
    intrazonal = Demand.from_matrix(zones, [[1e15, 4], [0, 0]])
    assert scored(instance, intrazonal).metrics["od_rmse"] == 0
    for malformed in ([1, 2], "four", OdDraws([[4]])):
        with pytest.raises(ModelError, match="expected numbers of shape"):
            instance.scorer.accept(malformed)


def test_the_anchors_are_the_scores_of_truth_and_prior():
    instance = two_routes()
    ends = {"best": [4], "start": instance.problem.prior}

    expected = {name: scored(instance, x).metrics["heldout_rmse"] for name, x in ends.items()}
    assert instance.scorer.provenance()["anchors"] == pytest.approx(expected)


def corridor(factors, noise):
    """The second link is reached after half a slice, of which the toll is no part."""
    line = affine_scenario([(1, 3, 0.5, 0.05), (3, 4, 3, 0), (4, 2, 1, 0)], {(1, 2): 10})
    line = replace(
        line,
        network=replace(line.network, toll=np.array([7.0, 0, 0])),
        costs=type(line.costs)(toll_weight=1),
    )
    task = f"estimation-dynamic[perturbation=0,profile=[4,6],slice_length=2,{factors}]"
    return prepared(task, line, "stale-prior", f"link-counts[links=[2],noise={noise}]")


def test_half_of_a_slice_is_counted_one_interval_later():
    instance = corridor("extra_intervals=1", "exact")
    problem = instance.problem

    assert problem.stacked().toarray() == pytest.approx(np.array([[1, 0], [1, 1], [0, 1]]) / 2)
    assert problem.counts.mean[:, 0] == pytest.approx([2, 5, 3])
    metrics = scored(instance, [[3], [3]]).metrics
    assert metrics["observed_rmse"] == pytest.approx(((0.25 + 4 + 2.25) / 3) ** 0.5)
    assert metrics["identifiable"] == 1


def test_realised_counts_within_the_day_are_poisson_around_the_lagged_means():
    counts = corridor("extra_intervals=1,periods=1000", "routes").problem.counts.values[..., 0]

    assert counts.mean(axis=0) == pytest.approx([2, 5, 3], abs=0.2)
    assert np.cov(counts.T) == pytest.approx(np.diag([2, 5, 3]), abs=0.6)


def test_the_lags_give_the_counts_that_the_scorer_finds():
    instance = prepared("estimation-dynamic", load_scenario("city"), "stale-prior", "link-counts")
    problem = instance.problem

    errors = problem.stacked() @ problem.prior.ravel() - problem.counts.mean.ravel()
    fit = scored(instance, problem.prior).metrics["observed_mean_rmse"]
    assert fit == pytest.approx(np.sqrt(np.mean(errors**2)))


def reachable(value):
    """Yield all that references lead to, through closures but not through modules or classes."""
    stack, seen = [value], {}
    while stack:
        part = stack.pop()
        if id(part) not in seen and not isinstance(part, type | ModuleType):
            seen[id(part)] = part
            yield part
            if isinstance(part, FunctionType):
                stack += [part.__closure__, part.__defaults__]
            else:
                stack += [*gc.get_referents(part), getattr(part, "base", None)]


class Onlooker(TaskContext):
    def observe(self, truth):
        self.__dict__["truth"] = truth
        return super().observe(truth)


@pytest.mark.parametrize(
    ("name", "more"), [("estimation", ["daily-counts", "trajectories"]), ("estimation-dynamic", [])]
)
def test_nothing_that_an_estimator_is_handed_leads_to_the_truth(name, more):
    handed = []

    class Curious(TrafficAssignmentModel):
        capabilities = Capabilities(paradigm="estimation")

        def solve(self, scenario, budget, rng, trace):
            trace.record(scenario.prior)
            assert not hasattr(trace, "checkpoints")
            offered = [getattr(trace, name) for name in dir(trace)]
            handed.extend([scenario, budget, rng, rng.child("the truth"), trace, offered])
            return trace.result()

    seed, task, public = 987_654_321_987, load_task(name), load_scenario("city")
    levels = tuple(map(load_level, [*task.default_levels, *more]))
    context = Onlooker(levels, seed)
    instance = task.prepare(public, context)
    outcome = run_cell(Cell(public, task, levels, Curious(), Budget(iterations=1), seed), instance)
    truth, held = context.truth, instance.scorer._evidence.heldout
    purposes = [RngBundle.from_seed(seed, 0, p) for p in ("observation", "evaluation")]
    streams = [*purposes, truth_streams(context)]
    streams += [purposes[0].child(",".join(level.provides)) for level in levels]
    arrays = [truth.scenario.demand.trips, public.demand.trips, truth.flows, truth.counts]

    def leaks(value):
        parts = list(reachable(value))
        raw = [x.tobytes() for x in parts if isinstance(x, np.ndarray)]
        raw += [x for x in parts if isinstance(x, bytes)]
        texts = {x for x in parts if type(x) in (str, int)}
        return [
            any(isinstance(x, Truth | Scorer | TaskContext | np.random.Generator) for x in parts),
            any(secret.tobytes() in x for secret in (*arrays, held.values) for x in raw),
            bool(texts & {seed, public.hash, truth.scenario.hash, *(s.key for s in streams)}),
        ]

    assert outcome.status == "ok"
    assert leaks([instance.scorer, context]) == [True] * 3  # The search does find them.
    assert leaks([handed, instance.problem, pickle.dumps(instance.problem)]) == [False] * 3
    assert not {*held.sensors} & {*handed[0].counts.sensors}
