"""The tables of a report, apart from any file format."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tabench_report.boards import Board, Problem, budget_text, grouped
from tabench_report.curves import quantile
from tabench_report.options import AXES, UNITS
from tabench_report.ranking import Interval, Ranking, Standing
from tabench_report.runs import Run


@dataclass(frozen=True)
class Entry:
    """A cell: what people read, and the exact number behind it."""

    text: str = "–"
    value: float | None = None
    ends: Interval = None
    ends_text: str = ""
    mark: str = ""  # "best", "warning" or "faint"
    model: str | None = None  # The model that the cell names.


@dataclass(frozen=True)
class Table:
    """Rows under headings. The columns from `numbers[0]` up to `numbers[1]` align right."""

    caption: str
    headings: list[Entry]
    rows: list[list[Entry]]
    numbers: tuple[int, int] = (0, 0)


def number(value: float) -> str:
    """Return two or three significant digits, or all of a whole part."""
    if value and not 1e-2 <= abs(value) < 1e7:
        digits, power = f"{value:.1e}".split("e")
        exact = float(f"{value:.0e}") == value
        return f"{digits.removesuffix('.0') if exact else digits}e{int(power)}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ranking_table(board: Board, ranking: Ranking, axis: str, target: float) -> Table:
    """Return the standings, then the models that cannot be ranked, with the reason."""
    standings = {standing.model: standing for standing in ranking.standings(axis, target)}
    runs, rows = grouped(board.runs, lambda run: run.model), []
    for model in [*standings, *(model for model in board.models if model not in standings)]:
        own, standing = runs[model], standings.get(model)
        failed = sum(run.certifiable and math.isinf(run.final) for run in own)
        final = _score(board, *ranking.finals[model]) if model in ranking.finals else Entry()
        rows.append(
            [
                Entry(str(standing.rank), standing.rank) if standing else Entry(),
                Entry(model, model=model),
                *(_solved(standing) if standing else [Entry()] * 3),
                final,
                _count(len(own)),
                _count(failed, "warning"),
                _count(sum(not run.certifiable for run in own), "warning"),
                *(_most(own, cost) for cost in ("training_seconds", "training_sp_calls")),
                _evidence(own),
                _honesty(own),
                Entry("; ".join(_remarks(board, model, own, axis)) or "–"),
            ]
        )
    headings = [
        *("Rank", "Model", f"Solved to {number(target)}"),
        *(f"{statistic} {UNITS[axis]}" for statistic in ("Mean", "Median")),
        *(f"Final {board.score_label}", "Runs", "Censored"),
        *("No certificate", "Training seconds", "Training calls", "Evidence", "Own gap", "Remarks"),
    ]
    optional = (9, 10, 13)  # Columns that are left out when they are empty.
    kept = [i for i in range(14) if i not in optional or any(row[i] != Entry() for row in rows)]
    return Table(
        f"{board.title}. Ranked by {AXES[axis].lower()}, on {len(board.shared)} of "
        f"{len(board.problems)} scenarios.",
        [Entry(headings[i]) for i in kept],
        [[row[i] for i in kept] for row in rows],
        (2, kept.index(11)),
    )


def score_table(board: Board, order: Sequence[str]) -> Table:
    """Return the median final score of each model on each scenario."""

    def entry(problem: Problem, model: str) -> Entry:
        if not problem.scalable:
            return Entry("no scale", mark="warning")
        median = float(quantile(board.finals(problem, model), 0.5))
        score = _score(board, median, None, board.floor(problem.sample))
        audited = any(run.result["evidence"] == "audited" for run in problem.runs[model])
        return Entry(f"{score.text} (audited)", median, mark="warning") if audited else score

    rows = [[entry(p, m) if m in p.certified else None for m in order] for p in board.problems]
    return _by_scenario(board, order, f"Final {board.score_label}", rows)


def time_table(board: Board, order: Sequence[str], axis: str, target: float) -> Table:
    """Return the median solve time of each model on each scenario."""

    def entry(problem: Problem, model: str) -> Entry:
        if not problem.scalable or model not in board.measured[axis]:
            return Entry("unmeasured", mark="faint")
        return _work(float(quantile(problem.solve_times(model, axis, target), 0.5)))

    rows = [[entry(p, m) if m in p.certified else None for m in order] for p in board.problems]
    caption = f"{AXES[axis]} until the {board.score_label} is below {number(target)}"
    return _by_scenario(board, order, caption, rows)


def scenario_table(board: Board) -> Table:
    """Return the terms of each problem."""
    rows = [
        [
            *(problem.name, problem.sample.result["scenario_hash"][:12]),
            budget_text(problem.sample),
            ", ".join(map(str, sorted({len(runs) for runs in problem.runs.values()}))),
            "yes" if problem in board.shared else "no",
        ]
        for problem in board.problems
    ]
    return plain_table("Terms", ["Scenario", "Hash", "Budget", "Runs per model", "Ranked"], rows)


def reason_table(runs: Iterable[Run]) -> Table:
    """Return why runs are censored, failed, skipped or without a certificate."""

    def outcome(run: Run) -> str:
        if run.result["status"] != "ok":
            return run.result["status"]
        return "censored" if run.certifiable else "no certificate"

    counts = Counter(
        (run.model, run.result["scenario"], run.result["task"], outcome(run), run.reason)
        for run in runs
        if run.reason
    )
    rows = [[*key[:4], str(count), key[4]] for key, count in sorted(counts.items())]
    headings = ["Model", "Scenario", "Task", "Outcome", "Runs", "Reason"]
    return plain_table("Runs without a score", headings, rows)


def run_table(runs: Sequence[Run]) -> Table:
    """Return one row for each run, with every certified metric of its last state."""
    fields = (
        *("run", "scenario", "scenario_hash", "task", "levels", "track", "contest", "macrorep"),
        *("status", "evidence", "honest", "reason", "iterations", "sp_calls", "engine_evals"),
        *("wall_seconds", "training_seconds", "training_sp_calls"),
    )
    ordered = sorted(runs, key=lambda run: (run.result["run"], run.model))
    metrics = list(dict.fromkeys(name for run in ordered for name in run.result["metrics"]))
    rows = [
        [run.model, *map(run.result.get, fields), *map(run.result["metrics"].get, metrics)]
        for run in ordered
    ]
    return plain_table("Runs", ["model", *fields, *metrics], rows)


def plain_table(caption: str, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    """Return a table of text and numbers, with no formatting."""

    def entry(value: object) -> Entry:
        exact = value if isinstance(value, float) else None
        return Entry() if value is None else Entry(str(value), exact)

    return Table(caption, [*map(Entry, headings)], [[*map(entry, row)] for row in rows])


def _by_scenario(
    board: Board, order: Sequence[str], caption: str, entries: list[list[Entry | None]]
) -> Table:
    rows = []
    for problem, own in zip(board.problems, entries, strict=True):
        best = min((e.value for e in own if e and e.value is not None), default=math.inf)
        row = [Entry(problem.name)]
        for model, entry in zip(order, own, strict=True):
            absent = Entry("no certificate" if model in problem.runs else "not run", mark="faint")
            wins = entry and entry.value == best < math.inf and not entry.mark
            row.append(Entry(entry.text, best, mark="best") if entry and wins else entry or absent)
        rows.append(row)
    headings = [Entry("Scenario"), *(Entry(model, model=model) for model in order)]
    caption += ", median of the runs" * board.repeated
    return Table(caption, headings, rows, (1, len(headings)))


def _solved(standing: Standing) -> list[Entry]:
    ends = standing.solved_interval
    ends_text = f"[{ends[0]:.0%}, {ends[1]:.0%}]" if ends and ends[0] < ends[1] else ""
    share = Entry(f"{standing.solved:.0%}", standing.solved, ends, ends_text)
    return [share, _work(standing.mean_work, "–"), _work(standing.median_work)]


def _work(work: float, unsolved: str = "unsolved") -> Entry:
    return Entry(number(work), work) if work < math.inf else Entry(unsolved, work, mark="faint")


def _score(board: Board, value: float, ends: Interval, floor: float | None = None) -> Entry:
    if math.isinf(value):
        return Entry("censored", value, mark="warning")
    floor = min(board.floor(p.sample) for p in board.shared) if floor is None else floor
    if math.isclose(value, floor, rel_tol=1e-9):
        return Entry(f"≤ {number(floor)}", floor)
    wide = f"[{number(ends[0])}, {number(ends[1])}]" if ends and ends[0] < ends[1] else ""
    return Entry(number(value), value, ends, wide)


def _count(count: int, mark: str = "") -> Entry:
    return Entry(str(count), count, mark=mark if count else "faint")


def _most(runs: list[Run], cost: str) -> Entry:
    known = [run.result[cost] for run in runs if run.result[cost] is not None]
    if not known and any(run.manifest["capabilities"]["trained_on"] for run in runs):
        return Entry("not stated", mark="warning")
    return Entry(number(max(known)), max(known)) if known else Entry()


def _evidence(runs: list[Run]) -> Entry:
    counts = Counter(run.result["evidence"] for run in runs if run.result["evidence"])
    text = ", ".join(name + f" {n}" * (len(counts) > 1) for name, n in sorted(counts.items()))
    return Entry(text or "–", mark="warning" * bool({"audited", "infeasible"} & set(counts)))


def _honesty(runs: list[Run]) -> Entry:
    flags = Counter(run.result["honest"] for run in runs)
    if flags[False]:
        return Entry(f"differs in {flags[False]}", mark="warning")
    return Entry("agrees") if flags[True] else Entry("none", mark="faint")


def _remarks(board: Board, model: str, runs: list[Run], axis: str) -> Iterable[str]:
    if lacking := [problem.name for problem in board.shared if model not in problem.certified]:
        more = f" and {len(lacking) - 5} more" * (len(lacking) > 5)
        yield f"not ranked: no certified run on {', '.join(lacking[:5])}{more}"
    if model not in board.measured[axis]:
        yield f"not ranked: unmeasured in {AXES[axis].lower()}"
    if any(axis in run.result["declared"] for run in runs):
        yield "its work is declared, not metered"
    if unenforced := sorted({name for run in runs for name in run.result["unenforced"]}):
        yield f"no limit on {', '.join(unenforced)}"
    if board.track != "deterministic" and not all(run.result["seedable"] for run in runs):
        yield "takes no seed"


def notes(board: Board) -> Iterable[str]:
    """Yield what a reader must know before trusting a board's ranking."""
    if len({budget_text(problem.sample) for problem in board.problems}) > 1:
        yield "Budgets differ between scenarios, and are equal within each. See Terms."
    if left := [p.name for p in board.problems if p not in board.shared and p.scalable]:
        yield f"Left out of the ranking, as not every model has a result there: {', '.join(left)}."
    if flat := [problem.name for problem in board.problems if not problem.scalable]:
        yield f"Left out, as the start is not clearly worse than the best: {', '.join(flat)}."
    if any(run.result["evidence"] == "audited" for run in board.runs):
        yield "Audited scores had no reference to check against; wrong answers can pass that audit."
    if any(run.audited and run.result["evidence"] != "audited" for run in board.runs):
        yield (
            "Some checkpoints are only audited. They count only within a decade that a fully "
            "checked state had already reached."
        )
    if board.machines > 1:
        yield "The runs come from several machines, so time is shown only as calibrated time."
    if any(run.scoring.get("noise_floor") for run in board.runs):
        error = max(run.scoring.get("standard_error") or 0 for run in board.runs)
        spread = f" and a standard error of {number(error)}" * bool(error)
        yield f"No interval shows the certificate's noise floor of {number(board.noise)}{spread}."
    if board.options.axis not in (None, board.axis):
        yield f"The axis {board.options.axis} is not available here."
    if board.options.target not in (None, board.target):
        yield f"The target {board.options.target:g} is below the floor at which scores tie."
