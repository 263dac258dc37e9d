"""A run's summary, manifest and checkpoint rows. docs/results.md defines them."""

import math
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from tabench.contracts.task import Score, Task
from tabench.contracts.trace import Checkpoint
from tabench.harness.cell import Cell
from tabench.harness.jobs import Report
from tabench.harness.privacy import scrub
from tabench.harness.revision import Revision
from tabench.harness.run import Outcome
from tabench.honesty import is_honest

FORMAT_VERSION = 1

Record = dict[str, Any]


def verdict(task: Task, score: Score | None) -> Record:
    """Return the part of a summary that comes from the scorer."""
    values = score.metrics if score else {}
    return {
        "evidence": score and score.evidence,
        "reason": score and score.reason,
        "metrics": {metric.name: _finite(values.get(metric.name)) for metric in task.metrics},
    }


def work_fields(work: dict[str, float] | None, unmeasured: tuple[str, ...] = ()) -> Record:
    """Return the coordinates of a state on every axis of the budget."""
    fields = {
        "iterations": work and int(work["iterations"]),
        "sp_calls": work and work["sp_calls"],
        "engine_evals": work and int(work["engine_evals"]),
        "wall_seconds": work and work["seconds"],
    }
    return fields | dict.fromkeys(set(unmeasured) - {"iterations"})


def terms(cell: Cell) -> Record:
    """Return what is known of a run before it starts."""
    declared = cell.model.declaration()
    card = declared.trained_on
    return {
        **_labels(cell),
        "contest": cell.contest,
        "ranking": cell.task.ranking,
        "budget": cell.budget.model_dump(),
        "seed": cell.seed,
        "threads": cell.threads,
        "warm_start": cell.warm_start and cell.warm_start.hash[:12],
        "common_random_numbers": cell.common_random_numbers,
        "seedable": declared.seedable,
        "training_seconds": card and card.seconds,
        "training_sp_calls": card and card.sp_calls,
    }


def summary(cell: Cell, report: Report) -> Record:
    """Return the object that `--json` prints, without its folder."""
    outcome = report.outcome
    last = outcome.checkpoints[-1] if outcome.checkpoints else None
    scored, unmeasured = verdict(cell.task, last.score if last else None), _unmeasured(outcome)
    claims = {_honest(cell.task, point) for point in outcome.checkpoints} - {None}
    return {
        **terms(cell),
        "status": outcome.status,
        "stop": outcome.stop,
        **work_fields(last.work if last else None, unmeasured),
        "declared": list(outcome.declared),
        "unmeasured": list(unmeasured),
        "unenforced": [axis for axis in cell.budget.limits() if axis in unmeasured],
        "honest": all(claims) if claims else None,
        "post_evaluation": report.post_evaluation,
        **scored,
        "reason": outcome.reason or scored["reason"],
    }


def manifest(cell: Cell, report: Report, result: Record, revision: Revision) -> Record:
    """Return everything that is needed to understand and repeat a run, and nothing private."""
    info, outcome, declared = cell.scenario.info, report.outcome, cell.model.declaration()
    cited = (info.citations, cell.task.citations, cell.model.citations)
    source, built = info.built_by or (None, None)
    scenario = {"family": info.family, "source": source if built == cell.scenario.hash else None}
    card = {"trained_on": declared.trained_on and declared.trained_on.summary()}
    reusable = revision.complete and report.same_code and outcome.engine == revision.engine
    return {
        "format_version": FORMAT_VERSION,
        **scrub(cell.identity | {"scenario": cell.identity["scenario"] | scenario}),
        "code": {"model": revision.model, "harness": revision.harness, "reusable": reusable},
        "inputs": revision.files.inputs(),
        "capabilities": scrub(declared.model_dump(exclude={"trained_on"}) | card),
        "ranking": cell.task.ranking,
        "streams": {"generator": "Philox", "derivation": "streams/1"},
        "citations": list(dict.fromkeys(citation for group in cited for citation in group)),
        "engine": outcome.engine and scrub(asdict(outcome.engine)),
        **scrub(report.fields),
        "finished": datetime.now(UTC).isoformat(),
        "result": result | {"reason": scrub(result["reason"], names=True)},
        "model_details": scrub(outcome.details, names=True),
        "traceback": scrub(outcome.traceback, names=True),
    }


def checkpoint_rows(cell: Cell, report: Report) -> list[Record]:
    """Return one row for each checkpoint."""
    labels, points, rows = _labels(cell), report.outcome.checkpoints, []
    unmeasured = _unmeasured(report.outcome)
    for point in points:
        scored = verdict(cell.task, point.score)
        rows.append(
            {
                **labels,
                **work_fields(point.work, unmeasured),
                "calibrated_time": point.work["seconds"] / report.fields["calibration_seconds"],
                "self_gap": _finite(point.self_gap),
                "honest": _honest(cell.task, point),
                "final": point is points[-1],
                **scored.pop("metrics"),
                **scored,
            }
        )
    return rows


def _labels(cell: Cell) -> Record:
    extra = {"scenario_hash": cell.scenario.hash, "macrorep": cell.macrorep, "track": cell.track}
    return {"run": cell.name, **cell.labels, **extra}


def _unmeasured(outcome: Outcome) -> tuple[str, ...]:
    """Return the axes on which the model was not metered and declared nothing."""
    if not outcome.checkpoints:
        return ()
    counts = outcome.checkpoints[-1].work | {"iterations": outcome.counts_iterations}
    return tuple(axis for axis in ("iterations", "sp_calls", "engine_evals") if not counts[axis])


def _honest(task: Task, point: Checkpoint) -> bool | None:
    score = point.score
    certified = score.metrics.get(task.ranking) if score and score.reason is None else None
    honest = is_honest(point.self_gap, _finite(certified))
    return None if honest is None else bool(honest)


def _finite(value: float | None) -> float | None:
    if value is None or not math.isfinite(value):
        return None
    return value if type(value) is int else float(value)
