"""From the text that a user gives to a model, task, data level or scenario."""

import difflib
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tabench import plugins
from tabench.contracts.component import Component
from tabench.contracts.level import DataLevel
from tabench.contracts.model import TrafficAssignmentModel
from tabench.contracts.scenario import BaseScenario, ScenarioSource
from tabench.contracts.task import Task
from tabench.errors import InputError
from tabench.specs import format_spec, parse_spec

C = TypeVar("C", bound=Component)
M = TypeVar("M", bound=BaseModel)

BASES: dict[plugins.Kind, type[Component]] = {
    "models": TrafficAssignmentModel,
    "tasks": Task,
    "scenarios": ScenarioSource,
    "levels": DataLevel,
}
_folder: ContextVar[Path | None] = ContextVar("folder of the source being built", default=None)
_names_only: ContextVar[bool] = ContextVar("files are refused", default=False)


class _FileRefused(Exception):
    pass


def load_model(spec: str) -> TrafficAssignmentModel:
    """Return the model of a name with factors, such as `msa[decay=0.8]`."""
    return _load("models", TrafficAssignmentModel, spec)  # type: ignore[type-abstract]


def load_task(spec: str) -> Task:
    """Return the task of a name with factors."""
    return _load("tasks", Task, spec)  # type: ignore[type-abstract]


def load_level(spec: str) -> DataLevel:
    """Return the data level of a name with factors."""
    return _load("levels", DataLevel, spec)  # type: ignore[type-abstract]


def load_source(spec: str) -> ScenarioSource:
    """Return the source of a named scenario, without building it."""
    return _load("scenarios", ScenarioSource, spec)  # type: ignore[type-abstract]


def load_scenario(spec: str | PathLike[str], *, folder: Path | None = None) -> BaseScenario:
    """Return the scenario of an installed name, a YAML card or a folder of the user's files.

    A name wins over a folder of the same name; write `./name` for the folder. Relative paths start
    at `folder`, as do those that a source loads while it builds.
    """
    text, folder = fspath(spec), folder or _folder.get() or Path()
    if isinstance(spec, str) and not is_path(spec, folder):
        source = load_source(text)
        token = _folder.set(folder)
        try:
            scenario = source.build()
        finally:
            _folder.reset(token)
        label = label_of("scenarios", source)
        info = replace(scenario.info, name=label, built_by=(label, scenario.hash))
        return replace(scenario, info=info)
    if _names_only.get():
        raise _FileRefused
    whole = isinstance(spec, PathLike) or _exists(folder / text)
    name, factors = (text, {}) if whole else parse_spec(text)
    path = folder / Path(name).expanduser()
    if not _exists(path):
        raise InputError("there is no such file or folder.", file=path)
    read: BaseScenario | None = plugins.hooks().hook.tabench_read_scenario(
        path=path, factors=factors
    )
    if read is None:
        raise InputError(
            "no installed plugin can read this as a scenario.",
            file=path,
            remedy="Give a YAML card, or a folder in a format whose plugin is installed.",
        )
    return read


def load_installed_scenario(spec: str) -> BaseScenario | None:
    """Return the scenario of an installed name, or None if it or its base is a file or folder."""
    token = _names_only.set(True)
    try:
        return load_scenario(spec)
    except _FileRefused:
        return None
    finally:
        _names_only.reset(token)


def is_path(spec: str, folder: Path = Path()) -> bool:
    """Say whether the text means a file or folder, rather than an installed or misspelt name."""
    name = spec.partition("[")[0].strip()
    if plugins.is_installed("scenarios", name):
        return False
    looks_like_one = Path(name).name != name or bool(Path(name).suffix)
    return looks_like_one or _exists(folder / name) or _exists(folder / spec)


def plugin_class(kind: plugins.Kind, name: str) -> type[Component]:
    """Import the class that a name stands for."""
    entry, base = plugins.find(kind, name), BASES[kind]
    loaded = plugins.load(entry)
    if not (isinstance(loaded, type) and issubclass(loaded, base)):
        problem = f"is not a subclass of tabench.{base.__name__}"
    elif loaded.__abstractmethods__:
        problem = f"does not implement {', '.join(sorted(loaded.__abstractmethods__))}"
    else:
        return loaded
    raise InputError(f"{kind[:-1]} '{entry.name}' ({plugins.provider(entry)}) {problem}.")


def name_of(kind: plugins.Kind, component: Component) -> str:
    """Return the name under which a component's class is installed, or else the class's own."""
    cls = type(component)
    for name, (entry, *_) in plugins.installed(kind).items():
        same_package = entry.module.partition(".")[0] == cls.__module__.partition(".")[0]
        if same_package and entry.attr == cls.__name__ and plugins.load(entry) is cls:
            return name
    return cls.__name__


def label_of(kind: plugins.Kind, component: Component, name: str | None = None) -> str:
    """Return a component's name with the factors that differ from their defaults."""
    factors = component.model_dump(mode="json", exclude_defaults=True)
    return format_spec(name or name_of(kind, component), factors)


def validated(cls: type[M], values: Mapping[str, object], what: str) -> M:
    """Build a pydantic object, and turn its complaint into an `InputError` about `what`."""
    try:
        return cls.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
        known = [name for name, field in cls.model_fields.items() if not field.exclude]
        close = difflib.get_close_matches(key, known, n=1)
        hint = f"Did you mean '{close[0]}'? " if close else ""
        remedy = f"{hint}It has: {', '.join(known)}." if known else "It has none."
        raise InputError(f"{what} has no factor '{key}'.", remedy=remedy)
    if problem["type"] == "missing":
        raise InputError(f"{what} needs a value for '{key}'.")
    given = f"{key}={problem['input']!r}" if key else "these factors"
    raise InputError(f"{what} cannot take {given}.", remedy=f"{problem['msg']}.")


def _load(kind: plugins.Kind, base: type[C], spec: str) -> C:
    name, factors = parse_spec(spec)
    component = validated(plugin_class(kind, name), factors, f"{kind[:-1]} '{name}'")
    assert isinstance(component, base)
    return component


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # A long list of factors is not a valid file name.
        return False
