"""Link flows kept apart by origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Floats, Ints
from tabench.compiled.kernel import bare_kernel
from tabench.simd import LANES, first_lane, load


@dataclass(frozen=True, eq=False)
class OriginFlows:
    """A sparse matrix [zone, link]: origin o has the entries `start[o]:start[o + 1]`.

    As a model's output or witness, it proves that the link flows serve the demand.
    """

    start: Ints  # [zone + 1]
    link: Ints  # [entry] In any order; a link may repeat, and its entries then add up.
    flow: Floats  # [entry]
    handed_over: bool = False  # Nobody will change the arrays, so the harness need not copy them.

    @classmethod
    def from_matrix(cls, flows: ArrayLike) -> Self:
        """Take dense flows [zone, link]."""
        matrix = np.asarray(flows, np.float64)
        origin, link = np.nonzero(matrix)
        start = np.searchsorted(origin, np.arange(len(matrix) + 1))
        return cls(start, link.astype(np.int32), matrix[origin, link])

    @classmethod
    def from_batches(cls, n_zones: int, zone: Ints, blocks: Sequence[tuple[Ints, Floats]]) -> Self:
        """Take, for each batch of `zone` [batch, lane], some links and their flows [row, lane]."""
        sizes = np.zeros(n_zones + 1, np.int64)  # The last entry takes the unused lanes.
        for zones, (_, rows) in zip(zone, blocks, strict=True):
            sizes[zones] = np.count_nonzero(rows > 0, axis=0)
        start = np.append(0, np.cumsum(sizes))
        link, flow = np.empty(start[-1], np.int32), np.empty(start[-1])
        for zones, (links, rows) in zip(zone, blocks, strict=True):
            if rows.shape != (links.size, LANES):
                raise ValueError(f"rows has shape {rows.shape}, expected {(links.size, LANES)}")
            _spread(links.astype(np.int32), rows, start[:-1][zones], link, flow)
        return cls(start[:-1], link[: start[-2]], flow[: start[-2]], handed_over=True)

    def of(self, origin: int, n_links: int) -> Floats:
        """Return the flows [link] of one origin zone."""
        entries = slice(self.start[origin], self.start[origin + 1])
        return np.bincount(self.link[entries], self.flow[entries], n_links).astype(np.float64)

    def link_flows(self, n_links: int) -> Floats:
        """Return the flows [link] of all origins together."""
        flows = np.zeros(n_links)
        np.add.at(flows, self.link, self.flow)
        return flows


@bare_kernel
def _spread(links: Ints, rows: Floats, cursor: Ints, link: Ints, flow: Floats) -> None:
    for row in range(links.size):
        lanes = load(rows, row) > 0.0
        while lanes:
            lane = first_lane(lanes)
            link[cursor[lane]], flow[cursor[lane]] = links[row], rows[row, lane]
            cursor[lane] += 1
            lanes &= lanes - 1
