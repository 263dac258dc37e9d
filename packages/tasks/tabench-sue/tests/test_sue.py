"""The certificates and solvers, against closed forms and the flows that they must not reward."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, ndtr
from tabench import (
    Budget,
    InputError,
    TaskContext,
    Turns,
    affine_scenario,
    certify,
    load_scenario,
    load_task,
    read_link_flows,
    run_experiment,
    with_junctions,
)
from tabench_sue import LogitLoading, LogitProblem

TWO_ROUTES = load_scenario("tworoute")
# At free flow node 2 is nearer than node 3, so the way round by 3 is efficient only in a queue.
DETOUR = affine_scenario([(1, 2, 1, 1), (1, 3, 2.5, 0), (3, 2, 0.1, 0)], {(1, 2): 2})


def split(f):
    return np.array([f, f, 4 - f, 4 - f])


def scorer_of(task, scenario=TWO_ROUTES, **context):
    return load_task(task).prepare(scenario, TaskContext(**context)).scorer


def score(scorer, flows):
    return scorer.score(scorer.accept(flows))


@pytest.fixture
def solve(tmp_path):
    def solve(scenario, model, task, iterations=100):
        budget = Budget(iterations=iterations)
        options = {"tasks": task, "macroreps": 1, "out": tmp_path, "in_process": True}
        [run] = run_experiment(scenario, model, budget, **options).runs
        assert run["status"] == "ok", run["reason"]
        return read_link_flows(run["folder"], scenario), run

    return solve


@pytest.mark.parametrize(("model", "error"), [("sue-logit", 1e-5), ("sue-logit-newton", 1e-10)])
@pytest.mark.parametrize(("theta", "flow"), [(0.5, 2.2990959494), (1, None)])
def test_logit_fixed_point_of_two_routes(solve, model, error, theta, flow):
    flow = flow or brentq(lambda f: 4 * expit(theta * (7.5 - 3 * f)) - f, 0, 4)
    flows, run = solve(TWO_ROUTES, model, f"sue-logit[theta={theta}]")
    assert flows == pytest.approx(split(flow), abs=error)
    assert run["metrics"]["relative_gap"] > 1e-3


def test_user_equilibrium_is_not_logit_equilibrium():
    result = certify(TWO_ROUTES, split(2.5), task="sue-logit")
    assert result["metrics"]["residual"] == pytest.approx(0.5)
    assert result["metrics"]["relative_gap"] == pytest.approx(0)


@pytest.mark.parametrize("theta", [0.01, 1, 100])
def test_braess_has_one_equilibrium_for_every_theta(theta):
    scorer = scorer_of(f"sue-logit[theta={theta}]", load_scenario("braess"))
    assert score(scorer, [4, 2, 2, 2, 4]).metrics["residual"] < 1e-10


def test_the_moving_set_can_have_no_fixed_point():
    loading = LogitLoading(LogitProblem.of(DETOUR, theta=1, efficient="moving"))
    direct = np.arange(0, 201) / 100
    loads = np.array([loading.load([1 + v, 2.5, 0.1])[0] for v in direct])
    assert (loads[direct <= 1.5] == 2).all()
    assert (loads[direct > 1.5] < 1.05).all()
    scorer = scorer_of("sue-logit[theta=1,efficient=moving]", DETOUR)
    residuals = [score(scorer, [v, 2 - v, 2 - v]).metrics["residual"] for v in [*direct, 1.500001]]
    assert min(residuals) == pytest.approx(0.675, abs=1e-4)


def test_newton_declines_the_moving_set():
    task = "sue-logit[efficient=moving]"
    [run] = run_experiment(DETOUR, "sue-logit-newton", tasks=task, in_process=True).runs
    assert run["status"] == "skipped"
    assert "efficient=moving" in run["reason"]


def test_large_theta_gives_user_equilibrium_on_the_efficient_links(solve):
    sharp = "sue-logit[theta=1e5]"
    assert solve(TWO_ROUTES, "sue-logit-newton", sharp)[0] == pytest.approx(split(2.5), abs=1e-5)
    assert solve(DETOUR, "sue-logit-newton", sharp)[0] == pytest.approx([2, 0, 0])
    flows, _ = solve(DETOUR, "sue-logit", "sue-logit[theta=1e5,efficient=moving]", 1000)
    assert flows == pytest.approx([1.6, 0.4, 0.4], abs=3e-3)  # 1 + v = 2.6


def test_small_beta_gives_user_equilibrium(solve):
    flows, _ = solve(TWO_ROUTES, "sue-probit-msa", "sue-probit[beta=1e-8,draws=2]", 1000)
    assert flows == pytest.approx(split(2.5), abs=5e-3)


def test_probit_fixed_point_of_two_routes(solve):
    f = brentq(lambda f: 4 * ndtr((7.5 - 3 * f) / np.sqrt(0.35)) - f, 0, 4)
    assert f == pytest.approx(2.4443574168, abs=1e-10)
    scorer = scorer_of("sue-probit[draws=6400]")
    metrics, tie = score(scorer, split(f)).metrics, scorer.provenance()["noise_floor"]
    assert metrics["noise_floor"] == pytest.approx(0.01945, rel=0.02)
    assert metrics["residual"] < tie < 4 * 0.01945
    # At user equilibrium the routes tie, so each is loaded with 2, and four links are 0.5 out.
    wrong = score(scorer, split(2.5)).metrics
    assert wrong["residual"] == pytest.approx(0.5, abs=0.1)
    assert wrong["standard_error"] == pytest.approx(2 / np.sqrt(6400), rel=0.02)
    flows, run = solve(TWO_ROUTES, "sue-probit-msa", "sue-probit[draws=6400]", 2000)
    assert flows == pytest.approx(split(f), abs=0.04)
    assert (
        json.loads(Path(run["folder"], "manifest.json").read_text())["scoring"]["noise_floor"]
        == tie
    )


def test_the_noise_floor_is_the_mean_residual_of_the_equilibrium():
    scorers = (scorer_of("sue-probit[draws=200]", seed=seed) for seed in range(60))
    scores = [score(scorer, split(2.4443574168)).metrics for scorer in scorers]
    residual, floor = (np.mean([s[name] for s in scores]) for name in ("residual", "noise_floor"))
    assert residual == pytest.approx(floor, rel=0.3)  # Three standard errors.


def test_the_sample_is_pinned_across_macroreplications_but_not_seeds():
    first, second, other = (
        score(scorer_of("sue-probit", **context), split(2.4)).metrics
        for context in ({}, {"macrorep": 3}, {"seed": 1})
    )
    assert first == second != other


SWAP = [(1, 3, 1, 0), (2, 4, 1, 0), (1, 4, 1, 0), (2, 3, 1, 0)]
LOOP = [(1, 2, 1, 0), (2, 1, 1, 0), (1, 3, 1, 0), (3, 1, 1, 0)]
SHORT_CUT = [(1, 2, 1, 1), (2, 3, 1, 1), (1, 3, 2, 0)]
CENTROID = [(1, 2, 1, 1), (1, 3, 0.5, 0), (3, 2, 0.5, 0)]
INTRAZONAL = [(1, 2, 1, 0), (1, 3, 2, 0), (3, 2, 2, 0)]


@pytest.mark.parametrize("task", ["sue-logit", "sue-probit[draws=100]"])
@pytest.mark.parametrize(
    ("links", "trips", "centroids", "flows", "residual"),
    [
        (SWAP, {(1, 3): 10, (2, 4): 10}, [1, 2, 3, 4], [0, 0, 10, 10], 2),
        (LOOP, {(1, 2): 10, (2, 1): 10}, [], [0, 0, 10, 10], None),
        (SHORT_CUT, {(1, 2): 1, (2, 3): 1}, [], [0, 0, 1], None),
        (CENTROID, {(1, 2): 10}, [1, 2, 3], [0, 10, 10], None),
        (INTRAZONAL, {(1, 2): 10, (1, 1): 1e7}, [], [0, 2.5, 2.5], None),
        ([(1, 2, 1e-7, 0), (2, 1, 1e-7, 0)], {(1, 2): 1, (2, 1): 1}, [], [0, 0], None),
        (INTRAZONAL, {(1, 2): 10}, [], [np.nan, 0, 0], None),
    ],
)
def test_fakes_are_refused_or_score_badly(task, links, trips, centroids, flows, residual):
    result = score(scorer_of(task, affine_scenario(links, trips, centroids=centroids)), flows)
    assert result.metrics["residual"] == pytest.approx(residual)
    assert (result.evidence == "infeasible") == (residual is None)


@pytest.mark.parametrize(
    ("model", "task", "most"),
    [("sue-logit-newton", "sue-logit", 1e-12), ("sue-probit-msa", "sue-probit[beta=1]", 0.4)],
)
def test_turn_rules_are_obeyed_and_scored_on_the_users_links(solve, model, task, most):
    plain = affine_scenario([(1, 2, 1, 1), (1, 2, 2, 1), (2, 3, 4, 1), (2, 3, 3, 1)], {(1, 3): 3})
    ends = np.array([[0, 0, 1], [2, 3, 2]])
    turns = Turns(np.array([False, True, False]), *ends, np.array([0, 0.5, 0]))
    scenario = replace(plain, network=with_junctions(plain.network, turns))
    flows, run = solve(scenario, model, task, 500)
    assert flows.shape == (4,)
    assert run["metrics"]["residual"] < most
    again = certify(scenario, flows, task=task)["metrics"]["residual"]
    assert again == pytest.approx(run["metrics"]["residual"], abs=1e-12)
    assert "banned turn" in certify(scenario, [0, 3, 0, 3], task=task)["reason"]


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("sue-logit[theta=0]", "theta"),
        ("sue-logit[theta=-1]", "theta"),
        ("sue-logit[theta=inf]", "theta"),
        ("sue-logit[efficient=all]", "efficient"),
        ("sue-probit[beta=0]", "beta"),
        ("sue-probit[draws=1]", "draws"),
        ("sue-probit[draws=1000000000]", "draws"),
    ],
)
def test_meaningless_parameters_are_refused_by_name(task, name):
    with pytest.raises(InputError, match=name):
        load_task(task).check(TWO_ROUTES)


def test_parameters_are_hashed():
    tasks = ["sue-logit", "sue-logit[theta=1]", "sue-logit[efficient=moving]"]
    tasks += ["sue-probit", "sue-probit[beta=1]"]
    problems = [load_task(task).prepare(TWO_ROUTES, TaskContext()).problem for task in tasks]
    assert len({problem.hash for problem in [TWO_ROUTES, *problems]}) == 6


@pytest.mark.parametrize(("efficient", "calls"), [("frozen", 11), ("moving", 20)])
def test_loadings_are_charged_as_shortest_path_calls(solve, efficient, calls):
    _, run = solve(TWO_ROUTES, "sue-logit", f"sue-logit[efficient={efficient}]", 10)
    assert run["sp_calls"] == calls
