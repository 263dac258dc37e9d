"""The baselines: their flows, their work and their declarations."""

from typing import ClassVar

import numpy as np
import pytest
from matplotlib.figure import Figure
from tabench import (
    Budget,
    Capabilities,
    InputError,
    ShortestPaths,
    TrafficAssignmentModel,
    TrainingCard,
    load_manifests,
    load_model,
    load_scenario,
    recertify,
    run_experiment,
)
from tabench_estimation import OdDraws
from tabench_intervention import hooks, models

CLOSURE = "intervention[change=closure,links=3,perturbation=0]"


def run(model, task=CLOSURE, budget=None, levels="full-od", **more):
    options = {"tasks": task, "levels": levels, "macroreps": 1, "in_process": True}
    return run_experiment("braess", model, budget, **options, **more).runs


class Guess(TrafficAssignmentModel):
    """A stand-in estimator: each iteration costs two calls, and its draws have the mean 8."""

    capabilities: ClassVar = Capabilities(paradigm="estimation", inputs=("prior_od",))

    def solve(self, scenario, budget, rng, trace):
        paths = ShortestPaths(scenario.scenario, trace)
        for _ in trace.iterations():
            paths.least_cost(np.ones(5)), paths.least_cost(np.ones(5))
            trace.record(OdDraws([[7.0], [9.0]]))
        return trace.result()


class Halves(TrafficAssignmentModel):
    """A stand-in engine, which splits the trips evenly and declares its work."""

    capabilities: ClassVar = Capabilities(paradigm="static_ue")

    def solve(self, scenario, budget, rng, trace):
        trace.declare(iterations=2, engine_evals=1)
        trace.record(np.full(scenario.network.n_links, scenario.demand.interzonal_total / 2))
        return trace.result()


@pytest.fixture
def stand_ins(monkeypatch):
    known = {"guess": Guess(), "halves": Halves()}
    monkeypatch.setattr(models, "load_model", lambda name: known.get(name) or load_model(name))
    return load_model("estimate-assign[estimator=guess,assignment=halves]")


def test_with_the_true_demand_the_baselines_have_no_skill_and_all(tmp_path):
    still, moved = run(["no-change[gap=1e-12]", "estimate-assign[gap=1e-12]"], out=tmp_path)

    assert still["metrics"]["flow_rmse"] == pytest.approx(1.264911, abs=1e-6)
    assert still["metrics"]["skill"] == pytest.approx(0, abs=1e-6)
    assert moved["metrics"]["skill"] == pytest.approx(1)
    assert [again["differences"] for again in recertify(tmp_path)] == [[], []]


def test_the_figure_sets_predicted_moves_against_true_ones(tmp_path):
    run("no-change", out=tmp_path)
    given = load_scenario("braess"), load_manifests(tmp_path), {"no-change": "red"}

    [figure] = hooks.tabench_report_figures("intervention", *given, lambda *_: Figure()).values()

    true, predicted = np.asarray(figure.axes[0].collections[0].get_offsets()).T
    assert true == pytest.approx([-1, 1, -2, 1, -1])
    assert predicted == pytest.approx(np.zeros(5), abs=1e-3)


def test_logit_travellers_are_predicted_by_the_logit_model_alone():
    logit = "assignment=sue-logit-newton,gap=1e-10,assignment_task=sue-logit[theta=0.1]"

    right, wrong = run(
        [f"estimate-assign[{logit}]", "estimate-assign"],
        "intervention[truth=sue,theta=0.1,perturbation=0]",
    )

    assert right["metrics"]["flow_rmse"] < 1e-8
    assert wrong["metrics"]["flow_rmse"] > 1e-2


def test_exact_counts_correct_a_stale_prior():
    levels = ["stale-prior", "link-counts[noise=exact,coverage=1]"]

    prior, fitted = run(["estimate-assign", "estimate-assign[estimator=spiess]"], levels=levels)

    assert fitted["metrics"]["flow_rmse"] < 1e-2 < prior["metrics"]["flow_rmse"]


@pytest.mark.parametrize(
    ("budget", "work"),
    [(Budget(iterations=10), (5 + 2, 10, 1)), (Budget(sp_calls=7), (2 + 2, 3, 1))],
)
def test_both_stages_are_charged_and_share_the_budget(stand_ins, budget, work):
    [result] = run(stand_ins, budget=budget)

    assert (result["iterations"], result["sp_calls"], result["engine_evals"]) == work
    assert result["metrics"]["flow_rmse"] == pytest.approx(np.sqrt(4 / 5))  # 4 for 3, on 4 links.


def test_declarations_are_carried_over(stand_ins, monkeypatch):
    braess, other = load_scenario("braess"), load_scenario("tworoute")
    assert stand_ins.declaration().deterministic
    cards = {
        Guess: TrainingCard.of([other], split="unseen_demands", seconds=2),
        Halves: TrainingCard(families=("braess",), seconds=3),
    }
    for model, card in cards.items():
        more = {"trained_on": card, "deterministic": model is Guess, "seedable": model is Guess}
        monkeypatch.setattr(model, "capabilities", model.capabilities.model_copy(update=more))

    declared = stand_ins.declaration()

    assert (declared.deterministic, declared.seedable) == (False, False)
    assert declared.trained_on.seconds == 5
    assert "family" in declared.trained_on.overlap(braess)
    assert "this scenario" in declared.trained_on.overlap(other)


@pytest.mark.parametrize(
    ("factors", "words"),
    [
        ("estimator=bfw", "'bfw' is no estimator"),
        ("assignment=prior", "'prior' does not assign"),
        ("assignment_task=sue-logit", "in the task 'sue-logit'"),
        ("estimator=priro", "prior"),
    ],
)
def test_stages_of_the_wrong_kind_are_refused(factors, words):
    with pytest.raises(InputError, match=words):
        load_model(f"estimate-assign[{factors}]")
