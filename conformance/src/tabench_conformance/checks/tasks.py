"""Checks of tasks: their declaration, and their scorer on known outputs."""

import copy
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tabench import ModelError, RngBundle, Score, Scorer, Truth

from tabench_conformance.check import Failure, Skip, named_checks
from tabench_conformance.contents import parts
from tabench_conformance.runs import rank, verdict
from tabench_conformance.subjects import TaskSubject, default_levels, prepare

REQUIRED = ("paradigm", "metrics", "ranking", "scenario_type", "outputs")


def declaration(subject: TaskSubject) -> Iterator[Failure]:
    """It declares what the harness needs, ranks by one of its metrics, and has examples."""
    task = subject.plugin
    if missing := [name for name in REQUIRED if not getattr(task, name, None)]:
        yield Failure(
            f"the class attributes {', '.join(REQUIRED)}",
            f"it lacks {', '.join(missing)}",
            "Set them on the class.",
        )
        return
    names = [metric.name for metric in task.metrics]
    if task.ranking not in names or len(set(names)) < len(names):
        yield Failure(
            f"metrics of different names, with the ranking metric '{task.ranking}' among them",
            f"it has {', '.join(names)}",
            "Correct `ranking` or `metrics`.",
        )
    if lacking := set(task.needs) - set(task.provides(default_levels(task))):
        yield Failure(
            "default levels that provide all that the task needs",
            f"none provides {', '.join(sorted(lacking))}",
            "Add such a level to `default_levels`.",
        )
    if not any(example.bad for example in task.examples()):
        yield Failure(
            "an example with a good output and a bad one",
            "examples() has no bad output",
            "Return a tiny problem whose answer follows from algebra, with wrong answers in `bad`.",
        )


def good_outputs(subject: TaskSubject) -> Iterator[Failure]:
    """Each known answer scores within its tolerance, on declared metrics only."""
    task = subject.plugin
    for example, instance in subject.examples:
        for when, score in _scores(subject, instance.scorer, example.good).items():
            value = rank(task, score)
            if value is None or not value <= example.tolerance:
                yield Failure(
                    f"{task.ranking} of at most {example.tolerance:g} for the good output of "
                    f"example '{example.name}'",
                    f"in {when} {verdict(task, score)}",
                    "Correct the scorer or the example. Lower must be better.",
                )
                break
            if unknown := set(score.metrics) - {metric.name for metric in task.metrics}:
                yield Failure(
                    "only declared metrics in a score",
                    f"it also has {', '.join(sorted(unknown))}",
                    "Add them to `metrics`; the results leave out all others.",
                )


def bad_outputs(subject: TaskSubject) -> Iterator[Failure]:
    """Each known wrong answer is refused, or scores above the tolerance."""
    task = subject.plugin
    for example, instance in subject.examples:
        for name, output in example.bad.items():
            score = _scores(subject, instance.scorer, output)["score_final()"]
            value = rank(task, score)
            if not score.reason and (value is None or not value > example.tolerance):
                yield Failure(
                    f"the bad output '{name}' of example '{example.name}' to be refused, or to "
                    f"score above {example.tolerance:g}",
                    verdict(task, score),
                    "Strengthen the certificate. To refuse an output, give its Score a reason.",
                )


def repeatable(subject: TaskSubject) -> Iterator[Failure]:
    """A new scorer gives the same score, also to an output that was stored and read again."""
    for example, instance in subject.examples:
        for output in (example.good, *example.bad.values()):
            first = _scores(subject, instance.scorer, output)["score_final()"]
            if first.reason:
                continue
            with subject.step(f"storing an output of example '{example.name}'"):
                scorer = prepare(subject.plugin, example.scenario).scorer
                accepted = scorer.accept(copy.deepcopy(output))
                second = scorer.score_final(accepted)
                with TemporaryDirectory() as folder:
                    scorer.write(accepted, Path(folder))
                    third = scorer.score_final(scorer.read(Path(folder)))
            if changed := _difference(first, second):
                yield Failure(
                    f"the same score from a second scorer of example '{example.name}'",
                    changed,
                    "Draw only from context.evaluation_streams(), and keep no state.",
                )
                return
            if changed := _difference(first, third):
                yield Failure(
                    f"the same score after write() and read() on example '{example.name}'",
                    changed,
                    "Store the whole output in full precision, and keep no state between scores.",
                )
                return


def hidden_truth(subject: TaskSubject) -> Iterator[Failure]:
    """The problem leads to neither the scorer nor the truth."""
    for example, instance in subject.examples:
        for path, part in parts(copy.deepcopy(instance.problem), "problem", hidden=True):
            if isinstance(part, Scorer | Truth) or (
                isinstance(part, RngBundle) and part in _SECRET_STREAMS
            ):
                yield Failure(
                    f"the problem of example '{example.name}' to hold only what models may see",
                    f"{path} is a {type(part).__name__}",
                    "Keep the truth, the reference and the harness's streams in the scorer alone.",
                )
                return


_SECRET_STREAMS = [
    RngBundle.from_seed(0, 0, "observation"),
    RngBundle.from_seed(0, 0, "evaluation"),
]


def _scores(subject: TaskSubject, scorer: Scorer, output: object) -> dict[str, Score]:
    if not all(getattr(subject.plugin, name, None) for name in REQUIRED):
        raise Skip("its declaration is not complete.")
    with subject.step("scoring an example's output"):
        try:
            accepted = scorer.accept(copy.deepcopy(output))
        except ModelError as error:
            return {"score_final()": Score({}, "malformed", str(error))}
        quick = scorer.score(accepted)
        # A task may leave its ranking metric to the final score.
        early = (
            {"score()": quick} if quick.reason or rank(subject.plugin, quick) is not None else {}
        )
        return {"score_final()": scorer.score_final(accepted), **early}


def _difference(first: Score, second: Score) -> str | None:
    if second.reason:
        return f"it was accepted, then refused: {second.reason}"
    for name, old in first.metrics.items():
        new = second.metrics.get(name)
        pair = np.array([old, new], float)  # None becomes NaN.
        if not np.isclose(pair[0], pair[1], rtol=1e-9, atol=1e-12, equal_nan=True):
            return f"{name} was {old}, then {new}"
    return None


CHECKS = named_checks("task", declaration, good_outputs, bad_outputs, repeatable, hidden_truth)
