"""The readable forms of results."""

from __future__ import annotations

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

from tabench.cli.output import number, print_fitted, print_table, printable

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from pathlib import Path

    from tabench.contracts.task import Task

Run = dict[str, Any]


def print_runs(runs: list[Run], tasks: Mapping[str, Task], out: Path | None) -> None:
    """Print one table for each task and track, then the notes and reasons."""
    made = [run for run in runs if run["status"] != "skipped"]
    several_levels = {
        task for task, same in _grouped(made, "task") if len(_grouped(same, "levels")) > 1
    }
    for (task, levels, track), group in _grouped(made, "task", "levels", "track"):
        seen = f" on {levels}" if (task,) in several_levels else ""
        for (warm,), same in _grouped([r | {"warm": bool(r["warm_start"])} for r in group], "warm"):
            print(printable(f"Task {task}{seen}, {track} track{', warm start' * warm}"))
            _print_group(same, tasks[task])
            print()
    notes = (f"{run['model']} on {run['scenario']}: {note}" for run in runs for note in _notes(run))
    for note, count in Counter(notes).items():
        print(printable(note) + f" ({count} runs)" * (count > 1))
    if any(run["declared"] for run in runs):
        print("* Declared by the model, not metered.")
    print(f"Results are in {out}" if out else "Nothing was stored; --out DIR keeps the results.")


def print_plan(runs: list[Run]) -> None:
    """Print the cells of a dry run, with the macroreplications of each on one line."""
    labels = ("scenario", "task", "levels", "model", "track")
    rows = []
    for key, (run, *others) in _grouped(runs, *labels, "contest"):
        budget = ", ".join(f"{axis}={limit:g}" for axis, limit in run["budget"].items() if limit)
        warm = ", warm start" * bool(run["warm_start"])
        planned = run["status"] == "planned"
        terms = budget + warm if planned else f"skipped: {run['reason']}"
        rows.append([*key[:-1], (1 + len(others)) * planned, terms])
    print_table([*labels, "runs", "budget"], rows, numbers=["runs"])
    count = Counter(run["status"] for run in runs)
    print(f"\n{count['planned']} to run, {count['skipped']} skipped.")


def _grouped(runs: list[Run], *keys: str) -> list[tuple[tuple[Any, ...], list[Run]]]:
    groups: dict[tuple[Any, ...], list[Run]] = {}
    for run in runs:
        groups.setdefault(tuple(run[key] for key in keys), []).append(run)
    return list(groups.items())


def _notes(run: Run) -> Iterator[str]:
    if run["reason"]:
        yield f"{run['evidence'] if run['status'] == 'ok' else run['status']}: {run['reason']}"
    if run["honest"] is False:
        yield "the gap that it reported differs from the certified one."
    if run["unenforced"]:
        axes = " and ".join(run["unenforced"])
        yield f"its {axes} are unmeasured, so it could not be held to that budget."
    if not run["seedable"] and run["track"] != "deterministic" and run["status"] != "skipped":
        yield "it takes no seed, so its runs cannot be repeated or paired."


def _print_group(runs: list[Run], task: Task) -> None:
    def score(run: Run) -> float:
        value = run["metrics"][task.ranking]
        return math.inf if value is None or run["reason"] else value

    # Each row is a model's median run, with censored runs counted as the worst.
    shown: list[Run] = [
        sorted(same, key=score)[(len(same) - 1) // 2]
        | {"scored": f"{sum(score(run) < math.inf for run in same)}/{len(same)}"}
        for _, same in _grouped(runs, "contest", "model")
    ]
    contests = {key[0]: place for place, (key, _) in enumerate(_grouped(runs, "contest"))}
    shown.sort(key=lambda run: (contests[run["contest"]], score(run)))
    metrics = [m.name for m in task.metrics if m.headline or m.name == task.ranking]
    columns = {
        "scored": [run["scored"] if len(shown) < len(runs) else None for run in shown],
        **{name: [number(run["metrics"][name]) for run in shown] for name in metrics},
        "post_evaluated": [number((run["post_evaluation"] or {}).get("mean")) for run in shown],
        **{
            c: [_count(run, c) for run in shown] for c in ("iterations", "sp_calls", "engine_evals")
        },
        "seconds": [run["wall_seconds"] and f"{run['wall_seconds']:.3f}" for run in shown],
        "training_seconds": [number(run["training_seconds"]) for run in shown],
    }
    always = ("iterations", "sp_calls", "seconds", *metrics)
    numbers = [name for name, values in columns.items() if name in always or any(values)]
    rows = [
        [
            *(run["scenario"], run["model"]),
            run["evidence"] if run["status"] == "ok" else run["status"],
            *(columns[name][row] for name in numbers),
        ]
        for row, run in enumerate(shown)
    ]
    headings = ["scenario", "model", "evidence", *numbers]
    print_fitted(headings, rows, numbers=numbers, keys=2, fold="iterations")
    if len(shown) < len(runs):
        print("Each row is the median run.")


def _count(run: Run, name: str) -> str | None:
    return (
        None if run[name] is None else f"{round(run[name], 1):g}{'*' * (name in run['declared'])}"
    )
