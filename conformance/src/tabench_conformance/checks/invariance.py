"""Checks of what a model's result may depend on: its seed, and never the ids or their order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from tabench import RngBundle

from tabench_conformance.check import Failure, Skip
from tabench_conformance.contents import difference, snapshot
from tabench_conformance.runs import Run, verdict
from tabench_conformance.trials import ModelSubject

ROUNDING = 1e-6  # Sums in single precision, as on a GPU, depend on their order by this much.
OTHER_SEEDS = (1, 2, 3)


def same_seed(subject: ModelSubject) -> Iterator[Failure]:
    """The same seed gives the same run."""
    for first in _repeatable(subject):
        if changed := _difference(first, subject.run(first.trial), ROUNDING):
            yield Failure(
                f"the same result from the same seed on {first.trial}",
                changed,
                "Draw only from rng.stream() or rng.integer_seed(), and keep no state between "
                "runs. An engine that takes no seed declares deterministic=False, seedable=False.",
            )
            return


def other_seed(subject: ModelSubject) -> Iterator[Failure]:
    """The seed matters if, and only if, the model declares that it is stochastic."""
    firsts = _repeatable(subject)
    if subject.declared.deterministic:
        for first in firsts:
            if changed := _difference(first, subject.run(first.trial, seed=1), ROUNDING):
                yield Failure(
                    f"the same result from any seed on {first.trial}, as deterministic=True says",
                    changed,
                    "Declare deterministic=False, so that it is run in macroreplications.",
                )
                return
    elif not any(
        _difference(first, subject.run(first.trial, seed=seed), 0.0)
        for seed in OTHER_SEEDS
        for first in firsts
    ):
        yield Failure(
            "another result from another seed, as deterministic=False says",
            f"{len(OTHER_SEEDS) + 1} seeds gave the same result on every example",
            "Draw from rng.stream() instead of a fixed seed, or declare deterministic=True.",
        )


def relabelling(subject: ModelSubject) -> Iterator[Failure]:
    """Other ids, in another order, give as good a result."""
    compared, reason = False, "its task cannot relabel its examples."
    for first in subject.runs:
        task, example = first.trial.cell.task, first.trial.example
        scenario = task.relabel(example.scenario, RngBundle.from_seed())
        if scenario is None:
            continue
        second = subject.run(subject.trial(task, replace(example, scenario=scenario)))
        if second.outcome.status == "skipped":
            reason = f"it declines other ids: {second.outcome.reason}"
            continue
        compared = True
        if worse := _worse(subject, first, second):
            yield Failure(
                f"as good a result on {first.trial} with other ids, in another order",
                worse,
                "Index by position, as in network.tail and network.zone_nodes. Ids may be any "
                "text, and zones need not be the first nodes.",
            )
    if not compared:
        raise Skip(reason)


def _worse(subject: ModelSubject, first: Run, second: Run) -> str | None:
    """Say how the run with other ids falls short of the first."""
    if second.outcome.status != "ok":
        return second.outcome.reason
    cell, tolerance = first.trial.cell, first.trial.example.tolerance
    change = (
        f"{verdict(cell.task, first.score)}, but with other ids {verdict(cell.task, second.score)}"
    )
    if first.rank is not None and second.rank is None:
        return change
    # Another order changes what each random draw falls on, and so the score.
    if cell.random_data or not subject.declared.deterministic:
        return None
    if subject.declared.converges:
        reached = [run.rank is not None and run.rank <= tolerance for run in (first, second)]
        return change if reached == [True, False] else None
    # A refused output has no rank, but other metrics still describe it.
    for name in first.score.metrics if first.rank is None else [cell.task.ranking]:
        old, new = (run.score.metrics.get(name) for run in (first, second))
        if old is not None and new is not None and abs(new - old) > tolerance * max(1, abs(old)):
            return f"{name} is {old:.3g}, but with other ids {new:.3g}"
    return None


def _repeatable(subject: ModelSubject) -> list[Run]:
    if not (subject.declared.seedable or subject.declared.deterministic):
        raise Skip("it declares seedable=False.")
    if runs := [run for run in subject.runs if run.outcome.stop != "seconds"]:
        return runs
    raise Skip("every run was ended by the clock, so none can be repeated.")


def _difference(first: Run, second: Run, tolerance: float) -> str | None:
    if second.outcome.stop == "seconds":
        return None
    if second.outcome.status != "ok":
        return f"the second run failed: {second.outcome.reason}"
    before, after = (snapshot(run.outcome.output, "output") for run in (first, second))
    if changed := difference(before, after, tolerance=tolerance):
        return changed
    # Runs that converge to one answer can still differ on the way.
    ranking = first.trial.cell.task.ranking
    curves = [
        {
            p.work["iterations"]: p.score.metrics.get(ranking)
            for p in run.outcome.checkpoints
            if p.score
        }
        for run in (first, second)
    ]
    for iteration in sorted(curves[0].keys() & curves[1].keys()):
        old, new = np.array([curve[iteration] for curve in curves], float)
        if not np.isclose(old, new, rtol=tolerance, atol=tolerance, equal_nan=True):
            return f"at iteration {iteration:g} {ranking} was {old:.8g}, then {new:.8g}"
    return None
