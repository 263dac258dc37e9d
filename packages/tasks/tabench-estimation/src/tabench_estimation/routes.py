"""Whole trips on routes, drawn by splitting each cell's trips along the approach proportions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from tabench import Floats, Ints

from tabench_estimation.approaches import Approaches

_TINY = 1e-100  # The parameters of a beta distribution must be above 0.


@dataclass(frozen=True, eq=False)
class RealisedRoutes:
    """The routes that were taken. Route r has `entry[start[r]:start[r + 1]]`, in order."""

    start: Ints  # [route + 1]
    entry: Ints  # -> entry of the approaches
    cell: Ints  # [route]
    trips: Ints  # [period, route]

    def counts(self, approaches: Approaches) -> Floats:
        """Return the vehicles [period, link]."""
        parts = np.ones(self.entry.size), approaches.link[self.entry], self.start
        return np.asarray(
            self.trips @ sparse.csr_array(parts, (self.cell.size, approaches.n_links))
        )


def draw_routes(
    approaches: Approaches, mean: Floats, overdispersion: float, stream: np.random.Generator
) -> RealisedRoutes:
    """Draw trips of this `mean` [period, cell], and send them back from their destinations.

    Route flows are independent: Poisson, or negative binomial with the variance
    (1 + overdispersion) x mean. Such flows, given their sum, split binomially or beta-binomially.
    """
    first, share = approaches.first, approaches.share
    shape = mean / (overdispersion or 1)
    trips = stream.poisson(stream.gamma(shape, overdispersion) if overdispersion else mean)
    cell = np.flatnonzero(trips.any(axis=0) & (approaches.target > 0))
    # A group is the trips of a cell that have gone the same way so far. A split adds a group.
    sizes, at, part = trips.T[cell], approaches.target[cell], np.ones(cell.size)
    steps: list[tuple[Ints, Ints, Ints]] = []  # The groups that moved, their entries, and parents.
    while (moving := np.flatnonzero(at)).size:
        entry, end, left = first[at[moving]], first[at[moving] + 1], np.ones(moving.size)
        entries, parents = [entry], [np.empty(0, np.int64)]
        undecided = np.flatnonzero(entry + 1 < end)
        while undecided.size:
            group, here = moving[undecided], share[entry[undecided]]
            chance = (here / np.maximum(left[undecided], here))[:, None]
            if overdispersion:
                weight = shape.T[cell[group]] * part[group, None]
                chance = stream.beta(weight * chance + _TINY, weight * (1 - chance) + _TINY)
            turning = stream.binomial(sizes[group], chance)
            going_on = (turning < sizes[group]).any(axis=1)
            split = going_on & turning.any(axis=1)
            sizes[group[split]] -= turning[split]
            sizes = np.concatenate([sizes, turning[split]])
            turned = part[group] * here / np.maximum(left[undecided], here)
            part[group] = np.where(going_on, np.maximum(part[group] - turned, 0), turned)
            part = np.append(part, turned[split])
            parents.append(group[split])
            entries.append(entry[undecided[split]])
            left[undecided] -= here
            entry[undecided[going_on]] += 1
            undecided = undecided[going_on & (entry[undecided] + 1 < end[undecided])]
        parent, taken = np.concatenate(parents), np.concatenate(entries)
        moved = np.append(moving, at.size + np.arange(parent.size))
        cell, at = np.append(cell, cell[parent]), np.append(at, at[parent])
        at[moved] = approaches.tail[taken]
        steps.append((moved, taken, parent))
    return RealisedRoutes(*_retrace(steps, cell.size), cell, np.ascontiguousarray(sizes.T))


def _retrace(steps: list[tuple[Ints, Ints, Ints]], n_routes: int) -> tuple[Ints, Ints]:
    """Read the steps backwards, which is the direction of travel."""
    length = np.zeros(n_routes, np.int64)
    for depth, (moved, _, _) in enumerate(steps):
        length[moved] = depth + 1
    start = np.append(0, np.cumsum(length))
    entry, group = np.empty(start[-1], np.int32), np.arange(n_routes)
    taken_by, earlier = np.empty(n_routes, np.int32), np.arange(n_routes)
    for depth, (moved, taken, parent) in reversed(list(enumerate(steps))):
        routes = np.flatnonzero(length > depth)
        taken_by[moved] = taken
        entry[start[routes + 1] - 1 - depth] = taken_by[group[routes]]
        earlier[moved[moved.size - parent.size :]] = parent
        group = earlier[group]
    return start, entry
