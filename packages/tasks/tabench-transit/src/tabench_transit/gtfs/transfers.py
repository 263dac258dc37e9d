"""A feed's stops and stations, and the ways between them on foot."""

from collections import defaultdict
from itertools import permutations, product

import numpy as np
from tabench import Floats, InputError, Ints

from tabench_transit.gtfs.feed import Feed
from tabench_transit.scenario import MAX_ROWS, Walks

EARTH_RADIUS = 6_371_000.0  # Metres.
Minutes = dict[tuple[int, int], float]  # By pair of stops. Infinite if forbidden, NaN if not known.


class Stops:
    """The stops and stations, in order of id. Entrances and the like are left out."""

    def __init__(self, feed: Feed) -> None:
        sheet = feed.required("stops", "stop_id")
        ids, kind = sheet.unique("stop_id"), sheet.choice("location_type", 4)
        order = np.argsort(ids)
        order = order[kind[order] <= 1]
        self.sheet, self.ids, self.is_station = sheet.take(order), ids[order], kind[order] == 1
        self.all_ids = np.append(self.ids, ids[kind > 1])
        parent = self.sheet.among("parent_station", self.ids, "stops.txt", optional=True)
        wrong = (parent >= 0) & (self.is_station | ~self.is_station[parent])
        self.sheet.refuse(wrong, "parent_station", "only a stop has one, and it must be a station")
        self.platforms: dict[int, list[int]] = defaultdict(list)
        for stop in np.flatnonzero(parent >= 0).tolist():
            self.platforms[int(parent[stop])].append(stop)


def transfers_of(
    feed: Feed, stops: Stops, served: Ints, default: float | None, radius: float, speed: float
) -> tuple[Walks, Floats]:
    """Return the walks, and the minutes [stop] of a change at one stop."""
    minutes, in_use = _nearby(stops, radius, speed) if radius else {}, set(served.tolist())

    def without_time(pair: tuple[int, int]) -> float:
        return minutes.get(pair, np.nan) if default is None else default

    def platforms(stop: int) -> list[int]:
        return [s for s in stops.platforms.get(stop, [stop]) if s in in_use]

    _limit(sum(len(platforms(station)) ** 2 for station in stops.platforms))
    for station in stops.platforms:
        for start, end in permutations(platforms(station), 2):
            minutes[start, end] = without_time((start, end))
    for origin, destination, time in _rules(feed, stops):
        # A stop with no service may still be where trips start or end.
        ends = (platforms(s) if stops.is_station[s] else [s] for s in (origin, destination))
        for start, end in product(*ends):
            usual = 0.0 if start == end else without_time((start, end))
            minutes[start, end] = usual if np.isnan(time) else time
        _limit(len(minutes))
    if unknown := [pair for pair, time in minutes.items() if np.isnan(time)]:
        raise InputError(
            f"the feed gives no time for {len(unknown):,} transfers, such as from stop "
            + " to ".join(stops.ids[[*unknown[0]]])
            + ".",
            remedy="Give their minutes in brackets, as in [transfer_time=2].",
        )
    for station, children in stops.platforms.items():
        for child in children:
            minutes[station, child] = minutes[child, station] = 0.0
    change_time = np.array([minutes.pop((stop, stop), 0.0) for stop in range(stops.ids.size)])
    rows = sorted((*pair, time) for pair, time in minutes.items() if time < np.inf)
    starts, ends_, times = np.reshape(rows, (-1, 3)).T
    return Walks(start=starts, end=ends_, time=times), change_time


def _rules(feed: Feed, stops: Stops) -> list[tuple[int, int, float]]:
    """Return the transfers between stops, those of stations first, so that a stop's own wins."""
    if not (sheet := feed.sheet("transfers", "transfer_type")):
        return []
    kind = sheet.choice("transfer_type", 5)
    start, end = (
        sheet.among(name, stops.all_ids, "stops.txt", optional=True)
        for name in ("from_stop_id", "to_stop_id")
    )
    general = (
        (kind <= 3) & (np.minimum(start, end) >= 0) & (np.maximum(start, end) < stops.ids.size)
    )
    for name in ("from_route_id", "to_route_id", "from_trip_id", "to_trip_id"):
        general &= sheet.text(name) == ""
    detail = "transfers for particular routes, trips or entrances, which are left out"
    feed.note("particular-transfers", int((~general).sum()), detail)
    time = sheet.numbers("min_transfer_time") / 60
    sheet.refuse(time < 0, "min_transfer_time", "it must be 0 or more")
    time[kind == 3] = np.inf
    rules = zip(start[general].tolist(), end[general].tolist(), time[general].tolist(), strict=True)
    return sorted(rules, key=lambda rule: -stops.is_station[[*rule[:2]]].sum())


def _nearby(stops: Stops, radius: float, speed: float) -> Minutes:
    """Return straight walks between the stops within `radius` metres, in whole seconds."""
    from scipy.spatial import KDTree

    which = np.flatnonzero(~stops.is_station)
    sheet, angles = stops.sheet.take(which), []
    for name, most in (("stop_lat", 90), ("stop_lon", 180)):
        degrees = sheet.numbers(name)
        sheet.refuse(~(np.abs(degrees) <= most), name, "walk_radius needs it, in degrees")
        angles.append(np.radians(degrees))
    lat, lon = angles
    points = EARTH_RADIUS * np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    tree = KDTree(points)
    _limit(int(tree.count_neighbors(tree, radius)))
    pairs = tree.query_pairs(radius, output_type="ndarray")
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    metres = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
    minutes = np.rint(60 * metres / speed) / 60
    return dict(zip(map(tuple, which[pairs].tolist()), minutes.tolist(), strict=True))


def _limit(walks: int) -> None:
    if walks > MAX_ROWS["walks"]:
        raise InputError(f"transfers and walk_radius make more than {MAX_ROWS['walks']:,} walks.")
