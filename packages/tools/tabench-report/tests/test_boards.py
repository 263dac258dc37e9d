"""What is pooled, ranked and tied, on runs whose numbers are chosen by hand."""

import random
from math import inf

import pytest
from tabench_report import Options, stored, tables
from tabench_report.boards import make_boards
from tabench_report.charts import make_charts
from tabench_report.ranking import Ranking
from tabench_report.runs import load_runs


def boards(folder, **options):
    return make_boards(load_runs(folder), Options(**options))


def standings(folder, axis="sp_calls", target=1e-4):
    [board] = boards(folder)
    return {each.model: each for each in Ranking(board).standings(axis, target)}


def rows(folder, axis="sp_calls"):
    [board] = boards(folder)
    table = tables.ranking_table(board, Ranking(board), axis, board.target)
    return {
        row[1].text: {head.text: cell.text for head, cell in zip(table.headings, row, strict=True)}
        for row in table.rows
    }


def chart(folder, kind, **wanted):
    [board] = boards(folder)
    wanted = {"kind": kind, "axis": "iterations", "target": 1e-4} | wanted
    [found] = [c for c in make_charts(board, Ranking(board)) if wanted.items() <= vars(c).items()]
    return {series.model: series for series in found.series}


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"track": "stochastic"}, "stochastic track"),
        ({"task": "other"}, "other"),
        ({"levels": "counts"}, "counts"),
        ({"budget": {"iterations": 7}}, "iterations 7"),
        ({"warm_start": "abc"}, "warm start"),
        ({"seed": 3}, "seed 3"),
    ],
)
def test_other_terms_get_a_table_of_their_own(store, tmp_path, change, shown):
    store(tmp_path, "a", "x", [0.1])
    store(tmp_path, "b", "x", [0.1], **change)

    titles = {tuple(board.models): board.title for board in boards(tmp_path)}

    assert shown in titles[("b",)]
    assert shown not in titles[("a",)]


def test_each_scenario_may_have_its_own_budget_and_the_report_says_so(store, tmp_path):
    store(tmp_path, "a", "x", [1e-5], [10], budget={"iterations": 100})
    store(tmp_path, "a", "y", [1e-5], [10], budget={"iterations": 20})

    assert "Budgets differ" in next(iter(tables.notes(boards(tmp_path)[0])))
    assert chart(tmp_path, "cdf-solvability")["a"].x.tolist() == [0.1, 0.5]


def test_failed_censored_and_late_runs_stay_in_the_denominator(store, tmp_path):
    store(tmp_path, "a", "v", [0.1, 1e-5])
    store(tmp_path, "a", "w", [], status="failed", reason="it raised")
    store(tmp_path, "a", "x", [0.1], status="timeout", reason="too slow")
    store(tmp_path, "a", "y", [0.1, None], reason="unbalanced", evidence="infeasible")
    store(tmp_path, "a", "z", [0.1, 1e-9], [1, 101])

    own = standings(tmp_path)["a"]
    reasons = tables.reason_table(load_runs(tmp_path))

    assert (own.solved, own.censored, own.mean_work, own.final) == (0.2, 0.6, inf, inf)
    assert chart(tmp_path, "data-profile")["a"].y.tolist() == [0.2]
    assert [row[-1].text for row in reasons.rows] == ["it raised", "too slow", "unbalanced"]


def test_the_order_is_share_solved_then_work_then_final_score(store, tmp_path):
    for model, gap, work in [("a", 1e-3, 1), ("b", 1e-9, 8), ("c", 1e-5, 2), ("d", 1e-6, 2)]:
        store(tmp_path, model, "x", [gap], [work])
        store(tmp_path, model, "y", [gap / 100], [4 * work])

    ranked = standings(tmp_path)

    assert list(ranked) == ["d", "c", "b", "a"]
    assert (ranked["b"].mean_work, ranked["b"].final) == pytest.approx((16, 1e-10), rel=1e-9, abs=0)
    assert ranked["b"].solved_interval is None


@pytest.mark.parametrize(
    ("gaps", "terms"),
    [
        ((3e-16, -1e-15, 9e-13), {}),
        ((1e-9, 1e-7, 9e-7), {"budget": {"target_gap": 1e-6}}),
        ((1e-9, 1e-7, 9e-6), {"manifest": {"scoring": {"noise_floor": 1e-5}}}),
    ],
)
def test_scores_below_the_floor_tie(store, tmp_path, gaps, terms):
    for model, gap in zip("abcd", (*gaps, 2e-5), strict=True):
        store(tmp_path, model, "x", [gap], **terms)

    assert [each.rank for each in standings(tmp_path).values()] == [1, 1, 1, 4]


def test_an_unmeasured_model_is_not_ranked_on_that_axis(store, tmp_path):
    store(tmp_path, "solver", "x", [1e-5], [9])
    store(tmp_path, "net", "x", [1e-5], unmeasured=["sp_calls", "engine_evals"])

    assert list(standings(tmp_path)) == ["solver"]
    assert list(standings(tmp_path, "calibrated_time")) == ["net", "solver"]
    assert "unmeasured" in rows(tmp_path)["net"]["Remarks"]
    assert boards(tmp_path)[0].axis == "iterations"
    assert "engine_evals" not in boards(tmp_path)[0].measured


def test_skipping_a_hard_scenario_earns_no_rank(store, tmp_path):
    for model in "abc":
        store(tmp_path, model, "easy", [1e-5])
    for model in "ab":
        store(tmp_path, model, "hard", [0.1])
    store(tmp_path, "c", "hard", [], status="skipped", reason="too large")

    assert list(standings(tmp_path)) == ["a", "b"]
    assert rows(tmp_path)["c"]["Remarks"] == "not ranked: no certified run on hard"


def test_flags_costs_and_results_without_a_certificate_are_shown(store, tmp_path):
    store(tmp_path, "a", "x", [0.1], evidence="audited", honest=False, training_seconds=3600.0)
    store(tmp_path, "b", "x", [None])

    shown = rows(tmp_path)

    assert [shown["a"][column] for column in ("Evidence", "Own gap", "Training seconds")] == [
        *("audited", "differs in 1", "3,600")
    ]
    assert [shown["b"][c] for c in ("Rank", "No certificate", "Censored", "Final gap")] == [*"–10–"]


def test_anchors_normalise_a_score_with_no_true_zero(store, tmp_path):
    store(tmp_path, "a", "x", [12.0], manifest={"scoring": {"anchors": {"best": 10, "start": 30}}})
    store(tmp_path, "a", "y", [5.0], manifest={"scoring": {"anchors": {"best": 9, "start": 9}}})

    assert standings(tmp_path, target=0.2)["a"].final == pytest.approx(0.1)
    assert "not clearly worse than the best: y" in " ".join(tables.notes(boards(tmp_path)[0]))


def test_negative_scores_are_ranked_without_logarithms(store, tmp_path):
    store(tmp_path, "a", "x", [-3.0])
    store(tmp_path, "b", "x", [-5.0])

    assert [(s.model, s.final) for s in standings(tmp_path).values()] == [("b", -5), ("a", -3)]


@pytest.mark.parametrize(("gap", "target"), [(1e-9, 1e-4), (1e-3, 1e-2), (0.5, 1e-2)])
def test_the_default_target_is_one_that_a_run_reaches(store, tmp_path, gap, target):
    store(tmp_path, "a", "x", [gap])

    assert boards(tmp_path)[0].target == target


def test_a_difference_is_paired(store, tmp_path):
    for macrorep, work in enumerate([2, 4, 8, 16, 32]):
        for model in "ab":
            store(tmp_path, model, "x", [1e-5], [work], macrorep=macrorep, track="stochastic")

    alone, paired = chart(tmp_path, "data-profile")["b"], chart(tmp_path, "difference")["b"]

    # The count solved by 8 is binomial (5, 0.6): below 1 in 1% of resamples, and 5 in 8%.
    assert (alone.low[2], alone.y[2], alone.high[2]) == (0.2, 0.6, 1.0)
    assert {*paired.low, *paired.y, *paired.high} == {0}


def test_reordering_and_reloading_change_nothing(store, tmp_path):
    rng = random.Random(0)
    runs = [
        ((model, scenario, [10 ** rng.uniform(-7, 0) for _ in range(5)]), macrorep)
        for model in "abc"
        for scenario in "xy"
        for macrorep in range(3)
    ]
    texts = set()
    for folder in (tmp_path / "first", tmp_path / "second"):
        for run, macrorep in rng.sample(runs, len(runs)):
            store(folder, *run, macrorep=macrorep, track="stochastic")
        loaded = load_runs(folder)
        for order in (loaded, loaded[::-1]):
            [board] = make_boards(order, Options())
            record = stored.board_record(board, rank := Ranking(board), make_charts(board, rank))
            texts.add(stored.profiles_json([record]))

    assert len(texts) == 1


def test_an_audited_checkpoint_reaches_no_new_decade(store, tmp_path):
    proofs = ["audited", "audited", "witnessed"]
    store(tmp_path, "honest", "x", [0.1, 1e-5, 1e-6], proofs=["audited", *["witnessed"] * 2])
    store(tmp_path, "early fake", "x", [0.0, 0.0, 1e-6], proofs=proofs)
    store(tmp_path, "stalled", "x", [0.0, 0.0, 0.1], proofs=proofs)
    store(
        tmp_path, "refused", "x", [0.0, 0.0, None], proofs=[*proofs[:2], "infeasible"], reason="no"
    )

    found = {model: (s.rank, s.median_work) for model, s in standings(tmp_path).items()}

    assert found == {
        "honest": (1, 2),
        "early fake": (2, 3),
        "stalled": (3, inf),
        "refused": (4, inf),
    }
    assert "only audited" in " ".join(tables.notes(*boards(tmp_path)))
