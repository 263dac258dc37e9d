"""The rules that one submitted run must keep. Its model's code is never loaded."""

import json
import math
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tabench import (
    CallableAdapter,
    Cell,
    InputError,
    plugin_class,
    recertify,
    skip_reason,
    validated,
)

from tabench_report.leaderboard.manifest import Manifest, read_manifest
from tabench_report.leaderboard.terms import Terms
from tabench_report.options import AXES
from tabench_report.rebuilding import looks_like_a_path, rebuilt
from tabench_report.runs import Record, Run, limit_on, load_runs


class Referee:
    """Verifies runs, building each scenario and instance once while they come in order."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._scenario = lru_cache(1)(
            lambda source, mark: rebuilt({"source": source, "hash": mark})
        )
        self._scoring: dict[str, Record] = {}

    def verified(self, folder: Path) -> Run:
        """Return a run as far as it could be verified, or raise `InputError` with the reason."""
        manifest = read_manifest(folder)
        if manifest.engine and not manifest.engine.pinned:
            raise InputError(f"its engine {manifest.engine.name} is not pinned to an exact build.")
        if manifest.warm_start:
            raise InputError("it had a warm start, which cannot be verified.")
        self._terms.admit(manifest)
        cell = self._cell(manifest)
        if reason := skip_reason(cell):
            raise InputError(f"it may not run this task: {reason}")
        _check_summary(manifest, cell)
        self._terms.check(cell)
        fresh = _certified(folder, manifest, cell)
        [run] = load_runs(folder)
        if cell.instance_key not in self._scoring:
            scorer = cell.task.prepare(cell.scenario, cell.context).scorer
            self._scoring[cell.instance_key] = dict(scorer.provenance())
        return _capped(run, fresh, self._scoring[cell.instance_key])

    def _cell(self, manifest: Manifest) -> Cell:
        try:
            scenario = self._scenario(manifest.scenario.source, manifest.scenario.hash)
        except InputError as error:
            raise InputError(f"its scenario is unknown: {error.cause}") from error
        task = _component("tasks", manifest.task)
        levels = tuple(_component("levels", level) for level in manifest.levels)
        if [level.version for level in levels] != [level.version for level in manifest.levels]:
            raise InputError("its data levels are of another version than those installed.")
        stand_in = CallableAdapter(lambda *_: None, manifest.model.name, manifest.declared())
        return Cell(
            *(scenario, task, levels, stand_in, manifest.limits()),
            **manifest.model_dump(include={"seed", "macrorep", "threads"}),
            common_random_numbers=manifest.common_random_numbers,
            post_evaluations=manifest.post_evaluations,
        )


def _component(kind: Any, stored: Any) -> Any:
    if looks_like_a_path(json.dumps(stored.factors, ensure_ascii=False)):
        raise InputError(f"a factor of '{stored.name}' may name a file.")
    return validated(plugin_class(kind, stored.name), stored.factors, f"'{stored.name}'")


def _check_summary(manifest: Manifest, cell: Cell) -> None:
    """Hold the summary, which the tables show, to the factors, which were checked."""
    card, result = manifest.capabilities.trained_on, manifest.result.model_dump()
    expected = {
        **cell.labels,
        **manifest.model_dump(include={"seed", "macrorep", "threads", "budget", "warm_start"}),
        "common_random_numbers": cell.common_random_numbers,
        "scenario_hash": cell.scenario.hash,
        "track": cell.track,
        "contest": cell.contest,
        "ranking": cell.task.ranking,
        "seedable": manifest.capabilities.seedable,
        "training_seconds": card and card.seconds,
        "training_sp_calls": card and card.sp_calls,
    }
    if result["model"].startswith(f"{expected['model']}["):  # Its factors' defaults are unknown.
        del expected["model"]
    if wrong := [name for name, value in expected.items() if result[name] != value]:
        raise InputError(f"its summary contradicts its factors in: {', '.join(wrong)}.")
    for axis in AXES:
        if (result.get(axis) or 0) > (limit_on(result, axis) or math.inf):
            raise InputError(f"it exceeds its budget of {axis}.")


def _certified(folder: Path, manifest: Manifest, cell: Cell) -> Record | None:
    """Return the new verdict on a run's output, or None if it failed and proves nothing."""
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    if unmatched := sorted(set(files) ^ {*manifest.files, "manifest.json"}):
        raise InputError(f"its files are not those that it lists: {', '.join(unmatched[:5])}.")
    fresh = next(iter(recertify(folder, cell.scenario)), None)
    if fresh and fresh["differences"]:
        stored = manifest.result.metrics | {"evidence": manifest.result.evidence}
        found = fresh["metrics"] | {"evidence": fresh["evidence"]}
        names = sorted(fresh["differences"], key=lambda name: name != cell.task.ranking)[:3]
        parts = [f"{name} is {found[name]}, not {stored.get(name)}" for name in names]
        refusal = f" It is refused: {fresh['reason']}" * bool(fresh["reason"])
        raise InputError(f"its output does not give its scores: {'; '.join(parts)}.{refusal}")
    if changed := [
        name for name, size in manifest.files.items() if files[name].stat().st_size != size
    ]:
        raise InputError(f"{changed[0]} has changed in size since the run.")
    if fresh and fresh["evidence"] == "audited":
        if manifest.result.status != "ok":
            return None  # A model that fails gives no witness. The run counts as unsolved.
        raise InputError("its evidence is `audited`: it needs a witness, or a reference solution.")
    return fresh


def _capped(run: Run, fresh: Record | None, scoring: Record) -> Run:
    """Return the run with no state better than the one that was certified again."""
    result = run.result
    score = fresh["metrics"][result["ranking"]] if fresh else None
    certified = math.inf if score is None else score
    if any((np.diff(work) < 0).any() or (work < 0).any() for work in run.work.values()):
        raise InputError("the work of its checkpoints is negative or decreases.")
    if result["status"] == "ok":
        last = {axis: run.work[axis][-1:].tolist() for axis in AXES if result.get(axis) is not None}
        same_work = last and all(found == [result[axis]] for axis, found in last.items())
        stated = math.inf if result["reason"] else certified
        if not same_work or not math.isclose(run.values[-1], stated, rel_tol=1e-5, abs_tol=1e-11):
            raise InputError("its last checkpoint is not the state that its manifest describes.")
    fresh = fresh or {"evidence": None, "reason": None, "metrics": {result["ranking"]: None}}
    verdict = {key: fresh[key] for key in ("evidence", "metrics")}
    verdict["reason"] = fresh["reason"] or result["reason"]
    values = np.maximum(run.values, certified)
    final = certified if result["status"] == "ok" and not verdict["reason"] else math.inf
    manifest = run.manifest | {"result": result | verdict, "scoring": scoring}
    certifiable = result["status"] != "ok" or bool(verdict["reason"]) or score is not None
    return replace(run, manifest=manifest, values=values, final=final, certifiable=certifiable)
