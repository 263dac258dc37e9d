"""What a submission's folder may hold. Nothing else reads it until it has passed these checks."""

import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from tabench import InputError

MB = 2**20
MOST_ENTRIES, MOST_DEPTH = 20_000, 4
MOST_IN_ALL, MOST_UNPACKED = 500 * MB, 500 * MB  # The second is for each compressed file.
MOST_BYTES = {
    **dict.fromkeys((".json", ".yaml", ".md"), 5 * MB),
    **dict.fromkeys((".csv", ".txt", ".xml", ".parquet", ".npy", ".npz"), 100 * MB),
}
MOST_CHECKPOINTS = 10 * MB  # Unpacked, for each run.


def check_files(folder: Path) -> None:
    """Raise `InputError` unless the folder holds only plain data files of a moderate size."""
    waiting, entries, total = [folder], 0, 0
    while waiting:
        path = waiting.pop()
        name = path.relative_to(folder)
        if path.is_symlink():
            raise InputError("this is a link, which could lead out of the submission.", file=name)
        if (entries := entries + 1) > MOST_ENTRIES or len(name.parts) > MOST_DEPTH:
            cause = f"the limits are {MOST_ENTRIES:,} files, {MOST_DEPTH} levels deep."
            raise InputError(cause, file=name)
        if path.is_dir():
            waiting += sorted(path.iterdir())
            continue
        if not path.is_file() or path.suffix not in MOST_BYTES:
            raise InputError(f"only these files are taken: {', '.join(MOST_BYTES)}.", file=name)
        if (size := path.stat().st_size) > MOST_BYTES[path.suffix]:
            raise InputError(f"this is larger than {MOST_BYTES[path.suffix] // MB} MB.", file=name)
        if (total := total + size) > MOST_IN_ALL:
            raise InputError(f"the submission is larger than {MOST_IN_ALL // MB} MB.")
        most = MOST_CHECKPOINTS if path.name == "checkpoints.parquet" else MOST_UNPACKED
        if _unpacked_size(path, name) > most:
            raise InputError(f"this unpacks to more than {most // MB} MB.", file=name)


def _unpacked_size(path: Path, name: Path) -> int:
    try:
        if path.suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                return sum(member.file_size for member in archive.infolist())
        if path.suffix == ".parquet":
            stated = pq.read_metadata(path)
            groups = map(stated.row_group, range(stated.num_row_groups))
            columns = (group.column(i) for group in groups for i in range(group.num_columns))
            return sum(max(8 * each.num_values, each.total_uncompressed_size) for each in columns)
    except (zipfile.BadZipFile, pa.ArrowException, OSError) as error:
        raise InputError(f"this is not a {path.suffix} file.", file=name) from error
    return 0
