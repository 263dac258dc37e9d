"""From the zone ids in a trip table to a `Demand`, a part of the file at a time."""

from collections.abc import Sequence

import numpy as np
from tabench import Demand, Floats, Ids, InputError, Ints, RowError, check_size, shown

from tabench_gmns.tables import Index, as_ids, plain_id

MAX_CELLS = 250_000_000  # With trips. Each takes 24 bytes in a `Demand`.


class UnknownZoneError(InputError):
    """A trip table has trips for a zone that the network lacks."""

    zone = ""


class Cells:
    """Collects trips between the given zones, or else between whichever zones the file names."""

    def __init__(self, zone_ids: Ids | None) -> None:
        self._ids = zone_ids
        self._index = None if zone_ids is None else Index(zone_ids.astype(str).tolist())
        self._seen: dict[str, int] = {}
        self._parts: list[tuple[Ints, Ints, Floats]] = []
        self.size = 0

    def places(self, names: Sequence[str]) -> Ints:
        """Return [name] the zone, or -1."""
        if self._index:
            return self._index.find(names).astype(np.int32)
        seen = self._seen
        places = [seen.setdefault(plain_id(name), len(seen)) if name else -1 for name in names]
        check_size(1, 1, len(seen) or 1)
        return np.array(places, np.int32)

    def add(self, origin: Ints, destination: Ints, trips: Floats) -> None:
        """Add cells between known zones."""
        self._parts.append((origin, destination, trips))
        self.size += trips.size
        if self.size > MAX_CELLS:
            raise InputError(f"the table has more than {MAX_CELLS:,} cells with trips.")

    def add_rows(self, rows: Sequence[str], columns: Sequence[str], trips: Floats) -> None:
        """Add the rows [origin, destination] of a matrix. A `RowError` counts from the first."""
        origins, destinations = self.places(rows), self.places(columns)
        if not (valid := np.isfinite(trips) & (trips >= 0)).all():
            row, column = divmod(int(valid.argmin()), trips.shape[1])
            raise RowError(
                f"there are {trips[row, column]:g} trips from zone {shown(rows[row])} to zone "
                f"{shown(columns[column])}.",
                row=row,
                remedy="Trips must be finite numbers, 0 or more.",
            )
        used = trips > 0
        for names, places, axis in ((columns, destinations, 0), (rows, origins, 1)):
            if (lost := (places < 0) & used.any(axis)).any():
                raise unknown_zone(names[int(lost.argmax())])
        ends = np.broadcast_arrays(origins[:, None], destinations)
        self.add(ends[0][used], ends[1][used], trips[used])

    def demand(self) -> Demand:
        """Return all cells. Zones that were not given are sorted by id."""
        if not self._parts or (self._ids is None and not self._seen):
            raise InputError("the table has no rows.")
        origin, destination, trips = map(np.concatenate, zip(*self._parts, strict=True))
        self._parts.clear()
        ids = self._ids
        if ids is None:
            ids, place = np.unique(as_ids([*self._seen]), return_inverse=True)
            origin, destination = place[origin], place[destination]
        return Demand(zone_ids=ids, origin=origin, destination=destination, trips=trips)


def unknown_zone(name: str) -> UnknownZoneError:
    """Return the error for trips at a zone that is not known."""
    error = UnknownZoneError(
        f"there are trips for the zone {shown(name)}, which the network does not have.",
        remedy="Check that the table belongs to this network, and delete any totals.",
    )
    error.zone = name
    return error


def require_distinct(names: Sequence[str], what: str) -> None:
    """Refuse a matrix that has a zone twice."""
    seen = set()
    for row, name in enumerate(map(plain_id, names)):
        if name in seen:
            raise RowError(f"{what} names the zone {shown(name)} twice.", row=row)
        seen.add(name)
