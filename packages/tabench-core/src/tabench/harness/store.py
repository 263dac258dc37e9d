"""The output folder. A run appears in it whole or not at all, and is never deleted.

Every change is one rename, so commands that share the folder need no lock.
"""

import errno
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import from_json, to_json

from tabench.cache import atomic_path
from tabench.errors import InputError
from tabench.harness.environment import commits
from tabench.harness.records import FORMAT_VERSION, Record
from tabench.harness.revision import Revision

MANIFEST = "manifest.json"
CHECKPOINTS = "checkpoints.parquet"
SKIPPED = "skipped"
SUPERSEDED = "superseded"
_DRAFT = ".draft-"
_ABANDONED_AFTER = 3600.0  # Seconds.


class Store:
    """Writes the runs of one command."""

    def __init__(self, out: Path) -> None:
        """Make the output folder, or refuse it before any work is done."""
        self.out = out
        self.superseded = 0  # How many earlier runs were moved aside.
        with self._draft():
            self._commits = commits()
        for draft in out.glob(_DRAFT + "[0-9a-f]" * 32):  # Left by a command that was killed.
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                    shutil.rmtree(draft)

    def finished(self, name: str, revision: Revision) -> Record | None:
        """Return the summary of a stored run, if it is whole and needs no repeating."""
        code = {"model": revision.model, "harness": revision.harness, "reusable": True}
        with suppress(InputError):
            manifest = read_manifest(self.out / name / MANIFEST)
            if (
                revision.complete
                and manifest["result"]["status"] == "ok"
                and manifest.get("code") == code
                and revision.files.match(manifest.get("inputs", {}))
                and not damaged_file(self.out / name, manifest)
            ):
                return manifest["result"]
        return None

    def write(
        self,
        manifest: Record,
        checkpoints: pa.Table,
        files: Mapping[str, bytes],
        revision: Revision,
    ) -> None:
        """Write a run beside its place, then move it there."""
        name, sink = manifest["result"]["run"], pa.BufferOutputStream()
        options = {"compression": "none", "write_statistics": False, "store_schema": False}
        pq.write_table(checkpoints, sink, use_dictionary=False, **options)
        files = {**files, CHECKPOINTS: sink.getvalue().to_pybytes()}
        sizes = {"files": {file: len(data) for file, data in sorted(files.items())}}
        with self._draft() as draft:
            for file, data in (*files.items(), (MANIFEST, self._encoded(manifest | sizes))):
                if "/" in file:
                    (draft / file).parent.mkdir(parents=True, exist_ok=True)
                (draft / file).write_bytes(data)
            while not _moved(draft, self.out / name):
                if self.finished(name, revision):
                    return  # Another command was quicker.
                self.supersede(name)
            (self.out / SKIPPED / f"{name}.json").unlink(missing_ok=True)

    def write_skip(self, manifest: Record, revision: Revision) -> None:
        """Note a skipped cell. An engine that is missing here does not void an earlier run."""
        name = manifest["result"]["run"]
        with self._writing():
            with atomic_path(self.out / SKIPPED / f"{name}.json") as draft:
                draft.write_bytes(self._encoded(manifest))
            if revision.available and (self.out / name).exists():
                self.supersede(name)

    def _encoded(self, manifest: Record) -> bytes:
        return to_json(manifest | self._commits, indent=1, inf_nan_mode="null") + b"\n"

    def supersede(self, name: str) -> None:
        """Move a stored run aside."""
        (self.out / SUPERSEDED).mkdir(exist_ok=True)
        stamp = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{uuid.uuid4().hex[:6]}"
        with suppress(FileNotFoundError):
            (self.out / name).rename(self.out / SUPERSEDED / f"{name}.{stamp}")
            self.superseded += 1

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        draft = self.out / f"{_DRAFT}{uuid.uuid4().hex}"
        with self._writing():
            try:
                draft.mkdir(parents=True)
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unwritable(error, self.out) from error


def unwritable(error: OSError, place: Path | None) -> InputError:
    """Return the error for a full disk or a folder that cannot be written."""
    return InputError(
        f"results cannot be written: {error.strerror or error}.",
        file=place,
        remedy="Make room or choose another folder. Runs that are already stored are kept.",
    )


def read_manifest(path: Path) -> Record:
    """Return a manifest, or raise `InputError` if this version cannot read it."""
    try:
        manifest: Record = from_json(path.read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            cause = f"this has format version {manifest['format_version']}, not {FORMAT_VERSION}."
            raise InputError(cause, file=path, remedy="Open it with a later version of tabench.")
        if not isinstance(manifest["result"]["status"], str):
            raise TypeError("its status is not text")
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error
    return manifest


def damaged(path: Path, cause: object) -> InputError:
    """Return the error for a run that cannot be read."""
    what = (
        f"{cause} is missing" if isinstance(cause, KeyError) else getattr(cause, "strerror", None)
    )
    return InputError(
        f"this run is damaged: {what or cause}.",
        file=path,
        remedy="Run the experiment again to replace it, or move its folder away.",
    )


def damaged_file(folder: Path, manifest: Record) -> str | None:
    """Name a file that is missing or cut short, as after a power failure."""
    for file, size in manifest.get("files", {}).items():
        with suppress(OSError):
            if (folder / file).stat().st_size == size:
                continue
        return str(file)
    return None


def _moved(draft: Path, folder: Path) -> bool:
    try:
        draft.rename(folder)
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
            raise
        return False
    return True
