"""The commands `run` and `certify`."""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from tabench import plugins
from tabench.cli.output import JsonFlag, print_json
from tabench.cli.results import print_certificate, print_runs
from tabench.errors import InputError
from tabench.specs import split_list


def _names(what: str) -> Any:
    return typer.Option(metavar="NAME", help=f"{what} Repeat it, or give a comma list.")


def run(
    scenario: Annotated[list[str] | None, _names("A name, YAML card or folder.")] = None,
    model: Annotated[list[str] | None, _names("A model, such as 'msa[decay=0.8]'.")] = None,
    task: Annotated[list[str] | None, _names("A task; by default each model's own.")] = None,
    level: Annotated[list[str] | None, _names("A data level; by default the task's.")] = None,
    iterations: Annotated[int | None, typer.Option(help="Limit on iterations.")] = None,
    sp_calls: Annotated[float | None, typer.Option(help="Limit on shortest-path sweeps.")] = None,
    engine_evals: Annotated[int | None, typer.Option(help="Limit on engine evaluations.")] = None,
    seconds: Annotated[float | None, typer.Option(help="Limit on the model's own time.")] = None,
    target_gap: Annotated[float | None, typer.Option(help="Stop at this certified gap.")] = None,
    macroreps: Annotated[int | None, typer.Option(help="Runs of each stochastic cell.")] = None,
    seed: Annotated[int, typer.Option(help="The root of all random streams.")] = 0,
    threads: Annotated[int, typer.Option(help="Threads for each run.")] = 1,
    out: Annotated[Path | None, typer.Option(help="Store each run in this folder.")] = None,
    in_process: Annotated[bool, typer.Option("--in-process", help="Use no workers.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run models on scenarios, and certify their results.

    With no options, it compares the installed models on the scenarios that need no download.
    """
    from tabench.contracts.budget import Budget
    from tabench.harness.experiment import run_cells
    from tabench.harness.plan import plan, skip_reason
    from tabench.loading import load_model, load_source, validated

    limits = {"iterations": iterations, "sp_calls": sp_calls, "engine_evals": engine_evals}
    budget = validated(
        Budget, limits | {"seconds": seconds, "target_gap": target_gap}, "the budget"
    )
    with redirect_stdout(sys.stderr):  # What a model prints must not spoil the JSON.
        cells = plan(
            _split(scenario) or _usable("scenarios", lambda name: load_source(name).light),
            _split(model) or _usable("models", lambda name: not load_model(name).unavailable()),
            budget,
            tasks=_split(task),
            levels=_split(level),
            macroreps=macroreps,
            seed=seed,
            threads=threads,
        )
        if all(map(skip_reason, cells)):
            names = cells[0].labels
            raise InputError(
                "model '{model}' cannot run task '{task}' on '{scenario}': ".format(**names)
                + f"{skip_reason(cells[0])}",
                remedy=f"See the models that can: tabench list models --task '{names['task']}'",
            )
        cells = [cell for cell in cells if model or not skip_reason(cell)]
        runs = run_cells(cells, out).runs
    if as_json:
        print_json(runs)
    else:
        print_runs(runs, {cell.labels["task"]: cell.task for cell in cells}, out)
    if any(run["reason"] and run["status"] != "skipped" for run in runs):
        raise typer.Exit(1)


def certify(
    flows: Annotated[Path, typer.Argument(help="A file of link flows, or a run folder.")],
    scenario: Annotated[str, typer.Option(metavar="NAME", help="A name, YAML card or folder.")],
    task: Annotated[str, typer.Option(metavar="NAME", help="The task to score.")] = "ue",
    as_json: JsonFlag = False,
) -> None:
    """Say how converged flows from any software are."""
    from tabench.harness.certify import certify as score

    result = score(scenario, flows, task)
    (print_json if as_json else print_certificate)(result)
    if result["reason"]:
        raise typer.Exit(1)


def _split(given: list[str] | None) -> list[str]:
    # A path may have a comma in it.
    return [
        name
        for text in given or []
        for name in ([text] if os.path.exists(text) else split_list(text))  # noqa: PTH110
    ]


def _usable(kind: plugins.Kind, wanted: Callable[[str], bool]) -> list[str]:
    """Return the installed names that work without factors, and report the broken ones."""
    from tabench.loading import plugin_class

    names = []
    for name in plugins.installed(kind):
        try:
            plugin_class(kind, name)
        except InputError as error:
            logging.getLogger("tabench").warning("%s", error.cause)
            continue
        with suppress(InputError):
            names += [name] if wanted(name) else []
    if not names:
        raise InputError(f"no {kind} are installed.", remedy="Install one, such as tabench-bfw.")
    return names
