"""Stored runs, reduced to what may be ranked. Self-reported values are never read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tabench import Bools, Floats, InputError, load_manifests, load_results

from tabench_report.curves import Curve
from tabench_report.options import AXES

Record = dict[str, Any]

ROUNDING = 1e-12  # Gaps below this differ by rounding, and by the slack of the reference.


@dataclass(frozen=True, eq=False)
class Run:
    """A manifest, and those of its checkpoints that are within the budget."""

    manifest: Record
    model: str
    work: Mapping[str, Floats]  # axis -> [checkpoint]
    values: Floats  # [checkpoint] The certified ranking metric; infinite where censored.
    final: float  # Infinite if the run failed, or its last state is censored.
    certifiable: bool = True  # False for an accepted output that has no ranking metric.
    audited: bool = False  # Whether any checkpoint met necessary conditions only.

    @property
    def result(self) -> Record:
        """The summary in the manifest."""
        return self.manifest["result"]

    @property
    def scoring(self) -> Record:
        """What the task's scorer says about its scores."""
        return self.manifest.get("scoring") or {}

    @property
    def reason(self) -> str | None:
        """Why the run has no final score."""
        if math.isfinite(self.final):
            return None
        if not self.certifiable:
            return "no certificate exists for its output."
        return self.result["reason"] or "it has no certified last state within the budget."

    @cached_property
    def scale(self) -> tuple[float, float] | None:
        """The zero and unit of a metric with anchors; None if they are not clearly apart."""
        if not (anchors := self.scoring.get("anchors")):
            return 0.0, 1.0
        span = anchors["start"] - anchors["best"]
        noise = max(1e-6 * abs(anchors["start"]), 2 * (self.scoring.get("standard_error") or 0))
        return (anchors["best"], span) if span > noise else None

    def normalised(self, values: Any) -> Any:
        """Return values of the ranking metric on the scale of the profiles."""
        zero, unit = self.scale or (0.0, 1.0)
        return (values - zero) / unit

    def budget(self, axis: str) -> float | None:
        """Return the declared limit on an axis."""
        return limit_on(self.result, axis)

    def unmeasured(self, axis: str) -> bool:
        """Say whether the run produced a valid output with no work counted on this axis."""
        counted = axis not in self.result["unmeasured"] and (self.work[axis] > 0).any()
        return bool(np.isfinite(self.values).any() and not counted)

    def curve(self, axis: str) -> Curve:
        """Return the progress along an axis."""
        return self._curves[axis]

    @cached_property
    def _curves(self) -> dict[str, Curve]:
        return {axis: Curve.of(self.work[axis], self.normalised(self.values)) for axis in AXES}


def limit_on(result: Record, axis: str) -> float | None:
    """Return a run's declared limit on an axis. Calibrated time has none."""
    return result["budget"].get("seconds" if axis == "wall_seconds" else axis)


def load_runs(folder: Path) -> list[Run]:
    """Return every run of an output folder, skipped ones included."""
    manifests, table = load_manifests(folder), load_results(folder)
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(table["run"].to_pylist()):
        rows.setdefault(name, []).append(row)
    if len({manifest["result"]["run"] for manifest in manifests}) < len(manifests):
        remedy = "Remove the copy of its folder, so that it counts once."
        raise InputError("a run is stored twice.", file=folder, remedy=remedy)
    refused = np.array([reason is not None for reason in table["reason"].to_pylist()])
    audited = np.array([evidence == "audited" for evidence in table["evidence"].to_pylist()])
    try:
        names = {*AXES, *(manifest["result"]["ranking"] for manifest in manifests)}
        columns = {name: np.array(table[name].to_pylist(), float) for name in names}
        runs = []
        for manifest in manifests:
            result = manifest["result"]
            own = np.array(rows[result["run"]])
            values = np.where(refused[own], math.nan, columns[result["ranking"]][own])
            if not audited[own[-1]]:
                values = _as_far_as_proven(values, audited[own])
            label = f" ({result['threads']} threads)" * (result["threads"] > 1)
            work = {axis: columns[axis][own] for axis in AXES}
            run = _run(manifest, result["model"] + label, work, values)
            runs.append(replace(run, audited=bool(audited[own].any())))
    except (KeyError, TypeError) as error:
        cause = f"a run is damaged: {error} is missing or has the wrong type."
        raise InputError(cause, file=folder, remedy="Run the experiment again.") from error
    return runs


def _as_far_as_proven(values: Floats, audited: Bools) -> Floats:
    """Keep audited scores out of any decade that no fully checked state has reached before them."""
    proven = np.fmin.accumulate(np.where(audited, np.inf, values))
    with np.errstate(divide="ignore"):
        floor = 10.0 ** np.floor(np.log10(proven.clip(0)))
    return np.where(audited, np.maximum(values, floor), values)


def _run(manifest: Record, model: str, work: dict[str, Floats], values: Floats) -> Run:
    result = manifest["result"]
    within = np.full(values.size, result["iterations"] is not None)
    for axis in AXES:
        within &= ~(work[axis] > (limit_on(result, axis) or math.inf))
    accepted = result["status"] == "ok" and not result["reason"]
    certifiable = not accepted or bool(np.isfinite(values).any())
    values = np.where(np.isfinite(values), values, math.inf)[within]
    final = float(values[-1]) if accepted and values.size else math.inf
    if result["post_evaluation"] and within[-1] and math.isfinite(final):
        mean = result["post_evaluation"]["mean"]
        final = math.inf if mean is None else mean
    return Run(manifest, model, {a: work[a][within] for a in AXES}, values, final, certifiable)
