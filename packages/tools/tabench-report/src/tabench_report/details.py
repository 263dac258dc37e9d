"""The figures that plugins, this one included, draw of single scenarios."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from matplotlib.figure import Figure
from tabench import BaseScenario, InputError, hooks, offline

from tabench_report import hookspecs
from tabench_report.boards import Board, Problem
from tabench_report.rebuilding import rebuilt
from tabench_report.runs import Record
from tabench_report.style import Look, new_figure


def detail_figures(
    board: Board, given: Sequence[BaseScenario], looks: Mapping[str, Look], notes: list[str]
) -> Iterator[tuple[str, str, Figure]]:
    """Yield scenario, caption and figure. What cannot be drawn only adds to `notes`."""
    known, most = {scenario.hash: scenario for scenario in given}, board.options.details
    problems = sorted(board.problems, key=lambda p: p.sample.result["scenario_hash"] not in known)
    if len(problems) > most:
        notes.append(f"{most} of {len(problems)} scenarios are drawn; --details N draws more.")
    for problem in problems[:most]:
        stored = problem.sample.manifest["scenario"]
        try:
            with offline():
                scenario = known.get(stored["hash"]) or rebuilt(stored)
        except InputError as error:
            remedy = "Give it with --scenario, or fetch it."
            notes.append(f"{problem.name} is not drawn: {error.cause} {remedy}")
            scenario = None
        arguments = {
            "task": problem.sample.manifest["task"]["name"],
            "scenario": scenario,
            "manifests": _median_runs(problem),
            "colours": {model: look.colour for model, look in looks.items()},
            "new_figure": new_figure,
        }
        for plugin in sorted(_hook().get_hookimpls(), key=lambda plugin: plugin.plugin_name):
            if scenario is None and "scenario" in plugin.argnames:
                continue
            try:
                with offline():
                    figures = plugin.function(*(arguments[name] for name in plugin.argnames))
            except InputError as error:
                notes.append(f"{problem.name} lacks a figure: {error.cause}")
                continue
            for caption, figure in (figures or {}).items():
                yield problem.name, caption, figure


@cache
def _hook() -> Any:
    hooks().add_hookspecs(hookspecs)
    return hooks().hook.tabench_report_figures


def _median_runs(problem: Problem) -> list[Record]:
    ordered = (sorted(runs, key=lambda run: run.final) for runs in problem.runs.values())
    medians = sorted((runs[(len(runs) - 1) // 2] for runs in ordered), key=lambda run: run.final)
    return [run.manifest | {"result": run.result | {"model": run.model}} for run in medians]
