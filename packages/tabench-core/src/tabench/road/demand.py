"""A sparse trip table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Floats, Frozen, Ids, Ints, read_only
from tabench.errors import InputError, RowError
from tabench.road.network import as_numbers, positions


@dataclass(frozen=True, eq=False, kw_only=True)
class Demand(Frozen):
    """Trips between zones. Cells end up sorted by origin and destination, with zeros left out.

    Intrazonal cells are kept, but never travel on the network.
    """

    zone_ids: Ids  # [zone] The same as the network's.
    origin: Ints  # [cell] -> zone
    destination: Ints  # [cell] -> zone
    trips: Floats  # [cell]

    def __post_init__(self) -> None:
        self._set(
            zone_ids=read_only(self.zone_ids),
            origin=as_numbers(self.origin, np.int64, "origin"),
            destination=as_numbers(self.destination, np.int64, "destination"),
            trips=as_numbers(self.trips, np.float64, "trips"),
        )
        self._check_cells()
        cells = self._sorted_cells()
        cells = cells[self.trips[cells] > 0]
        self._set(
            origin=read_only(self.origin[cells]),
            destination=read_only(self.destination[cells]),
            trips=read_only(self.trips[cells]),
        )

    @classmethod
    def from_pairs(
        cls, zone_ids: Ids, origins: ArrayLike, destinations: ArrayLike, trips: ArrayLike
    ) -> Self:
        """Build a table from origin and destination ids."""
        return cls(
            zone_ids=zone_ids,
            origin=positions(zone_ids, origins, "zone"),
            destination=positions(zone_ids, destinations, "zone"),
            trips=np.asarray(trips),
        )

    @classmethod
    def from_matrix(cls, zone_ids: Ids, matrix: ArrayLike) -> Self:
        """Build a table from trips [origin, destination]."""
        trips = as_numbers(matrix, np.float64, "the matrix")
        if trips.shape != (len(zone_ids),) * 2:
            raise InputError(f"the matrix has shape {trips.shape}, for {len(zone_ids)} zones.")
        origin, destination = np.nonzero(trips)
        return cls(
            zone_ids=zone_ids,
            origin=origin,
            destination=destination,
            trips=trips[origin, destination],
        )

    @property
    def n_zones(self) -> int:
        """The number of zones."""
        return self.zone_ids.size

    @cached_property
    def start(self) -> Ints:
        """[zone + 1] The cells of origin o are `start[o]:start[o + 1]`."""
        return read_only(np.searchsorted(self.origin, np.arange(self.n_zones + 1)))

    @cached_property
    def interzonal(self) -> Floats:
        """[cell] The trips, with 0 in intrazonal cells."""
        return read_only(np.where(self.origin == self.destination, 0.0, self.trips))

    @cached_property
    def productions(self) -> Floats:
        """[zone] The interzonal trips that start in each zone."""
        return read_only(np.bincount(self.origin, self.interzonal, self.n_zones), np.float64)

    @cached_property
    def attractions(self) -> Floats:
        """[zone] The interzonal trips that end in each zone."""
        return read_only(np.bincount(self.destination, self.interzonal, self.n_zones), np.float64)

    @cached_property
    def interzonal_total(self) -> float:
        """The number of trips that use the network."""
        return float(self.interzonal.sum())

    def matrix(self) -> Floats:
        """Return a new dense array of trips [origin, destination]."""
        dense = np.zeros((self.n_zones, self.n_zones))
        dense[self.origin, self.destination] = self.trips
        return dense

    def scaled(self, factor: ArrayLike) -> Self:
        """Return the table times a number, or times one number for each cell."""
        return replace(self, trips=self.trips * np.asarray(factor))

    def pair_name(self, cell: int) -> str:
        """Name an OD pair as the user knows it."""
        ids = self.zone_ids
        return f"OD pair {ids[self.origin[cell]]} -> {ids[self.destination[cell]]}"

    def content(self) -> dict[str, object]:
        """Return what is hashed."""
        return {"origin": self.origin, "destination": self.destination, "trips": self.trips}

    def _check_cells(self) -> None:
        if (
            not self.origin.shape
            == self.destination.shape
            == self.trips.shape
            == (self.trips.size,)
        ):
            raise InputError("origin, destination and trips must be lists of the same length.")
        for zones in (self.origin, self.destination):
            if zones.size and (zones.min() < 0 or zones.max() >= self.n_zones):
                raise InputError(f"zones must be numbered from 0 to {self.n_zones - 1}.")
        valid = np.isfinite(self.trips) & (self.trips >= 0)
        if not valid.all():
            cell = int(valid.argmin())
            raise RowError(
                f"{self.pair_name(cell)} has {self.trips[cell]:g} trips.",
                row=cell,
                remedy="Trips must be finite numbers, 0 or more.",
            )

    def _sorted_cells(self) -> Ints:
        key = self.origin * self.n_zones + self.destination
        order = np.argsort(key, kind="stable")
        repeats = order[1:][np.diff(key[order]) == 0]
        if repeats.size:
            cell = int(repeats.min())
            raise RowError(
                f"{self.pair_name(cell)} occurs twice.",
                row=cell,
                remedy="Keep one entry, or add the two together.",
            )
        return order
