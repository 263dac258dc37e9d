"""One cell of an experiment's grid: everything that decides a run, and its name."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tabench.contracts.budget import Budget
from tabench.contracts.component import Component
from tabench.contracts.level import DataLevel
from tabench.contracts.model import TrafficAssignmentModel
from tabench.contracts.rng import RngBundle
from tabench.contracts.scenario import BaseScenario
from tabench.contracts.task import Task, TaskContext, Track
from tabench.harness.privacy import scrub
from tabench.hashing import content_hash
from tabench.loading import label_of, name_of
from tabench.plugins import Kind


@dataclass(frozen=True, eq=False)
class WarmStart:
    """An audited output from which every model of a comparison starts."""

    output: Any
    hash: str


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
    warm_start: WarmStart | None = None
    common_random_numbers: bool = True  # Whether all models get the same streams.
    post_evaluations: int = 0

    @cached_property
    def labels(self) -> dict[str, str]:
        """The names in tables. The harness assigns them; a result cannot."""
        labels = {
            "scenario": self.scenario.name,
            "task": label_of("tasks", self.task),
            "levels": ",".join(label_of("levels", level) for level in self.levels),
            "model": label_of("models", self.model, self.model.own_name()),
        }
        return {part: scrub(label) for part, label in labels.items()}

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

    @property
    def streams(self) -> RngBundle:
        """What the model draws from."""
        common = RngBundle.from_seed(self.seed, self.macrorep)
        return common if self.common_random_numbers else common.child(self.labels["model"])

    @cached_property
    def contest(self) -> str:
        """The same for runs that may be ranked together."""
        terms = {
            k: v for k, v in self.identity.items() if k not in ("model", "macrorep", "threads")
        }
        return content_hash("contest/1", [terms, self.track])[:12]

    @cached_property
    def instance_key(self) -> str:
        """The same for cells that can share one problem and scorer."""
        shared = {name: self.identity[name] for name in ("scenario", "task", "levels")}
        return content_hash("instance/1", [shared, self.random_data and [self.seed, self.macrorep]])

    @cached_property
    def identity(self) -> dict[str, Any]:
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
            "warm_start": self.warm_start and self.warm_start.hash,
            "common_random_numbers": self.common_random_numbers,
            "post_evaluations": self.post_evaluations,
        }

    @cached_property
    def name(self) -> str:
        """The run folder's name: readable parts, then a hash of the identity."""
        parts = (self.labels[part] for part in ("scenario", "task", "model"))
        words = [re.sub(r"[^A-Za-z0-9.-]+", "-", part).strip("-.")[:40] or "x" for part in parts]
        return "_".join([*words, str(self.macrorep), content_hash("run/1", self.identity)[:12]])


def _describe(kind: Kind, component: Component, name: str | None = None) -> dict[str, object]:
    return {"name": name or name_of(kind, component), "factors": component.model_dump(mode="json")}
