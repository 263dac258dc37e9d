"""The files of a transit run."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tabench import Floats, Ids, InputError, spreadsheet_text

from tabench_transit.problem import ALIGHT, BOARD, STAY, WALK, TransitProblem
from tabench_transit.scenario import Segments, TransitScenario, Walks
from tabench_transit.volumes import StrategyVolumes

STRATEGIES = "strategy_volumes.parquet"
MAX_ENTRIES = 1_000_000_000
_COLUMNS = ["destination", "arc", "volume"]


def write_totals(
    folder: Path, scenario: TransitScenario, problem: TransitProblem, output: StrategyVolumes
) -> None:
    """Write the passengers of each segment and each walk, on the scenario's ids."""
    total, segments, walks = output.total(problem.tail.size), scenario.segments, scenario.walks

    def on(kind: int, rows: Segments | Walks) -> Floats:
        arcs, volumes = problem.kind == kind, np.zeros(rows.start.size)
        volumes[problem.row[arcs]] = total[arcs]
        return volumes

    def ends(rows: Segments | Walks) -> dict[str, Ids]:
        stops = scenario.stop_ids
        return {"from_stop": stops[rows.start], "to_stop": stops[rows.end], "time": rows.time}

    columns = {
        "line": segments.line,
        "pattern": segments.pattern,
        **ends(segments),
        "headway": segments.headway,
        "boardings": on(BOARD, segments),
        "volume": on(ALIGHT, segments) + on(STAY, segments),
        "alightings": on(ALIGHT, segments),
    }
    _write_csv(folder / "segment_volumes.csv", columns)
    if walks.start.size:
        _write_csv(folder / "walk_volumes.csv", ends(walks) | {"volume": on(WALK, walks)})


def _write_csv(path: Path, columns: Mapping[str, Ids]) -> None:
    cells = [
        map(spreadsheet_text, column.tolist()) if column.dtype.kind == "U" else column.tolist()
        for column in columns.values()
    ]
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(columns)
        writer.writerows(zip(*cells, strict=True))


def write_strategies(path: Path, output: StrategyVolumes) -> None:
    """Write the volumes by destination. Both it and the arc go by position in the problem."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    counts = np.diff(output.starts)
    destination = np.repeat(np.arange(counts.size, dtype=np.int32), counts)
    arrays = [  # From buffers, because `pyarrow.array` imports pandas wherever that is installed.
        pa.Array.from_buffers(pa.from_numpy_dtype(v.dtype), v.size, [None, pa.py_buffer(v)])
        for v in (destination, output.arcs, output.volumes)
    ]
    pq.write_table(
        pa.Table.from_arrays(arrays, names=_COLUMNS),
        path,
        compression="zstd",
        use_dictionary=False,
    )


def read_strategies(path: Path, n_destinations: int) -> StrategyVolumes:
    """Read what `write_strategies` wrote, with its rows in any order."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            if file.metadata.num_rows > MAX_ENTRIES:
                raise InputError(f"the file has more than {MAX_ENTRIES:,} rows.", file=path)
            table = file.read(_COLUMNS)
        destination, arcs, volumes = (table[name].to_numpy() for name in _COLUMNS)
    except (OSError, KeyError, pa.ArrowException):
        raise InputError(
            f"this is no Parquet file with the columns {', '.join(_COLUMNS)}.",
            remedy=f"Give a run folder or its {STRATEGIES}. Totals do not show the waiting time.",
            file=path,
        ) from None
    if destination.dtype.kind not in "iu":
        raise InputError("every destination must be a whole number.", file=path)
    order = np.argsort(destination, kind="stable")
    starts = np.searchsorted(destination[order], np.arange(n_destinations + 1))
    return StrategyVolumes(starts, arcs[order], volumes[order])
