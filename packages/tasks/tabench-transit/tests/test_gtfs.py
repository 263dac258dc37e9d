"""GTFS feeds, with headways and times worked out from their timetables."""

import shutil
import sys

import numpy as np
import pytest
from tabench import InputError, load_scenario, run_experiment

TUESDAY = "date=2026-03-17,start=07:00,end=08:00"
CALLS = "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type,drop_off_type\n"
TRANSFERS = "from_stop_id,to_stop_id,transfer_type,min_transfer_time,from_route_id\n"
# Route r runs twice an hour from A to X, in 10 and 14 minutes. Route s leaves X every 10, for 5.
FEED = {
    "calendar": "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,"
    "end_date\nweek,1,1,1,1,1,0,0,20260101,20261231\n",
    "calendar_dates": "service_id,date,exception_type\nweek,20260318,2\nweek,20260321,1\n",
    "stops": "stop_id,stop_lat,stop_lon,location_type,parent_station\n"
    "A,0,0,,\nB,0,1,,\nX,0,0.5,0,S\nY,0.001,0.5,0,S\nS,0,0.5,1,\n",
    "trips": "route_id,service_id,trip_id\nr,week,r1\nr,week,r2\nr,week,owl\ns,week,s1\n",
    "stop_times": CALLS + "r1,7:00:00,7:00:00,A,1\nr1,7:10:00,7:10:00,X,2\n"
    "r2,7:44:00,7:44:00,X,10\nr2,7:30:00,7:30:00,A,9\n"
    "owl,24:30:00,24:30:00,A,1\nowl,24:38:00,24:38:00,X,2\n"
    "s1,0:00:00,0:00:00,X,1\ns1,0:05:00,0:05:00,B,2\n",
    "frequencies": "trip_id,start_time,end_time,headway_secs\ns1,6:00:00,9:00:00,600\n",
    "demand": "from,to,trips\nA,B,1\n",
}
RIDES = 30 + 12 + 10 + 5
TWO_PLATFORMS = FEED["stop_times"].replace("0:00:00,X", "0:00:00,Y")


@pytest.fixture
def load(tmp_path):
    def load(factors=TUESDAY, **files):
        (tmp_path / "feed").mkdir(exist_ok=True)
        for name, text in (FEED | files).items():
            (tmp_path / "feed" / f"{name}.txt").write_text(text, encoding="utf-8")
        return load_scenario(f"{tmp_path / 'feed'}[{factors}]")

    return load


def minutes(scenario):
    [run] = run_experiment(scenario, "transit-strategy", in_process=True).runs
    return run["metrics"]["mean_time"]


def test_timetables_and_frequencies_give_headways(load, tmp_path):
    scenario = load()
    archive = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "feed")

    assert scenario.segments.line.tolist() == ["r", "s"]
    assert scenario.segments.headway.tolist() == [30, 10]
    assert minutes(scenario) == pytest.approx(RIDES)
    assert load_scenario(f"{archive}[{TUESDAY},demand=feed/demand.txt]").hash == scenario.hash


def test_times_past_midnight_belong_to_the_day_before(load):
    night = load("date=2026-03-17,start=24:00,end=25:00")

    assert night.segments.time.tolist() == [8]
    assert load("date=20260318,start=00:00,end=01:00").hash == night.hash
    # The 18th has no service, the 21st is an added Saturday, and the 22nd a Sunday.
    assert load("date=2026-03-21,start=07:00,end=08:00").segments.headway.tolist() == [30, 10]
    for period in (
        "19,start=00:00,end=01:00",
        "18,start=07:00,end=08:00",
        "22,start=7:00,end=8:00",
    ):
        with pytest.raises(InputError, match="no vehicle departs"):
            load(f"date=2026-03-{period}")


@pytest.mark.parametrize(("exact", "headway"), [(0, 60 / 2.5), (1, 60 / 3)])
def test_a_period_may_cover_part_of_the_window(load, exact, headway):
    periods = (
        f"trip_id,start_time,end_time,headway_secs,exact_times\ns1,7:35:00,9:00:00,600,{exact}"
    )

    assert load(frequencies=periods).segments.headway[1] == pytest.approx(headway)


def test_empty_times_and_stops_with_no_pickup(load):
    calls = "r1,7:00:00,7:00:00,A,1\nr1,,,X,2,1,1\nr1,7:20:00,7:22:00,B,3\nr1,7:30:00,,A,4\n"

    scenario = load(stop_times=CALLS + calls)

    assert scenario.segments.time.tolist() == [10, 10, 8]
    assert scenario.segments.dwell.tolist() == [0, 2, 0]
    assert scenario.segments.headway.tolist() == [60, np.inf, 60]
    assert scenario.segments.may_alight.tolist() == [False, True, True]
    assert [defect.code for defect in scenario.info.defects] == ["interpolated-times"]


@pytest.mark.parametrize(
    ("factors", "files", "extra"),
    [
        ("", {"transfers": TRANSFERS + "X,X,2,180\n"}, 3),
        (",transfer_time=2", {"stop_times": TWO_PLATFORMS}, 2),
        (",walk_radius=200,walk_speed=111.2", {"stop_times": TWO_PLATFORMS}, 1),
        ("", {"stop_times": TWO_PLATFORMS, "transfers": TRANSFERS + "X,Y,2,60\nS,S,2,240\n"}, 1),
        ("", {"stop_times": TWO_PLATFORMS, "transfers": TRANSFERS + "S,S,2,240\n"}, 4),
        ("", {"demand": "from,to,trips\nS,B,1\n", "transfers": TRANSFERS + "X,X,3\n"}, -42),
    ],
)
def test_transfers_and_stations(load, factors, files, extra):
    assert minutes(load(TUESDAY + factors, **files)) == pytest.approx(RIDES + extra)


def test_a_forbidden_transfer_is_not_made_and_a_particular_one_is_reported(load):
    scenario = load(transfers=TRANSFERS + "X,X,3\nX,X,2,60,r\n")

    assert [defect.code for defect in scenario.info.defects] == ["particular-transfers"]
    with pytest.raises(InputError, match="from stop A to B"):
        minutes(scenario)


@pytest.mark.parametrize(
    ("factors", "files", "message"),
    [
        ("", {}, "needs a date, a start and an end"),
        ("date=03/04/2026,start=7:00,end=8:00", {}, "not a year, month and day"),
        ("date=2026-03-17,start=23:00,end=01:00", {}, "write 25:30"),
        (TUESDAY, {"stop_times": TWO_PLATFORMS}, "no time for 2 transfers, such as from stop X"),
        (TUESDAY, {"stop_times": CALLS + "\nr1,7:00,7:00,Q,1\n"}, "line 3: stop_id is 'Q'"),
        (TUESDAY, {"stop_times": CALLS + "r1,7h,7h,A,1\n"}, "line 2: arrival_time is '7h'"),
        (TUESDAY, {"stop_times": CALLS + "r1,23:55,,A,1\nr1,0:05,,X,2\n"}, "line 3.*24:10:00"),
        (TUESDAY, {"stop_times": CALLS + "r1,7:00,7:00,A,x\n"}, "stop_times.txt: GTFS Kit cannot"),
        (TUESDAY, {"trips": "route_id;service_id;trip_id\nr;week;r1\n"}, "no column route_id"),
        (TUESDAY, {"trips": FEED["trips"] + "r,wek,r3\n"}, "line 6: service_id is 'wek'"),
        (TUESDAY, {"frequencies": FEED["frequencies"] + "s1,7:00,8:00,60\n"}, "another period"),
    ],
)
def test_faults_are_named(load, factors, files, message):
    with pytest.raises(InputError, match=message):
        load(factors, **files)


def test_a_missing_reader_is_named(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "gtfs_kit", None)

    with pytest.raises(InputError, match=r"\.\[gtfs\]"):
        load()


def test_the_sample_feed_of_the_specification(transit_samples, tmp_path):
    demand = tmp_path / "demand.csv"
    demand.write_text("from,to,trips\nEMSI,FUR_CREEK_RES,1\n")
    feed = transit_samples / "gtfs" / "sample-feed-1.zip"

    scenario = load_scenario(f"{feed}[date=2007-06-05,start=08:00,end=09:00,demand={demand}]")

    # Wait and ride on CITY, STBA, AB and BFC.
    assert minutes(scenario) == pytest.approx((10 + 26) + (30 + 20) + (60 + 10) + (60 + 60))
