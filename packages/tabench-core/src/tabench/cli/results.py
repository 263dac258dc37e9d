"""The readable forms of results."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tabench.cli.output import number, print_table, printable

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from tabench.contracts.task import Task

Run = dict[str, Any]


def print_runs(runs: list[Run], tasks: Mapping[str, Task], out: Path | None) -> None:
    """Print one table for each task and track, then the reasons for what has no score."""
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        if run["status"] != "skipped":
            groups.setdefault((run["task"], run["track"]), []).append(run)
    for (task, track), group in groups.items():
        print(f"Task {printable(task)}, {track} track")
        _print_group(group, tasks[task])
        print()
    for run in runs:
        if run["reason"]:
            state = run["evidence"] if run["status"] == "ok" else run["status"]
            print(printable(f"{run['model']} on {run['scenario']}: {state}: {run['reason']}"))
    if any(run["declared"] for run in runs):
        print("* Declared by the model, not metered.")
    print(f"Results are in {out}" if out else "Nothing was stored; --out DIR keeps the results.")


def print_certificate(result: Run) -> None:
    """Print the verdict on one output."""
    rows = [(key, result[key]) for key in ("scenario", "task", "evidence")]
    rows += [(name, number(value)) for name, value in result["metrics"].items()]
    print_table(["certificate", printable(result["model"])], rows)
    if result["reason"]:
        print(f"\nRefused: {printable(result['reason'])}")


def _print_group(runs: list[Run], task: Task) -> None:
    metrics = [m.name for m in task.metrics if m.headline or m.name == task.ranking]
    always = ("iterations", "sp_calls")
    counts = [
        c for c in ("macrorep", *always, "engine_evals") if c in always or any(r[c] for r in runs)
    ]
    scenarios = list(dict.fromkeys(run["scenario"] for run in runs))

    def rank(run: Run) -> tuple[int, bool, float]:
        value = run["metrics"][task.ranking]
        return scenarios.index(run["scenario"]), value is None or bool(run["reason"]), value or 0.0

    rows = [
        [
            run["scenario"],
            run["model"],
            run["evidence"] if run["status"] == "ok" else run["status"],
            *(_count(run, name) for name in counts),
            run["wall_seconds"] and f"{run['wall_seconds']:.3f}",
            *(number(run["metrics"][name]) for name in metrics),
        ]
        for run in sorted(runs, key=rank)
    ]
    numbers = [*counts, "seconds", *metrics]
    print_table(["scenario", "model", "evidence", *numbers], rows, numbers=numbers)


def _count(run: Run, name: str) -> str | None:
    return (
        None if run[name] is None else f"{round(run[name], 1):g}{'*' * (name in run['declared'])}"
    )
