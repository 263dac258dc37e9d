"""Scoring an output that was made elsewhere."""

from os import PathLike
from pathlib import Path
from typing import Any

from tabench.contracts.scenario import BaseScenario
from tabench.contracts.task import Task, TaskContext
from tabench.errors import InputError, ModelError
from tabench.harness.plan import ScenarioLike, resolve
from tabench.harness.records import verdict, work_fields
from tabench.loading import label_of, load_level, load_scenario, load_task


def certify(scenario: ScenarioLike, output: object, task: str | Task = "ue") -> dict[str, Any]:
    """Score a file, a run folder, or an output in memory, such as an array of link flows.

    Return the object that `tabench certify --json` prints.
    """
    path = Path(output) if isinstance(output, str | PathLike) else None
    if path is not None and not path.exists():
        raise InputError("there is no such file or folder.", file=path)
    [loaded], [chosen] = (
        resolve(scenario, BaseScenario, load_scenario),
        resolve(task, Task, load_task),
    )
    chosen.require(loaded)
    context = TaskContext(tuple(map(load_level, chosen.default_levels)))
    scorer = chosen.prepare(loaded, context).scorer
    try:
        accepted = scorer.accept(output) if path is None else scorer.read(path)
    except ModelError as error:
        raise InputError(f"this output cannot be scored: {error}", file=path) from error
    return {
        "scenario": loaded.name,
        "scenario_hash": loaded.hash,
        "task": label_of("tasks", chosen),
        "model": path and path.name,
        "macrorep": 0,
        "status": "ok",
        **work_fields(None),
        **verdict(chosen, scorer.score_final(accepted)),
        "folder": None,
    }
