"""What a transit model records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from tabench import Floats, Ints, ModelError


@dataclass(frozen=True, eq=False)
class StrategyVolumes:
    """Arc volumes by destination, as compressed sparse rows. Repeated arcs add up."""

    starts: Ints  # [destination + 1]
    arcs: Ints  # [entry]
    volumes: Floats  # [entry]

    @classmethod
    def from_rows(cls, rows: Sequence[tuple[Ints, Floats]]) -> Self:
        """Join the arcs and volumes of each destination."""
        arcs, volumes = zip(*rows, strict=True)
        return cls(np.cumsum([0, *map(len, arcs)]), np.concatenate(arcs), np.concatenate(volumes))

    def row(self, destination: int) -> tuple[Ints, Floats]:
        """Return the arcs and volumes of the destination at this position."""
        entries = slice(*self.starts[destination : destination + 2])
        return self.arcs[entries], self.volumes[entries]

    def total(self, n_arcs: int) -> Floats:
        """Return the volumes [arc] of all destinations together."""
        return np.bincount(self.arcs, self.volumes, n_arcs).astype(np.float64)


def accepted(output: object, n_destinations: int, n_arcs: int) -> StrategyVolumes:
    """Return a copy that kernels can index safely, of sparse or dense volumes."""
    if not isinstance(output, StrategyVolumes):
        dense = _array(output, "iuf")
        if dense.shape != (n_destinations, n_arcs):
            raise ModelError(
                f"its volumes have shape {dense.shape}, not {(n_destinations, n_arcs)}. Waiting "
                "is counted by destination, so each destination needs its own row of arcs."
            )
        output = StrategyVolumes.from_rows([(np.flatnonzero(v), v[v != 0]) for v in dense])
    starts, arcs = _array(output.starts, "iu").astype(np.int64), _array(output.arcs, "iu")
    volumes = _array(output.volumes, "iuf").astype(np.float64)
    if not (
        starts.shape == (n_destinations + 1,)
        and arcs.shape == volumes.shape == (starts[-1],)
        and starts[0] == 0
        and (starts[1:] >= starts[:-1]).all()
    ):
        raise ModelError(f"its volumes are not {n_destinations} rows, one for each destination.")
    if arcs.size and not 0 <= arcs.min() <= arcs.max() < n_arcs:
        raise ModelError(f"its volumes name an arc outside 0 to {n_arcs - 1}.")
    return StrategyVolumes(starts, arcs.astype(np.int32), volumes)


def _array(values: object, kinds: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ModelError(f"its volumes are no array: {error}") from None
    if array.dtype.kind not in kinds:
        raise ModelError("it recorded neither StrategyVolumes nor an array [destination, arc].")
    return array
