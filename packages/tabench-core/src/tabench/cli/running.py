"""The command `run`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabench.cli.output import JsonFlag, print_json
from tabench.cli.results import print_plan, print_runs
from tabench.errors import InputError
from tabench.specs import split_list

if TYPE_CHECKING:
    from tabench.harness.cell import Cell


def _names(what: str) -> Any:
    return typer.Option(metavar="NAME", help=f"{what} Repeat it, or give a comma list.")


def option(text: str, *names: str, metavar: str | None = None) -> Any:
    """Declare an option whose help states its own default."""
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def run(
    scenario: Annotated[list[str] | None, _names("A name, YAML card or folder.")] = None,
    model: Annotated[list[str] | None, _names("A model, such as 'msa[decay=0.8]'.")] = None,
    task: Annotated[list[str] | None, _names("A task; by default each model's own.")] = None,
    level: Annotated[list[str] | None, _names("A data level; by default the task's.")] = None,
    suite: Annotated[
        str | None, option("A suite. Other options replace its settings.", metavar="NAME_OR_YAML")
    ] = None,
    iterations: Annotated[int | None, option("Limit on iterations.")] = None,
    sp_calls: Annotated[float | None, option("Limit on shortest-path sweeps.")] = None,
    engine_evals: Annotated[int | None, option("Limit on engine evaluations.")] = None,
    seconds: Annotated[float | None, option("Limit on the model's own time.")] = None,
    target_gap: Annotated[float | None, option("Stop at this certified gap.")] = None,
    warm_start: Annotated[
        str | None, option("Start all models from these flows or this run.", metavar="PATH")
    ] = None,
    macroreps: Annotated[int | None, option("Runs of each stochastic cell [10].")] = None,
    post_evaluations: Annotated[
        int | None, option("Score each stochastic task's output again on this many new samples.")
    ] = None,
    crn: Annotated[
        bool | None, option("Give all models the same random numbers [yes].", "--crn/--no-crn")
    ] = None,
    seed: Annotated[int | None, option("The root of all random streams [0].")] = None,
    threads: Annotated[int | None, option("Threads for each run [1].")] = None,
    jobs: Annotated[int, option("Runs at the same time [1].")] = 1,
    scheduler: Annotated[str | None, option("Run on this cluster.", metavar="URL")] = None,
    timeout: Annotated[
        float | None,
        option("End a run after this many seconds with no new iteration [600 without --seconds]."),
    ] = None,
    in_process: Annotated[bool, option("Use no workers, for debugging.", "--in-process")] = False,
    dry_run: Annotated[bool, option("List the runs and skips; run none.", "--dry-run")] = False,
    out: Annotated[
        Path | None, option("Store each run in this folder, and resume from it.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run models on scenarios, and certify their results.

    With no options, it compares the installed models on the scenarios that need no download.
    """
    from tabench.harness.workers.pool import warm_up

    if not (in_process or dry_run or scheduler):
        warm_up(threads or 1)

    from tabench.contracts.budget import Budget
    from tabench.loading import validated

    limits = {"iterations": iterations, "sp_calls": sp_calls, "engine_evals": engine_evals}
    budget = validated(
        Budget, limits | {"seconds": seconds, "target_gap": target_gap}, "the budget"
    )
    given = {
        **{
            "scenarios": split_names(scenario),
            "models": split_names(model),
            "tasks": split_names(task),
        },
        **{"levels": split_names(level), "budget": None if budget == Budget() else budget},
        **{"macroreps": macroreps, "seed": seed, "threads": threads, "warm_start": warm_start},
        **{"common_random_numbers": crn, "post_evaluations": post_evaluations},
    }
    with stdout_to_stderr():
        cells = _cells(suite, {k: v for k, v in given.items() if v not in (None, [])}, dry_run)
        if dry_run:
            from tabench.harness.suites import dry_run as describe

            runs = describe(cells)
        else:
            from tabench.harness.dispatch import run_cells

            runs = run_cells(
                cells, out, jobs=jobs, scheduler=scheduler, timeout=timeout, in_process=in_process
            ).runs
    if as_json:
        print_json(runs)
    elif dry_run:
        print_plan(runs)
    else:
        print_runs(runs, {cell.labels["task"]: cell.task for cell in cells}, out)
    if any(run["reason"] and run["status"] != "skipped" for run in runs):
        raise typer.Exit(1)


def _cells(suite: str | None, given: dict[str, Any], dry_run: bool) -> list[Cell]:
    from tabench.harness.plan import plan, skip_reason, usable, usable_models
    from tabench.loading import load_source

    if suite is not None:
        from tabench.harness.suites import suite_cells

        return suite_cells(suite, **given)
    named = given.pop("models", None)
    chosen = given.pop("scenarios", None)
    scenarios = chosen or usable("scenarios", lambda name: load_source(name).light)
    if not (named or chosen):
        given.setdefault("macroreps", 2)  # A tour of everything should be short.
    cells = plan(scenarios, named or usable_models(), **given)
    if not chosen:  # Nobody asked for a road model on a transit network.
        cells = [c for c in cells if isinstance(c.scenario, c.task.scenario_type)] or cells
    if dry_run:
        return cells
    if all(map(skip_reason, cells)):
        names = cells[0].labels
        raise InputError(
            "model '{model}' cannot run task '{task}' on '{scenario}': ".format(**names)
            + f"{skip_reason(cells[0])}",
            remedy=f"See the models that can: tabench list models --task '{names['task']}'",
        )
    return [cell for cell in cells if named or not skip_reason(cell)]


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep whatever plugins print, even from compiled code, out of the JSON."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def split_names(given: list[str] | None) -> list[str]:
    """Return the names of a repeated option. A path may have a comma in it."""
    return [
        name
        for text in given or []
        for name in ([text] if os.path.exists(text) else split_list(text))  # noqa: PTH110
    ]
