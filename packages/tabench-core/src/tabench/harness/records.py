"""The three forms of a run: its summary, its manifest and its rows. docs/results.md defines them."""

import math
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from tabench.contracts.task import Score, Task
from tabench.harness.cell import Cell
from tabench.harness.environment import calibration, environment
from tabench.harness.run import Outcome

FORMAT_VERSION = 1

# The columns of every task. Each of a task's metrics adds one of float64.
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("run", "scenario", "scenario_hash", "task", "levels")),
        ("model", pa.string()),
        ("track", pa.string()),
        ("macrorep", pa.int64()),
        ("iterations", pa.int64()),
        ("sp_calls", pa.float64()),
        ("engine_evals", pa.int64()),
        ("wall_seconds", pa.float64()),
        ("calibrated_time", pa.float64()),
        ("self_gap", pa.float64()),
        ("evidence", pa.string()),
        ("reason", pa.string()),
    ]
)


def verdict(task: Task, score: Score | None) -> dict[str, Any]:
    """Return the part of a summary that comes from the scorer."""
    values = score.metrics if score else {}
    return {
        "evidence": score and score.evidence,
        "reason": score and score.reason,
        "metrics": {metric.name: _finite(values.get(metric.name)) for metric in task.metrics},
    }


def work_fields(work: dict[str, float] | None) -> dict[str, Any]:
    """Return the coordinates of a state on every axis of the budget."""
    return {
        "iterations": work and int(work["iterations"]),
        "sp_calls": work and work["sp_calls"],
        "engine_evals": work and int(work["engine_evals"]),
        "wall_seconds": work and work["seconds"],
    }


def summary(cell: Cell, outcome: Outcome) -> dict[str, Any]:
    """Return the object that `--json` prints, without its folder."""
    last = outcome.checkpoints[-1] if outcome.checkpoints else None
    scored = verdict(cell.task, last.score if last else None)
    return {
        **_labels(cell),
        "status": outcome.status,
        "stop": outcome.stop,
        **work_fields(last.work if last else None),
        "declared": list(outcome.declared),
        **scored,
        "reason": outcome.reason or scored["reason"],
    }


def manifest(cell: Cell, outcome: Outcome, scoring: object) -> dict[str, Any]:
    """Return everything that is needed to understand and repeat a run."""
    info = cell.scenario.info
    cited = (info.citations, cell.task.citations, cell.model.citations)
    return {
        "format_version": FORMAT_VERSION,
        **cell.identity,
        "capabilities": cell.model.declaration().model_dump(),
        "ranking": cell.task.ranking,
        "streams": {"generator": "Philox", "derivation": "streams/1"},
        "scoring": scoring,
        "citations": list(dict.fromkeys(citation for group in cited for citation in group)),
        "engine": outcome.engine and asdict(outcome.engine),
        **environment(),
        "result": summary(cell, outcome),
        "model_details": dict(outcome.details),
        "traceback": outcome.traceback,
    }


def checkpoint_table(cell: Cell, outcome: Outcome) -> pa.Table:
    """Return one row for each checkpoint."""
    labels, rows = _labels(cell), []
    for point in outcome.checkpoints:
        scored = verdict(cell.task, point.score)
        timing = {"calibrated_time": point.work["seconds"] / calibration()}
        row = labels | work_fields(point.work) | timing | {"self_gap": _finite(point.self_gap)}
        rows.append(row | scored.pop("metrics") | scored)
    metrics = [(metric.name, pa.float64()) for metric in cell.task.metrics]
    return pa.Table.from_pylist(rows, pa.schema([*SCHEMA, *metrics]))


def _labels(cell: Cell) -> dict[str, Any]:
    extra = {"scenario_hash": cell.scenario.hash, "macrorep": cell.macrorep, "track": cell.track}
    return {"run": cell.name, **cell.labels, **extra}


def _finite(value: float | None) -> float | None:
    if value is None or not math.isfinite(value):
        return None
    return value if type(value) is int else float(value)
