"""The commands `run` and `certify`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabench.cli.output import JsonFlag, print_json
from tabench.cli.results import print_certificate, print_plan, print_recertified, print_runs
from tabench.errors import InputError
from tabench.specs import split_list

if TYPE_CHECKING:
    from tabench.harness.cell import Cell


def _names(what: str) -> Any:
    return typer.Option(metavar="NAME", help=f"{what} Repeat it, or give a comma list.")


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


def run(
    scenario: Annotated[list[str] | None, _names("A name, YAML card or folder.")] = None,
    model: Annotated[list[str] | None, _names("A model, such as 'msa[decay=0.8]'.")] = None,
    task: Annotated[list[str] | None, _names("A task; by default each model's own.")] = None,
    level: Annotated[list[str] | None, _names("A data level; by default the task's.")] = None,
    suite: Annotated[
        str | None, _option("A suite. Other options replace its settings.", metavar="NAME_OR_YAML")
    ] = None,
    iterations: Annotated[int | None, _option("Limit on iterations.")] = None,
    sp_calls: Annotated[float | None, _option("Limit on shortest-path sweeps.")] = None,
    engine_evals: Annotated[int | None, _option("Limit on engine evaluations.")] = None,
    seconds: Annotated[float | None, _option("Limit on the model's own time.")] = None,
    target_gap: Annotated[float | None, _option("Stop at this certified gap.")] = None,
    warm_start: Annotated[
        str | None, _option("Start all models from these flows or this run.", metavar="PATH")
    ] = None,
    macroreps: Annotated[int | None, _option("Runs of each stochastic cell [10].")] = None,
    post_evaluations: Annotated[
        int | None, _option("Score each stochastic task's output again on this many new samples.")
    ] = None,
    crn: Annotated[
        bool | None, _option("Give all models the same random numbers [yes].", "--crn/--no-crn")
    ] = None,
    seed: Annotated[int | None, _option("The root of all random streams [0].")] = None,
    threads: Annotated[int | None, _option("Threads for each run [1].")] = None,
    jobs: Annotated[int, _option("Runs at the same time [1].")] = 1,
    scheduler: Annotated[str | None, _option("Run on this cluster.", metavar="URL")] = None,
    timeout: Annotated[
        float | None,
        _option("End a run after this many seconds with no new iteration [600 without --seconds]."),
    ] = None,
    in_process: Annotated[bool, _option("Use no workers, for debugging.", "--in-process")] = False,
    dry_run: Annotated[bool, _option("List the runs and skips; run none.", "--dry-run")] = False,
    out: Annotated[
        Path | None, _option("Store each run in this folder, and resume from it.")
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
        **{"scenarios": _split(scenario), "models": _split(model), "tasks": _split(task)},
        **{"levels": _split(level), "budget": None if budget == Budget() else budget},
        **{"macroreps": macroreps, "seed": seed, "threads": threads, "warm_start": warm_start},
        **{"common_random_numbers": crn, "post_evaluations": post_evaluations},
    }
    with _stdout_to_stderr():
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


def certify(
    flows: Annotated[
        Path, typer.Argument(help="A file of link flows, a run folder, or a folder of runs.")
    ],
    scenario: Annotated[
        list[str] | None,
        _option("A name, YAML card or folder; by default a run's own.", metavar="NAME"),
    ] = None,
    task: Annotated[
        str | None, _option("The task to score; by default a run's own, or ue.", metavar="NAME")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say how converged flows from any software are, or check stored runs again."""
    from tabench.harness import certify as scoring

    scenarios, one_run = _split(scenario), (flows / "manifest.json").is_file()
    stored = task is None and (one_run or any(flows.glob("*/manifest.json")))
    if not stored and len(scenarios) != 1:
        raise InputError("give the one scenario that these flows are for, with --scenario.")
    with _stdout_to_stderr():
        if stored:
            results = scoring.recertify(flows, scenarios)
        else:
            results = [scoring.certify(scenarios[0], flows, task or "ue")]
    if not results:
        raise InputError("no run here has stored an output.", file=flows)
    if stored and not one_run:
        (print_json if as_json else print_recertified)(results)
    else:
        (print_json if as_json else print_certificate)(results[0])
    if any((r["reason"] and r["status"] == "ok") or r.get("differences") for r in results):
        raise typer.Exit(1)


def _cells(suite: str | None, given: dict[str, Any], dry_run: bool) -> list[Cell]:
    from tabench.harness.plan import plan, skip_reason, usable, usable_models
    from tabench.loading import load_source

    if suite is not None:
        from tabench.harness.suites import suite_cells

        return suite_cells(suite, **given)
    named = given.pop("models", None)
    scenarios = given.pop("scenarios", None) or usable("scenarios", lambda n: load_source(n).light)
    cells = plan(scenarios, named or usable_models(), **given)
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
def _stdout_to_stderr() -> Iterator[None]:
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


def _split(given: list[str] | None) -> list[str]:
    # A path may have a comma in it.
    return [
        name
        for text in given or []
        for name in ([text] if os.path.exists(text) else split_list(text))  # noqa: PTH110
    ]
