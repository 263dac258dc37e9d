"""From trips and their times to patterns with a headway at each stop."""

import datetime
from collections import defaultdict
from itertools import pairwise

import numpy as np
from tabench import Floats, Ids, InputError, Ints

from tabench_transit.gtfs.feed import DAY, Feed, Sheet
from tabench_transit.scenario import Segments


def segments_of(
    feed: Feed, stops: Ids, date: datetime.date, window: tuple[float, float]
) -> Segments:
    """Return the patterns that leave some stop from the window's start until before its end."""
    trips = feed.required("trips", "route_id", "service_id", "trip_id")
    trip_ids, routes = trips.unique("trip_id"), trips.text("route_id")
    calls, trip = _calls(feed, trip_ids)
    stop = calls.among("stop_id", stops, "stops.txt, as a stop or station")
    bounds = np.searchsorted(trip, np.arange(trip_ids.size + 1))  # [trip + 1] Its first call.
    arrive, depart = _times(calls, trip)
    boards, alights = (calls.choice(name, 3) != 1 for name in ("pickup_type", "drop_off_type"))

    periods, services = _periods(feed, trip_ids), trips.text("service_id")
    trips.among("service_id", feed.service_ids, "calendar.txt or calendar_dates.txt")
    latest = max([depart.max(initial=0), *(row[1] for rows in periods.values() for row in rows)])
    timetabled = ~np.isin(trip, [*periods])
    leaving = np.zeros(trip.size)  # [call] Vehicles in the window.
    for day in range(-int(latest // DAY) - 1, 2):  # Times past 24:00 belong to an earlier date.
        runs = np.isin(services, feed.services(date + datetime.timedelta(day)))
        start, end = (bound - day * DAY for bound in window)
        leaving += runs[trip] & timetabled & (start <= depart) & (depart < end)
        for index in (index for index in periods if runs[index]):
            own = slice(bounds[index], bounds[index + 1])
            offset = depart[own] - depart[own][:1]
            for first, last, headway, exact in periods[index]:
                ends = (np.clip([start - offset, end - offset], first, last) - first) / headway
                leaving[own] += np.diff(np.ceil(ends) if exact else ends, axis=0)[0]
    leaving[np.diff(trip, append=-1) != 0] = 0  # Nothing leaves a trip's last stop.

    patterns: dict[tuple[str, bytes], list[int]] = defaultdict(list)
    calling = 4 * stop + 2 * boards + alights
    for index in sorted(np.unique(trip[leaving > 0]), key=trip_ids.__getitem__):
        patterns[routes[index], calling[bounds[index] : bounds[index + 1]].tobytes()].append(index)
    if not patterns:
        raise InputError(f"no vehicle departs on {date} in this window.", remedy=feed.span())
    parts = []
    for (route, _), members in patterns.items():
        size = bounds[members[0] + 1] - bounds[members[0]] - 1
        here = bounds[members, None] + np.arange(size)  # [trip, segment] The call that it leaves.
        weights, first_trip = leaving[here].sum(axis=1), here[0]
        with np.errstate(divide="ignore"):
            headways = (window[1] - window[0]) / (leaving[here].sum(axis=0) * boards[first_trip])
        seconds = {
            "time": np.average(arrive[here + 1] - depart[here], axis=0, weights=weights),
            "dwell": np.average(depart[here + 1] - arrive[here + 1], axis=0, weights=weights),
            "headway": headways,
        }
        parts.append(
            {
                "line": np.full(size, route),
                "pattern": np.full(size, trip_ids[members[0]]),
                "start": stop[first_trip],
                "end": stop[first_trip + 1],
                "may_alight": alights[first_trip + 1],
            }
            # Whole milliseconds, so that no platform's rounding reaches the hash.
            | {name: values.round(3) / 60 for name, values in seconds.items()}
        )
    return Segments(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _calls(feed: Feed, trip_ids: Ids) -> tuple[Sheet, Ints]:
    """Return the stop times in order of travel, and the trip of each."""
    calls = feed.required("stop_times", "trip_id", "stop_id", "stop_sequence")
    trip, sequence = calls.among("trip_id", trip_ids, "trips.txt"), calls.numbers("stop_sequence")
    calls.refuse(np.isnan(sequence), "stop_sequence", "it must be a number")
    flexible = np.unique(trip[calls.text("start_pickup_drop_off_window") != ""])
    feed.note("flexible-trips", flexible.size, "trips on demand, which are left out")
    order = np.lexsort((sequence, trip))
    order = order[~np.isin(trip[order], flexible)]
    calls, trip = calls.take(order), trip[order]
    repeated = (np.diff(trip, prepend=-1) == 0) & (np.diff(sequence[order], prepend=-1) == 0)
    calls.refuse(repeated, "stop_sequence", "the trip has it twice")
    return calls, trip


def _times(calls: Sheet, trip: Ints) -> tuple[Floats, Floats]:
    """Return the seconds [call] of arrival and departure."""
    arrive, depart = calls.seconds("arrival_time"), calls.seconds("departure_time")
    arrive = np.where(np.isnan(arrive), depart, arrive)
    depart = np.where(np.isnan(depart), arrive, depart)
    first, last = np.diff(trip, prepend=-1) != 0, np.diff(trip, append=-1) != 0
    blank = np.isnan(arrive)
    calls.refuse(blank & (first | last), "arrival_time", "a trip's first and last stops need one")
    calls.refuse(depart < arrive, "departure_time", "that is before the arrival")
    timed, rows = np.flatnonzero(~blank), np.flatnonzero(blank)
    early = np.zeros(trip.size, np.bool_)
    early[timed[1:]] = arrive[timed[1:]] < depart[timed[:-1]]
    fault = "that is before the last departure; past midnight, write 24:10:00 for 00:10:00"
    calls.refuse(early & ~first, "arrival_time", fault)
    before, after = (timed[np.searchsorted(timed, rows) - back] for back in (1, 0))
    between = (arrive[after] - depart[before]) * (rows - before) / (after - before)
    arrive[rows] = depart[rows] = depart[before] + between
    detail = "stop times that are empty, and are spaced evenly between those given"
    calls.feed.note("interpolated-times", rows.size, detail)
    return arrive, depart


def _periods(feed: Feed, trip_ids: Ids) -> dict[int, list[tuple[float, ...]]]:
    """Return by trip the start, end and headway in seconds, and whether these are exact."""
    periods: dict[int, list[tuple[float, ...]]] = defaultdict(list)
    if sheet := feed.sheet("frequencies", "trip_id", "start_time", "end_time", "headway_secs"):
        start, end = sheet.seconds("start_time"), sheet.seconds("end_time")
        trip, headway = sheet.among("trip_id", trip_ids, "trips.txt"), sheet.numbers("headway_secs")
        sheet.refuse(~(start <= end), "end_time", "it must follow a start_time")
        sheet.refuse(~(headway > 0), "headway_secs", "it must be above 0")
        exact, overlaps = sheet.choice("exact_times", 1), np.zeros(trip.size, np.bool_)
        for earlier, row in pairwise(np.lexsort((end, start, trip))):
            overlaps[row] = trip[earlier] == trip[row] and start[row] < end[earlier]
        sheet.refuse(overlaps, "start_time", "another period of this trip has not ended by then")
        for index, *period in zip(trip.tolist(), start, end, headway, exact, strict=True):
            periods[index].append(tuple(period))
    return dict(periods)
