"""Running a grid of cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from tabench.compiled.threads import use_threads
from tabench.contracts.budget import Budget
from tabench.contracts.level import DataLevel
from tabench.contracts.model import TrafficAssignmentModel
from tabench.contracts.task import Instance, Task
from tabench.harness import records
from tabench.harness.cell import Cell
from tabench.harness.plan import OneOrMore, ScenarioLike, plan, skip_reason
from tabench.harness.progress import RunProgress
from tabench.harness.run import Outcome, run_cell
from tabench.harness.store import prepare_output, write_run


@dataclass(frozen=True)
class Experiment:
    """The results of a grid."""

    runs: list[dict[str, Any]]  # The objects that `--json` prints.
    table: pa.Table  # Every checkpoint.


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
    out: str | PathLike[str] | None = None,
    in_process: bool = False,
) -> Experiment:
    """Run every model on every scenario, and store each run under `out` if that is given.

    The task defaults to each model's paradigm, and the budget to each scenario's. Bad input raises
    `InputError` before any run. A model that fails gets its status and reason, and the others go on.
    """
    cells = plan(
        scenarios,
        models,
        budget,
        tasks=tasks,
        levels=levels,
        macroreps=macroreps,
        seed=seed,
        threads=threads,
    )
    return run_cells(cells, None if out is None else Path(out))


def run_cells(cells: Sequence[Cell], out: Path | None) -> Experiment:
    """Run planned cells in order."""
    if out is not None:
        prepare_output(out)
    runs, tables = [], []
    instances: dict[str, Instance] = {}
    with RunProgress(len(cells)) as progress:
        for cell in cells:
            progress.begin(cell)
            if reason := skip_reason(cell):
                outcome = Outcome("skipped", reason)
            else:
                instance = _instance(cell, instances)
                outcome = run_cell(cell, instance, progress.update)
            table = records.checkpoint_table(cell, outcome)
            folder = None if out is None or outcome.status == "skipped" else out / cell.name
            if folder is not None:
                _store(folder, cell, instance, outcome, table)
            runs.append(records.summary(cell, outcome) | {"folder": folder and str(folder)})
            tables.append(table)
            progress.end()
    return Experiment(runs, pa.concat_tables(tables, promote_options="default"))


def _instance(cell: Cell, latest: dict[str, Instance]) -> Instance:
    if cell.instance_key not in latest:
        latest.clear()
        with use_threads(cell.threads):
            latest[cell.instance_key] = cell.task.prepare(cell.scenario, cell.context)
    return latest[cell.instance_key]


def _store(folder: Path, cell: Cell, instance: Instance, outcome: Outcome, table: pa.Table) -> None:
    def write_output(draft: Path) -> None:
        if outcome.checkpoints:
            instance.scorer.write(outcome.output, draft)

    manifest = records.manifest(cell, outcome, instance.scorer.provenance())
    write_run(folder, manifest, table, write_output)
