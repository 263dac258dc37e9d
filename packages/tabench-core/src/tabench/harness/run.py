"""Running one cell, whatever the model does."""

import copy
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from tabench.compiled.threads import use_threads
from tabench.contracts.channel import channel_to
from tabench.contracts.model import Engine
from tabench.contracts.states import States
from tabench.contracts.task import Instance
from tabench.contracts.trace import Checkpoint, ResultBundle, RunEnded, ScorerError, Trace
from tabench.errors import ModelError
from tabench.harness.cell import Cell

Status = Literal["ok", "failed", "timeout", "skipped"]


class Overdue(BaseException):
    """Interrupts a model at its deadline. `except Exception` does not catch it."""


@dataclass
class Outcome:
    """What came of a cell. The last checkpoint is the state `output`."""

    status: Status
    reason: str | None = None
    stop: str | None = None
    checkpoints: list[Checkpoint] = field(default_factory=list)
    output: Any = None
    declared: tuple[str, ...] = ()
    counts_iterations: bool = True
    details: Mapping[str, object] = field(default_factory=dict)
    engine: Engine | None = None
    traceback: str | None = None
    states: States | None = None


def run_cell(
    cell: Cell,
    instance: Instance,
    on_record: Callable[[Trace], None] | None = None,
    on_start: Callable[[Trace], None] | None = None,
) -> Outcome:
    """Run the model on its own copy of the problem, and score what it recorded."""
    problem, outcome = copy.deepcopy(instance.problem), Outcome("ok")
    rng, start = cell.streams, cell.warm_start and copy.deepcopy(cell.warm_start.output)
    try:
        if obstacle := cell.model.unavailable() or cell.model.obstacle(problem):
            return Outcome("skipped", obstacle)
        outcome.engine = cell.model.engine()
    except (Exception, SystemExit, Overdue) as error:
        return fail(outcome, error)

    with use_threads(cell.threads):
        trace = Trace(instance.scorer, cell.task.ranking, cell.budget, on_record, start)
        try:
            if on_start:
                on_start(trace)
            result = cell.model.solve(problem, cell.budget.model_copy(), rng, channel_to(trace))
            outcome.details = result.details if isinstance(result, ResultBundle) else {}
        except RunEnded:
            pass
        except (Exception, SystemExit, Overdue) as error:
            fail(outcome, error)
        try:
            outcome.output = trace.finish(intact=outcome.status == "ok")
        except (Exception, SystemExit, Overdue) as error:  # The witness may be at fault.
            fail(outcome, error)
            try:
                outcome.output = trace.finish(intact=False)
            except ScorerError as again:
                return fail(outcome, again)

    outcome.stop, outcome.checkpoints = trace.stop, trace.checkpoints
    outcome.states = trace.states
    outcome.declared = tuple(sorted(trace.declared))
    outcome.counts_iterations = trace.counts_iterations()
    if outcome.status == "ok" and not trace.checkpoints:
        outcome.status = "timeout" if trace.stop == "seconds" else "failed"
        within = "" if trace.stop == "model" else f" within its budget of {trace.stop}"
        outcome.reason = f"it recorded no solution{within}."
    return outcome


def fail(outcome: Outcome, error: BaseException) -> Outcome:
    """Give an outcome the status and reason that a model's exception stands for."""
    outcome.status = "timeout" if isinstance(error, TimeoutError | Overdue) else "failed"
    if isinstance(error, ModelError | TimeoutError) and str(error):
        outcome.reason = str(error)
    else:
        outcome.reason = f"it raised {type(error).__name__}: {error}"
        if isinstance(error, ScorerError):
            outcome.reason = f"the task's scorer, not the model, raised {error}"
        outcome.traceback = "".join(traceback.format_exception(error))
    return outcome
