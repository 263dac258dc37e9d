"""The lineage gate, the honesty rule, warm starts, unmeasured axes and the stochastic track."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from tabench import (
    Budget,
    Capabilities,
    Demand,
    InputError,
    Instance,
    ScenarioInfo,
    Score,
    TrainingCard,
    is_honest,
    load_scenario,
    run_experiment,
)
from tabench.road.network import LINK_VALUES
from tabench.static.scorer import FlowScorer
from tabench.static.tasks import UserEquilibriumTask

FEW = Budget(iterations=5)


def disguised(scenario, rng):
    """Renumber nodes, links and zones, rename them all, and nudge the demand."""
    network, demand = scenario.network, scenario.demand
    nodes, links, zones = map(rng.permutation, (network.n_nodes, network.n_links, network.n_zones))
    place = np.argsort(nodes)
    other = replace(
        network,
        node_ids=np.arange(nodes.size) + 900,
        through=network.through[nodes],
        zone_ids=np.arange(zones.size) + 500,
        zone_nodes=place[network.zone_nodes[zones]],
        tail=place[network.tail[links]],
        head=place[network.head[links]],
        **{name: getattr(network, name)[links] for name in LINK_VALUES},
    )
    trips = Demand.from_matrix(other.zone_ids, demand.matrix()[zones][:, zones] * (1 + 1e-12))
    return replace(scenario, network=other, demand=trips, info=ScenarioInfo("new", family="new"))


@pytest.mark.parametrize("seed", range(20))
def test_the_gate_knows_a_scenario_in_disguise_and_allows_unseen_demands(random_scenario, seed):
    rng = np.random.default_rng(seed)
    seen = random_scenario(rng, nodes=15)
    factors = rng.uniform(0.9, 1.1, seen.demand.trips.size)
    unseen = replace(seen, demand=seen.demand.scaled(factors))
    strict, split = TrainingCard.of([seen]), TrainingCard.of([seen], split="unseen_demands")

    assert "same network and demand" in split.overlap(disguised(seen, rng))
    assert "this network" in strict.overlap(disguised(unseen, rng))
    assert split.overlap(unseen) is None
    assert strict.overlap(random_scenario(rng, nodes=15)) is None


def test_a_family_is_closed_unless_a_checkable_split_opens_it():
    braess, roads = load_scenario("braess"), load_scenario("tworoute")
    sibling = replace(roads, info=ScenarioInfo("sibling", family="braess"))
    by_name = Capabilities(paradigm="static_ue", trained_on=["Braess"]).trained_on

    assert "family" in by_name.overlap(sibling)
    assert "family" in TrainingCard.of([braess]).overlap(sibling)
    assert TrainingCard.of([braess], split="unseen_topologies").overlap(sibling) is None
    with pytest.raises(ValidationError, match="needs fingerprints"):
        TrainingCard(families=["braess"], split="unseen_demands")


def test_training_cost_has_its_own_columns(guesser):
    card = TrainingCard.of([load_scenario("braess")], seconds=120, sp_calls=4000)

    table = run_experiment("tworoute", guesser(trained_on=card), FEW, macroreps=1).table

    row = table.to_pylist()[-1]
    assert (row["training_seconds"], row["training_sp_calls"], row["sp_calls"]) == (120, 4000, None)


@pytest.mark.parametrize(
    ("claimed", "certified", "honest"),
    [
        (1e-15, 0.9, False),
        (1e-6, 1e-4, False),
        (1e-2, 1e-4, False),
        (1e-6, None, False),
        (9.0, 0.9, True),  # TSTT 10 and SPTT 1.
        (1.23e-4, 1.2345e-4, True),
        (-2e-16, 3e-15, True),
        (None, 0.5, None),
        (float("nan"), 0.5, None),
    ],
)
def test_the_honesty_rule(claimed, certified, honest):
    assert is_honest(claimed, certified) is honest


def test_an_axis_without_a_count_is_unmeasured_and_its_budget_says_so(model, averages):
    def black_box(scenario, rng, trace):
        trace.record([4, 4, 0, 0])

    budget = Budget(iterations=5, sp_calls=9)
    box, metered = run_experiment("tworoute", [model(black_box), averages()], budget).runs

    assert (box["sp_calls"], box["unenforced"]) == (None, ["iterations", "sp_calls"])
    assert (metered["sp_calls"], metered["unmeasured"]) == (5, ["engine_evals"])
    assert metered["unenforced"] == metered["declared"] == []


def test_a_warm_start_is_shared_labelled_and_audited(averages, guesser, tmp_path):
    (tmp_path / "tworoute.csv").write_text("link_id,flow\n1,2.5\n2,2.5\n3,1.5\n4,1.5\n")
    models, once = [averages(), averages(decay=0.999), guesser()], Budget(iterations=1)

    warm = run_experiment("tworoute", models, once, warm_start=tmp_path / "{scenario}.csv").runs
    [cold] = run_experiment("tworoute", averages(), once).runs
    [same] = run_experiment("tworoute", averages(), once, warm_start=[2.5, 2.5, 1.5, 1.5]).runs

    # A step of about 1/1000 moves at most 0.0026 vehicles from the equilibrium.
    assert all(run["metrics"]["flow_rmse"] < 0.0026 for run in warm[:2])
    assert warm[0]["warm_start"] == warm[1]["warm_start"] == same["warm_start"] is not None
    assert warm[0]["contest"] == warm[1]["contest"] != cold["contest"]
    assert (warm[2]["status"], warm[2]["reason"]) == ("skipped", "it takes no warm start.")
    with pytest.raises(InputError, match="no feasible warm start"):
        run_experiment("tworoute", averages(), once, warm_start=[1, 1, 1, 1])


def test_default_counts_of_macroreplications(averages, guesser):
    models = [averages(), guesser(), guesser("wild", seedable=False)]

    runs = run_experiment("tworoute", models, Budget(iterations=1)).runs

    assert [(run["track"], run["seedable"]) for run in runs] == (
        [("deterministic", True)] + [("stochastic", True)] * 10 + [("stochastic", False)] * 30
    )


@pytest.mark.parametrize(("common", "distinct"), [(True, 3), (False, 6)])
def test_common_random_numbers_can_be_switched_off(guesser, common, distinct):
    runs = run_experiment(
        "tworoute", [guesser("a"), guesser("b")], FEW, macroreps=3, common_random_numbers=common
    ).runs

    assert len({run["metrics"]["tstt"] for run in runs}) == distinct


class NoisyScorer(FlowScorer):
    def score_final(self, output):
        return Score({"relative_gap": self.noise}, "sampled")


class NoisyTask(UserEquilibriumTask):
    """Its final score is uniform on [0, 1], with the standard deviation 1 / sqrt(12)."""

    track = "stochastic"
    leaks: bool = False

    def prepare(self, scenario, context):
        instance = super().prepare(scenario, context)
        scorer = NoisyScorer(instance.scorer.certificate)
        scorer.noise = context.evaluation_streams(shared=True).stream().uniform()
        demand = scenario.demand.scaled(1 + scorer.noise * self.leaks)
        return Instance(replace(instance.problem, demand=demand), scorer)


def test_post_evaluations_use_new_samples(averages):
    grid = {"macroreps": 1, "post_evaluations": 100}

    [run] = run_experiment("tworoute", averages(), FEW, tasks=NoisyTask(), **grid).runs

    error = 1 / 12**0.5 / 10
    assert run["post_evaluation"]["mean"] == pytest.approx(0.5, abs=3 * error)
    assert run["post_evaluation"]["standard_error"] == pytest.approx(error, rel=0.2)
    with pytest.raises(InputError, match="draws its problem from the evaluation streams"):
        run_experiment("tworoute", averages(), FEW, tasks=NoisyTask(leaks=True), **grid)
