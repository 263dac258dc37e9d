"""The graph on which strategies are chosen, as models receive it."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from tabench import Floats, Frozen, Ids, Ints, read_only

from tabench_transit.scenario import TransitScenario

BOARD, ALIGHT, STAY, WALK, CHANGE = range(5)


@dataclass(frozen=True, eq=False, kw_only=True)
class TransitProblem(Frozen):
    """A multigraph whose arcs have a time and a frequency, with trips by destination.

    The nodes below `n_places` are on the ground. Node `n_places + s` is aboard segment s as it
    departs, so its ride is part of the ALIGHT and STAY arcs that leave it. BOARD arcs take no
    time, and they alone have a finite frequency.
    """

    n_places: int
    node_stop: Ids  # [node] The id of the stop at which it lies.
    tail: Ints  # [arc]
    head: Ints  # [arc]
    time: Floats  # [arc] Minutes.
    frequency: Floats  # [arc] Divided by the wait factor, so the mean wait is 1 / their sum.
    kind: Ints  # [arc] BOARD, ALIGHT, STAY, WALK or CHANGE.
    row: Ints  # [arc] Its segment, walk or stop in the scenario.
    destinations: Ints  # [destination] Its node.
    first_pair: Ints  # [destination + 1] Where its pairs start.
    origins: Ints  # [pair] A node.
    trips: Floats  # [pair] Above 0.

    def __post_init__(self) -> None:
        for field in fields(self)[1:]:
            values = getattr(self, field.name)
            dtype = np.int32 if values.dtype.kind == "i" else None
            self._set(**{field.name: read_only(values, dtype)})

    @property
    def n_nodes(self) -> int:
        """The number of nodes, on the ground and aboard."""
        return self.node_stop.size

    def demand(self, destination: int) -> tuple[Ints, Floats]:
        """Return the origins and trips of the destination at this position."""
        pairs = slice(*self.first_pair[destination : destination + 2])
        return self.origins[pairs], self.trips[pairs]

    @classmethod
    def of(
        cls, scenario: TransitScenario, wait_factor: float = 1.0, boarding_penalty: float = 0.0
    ) -> Self:
        """Build the graph of a scenario."""
        segments, walks, trips = scenario.segments, scenario.walks, scenario.trips
        zone, change = scenario.is_zone, scenario.change_time
        # Trips start and wait at node `stop`, and alight and end at `arrival[stop]`. These differ
        # where the way from the second to the first takes time or is closed.
        stop = np.arange(zone.size)
        split = zone | (change > 0)
        arrival = np.where(split, stop.size + np.cumsum(split) - 1, stop)
        walk_from, walk_to = np.where(zone, stop, arrival), np.where(zone, arrival, stop)
        n_places = stop.size + int(split.sum())
        aboard, slow = n_places + np.arange(segments.start.size), split & ~zone
        # Kind, which rows have such an arc, tail, head, time.
        groups: list[tuple[Any, ...]] = [
            (BOARD, np.isfinite(segments.headway), segments.start, aboard, 0.0),
            # Each boarding has one alighting, which can therefore carry its penalty.
            (
                *(ALIGHT, segments.may_alight, aboard, arrival[segments.end]),
                segments.time + boarding_penalty,
            ),
            (STAY, segments.continues, aboard, aboard + 1, segments.time + segments.dwell),
            (
                WALK,
                walks.start != walks.end,
                walk_from[walks.start],
                walk_to[walks.end],
                walks.time,
            ),
            (CHANGE, slow, stop, arrival, 0.0),
            (CHANGE, slow & np.isfinite(change), arrival, stop, change),
        ]
        parts = [
            [np.flatnonzero(has), *(np.broadcast_to(v, has.shape)[has] for v in (kind, *values))]
            for kind, has, *values in groups
        ]
        row, kind, tail, head, time = map(np.concatenate, zip(*parts, strict=True))
        frequency = np.full(row.size, np.inf)
        frequency[kind == BOARD] = 1 / (wait_factor * segments.headway[row[kind == BOARD]])
        pairs = np.flatnonzero((trips.count > 0) & (trips.start != trips.end))
        pairs = pairs[np.lexsort((trips.start[pairs], trips.end[pairs]))]
        ends, first = np.unique(trips.end[pairs], return_index=True)
        return cls(
            n_places=n_places,
            node_stop=scenario.stop_ids[np.concatenate([stop, stop[split], segments.start])],
            tail=tail,
            head=head,
            time=time,
            frequency=frequency,
            kind=kind,
            row=row,
            destinations=arrival[ends],
            first_pair=np.append(first, pairs.size),
            origins=trips.start[pairs],
            trips=trips.count[pairs],
        )
