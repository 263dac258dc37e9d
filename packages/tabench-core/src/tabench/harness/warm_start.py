"""The shared warm start of a comparison."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from tabench.contracts.diagnosis import Selection
from tabench.contracts.scenario import BaseScenario
from tabench.contracts.task import Scorer, Task, TaskContext
from tabench.errors import InputError, ModelError
from tabench.harness.cell import WarmStart
from tabench.harness.digest import Digest
from tabench.loading import load_level


def audited_start(given: object, scenario: BaseScenario, task: Task) -> WarmStart | None:
    """Return the start that `given` holds for this scenario, or refuse it if it is not feasible.

    `given` is an output, a path in which `{scenario}` stands for the name, or a mapping from names
    to either.
    """
    if isinstance(given, Mapping):
        if scenario.name not in given:
            raise InputError(f"no warm start is given for the scenario '{scenario.name}'.")
        given = given[scenario.name]
    if given is None:
        return None
    if isinstance(given, str | PathLike):
        given = Path(fspath(given).replace("{scenario}", scenario.name))
    scorer, output = read_output(given, scenario, task)
    if reason := scorer.score_final(output).reason:
        raise InputError(
            f"this is no feasible warm start for '{scenario.name}': {reason}",
            file=given if isinstance(given, Path) else None,
        )
    return WarmStart(output, Digest(output).hash)


def read_output(
    given: object, scenario: BaseScenario, task: Task, selection: Selection | None = None
) -> tuple[Scorer, Any]:
    """Return the task's scorer, and what it accepts of a file, a run folder or an object.

    With a `selection`, a file is read as another program's export.
    """
    path = Path(given) if isinstance(given, str | PathLike) else None
    if path is not None and not path.exists():
        raise InputError("there is no such file or folder.", file=path)
    context = TaskContext(tuple(map(load_level, task.default_levels)))
    # A mistake in the output must not have to wait for a reference solve.
    reader = task.prepare(scenario, replace(context, solve_reference=False)).scorer
    try:
        if path is not None and selection is not None:
            output = reader.read_export(path, selection)
        else:
            output = reader.accept(given) if path is None else reader.read(path)
    except ModelError as error:
        raise InputError(f"this output cannot be scored: {error}", file=path) from error
    return task.prepare(scenario, context).scorer, output
