"""Checks of models: what they declare, and what they do on their tasks' examples."""

import math
from collections.abc import Iterator

from tabench import Budget, ResultBundle, is_honest

from tabench_conformance.check import Failure, Skip, named_checks
from tabench_conformance.checks.invariance import other_seed, relabelling, same_seed
from tabench_conformance.places import fault_line
from tabench_conformance.runs import Run, rank, verdict
from tabench_conformance.trials import ModelSubject

SMALL_BUDGETS = {"iterations": 3, "sp_calls": 5, "engine_evals": 2, "seconds": 0.1}


def declaration(subject: ModelSubject) -> Iterator[Failure]:
    """An installed task accepts what the model declares."""
    _ = subject.plugin
    try:
        declared = subject.declared
    except Skip:
        yield Failure(
            "a class attribute `capabilities`",
            "there is no Capabilities object",
            'Add, for example: capabilities = Capabilities(paradigm="static_ue")',
        )
        return
    task = subject.tasks[declared.paradigm]
    if task is None:
        yield Failure(
            "the paradigm of an installed task",
            f"no task has the paradigm '{declared.paradigm}'",
            "Correct it, or depend on the distribution of its task. See: tabench list tasks",
        )
        return
    levels = subject.levels(task)
    if lacking := set(declared.inputs) - set(task.provides(levels)):
        yield Failure(
            "inputs that the task or an installed data level provides",
            f"nothing provides {', '.join(sorted(lacking))}",
            "Correct `inputs`, or depend on the distribution of that data level.",
        )
    if not set(declared.outputs) & set(task.outputs):
        yield Failure(
            f"at least one of the outputs {', '.join(task.outputs)}",
            f"it declares {', '.join(declared.outputs) or 'none'}",
            "Correct `outputs`.",
        )


def runs(subject: ModelSubject) -> Iterator[Failure]:
    """It records a well-formed solution of every example that it does not decline."""
    attempts, reasons = subject.attempts
    subject.left_out += reasons
    for run in attempts:
        if run.outcome.status != "ok":
            yield _failed_run(run, f"a solution of {run.trial}")


def known_answers(subject: ModelSubject) -> Iterator[Failure]:
    """A model that declares that it converges gets within each example's tolerance."""
    if not subject.declared.converges:
        refused = sum(run.rank is None for run in subject.runs)
        note = f" The task refuses {refused} of its {len(subject.runs)} outputs." if refused else ""
        raise Skip(f"it declares converges=False.{note}")
    for run in subject.runs:
        task, tolerance = run.trial.cell.task, run.trial.example.tolerance
        if run.rank is None or not run.rank <= tolerance:
            yield Failure(
                f"{task.ranking} of at most {tolerance:g} on {run.trial}",
                f"after {run.work['iterations']:g} iterations {verdict(task, run.score)}",
                "Correct the algorithm. A heuristic or surrogate declares converges=False.",
            )


def budget(subject: ModelSubject) -> Iterator[Failure]:
    """It stops at a limit on each axis, whichever others are set."""
    trial = subject.runs[0].trial
    grace = subject.timeout / 10  # For the iteration, or the engine's start, that is under way.
    for axis, limit in SMALL_BUDGETS.items():
        others = {} if axis == "seconds" else trial.cell.budget.limits()
        limits = Budget.model_validate(others | {axis: limit})
        run = subject.run(trial, budget=limits)
        expected = f"a stop at {axis}={limit} on {trial}"
        if run.outcome.traceback:
            yield _failed_run(run, expected, "Any limit of the budget may be None or small.")
        elif run.late_records > 1:
            yield Failure(
                expected,
                f"it recorded {run.late_records} more solutions after the run had ended",
                "Let RunEnded pass: catch Exception, never BaseException.",
            )
        # The harness itself ends a run on the other two axes, before the work is done.
        elif run.work[axis] > limit + {"iterations": 0, "seconds": grace}.get(axis, run.work[axis]):
            yield Failure(
                expected,
                f"it went on to {axis}={run.work[axis]:.3g}",
                "Loop over trace.iterations(), or pass the budget's limits on to the engine.",
            )


def outputs(subject: ModelSubject) -> Iterator[Failure]:
    """It records every output that it declares, and returns the trace's result."""
    for run in subject.runs:
        wanted = set(subject.declared.outputs) & set(run.trial.cell.task.outputs)
        if missing := wanted - run.outputs:
            yield Failure(
                f"the declared outputs {', '.join(sorted(wanted))}",
                f"it never recorded {', '.join(sorted(missing))}",
                "Record them, or offer them by `witness=`, or take them out of `outputs`.",
            )
        if run.returned and not issubclass(run.returned, ResultBundle):
            yield Failure(
                "solve to return a ResultBundle",
                f"it returned a {run.returned.__name__}",
                "End solve with `return trace.result()`.",
            )


def inputs_untouched(subject: ModelSubject) -> Iterator[Failure]:
    """The problem is the same after a run."""
    for run in subject.attempts[0]:
        refused = run.outcome.traceback and "read-only" in (run.outcome.reason or "")
        if run.changed or refused:
            yield Failure(
                f"the problem of {run.trial} to be left as it was",
                run.changed or f"it wrote to an input: {run.outcome.reason}",
                "Work on a copy: array.copy(), or dataclasses.replace(scenario, ...).",
            )


def self_reports(subject: ModelSubject) -> Iterator[Failure]:
    """Its own gaps agree with the certified ones, and are there if it declares them."""
    reported = False
    for run in subject.runs:
        ranking = run.trial.cell.task.ranking
        for point in run.outcome.checkpoints:
            if point.self_gap is None or point.score is None:
                continue
            reported |= math.isfinite(point.self_gap)
            if is_honest(point.self_gap, rank(run.trial.cell.task, point.score)) is False:
                yield Failure(
                    f"its own gap to be the certified {ranking} on {run.trial}",
                    f"at iteration {point.work['iterations']:g} it reported {point.self_gap:.3g}, "
                    f"but {verdict(run.trial.cell.task, point.score)}",
                    "Report the gap of the very solution that was recorded, as the task defines "
                    "it, or report none. trace.report() gives a gap that is known only later.",
                )
                break
    if not reported and not subject.declared.provides_gap:
        raise Skip("it reports no gap.")
    if not reported:
        yield Failure(
            "a gap, since it declares provides_gap=True",
            "it reported none",
            "Pass gap= to trace.record(), call trace.report(), or declare provides_gap=False.",
        )


def training_card(subject: ModelSubject) -> Iterator[Failure]:
    """A learned model has a card from which the lineage gate can tell what it has seen."""
    card = subject.declared.trained_on
    fix = "Declare trained_on=TrainingCard.of(scenarios, seconds=...), in declaration() if need be."
    if card is None:
        weights = {name for run in subject.attempts[0] for name in run.weights}
        if not weights:
            raise Skip("it has no card, and was not seen to read weights.")
        yield Failure(
            "a training card, since it reads trained weights",
            f"it opened {', '.join(sorted(weights))}, and trained_on is None",
            fix,
        )
    elif not (card.fingerprints or any(name.strip() for name in card.families)):
        yield Failure(
            "a card that names its training data",
            "trained_on has no families and no fingerprints, so the lineage gate lets all pass",
            f"{fix} A model that was not trained leaves it None.",
        )
    elif card.seconds is None and card.sp_calls is None:
        subject.left_out.append("its card states no cost of training.")


def _failed_run(run: Run, expected: str, hint: str = "") -> Failure:
    place = fault_line(run.outcome.traceback or "")
    fix = (
        "Correct the error at that place."
        if place
        else "Call trace.record() with the task's output type, within the budget."
    )
    return Failure(
        expected,
        f"{run.outcome.reason}\n{place}".strip(),
        f"{fix} {hint or 'If the model cannot represent this problem, say why in obstacle().'}",
    )


CHECKS = named_checks(
    "model",
    declaration,
    runs,
    known_answers,
    outputs,
    inputs_untouched,
    self_reports,
    training_card,
    same_seed,
    other_seed,
    relabelling,
    budget,
)
