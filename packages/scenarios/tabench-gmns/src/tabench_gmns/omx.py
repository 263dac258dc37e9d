"""Open Matrix files: HDF5 with matrices under /data, and their zone ids under /lookup."""

from pathlib import Path

import h5py
import numpy as np
from tabench import Demand, InputError, format_spec, shown

from tabench_gmns.tables import plain_id
from tabench_gmns.zone_index import Cells, require_distinct

MAX_MATRIX_ZONES = 40_000  # Every cell is looked at, however well the file is packed.
BY_POSITION = "position"
_BLOCK_CELLS = 1 << 21


def read_omx(path: Path, cells: Cells, matrix: str | None, lookup: str | None) -> None:
    """Add one matrix's trips to `cells`."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            data = _chosen(_datasets(file, "data"), "matrix", matrix)
            if data is None:
                raise InputError("this file has no matrix under /data.", remedy="Export it as OMX.")
            zones = _size(data)
            names = _zone_names(file, zones, lookup)
            blank, tall = data.attrs.get("NA"), data.chunks[0] if data.chunks else 1
            step = max(_BLOCK_CELLS // zones // tall, 1) * tall  # Whole chunks, unpacked once.
            for first in range(0, zones, step):
                trips = data[first : first + step]
                if isinstance(blank, np.number):
                    trips[np.isnan(trips) if np.isnan(blank) else trips == blank] = 0
                cells.add_rows(names[first : first + step], names, trips.astype(np.float64))
    except (OSError, KeyError, RuntimeError, UnicodeDecodeError) as error:
        raise InputError(
            f"cannot read this as an OMX file: {error}.",
            remedy="Export it again, with zlib compression or none.",
        ) from None


def _datasets(file: h5py.File, group: str) -> dict[str, h5py.Dataset]:
    """Return a group's arrays, except any whose values are in another file."""

    def members(parent: h5py.Group) -> dict[str, object]:
        own = (name for name in parent if isinstance(parent.get(name, getlink=True), h5py.HardLink))
        return {name: parent[name] for name in own}

    found = members(file).get(group)
    return {
        name: item
        for name, item in (members(found) if isinstance(found, h5py.Group) else {}).items()
        if isinstance(item, h5py.Dataset) and not item.external and not item.is_virtual
    }


def _chosen(found: dict[str, h5py.Dataset], factor: str, name: str | None) -> h5py.Dataset | None:
    if name is None and len(found) < 2:
        return next(iter(found.values()), None)
    if name in found:
        return found[name]
    alike = [key for key in found if name and key.lower() == name.lower()]
    if len(alike) == 1:
        return found[alike[0]]
    cause = f"no {factor} {shown(name)}" if name else f"more than one {factor}"
    raise InputError(
        f"this file has {cause}. It has: {', '.join(map(shown, [*found][:20])) or 'none'}.",
        remedy=f"Choose the {factor} of the trips: {format_spec('', {factor: 'NAME'})}.",
    )


def _size(data: h5py.Dataset) -> int:
    shape = list(data.shape or ())
    if len(shape) != 2 or shape[0] != shape[1] or data.dtype.kind not in "fiu":
        raise InputError(f"the matrix must be square and of numbers, not {shape} of {data.dtype}.")
    if not 0 < shape[0] <= MAX_MATRIX_ZONES:
        raise InputError(
            f"the matrix has {shape[0]:,} zones; it must have 1 to {MAX_MATRIX_ZONES:,}.",
            remedy="Give a larger table as CSV, with a row for each OD pair that has trips.",
        )
    return int(shape[0])


def _zone_names(file: h5py.File, zones: int, lookup: str | None) -> list[str]:
    found = _datasets(file, "lookup")
    if lookup == BY_POSITION and lookup not in found:
        return [*map(str, range(1, zones + 1))]
    ids = _chosen(found, "lookup", lookup)
    if ids is None:
        raise InputError(
            "this file has no lookup, so nothing says which zone each row is.",
            remedy=f"If the rows are the zones 1, 2, ..., add [lookup={BY_POSITION}].",
        )
    is_text = h5py.check_string_dtype(ids.dtype) and ids.dtype.itemsize <= 1000
    if ids.shape != (zones,) or not (is_text or ids.dtype.kind in "fiu"):
        raise InputError(f"the lookup must hold {zones:,} ids, not {ids.shape} of {ids.dtype}.")
    values = (ids.asstr("utf-8") if is_text else ids)[:].tolist()
    names = [value.strip() if is_text else plain_id(str(value)) for value in values]
    require_distinct(names, "the lookup")
    return names


def write_omx(path: Path, demand: Demand) -> None:
    """Write the matrix `demand` and the lookup `zone_id`."""
    zones, ids = demand.n_zones, demand.zone_ids
    step = min(max(_BLOCK_CELLS // 64 // zones, 1), zones)
    with h5py.File(path, "w") as file:
        file.attrs["OMX_VERSION"] = np.bytes_("0.2")
        file.attrs["SHAPE"] = np.array([zones, zones], np.int32)
        file["lookup/zone_id"] = np.char.encode(ids) if ids.dtype.kind == "U" else ids
        data = file.create_dataset(
            "data/demand", (zones, zones), np.float64, chunks=(step, zones), compression=1
        )
        for first in range(0, zones, step):
            last = min(first + step, zones)
            part, rows = slice(*demand.start[[first, last]]), np.zeros((last - first, zones))
            rows[demand.origin[part] - first, demand.destination[part]] = demand.trips[part]
            data[first:last] = rows
