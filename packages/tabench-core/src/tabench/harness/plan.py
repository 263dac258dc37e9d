"""From what the user asked for to a list of cells. Bad input is refused here, before any run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, TypeAlias, TypeVar

from tabench import plugins
from tabench.contracts.budget import Budget
from tabench.contracts.level import DataLevel
from tabench.contracts.model import Capabilities, TrafficAssignmentModel
from tabench.contracts.scenario import BaseScenario
from tabench.contracts.task import Task
from tabench.errors import InputError
from tabench.harness.cell import Cell
from tabench.harness.warm_start import audited_start
from tabench.loading import load_level, load_model, load_scenario, load_task, plugin_class

T = TypeVar("T")
OneOrMore: TypeAlias = T | Iterable[T]
ScenarioLike = str | PathLike[str] | BaseScenario

MAX_CELLS = 100_000
MACROREPS = 10
UNSEEDABLE_MACROREPS = 30  # Such runs cannot be paired with others, so they need a larger sample.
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
    warm_start: object = None,
    common_random_numbers: bool = True,
    post_evaluations: int = 0,
) -> list[Cell]:
    """Return the cells, those that can share an instance next to each other."""
    if not isinstance(budget, Budget | None):
        raise InputError(f"{budget!r} is no budget.", remedy="Write Budget(iterations=200).")
    require_at_least(1, macroreps=macroreps, threads=threads)
    require_at_least(0, seed=seed, post_evaluations=post_evaluations)
    chosen_models = resolve(models, TrafficAssignmentModel, load_model)
    chosen_tasks = resolve(tasks, Task, load_task)
    chosen_levels = tuple(resolve(levels, DataLevel, load_level))
    chosen_scenarios = resolve(scenarios, BaseScenario, load_scenario)
    require_few(len(chosen_scenarios) * len(chosen_models) * max(1, len(chosen_tasks)))
    own = {model.declaration().paradigm: model for model in chosen_models if not chosen_tasks}
    own_tasks = {paradigm: task_for(model) for paradigm, model in own.items()}
    pairs = [
        (task, model)
        for model in chosen_models
        for task in chosen_tasks or [own_tasks[model.declaration().paradigm]]
    ]
    seen = {
        id(task): chosen_levels or tuple(map(load_level, task.default_levels))
        for task in chosen_tasks or own_tasks.values()
    }
    firsts = []
    for scenario in chosen_scenarios:
        starts = {}
        for task in chosen_tasks or own_tasks.values():
            if isinstance(scenario, task.scenario_type):
                task.check(scenario)
                starts[id(task)] = audited_start(warm_start, scenario, task)
        firsts += [
            Cell(
                *(scenario, task, seen[id(task)], model, _budget(budget, scenario, task), seed),
                threads=threads,
                warm_start=starts.get(id(task)),
                common_random_numbers=common_random_numbers,
                post_evaluations=post_evaluations if task.track == "stochastic" else 0,
            )
            for task, model in pairs
        ]
    counts = [_macroreps(cell, macroreps) for cell in firsts]
    require_few(sum(counts))
    return arrange(
        replace(cell, macrorep=macrorep)
        for cell, count in zip(firsts, counts, strict=True)
        for macrorep in range(count)
    )


def arrange(cells: Iterable[Cell]) -> list[Cell]:
    """Drop repeated cells, and put those that can share an instance next to each other."""
    distinct: dict[str, Cell] = {}
    for cell in cells:
        first = distinct.setdefault(cell.name, cell)
        if first.model is not cell.model and first.model != cell.model:
            raise InputError(
                f"two different models are named '{cell.labels['model']}'.",
                remedy="Give each its own name.",
            )
        require_few(len(distinct))
    if not distinct:
        raise InputError("there is nothing to run.", remedy="Give a scenario and a model.")
    place: dict[str, int] = {}
    return sorted(distinct.values(), key=lambda c: place.setdefault(c.instance_key, len(place)))


def require_at_least(least: int, **values: int | None) -> None:
    """Refuse a count that is given, and is too small or not whole."""
    for name, value in values.items():
        if value is not None and not (isinstance(value, Integral) and least <= value < 2**63):
            raise InputError(f"{name} is {value!r}; it must be {least} or more, whole, and < 2^63.")


def require_few(cells: int) -> None:
    """Refuse a grid that is too large to plan."""
    if cells > MAX_CELLS:
        raise InputError(
            f"this makes {cells:,} runs or more; the limit is {MAX_CELLS:,}.",
            remedy="Split it into several commands, which may share one output folder.",
        )


def usable(kind: plugins.Kind, wanted: Callable[[str], bool]) -> list[str]:
    """Return the installed names that work without factors, and report the broken ones."""
    names = []
    for name, (entry, *_) in plugins.installed(kind).items():
        try:
            fields = plugin_class(kind, name).model_fields.values()
        except InputError as error:
            plugins.report(error.cause)
            continue
        try:
            if not any(field.is_required() for field in fields) and wanted(name):
                names.append(name)
        except (Exception, SystemExit) as error:
            who = f"{kind[:-1]} '{name}' ({plugins.provider(entry)})"
            plugins.report(f"{who} is left out: {plugins.described(error)}")
    if not names:
        raise InputError(f"no {kind} are installed.", remedy="Install one, such as tabench-bfw.")
    return names


def usable_models() -> list[str]:
    """Return the names of the models that can run on this machine."""

    def can_run(name: str) -> bool:
        model = load_model(name)
        return not model.unavailable() and task_for(model) is not None

    return usable("models", can_run)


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
        offered = ", ".join(provided) or "nothing"
        return f"it needs: {', '.join(lacking)}. The task provides: {offered}."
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
    if reason := mismatch(declared, task, cell.levels):
        return reason
    if cell.warm_start and not declared.warm_start:
        return "it takes no warm start."
    if cell.warm_start and any(level.stochastic for level in cell.levels):
        return "a warm start would show it the truth that the data levels hide."
    return None


def _budget(given: Budget | None, scenario: BaseScenario, task: Task) -> Budget:
    if given is None or given == Budget():
        return scenario.info.default_budget or task.default_budget
    if given.iterations or given.seconds:
        return given
    # A model that does none of the limited work would never stop.
    return given.model_copy(update={"seconds": TARGET_ONLY_SECONDS})


def _macroreps(cell: Cell, asked: int | None) -> int:
    if cell.track == "deterministic" or skip_reason(cell):
        return 1
    return asked or (MACROREPS if cell.model.declaration().seedable else UNSEEDABLE_MACROREPS)
