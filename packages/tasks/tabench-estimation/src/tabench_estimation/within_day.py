"""When trips pass each link (Cascetta, Inaudi & Marquis 1993), and the counts that follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from tabench import Floats, InputError, Ints, Scenario, bare_kernel

from tabench_estimation.approaches import Approaches
from tabench_estimation.routes import RealisedRoutes
from tabench_estimation.truth import CountedTruth, proportional_approaches

MAX_LAGS = 500


@dataclass(frozen=True, eq=False)
class DynamicTruth(CountedTruth):
    """A truth within the day."""

    trips: Floats  # [slice, cell] The mean demand.


@dataclass(frozen=True, eq=False)
class Timetable:
    """Routes and times that do not change with the demand. Departures are even within a slice."""

    approaches: Approaches
    offset: Floats  # [entry] From departure to entering the link, in slices.
    slice_length: float
    n_intervals: int

    @classmethod
    def of(cls, scenario: Scenario, slices: int, length: float | None, extra: int | None) -> Self:
        """Take the routes and congested times, without tolls, of the scenario's equilibrium."""
        graph, trips = proportional_approaches(scenario), scenario.demand.trips
        flows = graph.on_links(graph.load(trips))
        times = graph.mean_sums(np.maximum(scenario.link_cost(flows) - scenario.fixed_cost, 0))
        length = length or float(np.average(times[graph.target], weights=trips)) or 1.0
        offset = times[graph.tail] / length
        if not offset.max() < MAX_LAGS:
            raise InputError(
                f"the longest trip takes {offset.max():.0f} slices; the limit is {MAX_LAGS}.",
                remedy="Raise slice_length, which is in the scenario's unit of time.",
            )
        return cls(
            graph, offset, length, slices + (int(np.ceil(offset.max())) if extra is None else extra)
        )

    def lags(self, sensors: Ints) -> tuple[sparse.csr_array, ...]:
        """Return M [lag][sensor, cell]."""
        graph, size = self.approaches, sensors.size
        sensor = np.full(graph.n_links, -1)
        sensor[sensors] = np.arange(size)
        on, count = sensor[graph.link], int(self.offset.max()) + 2
        early, late = (
            graph.grouped_shares(np.where(on < 0, -1, lag * size + on), count * size, weight)
            for lag, weight in self._split()
        )
        both = early + late
        return tuple(both[lag * size : (lag + 1) * size] for lag in range(count))

    def flows(self, trips: Floats) -> Floats:
        """Return the mean counts [interval, link] of trips [slice, cell]."""
        graph, flows = self.approaches, self._empty(len(trips))
        for start, departing in enumerate(trips):
            loads = graph.load(departing)
            for lag, weight in self._split():
                np.add.at(flows.ravel(), (start + lag) * graph.n_links + graph.link, weight * loads)
        return flows[: self.n_intervals]

    def counts(self, routes: RealisedRoutes, slices: int, stream: np.random.Generator) -> Floats:
        """Return vehicles [day, interval, link], for routes whose periods are [day and slice]."""
        days = []
        for day in routes.trips.reshape(len(routes.trips) // slices, slices, -1):
            counts = self._empty(slices)
            for start, trips in enumerate(day):
                departures = stream.random(trips.sum())
                passes = routes.start, routes.entry, self.approaches.link, self.offset
                _tally(*passes, trips, departures, counts[start:])
            days.append(counts[: self.n_intervals])
        return np.array(days)

    def _split(self) -> tuple[tuple[Ints, Floats], ...]:
        lag = self.offset.astype(np.int64)
        return (lag, 1 - (self.offset - lag)), (lag + 1, self.offset - lag)

    def _empty(self, slices: int) -> Floats:
        intervals = max(self.n_intervals, slices + int(self.offset.max()) + 2)
        return np.zeros((intervals, self.approaches.n_links))


@bare_kernel
def _tally(
    start: Ints, entry: Ints, link: Ints, offset: Floats, trips: Ints, times: Floats, out: Floats
) -> None:
    first = 0
    for route in range(trips.size):
        for k in range(start[route], start[route + 1] if trips[route] else 0):
            lag, late = int(offset[entry[k]]), 0
            for trip in range(first, first + trips[route]):
                late += times[trip] + offset[entry[k]] >= lag + 1
            out[lag, link[entry[k]]] += trips[route] - late
            out[lag + 1, link[entry[k]]] += late
        first += trips[route]
