"""Running a grid or a suite from Python."""

from os import PathLike
from pathlib import Path
from typing import Any

from tabench.contracts.budget import Budget
from tabench.contracts.level import DataLevel
from tabench.contracts.model import TrafficAssignmentModel
from tabench.contracts.task import Task
from tabench.harness.dispatch import run_cells
from tabench.harness.ledger import Experiment
from tabench.harness.plan import OneOrMore, ScenarioLike, plan
from tabench.harness.suites import suite_cells
from tabench.harness.workers.pool import warm_up


def run_experiment(
    scenarios: OneOrMore[ScenarioLike],
    models: OneOrMore[str | TrafficAssignmentModel],
    budget: Budget | None = None,
    *,
    tasks: OneOrMore[str | Task] = (),
    levels: OneOrMore[str | DataLevel] = (),
    macroreps: int | None = None,
    seed: int = 0,
    threads: int = 1,
    warm_start: object = None,
    common_random_numbers: bool = True,
    post_evaluations: int = 0,
    out: str | PathLike[str] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    in_process: bool = False,
) -> Experiment:
    """Run every model on every scenario. With `out`, store each run there, and reuse those it has.

    The task defaults to each model's paradigm, and the budget to each scenario's. Bad input raises
    `InputError` before any run. A model that fails gets its status and reason; the others go on.
    Models run in worker processes, on copies of themselves; `in_process` is for debugging.
    """
    if not (in_process or scheduler):
        warm_up(threads)
    cells = plan(
        scenarios,
        models,
        budget,
        tasks=tasks,
        levels=levels,
        macroreps=macroreps,
        seed=seed,
        threads=threads,
        warm_start=warm_start,
        common_random_numbers=common_random_numbers,
        post_evaluations=post_evaluations,
    )
    folder = None if out is None else Path(out).expanduser()
    return run_cells(
        cells, folder, jobs=jobs, scheduler=scheduler, timeout=timeout, in_process=in_process
    )


def run_suite(
    suite: str | PathLike[str], *, out: str | PathLike[str] | None = None, **options: Any
) -> Experiment:
    """Run an installed suite or a YAML file. Arguments of `run_experiment` replace its settings."""
    running = ("jobs", "scheduler", "timeout", "in_process")
    how = {name: options.pop(name) for name in running if name in options}
    folder = None if out is None else Path(out).expanduser()
    return run_cells(suite_cells(suite, **options), folder, **how)
