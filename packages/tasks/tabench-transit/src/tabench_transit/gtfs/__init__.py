"""A GTFS feed in one time window of one day, as lines with headways."""

import datetime
import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import Field
from tabench import Component, InputError, ScenarioInfo, located, validated

from tabench_transit.discovery import required, scenario_name
from tabench_transit.gtfs.feed import DAY, Feed, seconds_of
from tabench_transit.gtfs.service import segments_of
from tabench_transit.gtfs.transfers import Stops, transfers_of
from tabench_transit.scenario import TransitScenario
from tabench_transit.tables import trip_table, trips_between


class Options(Component):
    """The factors of a feed."""

    date: str | int | None = None
    start: str | None = None
    end: str | None = None
    demand: str | None = None
    transfer_time: float | None = Field(default=None, ge=0, le=1440)  # Minutes.
    walk_radius: float = Field(default=0.0, ge=0, le=2000)  # Metres.
    walk_speed: float = Field(default=80.0, ge=1, le=1000)  # Metres a minute.


def read_gtfs(path: Path, factors: Mapping[str, object]) -> TransitScenario:
    """Return the scenario of a feed's folder or zip file."""
    with located(path):
        options = validated(Options, factors, "a GTFS feed")
        date, window = _period(options)
        folder = path if path.is_dir() else path.parent
        demand = trip_table(required(folder, "demand", options.demand))
        feed = Feed(path)
        stops = Stops(feed)
        segments = segments_of(feed, stops.ids, date, window)
        walks, change_time = transfers_of(
            *(feed, stops, np.union1d(segments.start, segments.end)),
            *(options.transfer_time, options.walk_radius, options.walk_speed),
        )
        for defect in feed.defects:
            logging.getLogger("tabench").warning("%s: %s", path.name, defect.detail)
        return TransitScenario(
            stop_ids=stops.ids,
            is_zone=stops.is_station,
            change_time=change_time,
            segments=segments,
            walks=walks,
            trips=trips_between(stops.ids, demand),
            info=ScenarioInfo(name=scenario_name(path, factors), defects=tuple(feed.defects)),
        )


def _period(options: Options) -> tuple[datetime.date, tuple[float, float]]:
    remedy = "Write them in brackets after the path: [date=2026-03-17,start=07:00,end=09:00]."
    if options.date is None or options.start is None or options.end is None:
        raise InputError("a GTFS feed needs a date, a start and an end.", remedy=remedy)
    try:
        date = datetime.date.fromisoformat(str(options.date))
    except ValueError:
        date = datetime.date.min
    if not 1900 < date.year < 3000:
        raise InputError(f"date is {options.date!r}, not a year, month and day.", remedy=remedy)
    start, end = seconds_of(options.start), seconds_of(options.end)
    if not 0 <= start < end <= min(start + DAY, 2 * DAY):
        raise InputError(
            f"start={options.start} and end={options.end} are no window of up to 24 hours.",
            remedy=f"{remedy} Past midnight, write 25:30 for 01:30.",
        )
    return date, (start, end)
