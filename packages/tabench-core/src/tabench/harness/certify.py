"""Scoring an output that was made elsewhere, or stored earlier."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from tabench import plugins
from tabench.contracts.component import Component
from tabench.contracts.diagnosis import Selection
from tabench.contracts.scenario import BaseScenario
from tabench.contracts.task import Score, Scorer, Task, TaskContext
from tabench.errors import InputError, ModelError
from tabench.harness.plan import OneOrMore, ScenarioLike, resolve
from tabench.harness.records import Record, verdict, work_fields
from tabench.harness.warm_start import read_output
from tabench.loading import (
    label_of,
    load_installed_scenario,
    load_scenario,
    load_task,
    plugin_class,
    validated,
)

# Another machine's arithmetic and reference solution may move a metric by this much.
_RELATIVE, _ABSOLUTE, _ABSOLUTE_IN_RANKING = 1e-6, 1e-9, 1e-12


def certify(
    scenario: ScenarioLike | None,
    output: object,
    task: str | Task | None = None,
    *,
    column: str | None = None,
    where: Mapping[str, str] | None = None,
) -> Record:
    """Score a file, a run folder, or an output in memory, such as an array of link flows.

    A run folder's scenario and task are the defaults; the task is otherwise `ue`. `column` and
    `where` choose among a file's periods or classes. Return what `tabench certify --json` prints.
    """
    selection, manifest = Selection(column, where or {}), _manifest_of(output)
    if selection and not isinstance(output, str | PathLike):
        raise InputError("only a file has columns and rows to choose among.")
    given = [] if scenario is None else resolve(scenario, BaseScenario, load_scenario)
    if manifest is not None:
        with _sound(manifest):
            given = given or [_Judge(()).scenario(manifest)]
            if task is None and not selection and given[0].hash == manifest["scenario"]["hash"]:
                return _Judge(given).rescored(manifest, diagnose=True)
            task = task or _rebuilt("tasks", manifest["task"])
    if len(given) != 1:
        raise InputError("give the one scenario that these flows are for, with --scenario.")
    [loaded], [chosen] = given, resolve(task or "ue", Task, load_task)
    chosen.require(loaded)
    scorer, accepted = read_output(output, loaded, chosen, selection)
    score = scorer.score_final(accepted)
    return {
        "scenario": loaded.name,
        "scenario_hash": loaded.hash,
        "task": label_of("tasks", chosen),
        "model": Path(output).name if isinstance(output, str | PathLike) else None,
        "macrorep": 0,
        "status": "ok",
        **work_fields(None),
        **verdict(chosen, score),
        "folder": None,
        "diagnosis": _diagnosis(scorer, accepted, score),
    }


def recertify(folder: str | PathLike[str], scenarios: OneOrMore[ScenarioLike] = ()) -> list[Record]:
    """Score again the stored outputs of a run folder, or of all runs in an output folder.

    Named scenarios are built again from the manifest; pass any others, which are matched by hash.
    Each summary has the new verdict, and in `differences` the names of what was stored otherwise.
    """
    from tabench.harness.results import load_manifests
    from tabench.harness.store import CHECKPOINTS

    judge, runs = _Judge(resolve(scenarios, BaseScenario, load_scenario)), []
    for manifest in load_manifests(folder):
        run = manifest["result"]
        # A crash leaves checkpoints, but no output.
        if run["status"] == "ok" or set(manifest.get("files", ())) - {CHECKPOINTS}:
            with _sound(manifest):
                runs.append(judge.rescored(manifest))
    return runs


def _manifest_of(output: object) -> Record | None:
    """Return the manifest of a run folder, or None for any other output."""
    if not isinstance(output, str | PathLike) or not (Path(output) / "manifest.json").is_file():
        return None
    from tabench.harness.results import load_manifests

    return load_manifests(output)[0]


@contextmanager
def _sound(manifest: Record) -> Iterator[None]:
    """Report a run folder that is damaged as bad input."""
    from tabench.harness.store import damaged

    try:
        yield
    except (KeyError, ModelError) as error:
        raise damaged(Path(manifest["result"]["folder"]), error) from error


def _diagnosis(scorer: Scorer, output: object, score: Score) -> Record | None:
    found = scorer.diagnose(output, score)
    return None if found is None else asdict(found)


class _Judge:
    def __init__(self, given: Sequence[BaseScenario]) -> None:
        self._given = {scenario.hash: scenario for scenario in given}
        self._build = cache(load_installed_scenario)
        self._latest: tuple[object, Scorer] | None = None

    def rescored(self, manifest: Record, *, diagnose: bool = False) -> Record:
        run: Record = manifest["result"]
        task = _rebuilt("tasks", manifest["task"])
        levels = tuple(_rebuilt("levels", level) for level in manifest["levels"])
        context = TaskContext(levels, manifest["seed"], manifest["macrorep"])
        scenario = self.scenario(manifest)
        if self._latest is None or self._latest[0] != (scenario.hash, task, context):
            task.require(scenario)
            self._latest = (scenario.hash, task, context), task.prepare(scenario, context).scorer
        scorer = self._latest[1]
        output = scorer.read(Path(run["folder"]))
        score = scorer.score_final(output)
        fresh = verdict(task, score)
        if diagnose:
            fresh["diagnosis"] = _diagnosis(scorer, output, score)
        differences = ["evidence"] * (fresh["evidence"] != run["evidence"]) + [
            name
            for name, value in fresh["metrics"].items()
            if (name in run["metrics"] or name == task.ranking)  # A later version may add metrics.
            and not _close(value, run["metrics"].get(name), ranks=name == task.ranking)
        ]
        reason = fresh["reason"] if run["status"] == "ok" else run["reason"]
        return run | fresh | {"reason": reason, "differences": differences}

    def scenario(self, manifest: Record) -> BaseScenario:
        stored = manifest["scenario"]
        if stored["hash"] in self._given:
            return self._given[stored["hash"]]
        # Only an installed name is built: a manifest must not make us read a file of its choice.
        source = stored["source"]
        installed = source and plugins.is_installed("scenarios", source.partition("[")[0])
        if installed and (built := self._build(source)) and built.hash == stored["hash"]:
            return built
        raise InputError(
            f"its scenario '{stored['name']}' with the hash {stored['hash'][:12]} is neither "
            "installed nor among those given.",
            file=manifest["result"]["folder"],
            remedy="Give the card or folder that it ran on, unchanged, with --scenario.",
        )


def _rebuilt(kind: plugins.Kind, stored: Record) -> Any:
    cls: type[Component] = plugin_class(kind, stored["name"])
    return validated(cls, stored["factors"], f"{kind[:-1]} '{stored['name']}'")


def _close(fresh: float | None, stored: object, *, ranks: bool) -> bool:
    if fresh is None or not isinstance(stored, int | float):
        return fresh is stored
    floor = _ABSOLUTE_IN_RANKING if ranks else _ABSOLUTE
    return math.isclose(fresh, stored, rel_tol=_RELATIVE, abs_tol=floor)
