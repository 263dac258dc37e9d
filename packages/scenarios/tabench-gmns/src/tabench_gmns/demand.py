"""Trip tables in any of the formats, with or without a network."""

from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from tabench import Demand, InputError, atomic_path, located

from tabench_gmns.tables import arrow, write_csv
from tabench_gmns.zone_index import Cells


def read_demand(
    path: str | PathLike[str],
    zone_ids: ArrayLike | None = None,
    *,
    matrix: str | None = None,
    lookup: str | None = None,
) -> Demand:
    """Read an OMX file, or a long or square table, and match its zones to `zone_ids` by id.

    With no `zone_ids`, the zones are those of the file, sorted. `matrix` chooses an OMX matrix or
    a long table's column, and `lookup` an OMX file's zone ids.
    """
    path, cells = Path(path), Cells(None if zone_ids is None else np.asarray(zone_ids))
    with located(path):
        if not path.is_file():
            raise InputError("there is no such file.")
        if not _is_omx(path):
            from tabench_gmns.trip_tables import read_trip_table

            return read_trip_table(path, cells, matrix)
        from tabench_gmns.omx import read_omx

        read_omx(path, cells, matrix, lookup)
        return cells.demand()


def write_demand(path: str | PathLike[str], demand: Demand) -> None:
    """Write a new file: OMX if it is so named, and otherwise a long CSV table."""
    path = Path(path)
    if path.exists():
        raise InputError("the file exists.", remedy="Choose another name.", file=path)
    try:
        with atomic_path(path) as draft:
            if _is_omx(path):
                from tabench_gmns.omx import write_omx

                write_omx(draft, demand)
            else:
                ids, ends = arrow(demand.zone_ids), (demand.origin, demand.destination)
                columns = dict(zip(("o_zone_id", "d_zone_id"), map(ids.take, ends), strict=True))
                write_csv(draft, columns | {"volume": demand.trips})
    except OSError as error:
        raise InputError(f"cannot write the file: {error.strerror}.", file=path) from None


def _is_omx(path: Path) -> bool:
    return path.suffix.lower() in (".omx", ".h5", ".hdf5")
