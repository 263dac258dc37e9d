"""A road-like city: part of a lattice, thinned out and bent, so that it is planar by design."""

import math

import numpy as np
from pydantic import Field
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree
from tabench import Floats, Ints

from tabench_synthetic.draws import Draws
from tabench_synthetic.family import MAX_LINKS, Family
from tabench_synthetic.layout import (
    ARTERIAL,
    COLLECTOR,
    CONNECTOR,
    FREEWAY,
    LOCAL,
    Layout,
    lattice,
)

BLOCK = 200  # Metres between streets at the centre. Blocks are longer towards the edge.
_MAJOR = np.array([ARTERIAL, COLLECTOR] * 2 + [FREEWAY, COLLECTOR] + [ARTERIAL, COLLECTOR])


class City(Family):
    """A road-like city: irregular streets in four classes, centroids, and gravity demand."""

    family = "city"
    light = True

    links: int = Field(default=600, ge=240, le=MAX_LINKS, description="Connectors included.")

    def zone_counts(self) -> tuple[int, int]:
        """Give a zone 80 links."""
        return max(12, self.links // 80), self.links // 20

    def layout(self, zones: int, draws: Draws) -> Layout:
        """Return streets and connectors that make exactly `links` links."""
        one_way = self.links % 2
        streets = self.links // 2 + one_way - 2 * zones
        junctions = streets * 5 // 8  # 3.2 streets meet at a junction, on average.
        side = 2 * (math.isqrt(junctions // 3) + 2) + 1
        points, across, up = lattice(side, side)
        # Each point of a disc has a neighbour nearer to the centre, so the disc is connected.
        nearest = np.argsort(np.square(points - side // 2).sum(axis=1), kind="stable")[:junctions]
        junction = np.full(len(points), -1)  # [point] -> place
        junction[np.sort(nearest)] = np.arange(junctions)
        columns, rows = _line_classes("columns", side, draws), _line_classes("rows", side, draws)
        on_freeway = (columns[points[:, 0]] == FREEWAY) | (rows[points[:, 1]] == FREEWAY)

        # A block holds a centroid or a diagonal street, which joins two opposite corners.
        corners: Ints = np.add.outer(nearest, [0, side + 1, 1, side])
        corners = corners[((junction[corners] >= 0) & ~on_freeway[corners]).all(axis=1)]
        rising = draws.uniform("slant", len(corners)) < 0.5
        opposite = np.where(rising[:, None], corners[:, :2], corners[:, 2:])
        zoned = draws.spread_out("zones", points[corners[:, 0]], zones)
        diagonals = np.delete(opposite, zoned, axis=0)

        ends = np.concatenate([across, up, diagonals])
        road_class = np.concatenate(
            [rows[points[across[:, 0], 1]], columns[points[up[:, 0], 0]], [LOCAL] * len(diagonals)]
        ).astype(np.int64)
        # Major roads are built first, and local streets that meet a freeway last.
        lateness = draws.uniform("streets", len(ends)) + on_freeway[ends].any(axis=1)
        lateness[len(across) + len(up) :] += 0.55
        lateness[road_class != LOCAL] -= 3
        order = np.argsort(lateness, kind="stable")
        order = order[(junction[ends[order]] >= 0).all(axis=1)]
        built = order[_connected_first(junction[ends[order]], junctions)[:streets]]

        shaken = points[junction >= 0] + 0.2 * draws.signed("shake", 2 * junctions).reshape(-1, 2)
        centroids = junctions + np.arange(zones)
        connectors = np.column_stack([centroids.repeat(2), junction[opposite[zoned]].ravel()])
        return Layout(
            places=_bent(np.concatenate([shaken, points[corners[zoned, 0]] + 0.5]), side, draws),
            ends=np.concatenate([connectors, junction[ends[built]]]),
            road_class=np.concatenate([np.full(2 * zones, CONNECTOR), road_class[built]]),
            zones=centroids,
            one_way=one_way,
        )


def _line_classes(name: str, side: int, draws: Draws) -> Ints:
    """Return the class of each line. Major ones are 3 to 5 apart, from a central arterial."""
    classes = np.full(side, LOCAL)
    gaps = 3 + (3 * draws.uniform(name, 2 * side + 1)).astype(np.int64)
    line = np.cumsum(gaps) - gaps[: side + 1].sum() + side // 2
    inside = (line >= 0) & (line < side)
    classes[line[inside]] = _MAJOR[(np.flatnonzero(inside) - side) % _MAJOR.size]
    return classes


def _connected_first(ends: Ints, places: int) -> Ints:
    """Reorder streets so that the spanning tree of the earliest ones comes before the rest."""
    rank = np.arange(1.0, len(ends) + 1)  # With no ties, the tree is unique.
    graph = coo_array((rank, tuple(ends.T.astype(np.int32))), shape=(places, places))
    spare = np.ones(len(ends), np.bool_)
    spare[minimum_spanning_tree(graph).data.astype(np.int64) - 1] = False
    return np.argsort(spare, kind="stable")


def _bent(points: Floats, side: int, draws: Draws) -> Ints:
    """Map lattice points [place, 2] to metres, gently enough that no streets come to cross."""
    for wavelength in (7, 19, 53):
        # A shear by a function of the other coordinate folds nothing.
        for axis in (0, 1):
            knot, part = np.divmod(points[:, 1 - axis] / wavelength, 1)
            index = knot.astype(np.int64) - int(knot.min())
            height = draws.signed(f"bend {wavelength} {axis}", int(index.max()) + 2)
            ease = part * part * (3 - 2 * part)
            wave = height[index] * (1 - ease) + height[index + 1] * ease
            points[:, axis] += 0.13 * wavelength * wave
    points = points - np.rint(points).sum(axis=0) / len(points)
    radius = np.sqrt(np.square(points[:, :1]) + np.square(points[:, 1:])) / (side / 2)
    return np.rint(BLOCK * points * (1 + 0.4 * radius)).astype(np.int64)
