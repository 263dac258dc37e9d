"""Suites: grids of cells that are written down in YAML. docs/experiments.md defines the file."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from tabench import plugins
from tabench.contracts.budget import Budget
from tabench.contracts.scenario import BaseScenario
from tabench.errors import InputError
from tabench.harness import records
from tabench.harness.cell import Cell
from tabench.harness.plan import (
    MAX_CELLS,
    arrange,
    plan,
    require_few,
    resolve,
    skip_reason,
    usable_models,
)
from tabench.loading import load_level, load_model, load_scenario, load_task
from tabench.specs import format_spec, parse_spec, split_list
from tabench.yaml_files import YamlFile, read_yaml


def _listed(given: object) -> object:
    return split_list(given) if isinstance(given, str) else given


_Names = Annotated[list[str], BeforeValidator(_listed), Field(min_length=1)]
_PASSED_ON = ("macroreps", "seed", "threads", "common_random_numbers", "post_evaluations")


class _Grid(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    scenarios: _Names | None = None
    tasks: _Names | None = None
    levels: Annotated[
        list[_Names], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)
    ] = []
    models: _Names | None = None
    sweeps: dict[str, dict[str, _Names]] = {}
    budget: Budget | None = None
    budgets: dict[str, Budget] = {}
    warm_starts: dict[str, str] = {}
    macroreps: int | None = Field(default=None, ge=1, le=MAX_CELLS)
    seed: int = Field(default=0, ge=0, lt=2**63)
    threads: int = Field(default=1, ge=1)
    common_random_numbers: bool = True
    post_evaluations: int = Field(default=0, ge=0)


class _Suite(_Grid):
    name: str | None = None
    version: str | None = None
    description: str | None = None
    grids: list[_Grid] = []  # Each takes from the top level whatever it does not set.


def plan_suite(suite: str | PathLike[str], **changes: Any) -> list[records.Record]:
    """Return what `tabench run --suite --dry-run --json` prints: each cell with its budget."""
    return dry_run(suite_cells(suite, **changes))


def dry_run(cells: list[Cell]) -> list[records.Record]:
    """Describe cells without running them. Each is `planned`, or `skipped` with a reason."""
    missing = {key: m.unavailable() for key, m in {id(c.model): c.model for c in cells}.items()}
    reasons = (skip_reason(cell) or missing[id(cell.model)] for cell in cells)
    return [
        records.terms(cell) | {"status": "skipped" if reason else "planned", "reason": reason}
        for cell, reason in zip(cells, reasons, strict=True)
    ]


def suite_cells(suite: str | PathLike[str], **changes: Any) -> list[Cell]:
    """Return the cells of a suite. `changes` are arguments of `plan`, and replace its settings."""
    file = read_yaml(_find(suite))
    reader = _Reader(file, file.validated(_Suite), changes)
    with file.located():
        return arrange(reader.cells())


def _find(suite: str | PathLike[str]) -> Path:
    path = Path(suite).expanduser()
    named = isinstance(suite, str) and not (
        path.suffix.lower() in (".yaml", ".yml") or "/" in suite
    )
    if not named or (path.is_file() and not plugins.is_installed("suites", str(suite))):
        return path
    entry = plugins.find("suites", str(suite))
    if not isinstance(found := plugins.load(entry), PathLike):
        raise InputError(f"suite '{entry.name}' ({plugins.provider(entry)}) is not a file's path.")
    return Path(found)


class _Reader:
    def __init__(self, file: YamlFile, top: _Suite, changes: dict[str, Any]) -> None:
        self._file, self._top, self._changes = file, top, changes
        self._load: dict[str, Callable[[str], Any]] = {
            "scenarios": cache(partial(load_scenario, folder=file.path.parent)),
            "tasks": cache(load_task),
            "models": cache(load_model),
            "levels": cache(load_level),
        }
        self._used: set[tuple[str | int, ...]] = set()  # Places of the table entries that applied.

    def cells(self) -> Iterator[Cell]:
        grids: list[tuple[Any, _Grid]] = [(("grids", n), x) for n, x in enumerate(self._top.grids)]
        for place, grid in grids or [((), self._top)]:
            self._place, self._grid = place, grid
            with self._file.located(*place):
                yield from self._grid_cells()
        if not {"scenarios", "models", "tasks", "levels", "budget", "warm_start"} & {
            *self._changes
        }:
            self._refuse_unused([((), self._top), *grids])

    def _grid_cells(self) -> Iterator[Cell]:
        changes = dict(self._changes)
        if "scenarios" in changes:
            chosen = resolve(changes.pop("scenarios"), BaseScenario, load_scenario)
            scenarios = [(scenario.name, scenario) for scenario in chosen]
        elif not (scenarios := self._loaded("scenarios")):
            raise InputError("'scenarios' is missing.")
        named = {
            kind: changes.pop(kind) if kind in changes else [x for _, x in self._loaded(kind)]
            for kind in ("models", "tasks")
        }
        models = named["models"] or [*map(self._load["models"], usable_models())]
        level_sets = [changes.pop("levels")] if "levels" in changes else self._level_sets()
        if isinstance(models, list):
            require_few(len(scenarios) * len(models) * len(level_sets))
        settings = {name: self._get(name)[1] for name in _PASSED_ON}
        for (spec, scenario), levels in itertools.product(scenarios, level_sets):
            names = (spec, scenario.name, spec.partition("[")[0])
            start = self._entry("warm_starts", *names)
            terms = {
                "budget": self._entry("budgets", *names) or self._get("budget")[1],
                "warm_start": start and self._file.path.parent / start,
            }
            options: dict[str, Any] = settings | terms | changes
            cells = plan(scenario, models, tasks=named["tasks"], levels=levels, **options)
            yield from (cell for cell in cells if named["models"] or not skip_reason(cell))

    def _get(self, key: str) -> tuple[tuple[str | int, ...], Any]:
        """Return the place and the value of a key: the grid's own, or else the top level's."""
        own = key in self._grid.model_fields_set
        return (*(self._place if own else ()), key), getattr(self._grid if own else self._top, key)

    def _entry(self, table: str, *names: str) -> Any:
        place, entries = self._get(table)
        for name, key in itertools.product(names, entries):
            if key.lower() == name.lower():
                self._used.add((*place, key))
                return entries[key]
        return None

    def _loaded(self, kind: str) -> list[tuple[str, Any]]:
        place, specs = self._get(kind)
        found: list[tuple[str, Any]] = []
        for index, spec in enumerate(specs or ()):
            with self._file.located(*place, index):
                found += self._swept(kind, spec)
                require_few(len(found))
        return found

    def _level_sets(self) -> list[tuple[Any, ...]]:
        place, sets = self._get("levels")
        found: list[tuple[Any, ...]] = []
        for index, specs in enumerate(sets):
            with self._file.located(*place, index):
                choices = [[level for _, level in self._swept("levels", spec)] for spec in specs]
                require_few(len(found) + math.prod(map(len, choices)))
            found += itertools.product(*choices)
        return found or [()]

    def _swept(self, kind: str, spec: str) -> list[tuple[str, Any]]:
        """Load a name once for each combination of the values that `sweeps` lists for it."""
        name = spec.partition("[")[0].strip()
        if not (sweep := self._entry("sweeps", name)):
            return [(spec, self._load[kind](spec))]
        fixed = parse_spec(spec)[1]
        with self._file.located(*self._get("sweeps")[0], name):
            axes = [
                [parse_spec(f"{name}[{factor}={text}]")[1].popitem() for text in values]
                for factor, values in sweep.items()
                if factor not in fixed
            ]
            require_few(math.prod(map(len, axes)))
            specs = (format_spec(name, fixed | dict(point)) for point in itertools.product(*axes))
            return [(each, self._load[kind](each)) for each in specs]

    def _refuse_unused(self, grids: list[tuple[Any, _Grid]]) -> None:
        """A misspelt name would otherwise fall back to a default without a word."""
        for (place, grid), table in itertools.product(grids, ("sweeps", "budgets", "warm_starts")):
            for key in getattr(grid, table):
                if (*place, table, key) not in self._used:
                    with self._file.located(*place, table, key):
                        raise InputError(f"'{key}' in {table} names nothing that the suite lists.")
