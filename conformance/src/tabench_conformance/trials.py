"""The subject of the model checks: a model, with its runs on its tasks' examples."""

from dataclasses import replace

from tabench import (
    Budget,
    CallableAdapter,
    Capabilities,
    Cell,
    DataLevel,
    Example,
    InputError,
    Task,
    TrafficAssignmentModel,
    UnavailableError,
    load_level,
    load_model,
    skip_reason,
    task_for,
)

from tabench_conformance.check import Skip
from tabench_conformance.runs import Run, Trial, watched_run
from tabench_conformance.subjects import PluginSubject, default_levels, once, prepare, working


class ModelSubject(PluginSubject):
    """A model, with its runs on the examples of every paradigm that it declares."""

    group, load = "models", load_model
    plugin: TrafficAssignmentModel

    @once
    def declared(self) -> Capabilities:
        """Its capabilities."""
        overridden = type(self.plugin).declaration is not TrafficAssignmentModel.declaration
        declared = (
            self.plugin.declaration() if overridden else getattr(self.plugin, "capabilities", None)
        )
        if not isinstance(declared, Capabilities):
            raise Skip("it declares no capabilities.")
        return declared

    @once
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
            # Only a heuristic's refused output needs a reference, to be compared by. Doing
            # without one spares the first use the compilation of a second solver.
            heuristic = not self.declared.converges
            instance = prepare(task, example.scenario, cell.levels, solve_reference=heuristic)
        return Trial(example, cell, instance)

    def run(self, trial: Trial, *, seed: int = 0, budget: Budget | None = None) -> Run:
        """Run the model afresh. Only its own random streams depend on `seed`."""
        cell = replace(trial.cell, seed=seed, budget=budget or trial.cell.budget)
        with self.step(f"solving {trial}"):
            return watched_run(trial, cell)

    @once
    def attempts(self) -> tuple[list[Run], list[str]]:
        """One run on each example, and why the other examples have none."""
        _ = self.declared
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
