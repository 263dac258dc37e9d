"""From what the user asked for to a list of cells. All bad input is refused here, before any run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, TypeVar

from tabench import plugins
from tabench.contracts.budget import Budget
from tabench.contracts.level import DataLevel
from tabench.contracts.model import Capabilities, TrafficAssignmentModel
from tabench.contracts.scenario import BaseScenario
from tabench.contracts.task import Task
from tabench.errors import InputError
from tabench.harness.cell import Cell
from tabench.loading import load_level, load_model, load_scenario, load_task, plugin_class

T = TypeVar("T")
OneOrMore = T | Iterable[T]
ScenarioLike = str | PathLike[str] | BaseScenario

STOCHASTIC_MACROREPS = 10
TARGET_ONLY_SECONDS = 600.0  # Ends a run that has only a target, and cannot reach it.


def plan(
    scenarios: OneOrMore[ScenarioLike],
    models: OneOrMore[str | TrafficAssignmentModel],
    budget: Budget | None = None,
    *,
    tasks: OneOrMore[str | Task] = (),
    levels: OneOrMore[str | DataLevel] = (),
    macroreps: int | None = None,
    seed: int = 0,
    threads: int = 1,
) -> list[Cell]:
    """Return the cells, those that can share an instance next to each other."""
    for name, value, least in (
        ("macroreps", macroreps, 1),
        ("seed", seed, 0),
        ("threads", threads, 1),
    ):
        if value is not None and value < least:
            raise InputError(f"{name} is {value}; it must be {least} or more.")
    chosen_models = resolve(models, TrafficAssignmentModel, load_model)
    chosen_tasks = resolve(tasks, Task, load_task)
    chosen_levels = tuple(resolve(levels, DataLevel, load_level))
    pairs = [(task, model) for model in chosen_models for task in chosen_tasks or [task_for(model)]]
    cells: dict[str, Cell] = {}
    for scenario in resolve(scenarios, BaseScenario, load_scenario):
        for task in {repr(task): task for task, _ in pairs}.values():
            if isinstance(scenario, task.scenario_type):
                task.check(scenario)
        for task, model in pairs:
            seen = chosen_levels or tuple(map(load_level, task.default_levels))
            limits = _budget(budget, scenario, task)
            first = Cell(scenario, task, seen, model, limits, seed, threads=threads)
            once = first.track == "deterministic" or skip_reason(first)
            for macrorep in range(1 if once else macroreps or STOCHASTIC_MACROREPS):
                _add(cells, replace(first, macrorep=macrorep))
    if not cells:
        raise InputError("there is nothing to run.", remedy="Give a scenario and a model.")
    place: dict[str, int] = {}
    return sorted(cells.values(), key=lambda cell: place.setdefault(cell.instance_key, len(place)))


def resolve(given: Any, kind: type[Any], load: Callable[[Any], T]) -> list[T]:
    """Return one or several names or objects as a list of objects."""
    single = isinstance(given, str | PathLike | kind) or not isinstance(given, Iterable)
    items = [given] if single else list(given)
    for item in items:
        if not isinstance(item, str | PathLike | kind):
            raise InputError(
                f"{item!r} is neither a name nor a {kind.__name__} object.",
                remedy="Wrap a function in CallableAdapter, and call a class to get an object."
                if callable(item)
                else None,
            )
    return [item if isinstance(item, kind) else load(item) for item in items]


def task_for(model: TrafficAssignmentModel) -> Task:
    """Return the installed task of the model's own paradigm."""
    paradigm = model.declaration().paradigm
    likely = paradigm.replace("_", "-")
    # Trying the likeliest names first avoids importing every task.
    for name in sorted(plugins.installed("tasks"), key=lambda name: not likely.endswith(name)):
        try:
            if getattr(plugin_class("tasks", name), "paradigm", None) == paradigm:
                return load_task(name)
        except InputError:
            continue  # Another plugin's fault is reported when that plugin is asked for.
    raise InputError(
        f"no installed task has the paradigm '{paradigm}' of {type(model).__name__}.",
        remedy="Install the distribution of that task. See: tabench list tasks",
    )


def mismatch(declared: Capabilities, task: Task, levels: Sequence[DataLevel]) -> str | None:
    """Say why a model with this declaration cannot run the task."""
    paradigms, provided = (declared.paradigm, *declared.also_solves), task.provides(levels)
    if lacking := [name for name in declared.inputs if name not in provided]:
        return f"it needs: {', '.join(lacking)}. The task provides: {', '.join(provided) or 'nothing'}."
    if task.paradigm not in paradigms:
        return f"it solves: {', '.join(paradigms)}. The task is: {task.paradigm}."
    if not set(declared.outputs) & set(task.outputs):
        return (
            f"it emits: {', '.join(declared.outputs)}. The task scores: {', '.join(task.outputs)}."
        )
    return None


def skip_reason(cell: Cell) -> str | None:
    """Say why a cell is not run, from the declarations alone."""
    task, declared = cell.task, cell.model.declaration()
    if not isinstance(cell.scenario, task.scenario_type):
        kinds = task.scenario_type.__name__, type(cell.scenario).__name__
        return "the task needs a {}, and the scenario is a {}.".format(*kinds)
    if any(not issubclass(task.truth_type, level.truth_type) for level in cell.levels):
        return f"the task has no truth that the data levels {cell.labels['levels']} can observe."
    if lacking := [name for name in task.needs if name not in task.provides(cell.levels)]:
        return f"the task needs {', '.join(lacking)}, which the data levels do not provide."
    if declared.trained_on and (overlap := declared.trained_on.overlap(cell.scenario)):
        return overlap
    return mismatch(declared, task, cell.levels)


def _budget(given: Budget | None, scenario: BaseScenario, task: Task) -> Budget:
    if given is None or given == Budget():
        return scenario.info.default_budget or task.default_budget
    if given.iterations or given.seconds:
        return given
    # A model that does none of the limited work would never stop.
    return given.model_copy(update={"seconds": TARGET_ONLY_SECONDS})


def _add(cells: dict[str, Cell], cell: Cell) -> None:
    if cells.setdefault(cell.name, cell).model != cell.model:
        raise InputError(
            f"two different models are named '{cell.labels['model']}'.",
            remedy="Give each its own name.",
        )
