"""One run of a model through the harness, with a note of what the model does in it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePath
from types import FunctionType
from typing import Any
from unittest.mock import patch

from tabench import (
    Budget,
    Cell,
    Example,
    Instance,
    Outcome,
    RngBundle,
    Score,
    Task,
    Trace,
    run_cell,
)

from tabench_conformance.contents import difference, snapshot

WEIGHTS = (".pt", ".ckpt", ".safetensors", ".onnx", ".keras", ".joblib")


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
    weights: set[str] = field(default_factory=set)  # Files of trained weights that it opened.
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


def watched_run(trial: Trial, cell: Cell) -> Run:
    """Run a cell on a trial's instance."""
    run, cls, running = Run(trial), type(cell.model), _running()
    running.append(run)
    try:
        with patch.object(cls, "solve", _watched(cls.solve, run)):
            run.outcome = run_cell(cell, trial.instance)
    finally:
        running.pop()
    return run


@cache
def _running() -> list[Run]:
    """Return the list whose runs are told of each file of weights that Python opens."""
    running: list[Run] = []

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and running and str(arguments[0]).endswith(WEIGHTS):
            running[-1].weights.add(PurePath(arguments[0]).name)

    sys.addaudithook(note)
    return running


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
            run.work, after = trace.work(), snapshot(problem, "problem")
            added = [path for path in after if path not in before and after[path] is FunctionType]
            run.changed = f"{added[0]} was replaced" if added else difference(before, after)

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
