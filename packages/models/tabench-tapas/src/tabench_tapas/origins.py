"""Per-origin link flows, stored as the shortest-path sweeps see origins: `LANES` neighbours a row.

Neighbouring origins use much the same links, so a batch holds rows only for links that it has used,
and one vector operation moves flow for all its origins.
"""

import mmap
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from tabench import Floats, Ints, Scenario, ShortestPaths, bare_kernel, inline_kernel
from tabench.simd import ALL_LANES, LANES, load, minimum, select, splat, store, total, zero_rows

# Less than this share of an origin's trips, left on a link by a shift, is rounding error.
_DUST = 2.0**-50
_MAP_NORESERVE = 0x4000  # Linux's, which `mmap` names from Python 3.13.


class Origins(NamedTuple):
    """The flows of every origin."""

    used: Ints  # [batch, link] -> mask of the lanes with flow
    row: Ints  # [batch, link] -> row of `flow`; row 0 stays zero.
    flow: Floats  # [row, lane]
    rows: Ints  # [1] How many rows are taken.
    dust: Floats  # [batch, lane]
    # Whether a shift takes the same share from every origin that can give. Otherwise it empties one
    # after another, which keeps most origins on one route.
    evenly: bool
    # The result of `collect`:
    donor: Ints  # [k] -> batch
    offer: Floats  # [k, lane]


def empty_origins(scenario: Scenario, paths: ShortestPaths, evenly: bool) -> Origins:
    """Return origins with no flow. Rows take up memory only once they are written."""
    batches, links = len(paths.batches.zone), scenario.network.n_links
    used, row = np.zeros((2, batches, links), np.uint32)
    dust = _DUST * scenario.demand.productions[paths.batches.zone]
    flow, donor = _unreserved_rows(batches * links + 1), np.empty(batches, np.int64)
    return Origins(used, row, flow, np.ones(1, np.int64), dust, evenly, donor, zero_rows(batches))


def _unreserved_rows(count: int) -> Floats:
    """Return zero rows, of which few will be written.

    Linux refuses an ordinary allocation that exceeds the machine's memory, even if it stays unused.
    """
    size = 8 * LANES * count
    if sys.platform != "linux" or size < 1 << 30:
        return zero_rows(count)
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE)
    with suppress(OSError):  # Not every kernel has huge pages.
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory).reshape(count, LANES)


class Blocks(Sequence[tuple[Ints, Floats]]):
    """Each batch's used links and their rows, copied only when asked for."""

    def __init__(self, origins: Origins) -> None:
        self._o = origins

    def __len__(self) -> int:
        return len(self._o.used)

    def __getitem__(self, batch: int) -> tuple[Ints, Floats]:  # type: ignore[override]
        links = np.flatnonzero(self._o.used[batch])
        return links, self._o.flow.take(self._o.row[batch, links], axis=0)


@inline_kernel
def add(o: Origins, batch: int, link: int, amounts: Floats) -> None:
    """Add a vector to a batch's flows on a link."""
    row = o.row[batch, link]
    if row == 0:
        row = o.row[batch, link] = np.uint32(o.rows[0])
        o.rows[0] += 1
    flows = load(o.flow, row) + amounts
    store(o.flow, row, flows)
    o.used[batch, link] = flows > 0.0


@inline_kernel
def remove(o: Origins, batch: int, link: int, amounts: Floats) -> None:
    """Take a vector from a batch's flows on a link that it uses."""
    flows = load(o.flow, o.row[batch, link]) - amounts
    gone = (flows <= load(o.dust, batch)) & (amounts > 0.0)
    store(o.flow, o.row[batch, link], select(gone, 0.0, flows))
    o.used[batch, link] &= ~gone


@inline_kernel
def movable(o: Origins, batch: int, links: Ints) -> Floats:
    """Return, for each lane, the least flow on any of the links."""
    least = splat(np.inf)
    for link in links:
        least = minimum(load(o.flow, o.row[batch, link]), least)
    return least


@inline_kernel
def transfer(o: Origins, batch: int, source: Ints, target: Ints, amounts: Floats) -> None:
    """Move a vector of flows from one segment to another."""
    for link in source:
        remove(o, batch, link, amounts)
    for link in target:
        add(o, batch, link, amounts)


@inline_kernel
def lanes_on(o: Origins, batch: int, links: Ints) -> int:
    """Return the mask of the lanes with flow on all the links."""
    lanes = ALL_LANES
    for link in links:
        lanes &= o.used[batch, link]
        if not lanes:
            break
    return lanes


@bare_kernel
def collect(o: Origins, links: Ints, enough: float, batch: int) -> tuple[float, int]:
    """List batches with flow along a segment, starting at `batch`, until they offer `enough`.

    Return the flow on offer and the number of donors.
    """
    found, donors = 0.0, 0
    for _ in range(len(o.used)):
        if lanes_on(o, batch, links):
            offer = movable(o, batch, links)
            store(o.offer, donors, offer)
            o.donor[donors] = batch
            found += total(offer)
            donors += 1
            if found >= enough and not o.evenly:
                break
        batch = batch + 1 if batch + 1 < len(o.used) else 0
    return found, donors


@bare_kernel
def hand_over(
    o: Origins, source: Ints, target: Ints, donors: int, amount: float, most: float
) -> None:
    """Move `amount` of the flow `most` that `collect` listed."""
    left = amount
    for k in range(donors):
        if amount < most and not o.evenly:
            for lane in range(LANES):
                o.offer[k, lane] = min(o.offer[k, lane], left)
                left -= o.offer[k, lane]
        share = amount / most if o.evenly else 1.0
        transfer(o, o.donor[k], source, target, load(o.offer, k) * share)


@bare_kernel
def put_rows(o: Origins, batch: int, links: Ints, rows: Floats, link_flows: Floats) -> None:
    """Add flows [k, lane] on `links` [k] to a batch, and to the flows of all origins [link]."""
    for k in range(links.size):
        add(o, batch, links[k], load(rows, k))
        link_flows[links[k]] += total(load(rows, k))
