"""One cell of an experiment's grid: everything that decides a run, and its name."""

import re
from dataclasses import dataclass
from functools import cached_property

from tabench.contracts.budget import Budget
from tabench.contracts.component import Component
from tabench.contracts.level import DataLevel
from tabench.contracts.model import TrafficAssignmentModel
from tabench.contracts.scenario import BaseScenario
from tabench.contracts.task import Task, TaskContext, Track
from tabench.hashing import content_hash
from tabench.loading import label_of, name_of
from tabench.plugins import Kind


@dataclass(frozen=True, eq=False)
class Cell:
    """A model on a task on a scenario, in one macroreplication."""

    scenario: BaseScenario
    task: Task
    levels: tuple[DataLevel, ...]
    model: TrafficAssignmentModel
    budget: Budget
    seed: int = 0
    macrorep: int = 0
    threads: int = 1

    @cached_property
    def labels(self) -> dict[str, str]:
        """The names in tables. The harness assigns them; a result cannot."""
        return {
            "scenario": self.scenario.name,
            "task": label_of("tasks", self.task),
            "levels": ",".join(label_of("levels", level) for level in self.levels),
            "model": label_of("models", self.model, self.model.own_name()),
        }

    @property
    def random_data(self) -> bool:
        """Whether the problem or its scorer changes with the macroreplication."""
        return self.task.track != "deterministic" or any(level.stochastic for level in self.levels)

    @property
    def track(self) -> Track:
        """The track whose table the run belongs in."""
        if self.task.track == "observational":
            return "observational"
        exact = self.model.declaration().deterministic and not self.random_data
        return "deterministic" if exact else "stochastic"

    @property
    def context(self) -> TaskContext:
        """What the task builds the instance from."""
        return TaskContext(self.levels, self.seed, self.macrorep)

    @cached_property
    def instance_key(self) -> str:
        """The same for cells that can share one problem and scorer."""
        shared = {name: self.identity[name] for name in ("scenario", "task", "levels")}
        return content_hash("instance/1", [shared, self.random_data and [self.seed, self.macrorep]])

    @cached_property
    def identity(self) -> dict[str, object]:
        """Every factor of the run, as the manifest records it."""
        return {
            "scenario": {"name": self.scenario.name, "hash": self.scenario.hash},
            "task": _describe("tasks", self.task),
            "levels": [_describe("levels", x) | {"version": x.version} for x in self.levels],
            "model": _describe("models", self.model, self.model.own_name()),
            "budget": self.budget.model_dump(),
            "seed": self.seed,
            "macrorep": self.macrorep,
            "threads": self.threads,
        }

    @cached_property
    def name(self) -> str:
        """The run folder's name: readable parts, then a hash of the identity."""
        parts = (self.labels[part] for part in ("scenario", "task", "model"))
        words = [re.sub(r"[^A-Za-z0-9.-]+", "-", part).strip("-.")[:40] or "x" for part in parts]
        return "_".join([*words, str(self.macrorep), content_hash("run/1", self.identity)[:12]])


def _describe(kind: Kind, component: Component, name: str | None = None) -> dict[str, object]:
    return {"name": name or name_of(kind, component), "factors": component.model_dump(mode="json")}
