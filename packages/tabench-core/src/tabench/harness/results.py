"""Reading an output folder."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tabench.errors import InputError
from tabench.harness import tables
from tabench.harness.records import Record
from tabench.harness.store import CHECKPOINTS, MANIFEST, SKIPPED, damaged, read_manifest

_BATCH = 200  # Runs that are merged into one piece of the table.

_log = logging.getLogger("tabench")


def load_manifests(folder: str | PathLike[str]) -> list[Record]:
    """Return the manifest of every run in an output folder, failed and skipped ones included.

    `manifest["result"]` is the object that `--json` prints. Where one name stands for several
    versions of a model or scenario, it gains `@` and a hash there, so that they stay apart.
    """
    manifests = [_read(path) for path in _manifest_files(Path(folder))]
    manifests.sort(key=lambda manifest: manifest["result"]["run"])
    _tell_apart(manifests)
    return manifests


def load_results(folder: str | PathLike[str]) -> pa.Table:
    """Return every checkpoint of every run in an output folder, beside the facts of its run.

    A run with no checkpoint has one row of nulls, so the rows where `final` is true are the runs.
    """
    runs = [manifest["result"] for manifest in load_manifests(folder)]
    scored = [run for run in runs if run["iterations"] is not None]
    batches = (scored[first : first + _BATCH] for first in range(0, len(scored), _BATCH))
    with ThreadPoolExecutor(2) as threads:
        points = list(threads.map(lambda batch: merged(map(read_checkpoints, batch)), batches))
    try:
        return tables.joined(runs, points)
    except (pa.ArrowException, KeyError, TypeError, AttributeError) as error:
        raise damaged(Path(folder), error) from error


def read_checkpoints(run: Record) -> pa.Table:
    """Return the checkpoints of a stored run, without the labels that its summary has."""
    path = Path(run["folder"], CHECKPOINTS)
    columns = tables.checkpoint_schema(run["metrics"], labelled=False).names
    try:
        file = pq.ParquetFile(pa.BufferReader(path.read_bytes()), pre_buffer=False)
        return file.read(columns, use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise damaged(path, error) from error


def merged(parts: Iterable[pa.Table]) -> pa.Table:
    """Return many small tables as one, which takes far less memory."""
    return pa.concat_tables(list(parts), promote_options="default").combine_chunks()


def _manifest_files(folder: Path) -> list[Path]:
    if (folder / MANIFEST).is_file():
        return [folder / MANIFEST]
    try:
        names = {entry.name for entry in os.scandir(folder) if not entry.name.startswith(".")}
    except OSError as error:
        raise InputError(f"this folder cannot be read: {error.strerror}.", file=folder) from error
    files = [path for name in names if (path := folder / name / MANIFEST).is_file()]
    files += [path for path in (folder / SKIPPED).glob("[!.]*.json") if path.stem not in names]
    if not files:
        remedy = "Give the folder that `tabench run --out` wrote."
        raise InputError("there are no runs in this folder.", file=folder, remedy=remedy)
    return files


def _read(path: Path) -> Record:
    manifest = read_manifest(path)
    result = manifest["result"]
    try:
        needed = [manifest["finished"], manifest["code"]["model"], manifest["code"]["harness"]]
        needed += [result[key] for key in ("run", "scenario", "scenario_hash", "task", "model")]
        needed += [result["contest"], result["track"], result["levels"], *result["metrics"]]
        if not all(isinstance(value, str) for value in needed) or "iterations" not in result:
            raise TypeError("a field has the wrong type")
    except (KeyError, TypeError) as error:
        raise damaged(path, error) from error
    result["folder"] = str(path.parent) if path.name == MANIFEST else None
    return manifest


def _tell_apart(manifests: list[Record]) -> None:
    runs = [manifest["result"] for manifest in manifests]
    made = [m for m in sorted(manifests, key=lambda m: m["finished"]) if m["result"]["folder"]]
    for name in _mixed(manifests, ("scenario",), lambda m: m["result"]["scenario_hash"]):
        _log.warning("Several scenarios are named %s; each is shown with its hash.", *name)
        for run in runs:
            run["scenario"] += f"@{run['scenario_hash'][:6]}" * (run["scenario"] == name[0])
    for name in _mixed(made, ("model",), lambda m: m["code"]["model"]):
        _log.warning("Some runs of %s were made by its earlier code; they show its hash.", *name)
        same = [manifest for manifest in made if manifest["result"]["model"] == name[0]]
        for manifest in same:
            if (code := manifest["code"]["model"]) != same[-1]["code"]["model"]:
                manifest["result"]["model"] += f"@{code[:6]}"
    read = {(m["result"]["model"], *file) for m in made for file in m.get("inputs", {}).items()}
    for (model, _), versions in sorted(Counter(entry[:2] for entry in read).items()):
        if versions > 1:
            _log.warning("Runs of %s read different versions of a file; run them again.", model)
    for name in _mixed(made, ("task", "levels"), lambda m: m["code"]["harness"]):
        _log.warning(
            "Runs of the task %s were scored by different code; `tabench certify` checks them.",
            name[0],
        )
    if _mixed(made, ("scenario", "task", "levels", "track"), lambda m: m["result"]["contest"]):
        _log.warning("These runs differ in budget, seed or warm start; rank within `contest`.")


def _mixed(
    manifests: list[Record], labels: tuple[str, ...], version: Callable[[Record], str]
) -> list[tuple[str, ...]]:
    """Return the values of these labels that come with more than one version."""
    versions = defaultdict(set)
    for manifest in manifests:
        versions[tuple(manifest["result"][label] for label in labels)].add(version(manifest))
    return sorted(name for name, found in versions.items() if len(found) > 1)
