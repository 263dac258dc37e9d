"""Running a model on its tasks' examples through the harness, and watching what it does."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from unittest.mock import patch

from tabench import (
    Budget,
    CallableAdapter,
    Capabilities,
    Cell,
    DataLevel,
    Example,
    InputError,
    Instance,
    Outcome,
    RngBundle,
    Score,
    Task,
    Trace,
    TrafficAssignmentModel,
    UnavailableError,
    load_level,
    load_model,
    run_cell,
    skip_reason,
    task_for,
)

from tabench_conformance.check import Skip
from tabench_conformance.contents import difference, snapshot
from tabench_conformance.subjects import PluginSubject, default_levels, prepare, working


@dataclass(frozen=True, eq=False)
class Trial:
    """One example of one task, ready for the model."""

    example: Example
    cell: Cell
    instance: Instance

    def __str__(self) -> str:
        return f"example '{self.example.name}' of task '{self.cell.labels['task']}'"


@dataclass(eq=False)
class Run:
    """What the harness made of one run, and what the model did in it."""

    trial: Trial
    outcome: Outcome = field(init=False)
    outputs: set[str] = field(default_factory=set)  # The kinds that it recorded.
    returned: type | None = None  # None if `solve` did not return.
    changed: str | None = None  # What it altered in the problem.
    work: dict[str, float] = field(default_factory=dict)  # All of it, past the budget too.
    late_records: int = 0  # After the harness had ended the run.

    @property
    def score(self) -> Score:
        """The score of the last state."""
        score = self.outcome.checkpoints[-1].score
        assert score
        return score

    @property
    def rank(self) -> float | None:
        """The ranking metric of the last state, or None if that was refused."""
        return rank(self.trial.cell.task, self.score)


def rank(task: Task, score: Score) -> float | None:
    """Return the ranking metric, or None if the output was refused."""
    return None if score.reason else score.metrics.get(task.ranking)


def verdict(task: Task, score: Score) -> str:
    """Put a score in words."""
    if score.reason:
        return f"the output is refused: {score.reason}"
    value = rank(task, score)
    return f"{task.ranking} is {'missing' if value is None else format(value, '.3g')}"


class ModelSubject(PluginSubject):
    """A model, with its runs on the examples of every paradigm that it declares."""

    group, load = "models", load_model
    plugin: TrafficAssignmentModel

    @cached_property
    def declared(self) -> Capabilities:
        """Its capabilities."""
        overridden = type(self.plugin).declaration is not TrafficAssignmentModel.declaration
        declared = (
            self.plugin.declaration() if overridden else getattr(self.plugin, "capabilities", None)
        )
        if not isinstance(declared, Capabilities):
            raise Skip("it declares no capabilities.")
        return declared

    @cached_property
    def tasks(self) -> dict[str, Task | None]:
        """The task of each paradigm that it declares, if one is installed."""
        return {
            name: _task_of(name) for name in (self.declared.paradigm, *self.declared.also_solves)
        }

    def levels(self, task: Task) -> tuple[DataLevel, ...]:
        """Return the task's default levels, and installed ones for the model's other inputs."""
        levels = default_levels(task)
        for name in self.declared.inputs:
            if name not in task.provides(levels):
                givers = [
                    x for x in working(load_level, "levels") if name in getattr(x, "provides", ())
                ]
                levels += (*[x for x in givers if issubclass(task.truth_type, x.truth_type)][:1],)
        return levels

    def trial(self, task: Task, example: Example) -> Trial:
        """Prepare an example. The time limit lets a slow model stop before it counts as hung."""
        seconds = min(example.budget.seconds or self.timeout, self.timeout / 2)
        budget = example.budget.model_copy(update={"seconds": seconds})
        cell = Cell(example.scenario, task, self.levels(task), self.plugin, budget)
        if reason := skip_reason(cell):
            raise Skip(reason)
        with self.step(f"preparing example '{example.name}' of task '{cell.labels['task']}'"):
            return Trial(example, cell, prepare(task, example.scenario, cell.levels))

    def run(self, trial: Trial, *, seed: int = 0, budget: Budget | None = None) -> Run:
        """Run the model afresh. Only its own random streams depend on `seed`."""
        run = Run(trial)
        cell = replace(trial.cell, seed=seed, budget=budget or trial.cell.budget)
        cls = type(self.plugin)
        with self.step(f"solving {trial}"), patch.object(cls, "solve", _watched(cls.solve, run)):
            run.outcome = run_cell(cell, trial.instance)
        return run

    @cached_property
    def attempts(self) -> tuple[list[Run], list[str]]:
        """One run on each example, and why the other examples have none."""
        if missing := self.plugin.unavailable():
            raise Skip(missing)
        runs, reasons = [], []
        for paradigm, task in self.tasks.items():
            if task is None:
                reasons.append(f"No task of the paradigm '{paradigm}' is installed.")
                continue
            for example in task.examples():
                try:
                    run = self.run(self.trial(task, example))
                    if run.outcome.status == "skipped":
                        raise Skip(run.outcome.reason)
                    runs.append(run)
                except (Skip, UnavailableError) as reason:
                    if self.lost:
                        raise
                    reasons.append(f"Example '{example.name}': {reason}")
        if not runs:
            raise Skip(" ".join(dict.fromkeys(reasons)) or "its task has no examples.")
        return runs, reasons

    @property
    def runs(self) -> list[Run]:
        """The runs that ended well. The check `runs` reports the others."""
        if runs := [run for run in self.attempts[0] if run.outcome.status == "ok"]:
            return runs
        raise Skip("no run ended well.")


def _task_of(paradigm: str) -> Task | None:
    try:
        return task_for(CallableAdapter(print, capabilities=Capabilities(paradigm=paradigm)))
    except InputError:
        return None


def _watched(solve: Callable[..., Any], run: Run) -> Callable[..., Any]:
    """Return `solve` with its outermost call noted in `run`."""
    entered = False

    def watched(model: Any, problem: Any, budget: Budget, rng: RngBundle, trace: Trace) -> Any:
        nonlocal entered
        if entered:
            return solve(model, problem, budget, rng, trace)
        entered, before = True, snapshot(problem, "problem")
        _watch_records(trace, run)
        try:
            result = solve(model, problem, budget, rng, trace)
            run.returned = type(result)
            return result
        finally:
            run.work = trace.work()
            run.changed = difference(before, snapshot(problem, "problem"))

    return watched


def _watch_records(trace: Trace, run: Run) -> None:
    record = trace.record

    def noted(output: object) -> object:
        run.outputs.update(run.trial.cell.task.outputs_in(output))
        return output

    def watched(
        output: object, *, witness: Callable[[], object] | None = None, **more: Any
    ) -> None:
        run.late_records += trace.stop is not None
        record(noted(output), witness=(lambda: noted(witness())) if witness else None, **more)

    trace.record = watched  # type: ignore[method-assign]
