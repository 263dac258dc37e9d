"""One process's part of an experiment: prepare an instance, run a cell on it, and report."""

import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from tabench.compiled.threads import use_threads
from tabench.contracts.rng import RngBundle
from tabench.contracts.task import Instance, TaskContext
from tabench.errors import InputError
from tabench.harness.cell import Cell
from tabench.harness.digest import Digest
from tabench.harness.environment import calibration, environment
from tabench.harness.jobs import Report
from tabench.harness.run import Outcome


class Bench:
    """Keeps the latest instance, which the next cell is likely to share."""

    def __init__(self, *, storing: bool) -> None:
        self._storing = storing
        self._latest: dict[str, Instance] = {}

    def perform(self, cell: Cell, key: str, run: Callable[[Cell, Instance], Outcome]) -> Report:
        """Have `run` carry out the cell. An exception from here is never the model's fault."""
        with use_threads(cell.threads):
            if key not in self._latest:
                self._latest.clear()
                self._latest[key] = cell.task.prepare(cell.scenario, cell.context)
            instance = self._latest[key]
            outcome = run(cell, instance)
            details = _plain(outcome.details)
            report = Report(replace(outcome, output=None, states=None, details=details))
            if outcome.checkpoints and cell.post_evaluations:
                report.post_evaluation = _post_evaluate(cell, instance, outcome.output)
        if self._storing and outcome.checkpoints:
            report.files = _files(instance, outcome)
            if outcome.states is not None:
                report.files |= outcome.states.files()
        report.fields = self.fields(instance)
        return report

    def fields(self, instance: Instance) -> dict[str, Any]:
        """Return what the manifest says about this process and the scorer."""
        stored = environment() | {"scoring": instance.scorer.provenance()} if self._storing else {}
        return _plain(stored | {"calibration_seconds": calibration()})


@dataclass(frozen=True)
class _Redrawn(TaskContext):
    """The same observations, with evaluation streams that no checkpoint was scored on."""

    draw: int = 0

    def evaluation_streams(self, *, shared: bool = False) -> RngBundle:
        return super().evaluation_streams().child(f"post-evaluation {self.draw}")


def _post_evaluate(cell: Cell, instance: Instance, output: object) -> dict[str, Any]:
    values, problem = [], Digest(instance.problem).hash
    for draw in range(cell.post_evaluations):
        again = cell.task.prepare(cell.scenario, _Redrawn(**vars(cell.context), draw=draw))
        if Digest(again.problem).hash != problem:
            raise InputError(
                f"the task '{cell.labels['task']}' draws its problem from the evaluation streams, "
                "so an output cannot be evaluated on new ones.",
                remedy="Leave out the post-evaluations, and use more macroreplications.",
            )
        score = again.scorer.score_final(output)
        values.append(None if score.reason else score.metrics.get(cell.task.ranking))
    scored = [float(value) for value in values if value is not None]
    whole, count = len(scored) == len(values), len(values)
    return {
        "count": count,
        "mean": statistics.fmean(scored) if whole else None,
        "standard_error": statistics.stdev(scored) / count**0.5 if whole and count > 1 else None,
    }


def _files(instance: Instance, outcome: Outcome) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="tabench-") as name:
        folder = Path(name)
        instance.scorer.write(outcome.output, folder)
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _plain(value: object) -> Any:
    """Return JSON data, whatever a plugin handed over."""
    try:
        return to_jsonable_python(
            value,
            inf_nan_mode="null",
            bytes_mode="base64",
            fallback=lambda other: other.tolist() if hasattr(other, "tolist") else repr(other),
        )
    except Exception as error:
        return {"unreadable": str(error)}
