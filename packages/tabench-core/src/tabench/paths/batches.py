"""Origins in batches of `LANES` neighbours, with their trips laid out for the sweeps."""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.compiled.kernel import bare_kernel
from tabench.simd import LANES, zero_rows


class Graph(NamedTuple):
    """The network with nodes renumbered as vertices, so that neighbours are close in memory."""

    n_ends: int  # Vertices below this are the non-through nodes.
    vertex: Ints  # [node] -> vertex
    tail: Ints  # [link] -> vertex
    head: Ints  # [link] -> vertex
    in_first: Ints  # [vertex + 1] The links into v are in_link[in_first[v]:in_first[v + 1]].
    in_link: Ints
    out_first: Ints  # [vertex + 1]
    out_link: Ints


class Batches(NamedTuple):
    """Which origin each lane of each batch stands for, and where its trips go."""

    zone: Ints  # [batch, lane] -> zone; -1 in the unused lanes of the last batch.
    root: Ints  # [batch, lane] -> vertex; -1 likewise.
    first: Ints  # [batch + 1] The batch's rows are first[b]:first[b + 1].
    target: Ints  # [row] -> vertex
    trips: Floats  # [row, lane] Interzonal trips only.


def build_graph(tail: Ints, head: Ints, vertex: Ints, n_ends: int) -> Graph:
    """Return the graph of links between nodes."""
    tails, heads = vertex[tail], vertex[head]

    def star(ends: Ints) -> tuple[Ints, Ints]:
        first = np.append(0, np.cumsum(np.bincount(ends, minlength=vertex.size)))
        links = np.sort(ends * ends.size + np.arange(ends.size)) % ends.size
        return first.astype(np.uint32), links.astype(np.uint32)

    ends = (tails.astype(np.uint32), heads.astype(np.uint32))
    return Graph(n_ends, vertex, *ends, *star(heads), *star(tails))


def by_neighbourhood(graph: Graph, roots: Ints) -> Ints:
    """Return an order of the roots in which neighbours follow one another."""
    # Ranks follow the elimination tree, whose lower subtrees are districts. A centroid is placed by
    # the lowest vertex that it is connected to.
    place = np.full(graph.vertex.size, graph.vertex.size)
    np.minimum.at(place, graph.tail, graph.head.astype(np.int64))
    return np.argsort(np.where(roots < graph.n_ends, place[roots], roots), kind="stable")


def in_lanes(values: Ints) -> Ints:
    """Return values as [batch, lane], padded with -1."""
    return np.append(values, np.full(-values.size % LANES, -1)).astype(np.int64).reshape(-1, LANES)


def build_batches(
    zones: Ints, zone_vertex: Ints, start: Ints, destination: Ints, trips: Floats
) -> Batches:
    """Batch the origins `zones`. Origin o has the cells start[o]:start[o + 1]."""
    zone = in_lanes(zones)
    most = min(len(zone) * zone_vertex.size, trips.size)
    first, target = np.zeros(len(zone) + 1, np.int64), np.empty(most, np.int64)
    batches = Batches(zone, in_lanes(zone_vertex[zones]), first, target, zero_rows(most))
    _fill_trips(batches, zone_vertex, start, destination, trips, np.full(zone_vertex.size, -1))
    return batches


@bare_kernel
def _fill_trips(
    batches: Batches, zone_vertex: Ints, start: Ints, destination: Ints, trips: Floats, row: Ints
) -> None:
    rows = 0
    for batch in range(len(batches.zone)):
        for lane in range(LANES):
            origin = batches.zone[batch, lane]
            if origin < 0:
                break
            for cell in range(start[origin], start[origin + 1]):
                zone = destination[cell]
                if zone == origin:
                    continue
                if row[zone] < batches.first[batch]:
                    row[zone], batches.target[rows] = rows, zone_vertex[zone]
                    rows += 1
                batches.trips[row[zone], lane] = trips[cell]
        batches.first[batch + 1] = rows
