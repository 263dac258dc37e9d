"""An equilibrium's routes, as far as sensors can tell them apart."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack
from tabench import Floats, Ints
from tabench_estimation import Approaches

_LEAST_SHARE = 0.01  # Of its cell, for a route to branch off.


class CountedRoutes(NamedTuple):
    """Routes of one cell that pass the same sensors are one route here."""

    incidence: csc_array  # [sensor, route]
    cell: Ints  # [route]
    share: Floats  # [route] Of its cell's trips.


def counted_routes(approaches: Approaches, sensors: Ints) -> CountedRoutes:
    """List the routes, by going back from all destinations one link at a time."""
    first, n_cells = approaches.first, approaches.target.size
    ones = np.ones(sensors.size, np.int64)
    sensor_on = csr_array((ones, (sensors, np.arange(ones.size))), (approaches.n_links, ones.size))
    best = np.zeros(first.size - 1)  # [vertex] The share of its busiest entry.
    np.maximum.at(best, approaches.head, approaches.share)

    at, cell, share = approaches.target, np.arange(n_cells), np.ones(n_cells)
    passed = csr_array((n_cells, sensors.size), dtype=np.int64)
    found = []
    while at.size:
        home = np.flatnonzero(at == 0)
        found.append((passed[home], cell[home], share[home]))
        ways = first[at + 1] - first[at]
        parent = np.repeat(np.arange(at.size), ways)
        entry = (first[at] - np.cumsum(ways) + ways)[parent] + np.arange(parent.size)
        share = share[parent] * approaches.share[entry]
        kept = np.flatnonzero(approaches.share[entry] == best[at[parent]])
        kept = kept[np.unique(parent[kept], return_index=True)[1]]  # One way always goes on.
        kept = np.union1d(kept, np.flatnonzero(share >= _LEAST_SHARE))
        parent, entry, share = parent[kept], entry[kept], share[kept]
        at, cell = approaches.tail[entry], cell[parent]
        passed = passed[parent] + sensor_on[approaches.link[entry]]

    patterns, cells, shares = zip(*found, strict=True)
    passed, cell = csr_array(vstack(patterns)), np.concatenate(cells)
    marks = np.random.default_rng(0).integers(2**62, size=sensors.size)  # Their sums are a hash.
    keys = np.column_stack([cell, np.asarray(passed @ marks)])
    _, kept, merged = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    cell, share = cell[kept], np.bincount(merged, np.concatenate(shares)).astype(np.float64)
    return CountedRoutes(csc_array(passed[kept].T), cell, share / np.bincount(cell, share)[cell])
