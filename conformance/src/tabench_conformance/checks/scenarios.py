"""Checks of scenarios."""

import pickle
from collections.abc import Iterator, Mapping

import numpy as np
from tabench import (
    Budget,
    Cell,
    Score,
    Task,
    hooks,
    installed,
    load_task,
    run_cell,
    skip_reason,
    task_for,
)

from tabench_conformance.check import Failure, Skip, named_checks
from tabench_conformance.contents import parts
from tabench_conformance.runs import rank, verdict
from tabench_conformance.second_process import hash_elsewhere
from tabench_conformance.subjects import ScenarioSubject, default_levels, prepare


def builds(subject: ScenarioSubject) -> None:
    """The source builds a scenario."""
    subject.scenario.facts()


def stable_hash(subject: ScenarioSubject) -> Iterator[Failure]:
    """The hash is the same in another process, and after the journey to a worker."""
    scenario = subject.scenario
    with subject.step("building the scenario in a second process"):
        hashes = {
            "built in another process": hash_elsewhere(subject.target.name),
            "pickled and read back": pickle.loads(pickle.dumps(scenario)).hash,
        }
    for how, other in hashes.items():
        if other != scenario.hash:
            yield Failure(
                f"the hash {scenario.hash[:12]} every time",
                f"{how}, it has {other[:12]}",
                "Make any seed a factor, sort sets, and keep times and paths out of content().",
            )


def frozen(subject: ScenarioSubject) -> Iterator[Failure]:
    """No array of the scenario can be written to."""
    for path, part in parts(subject.scenario, "scenario"):
        if isinstance(part, np.ndarray) and part.flags.writeable:
            yield Failure(
                "read-only arrays, so that the hash stays true",
                f"{path} can be written to",
                "Pass it through tabench.read_only().",
            )


def units(subject: ScenarioSubject) -> Iterator[Failure]:
    """It states its units, or has a defect that says why not."""
    scenario = subject.scenario
    stated = scenario.facts().get("units")
    values = stated.values() if isinstance(stated, Mapping) else [stated]
    excused = any("units" in defect.code for defect in scenario.info.defects)
    if not excused and all(value in (None, "", "unknown") for value in values):
        yield Failure(
            "units in facts()['units']",
            f"it has {stated}",
            'Give them, as in Units(time="min"); "none" suits a toy. If the source states none, '
            'add Defect("undocumented-units", ...) to its ScenarioInfo.',
        )


def citation(subject: ScenarioSubject) -> Iterator[Failure]:
    """It says whom to cite."""
    cited = subject.scenario.info.citations
    if isinstance(cited, str) or not any(text.strip() for text in cited):
        yield Failure(
            "a tuple of citations in the scenario's info",
            f"it has {cited!r}",
            "Pass citations=(...,) to ScenarioInfo, from where they reach every manifest.",
        )


def reference(subject: ScenarioSubject) -> Iterator[Failure]:
    """Each published solution certifies. A light scenario that has none is solved."""
    scenario, scores = subject.scenario, {}
    for name in installed("tasks"):
        with subject.step(f"certifying its published solution of '{name}'"):
            if (published := subject.plugin.published(scenario, name)) is not None:
                task = load_task(name)
                scorer = prepare(task, scenario, solve_reference=False).scorer
                score = scorer.score_final(scorer.accept(published))
                scores[f"its published solution of '{name}'"] = task, score
    for what, (task, score) in (scores or _solved(subject)).items():
        value, limit = rank(task, score), _tolerance(task)
        if value is None or not value <= limit:
            yield Failure(
                f"{task.ranking} of at most {limit:g} for {what}",
                verdict(task, score),
                "Check the order of the links, the cost settings and the units. If a solution is "
                "only approximate, return None from published(), and the harness will solve it.",
            )


def _tolerance(task: Task) -> float:
    given = task.reference_tolerance
    return min(example.tolerance for example in task.examples()) if given is None else given


def _solved(subject: ScenarioSubject) -> dict[str, tuple[Task, Score]]:
    if not subject.plugin.light:
        raise Skip("it publishes no solution, and only light scenarios are solved here.")
    solver = hooks().hook.tabench_reference_solver()
    if solver is None:
        raise Skip("it publishes no solution, and no reference solver is installed.")
    task = task_for(solver)
    budget = Budget(iterations=1000, target_gap=_tolerance(task))
    cell = Cell(subject.scenario, task, default_levels(task), solver, budget)
    if skip_reason(cell):
        raise Skip("it publishes no solution, and is not of the reference solver's kind.")
    with subject.step("being solved by the reference solver"):
        outcome = run_cell(cell, prepare(task, subject.scenario, solve_reference=False))
    last = outcome.checkpoints[-1].score if outcome.status == "ok" else None
    return {"the reference solver's solution": (task, last or Score({}, "none", outcome.reason))}


CHECKS = named_checks("scenario", builds, stable_hash, frozen, units, citation, reference)
