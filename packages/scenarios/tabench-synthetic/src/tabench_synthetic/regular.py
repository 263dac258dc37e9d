"""Regular street plans. Their zones are junctions, which routes may pass through."""

import numpy as np
from pydantic import Field

from tabench_synthetic.draws import Draws
from tabench_synthetic.family import Family
from tabench_synthetic.layout import ARTERIAL, COLLECTOR, FREEWAY, Layout, lattice

BLOCK = 500  # Metres between neighbouring streets of a grid, and between rings.


class Grid(Family):
    """A square grid of two-way streets of one class, with gravity demand."""

    family = "grid"

    size: int = Field(default=10, ge=2, le=1000, description="Junctions along each side.")

    def zone_counts(self) -> tuple[int, int]:
        """Make one junction in eight a zone."""
        return max(4, self.size**2 // 8), self.size**2

    def layout(self, zones: int, draws: Draws) -> Layout:
        """Return the grid."""
        points, *steps = lattice(self.size, self.size)
        ends = np.concatenate(steps)
        return Layout(
            places=points * BLOCK - (self.size - 1) * BLOCK // 2,
            ends=ends,
            road_class=np.full(len(ends), COLLECTOR),
            zones=draws.spread_out("zones", points, zones),
        )


class RingRadial(Family):
    """Ring roads crossed by arterials that meet at the centre, with gravity demand."""

    family = "ring-radial"

    rings: int = Field(default=6, ge=1, le=500, description="Every fifth is a freeway.")
    radials: int = Field(default=16, ge=3, le=200, description="Roads out from the centre.")

    def zone_counts(self) -> tuple[int, int]:
        """Make one junction in four a zone."""
        junctions = self.rings * self.radials + 1
        return max(4, junctions // 4), junctions

    def layout(self, zones: int, draws: Draws) -> Layout:
        """Return the rings and radials. The centre is the last place."""
        points, outward, around = lattice(self.rings, self.radials)
        ring, radial = points.T
        first = np.flatnonzero(radial == 0)
        around = np.concatenate([around, np.column_stack([first + self.radials - 1, first])])
        spokes = np.column_stack([np.full(self.radials, ring.size), np.arange(self.radials)])
        # The last bit of a sine varies by platform. Within the limits, no coordinate is so close
        # to half a metre that rounding would show it.
        angle = 2 * np.pi * radial / self.radials
        places = np.column_stack([np.cos(angle), np.sin(angle)]) * (BLOCK * (ring[:, None] + 1))
        ring_class = np.where(ring[around[:, 0]] % 5 == 4, FREEWAY, COLLECTOR)
        places = np.vstack([np.rint(places), [0, 0]]).astype(np.int64)
        return Layout(
            places=places,
            ends=np.concatenate([around, outward, spokes]),
            road_class=np.concatenate([ring_class, np.full(ring.size, ARTERIAL)]),
            zones=draws.spread_out("zones", places, zones),
        )
