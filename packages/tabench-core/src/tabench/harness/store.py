"""Run folders. One appears whole or not at all."""

import shutil
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_json

from tabench.errors import InputError

MANIFEST = "manifest.json"
CHECKPOINTS = "checkpoints.parquet"


def prepare_output(out: Path) -> None:
    """Make the output folder, or refuse it before any work is done."""
    try:
        probe = out / f".{uuid.uuid4().hex}"
        probe.mkdir(parents=True)
        probe.rmdir()
    except OSError as error:
        raise InputError(
            f"results cannot be written here: {error.strerror}.",
            file=out,
            remedy="Choose another output folder.",
        ) from error


def write_run(
    folder: Path,
    manifest: Mapping[str, object],
    checkpoints: pa.Table,
    write_output: Callable[[Path], None],
) -> None:
    """Write a run beside its place, then move it there."""
    draft, replaced = (folder.with_name(f".{uuid.uuid4().hex}") for _ in range(2))
    draft.mkdir()
    try:
        write_output(draft)
        pq.write_table(checkpoints, draft / CHECKPOINTS)
        (draft / MANIFEST).write_bytes(
            to_json(manifest, indent=1, inf_nan_mode="null", fallback=repr)
        )
        if folder.exists():
            folder.rename(replaced)
        draft.rename(folder)
    finally:
        for leftover in (draft, replaced):
            shutil.rmtree(leftover, ignore_errors=True)
