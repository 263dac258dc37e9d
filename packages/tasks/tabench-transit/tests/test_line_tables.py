"""Users' tables of lines."""

import pytest
from tabench import InputError, load_scenario, run_experiment

LINES = """line,from,to,time,headway
1,A,B,25,6
2,A,X,7,6
2,X,Y,6,
3,X,Y,4,15
3,Y,B,4,15
4,Y,B,10,3
"""
DEMAND = "from,to,trips\nA,B,1\n"
LINKS = "from,to,travel_time\nA,X,3\nX,A,4\nX,B,5\nB,X,6\n"


@pytest.fixture
def load(tmp_path):
    def load(factors="", **files):
        for name, text in ({"lines": LINES, "demand": DEMAND} | files).items():
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        return load_scenario(f"{tmp_path}[{factors}]")

    return load


def metrics(scenario):
    return run_experiment(scenario, "transit-strategy", in_process=True).runs[0]["metrics"]


def test_a_table_gives_the_built_in_scenario_however_it_is_saved(load):
    saved = "\ufeffOur lines\n\n" + LINES.upper().replace(",", ";").replace("25", "25,0")

    assert load().hash == load(lines=saved).hash == load_scenario("four-lines").hash


def test_zones_are_not_passed_through(load):
    scenario = load(
        connectors="zone,stop,time\nhome,A,2\nmall,A,0\nmall,B,0\n",
        walks="from,to,time\nB,gate,3\n",
        demand="from,to,trips\nhome,gate,10\n",
    )

    assert metrics(scenario)["mean_time"] == pytest.approx(2 + 27.75 + 3)
    assert metrics(scenario)["mean_walk"] == pytest.approx(5)


def test_only_those_who_stay_aboard_dwell(load):
    lines = "line,from,to,time,headway,dwell\n1,A,X,5,10,2\n1,X,B,5,10,\n"

    scenario = load(lines=lines, demand=DEMAND + "A,X,1\nX,B,1\n")

    assert metrics(scenario)["total_time"] == pytest.approx(22 + 15 + 15)


def test_lists_of_stops_run_both_ways(load):
    scenario = load(
        "headway=10", lines="line,stops\n7,A-X-B\n", links=LINKS, demand=DEMAND + "B,A,2"
    )

    assert metrics(scenario)["total_time"] == pytest.approx(18 + 2 * 20)


def test_a_route_set_is_chosen_by_title_or_position(load):
    files = {
        "lines": "One\n1\n1-2\n\nTwo\n2\n1-2\n2-1\n\nShort\n2\n1-2\n",
        "links": "from,to,time\n1.0,2,3\n2.0,1,3\n",
        "demand": "from,to,trips\n1,2,1\n",
    }

    assert metrics(load("headway=10,route_set=1", **files))["mean_time"] == pytest.approx(13)
    assert metrics(load("headway=10,route_set=two", **files))["mean_time"] == pytest.approx(8)
    with pytest.raises(InputError, match="has 3 route sets"):
        load("headway=10", **files)
    with pytest.raises(InputError, match="line 11: this set should have 2 routes"):
        load("headway=10,route_set=Short", **files)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"lines": LINES.replace("10,3", "10,0")}, "lines.csv, line 7: headway is 0"),
        ({"lines": LINES.replace("25,6", "25,")}, "line 2: headway is empty"),
        ({"lines": LINES.replace("25", "nan")}, "line 2: time is nan"),
        ({"lines": LINES + "2,A,B,1,6\n"}, "line 8: this segment of line 2 does not start"),
        ({"lines": "line,from,to,time\n1,A,B,2\n"}, "there is no headway"),
        ({"lines": "a,b\n1,2\n"}, "no line has the headings"),
        ({"lines": "line,stops\n1,A-B\n", "links": LINKS}, "line 2: links.csv has no link"),
        ({"demand": DEMAND + "A,Q,1\n"}, "demand.csv, line 3: the network has no stop Q"),
        ({"demand": DEMAND + "A,B,1\n"}, "line 3: an earlier row"),
        ({"demand": DEMAND + "A,X,-1\n"}, "line 3: the number of trips is -1"),
        ({"connectors": "zone,stop,time\nA,B,1\n"}, "line 2: A is both"),
        ({"walks": "from,to,time\nA,b,1\n"}, "walks.csv, line 2: the network has no stop b"),
        ({"walks": "from,to,time\nA,B,-1\n"}, "walks.csv, line 2: time is -1"),
    ],
)
def test_faults_are_named(load, files, message):
    with pytest.raises(InputError, match=message):
        load(**files)


def test_mandl_has_the_known_transfers(transit_samples):
    folder = transit_samples / "mandl"
    scenario = load_scenario(f'{folder}[route_set="Mandl (1980) 4 routes",headway=10]')

    [run] = run_experiment(
        scenario, "transit-strategy", tasks="transit[boarding_penalty=1e4]", in_process=True
    ).runs

    # Of Mandl's 15,570 trips, 29.93% need one transfer and 0.13% two.
    assert scenario.facts()["trips"] == 15_570
    assert run["metrics"]["boardings_per_trip"] == pytest.approx(1.3019, abs=1e-4)
