"""Users' own TNTP files, good and bad."""

import numpy as np
import pytest
from tabench import InputError, load_scenario, read_link_flows
from tabench_tntp import read_trips, trips

HEADING = (
    "~\tinit_node\tterm_node\tcapacity\tlength\tfree_flow_time\tb\tpower\tspeed\ttoll\tlink_type\t;"
)
NET = f"""\
<NUMBER OF ZONES> 2
<NUMBER OF NODES> 3
<FIRST THRU NODE> 3
<NUMBER OF LINKS> 3
<TOLL FACTOR> 0.5
<END OF METADATA>
{HEADING}
\t1\t3\t100\t2\t10\t0.15\t4\t30\t8\t1\t;
\t3\t2\t200\t3\t20\t0.5\t1\t30\t0\t1\t;
\t1\t3\t300\t4\t30\t0\t0\t30\t0\t2\t;
"""
TRIPS = """\
<NUMBER OF ZONES> 2
<TOTAL OD FLOW> 107.5
<END OF METADATA>

Origin 1
  1 : 7.0;  2 : 100.5;
Origin 2
  1 : 0;
"""


@pytest.fixture
def load(tmp_path):
    def load(net=NET, trips=TRIPS, spec="", **others):
        for stem, text in {"a_net": net, "a_trips": trips, **others}.items():
            if text is not None:
                (tmp_path / f"{stem}.tntp").write_bytes(text.encode())
        return load_scenario(f"{tmp_path}{spec}")

    return load


def test_a_folder(load):
    scenario = load(a_node="Node X Y ;\n3 0.5 -1 ;\n1 2 3 ;\n", a_flow="not even read")

    assert scenario.link_cost([100] * 3) == pytest.approx([11.5 + 4, 25, 30])
    assert scenario.demand.matrix().tolist() == [[7, 100.5], [0, 0]]
    assert scenario.network.through.tolist() == [False, False, True]
    assert scenario.network.attributes["link_type"].tolist() == [1, 1, 2]
    np.testing.assert_array_equal(scenario.network.coordinates, [[2, 3], [np.nan] * 2, [0.5, -1]])
    assert [defect.code for defect in scenario.info.defects] == ["parallel-links"]
    assert scenario.info.built_by is None


def test_factors_override_tags(load):
    scenario = load(spec="/a_net.tntp[toll_weight=0,distance_weight=2]")

    assert scenario.link_cost([0] * 3).tolist() == [14, 26, 38]
    assert scenario.name == "a_net[distance_weight=2.0,toll_weight=0.0]"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "My town, 2020\n\n" + text.lower().replace("\n", "\n\n"),
        lambda text: text.replace("\t", "  ").replace(" : ", ":").rstrip(),
        lambda text: text.replace("\t;", ";").replace(";\n", "\n"),
        lambda text: text.replace(";\n", "; ~ from 1 : 2\n").replace("<END OF METADATA>", ""),
        lambda text: text.replace(HEADING, ""),
        lambda text: text.replace(
            HEADING, HEADING + "\n~ capacity from the length of each toll lane"
        ),
        lambda text: text.replace("0.15", "0,15").replace("\t100\t", "\t1e+002\t"),
        lambda text: text.replace(
            HEADING,
            "~ Init node Term node Cap (veh/h) Length Free Flow Time B Power Speed limit Toll",
        ),
    ],
)
def test_files_as_people_save_them(load, change):
    assert load(change(NET), change(TRIPS)).hash == load().hash


def test_columns_go_by_their_heading(load):
    swapped = load(NET.replace("length\tfree_flow_time", "free_flow_time\tlength"))
    speeds = NET.replace("toll\tlink_type", "critical speed (km/h)\tlanes")

    assert swapped.network.free_flow_time.tolist() == [2, 3, 4]
    assert load(speeds, spec="[toll_weight=0]").network.toll.tolist() == [0, 0, 0]
    with pytest.raises(InputError, match="no column is headed toll"):
        load(speeds)


def test_several_files_are_never_guessed_between(load):
    other = TRIPS.replace("107.5", "9").replace("100.5", "2")
    with pytest.raises(InputError, match=r"more than one trip table.*\n.*\[trips=a_trips.tntp\]"):
        load(b_trips=other)
    assert load(spec="[trips=b_trips.tntp]").demand.interzonal_total == 2
    with pytest.raises(InputError, match="more than one network"):
        load(b_net=NET, c_net=NET)
    assert load(spec="[net=b_net.tntp]").demand.interzonal_total == 2
    with pytest.raises(InputError, match="trip table is missing"):
        load(spec="/c_net.tntp")


def test_files_are_also_known_by_content(load, tmp_path):
    (tmp_path / "roads.txt").write_text(NET)
    (tmp_path / "network notes.txt").write_text("Not data.")

    assert load(None, None, morning=TRIPS).network.n_links == 3


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("\t200\t", "\t0\t", 9, "capacity 0"),
        ("\t20\t", "\tnan\t", 9, "free_flow_time nan"),
        ("\t20\t", "\t-20\t", 9, "free_flow_time -20"),
        ("\t20\t", "\tslow\t", 9, "'slow', not a number"),
        ("\t20\t", "\t\t", 9, "free_flow_time is empty"),
        ("\t20\t", "\t", 9, "9 values where 10"),
        ("\t3\t2\t200", "\t3\t7\t200", 9, "node 7"),
        ("\t3\t2\t200", "\t3\t2.5\t200", 9, "not a whole number"),
        ("\t1\t3\t300\t4\t30\t0\t0\t30\t0\t2\t;", "", 4, "lists 2"),
        ("ZONES> 2", "ZONES> 1000000000", 1, "1,000,000,000 zones"),
        ("ZONES> 2", "ZONES> 4", 1, "only 3 nodes"),
        ("NODES> 3", "NODES> many", 2, "whole number"),
        ("NODE> 3", "NODE> 9", 3, "last node is 3"),
        ("<FIRST THRU NODE> 3", "", 8, "<FIRST THRU NODE> is missing"),
        ("<TOLL FACTOR> 0.5", "<TOLL FACTOR> -1", 5, "TOLL FACTOR"),
        ("<TOLL FACTOR> 0.5", "<NUMBER OF NODES> 4", 5, "differs from the one on line 2"),
        ("<TOLL FACTOR> 0.5", "<COST LAW> conical", 8, "above 1"),
        pytest.param(NET, TRIPS, 5, "a trip table, not a network", id="trips"),
    ],
)
def test_bad_networks_are_refused_by_line(load, old, new, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load(NET.replace(old, new))

    assert (caught.value.file.name, caught.value.line) == ("a_net.tntp", line)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("100.5", "NaN", 6, "1 -> 2 has nan"),
        ("1 : 0;", "1 : -3;", 8, "2 -> 1 has -3"),
        ("1 : 0;", "1 : 0;\n1 : 4;", 9, "twice"),
        ("1 : 0;", "3 : 0;", 8, "no zone 3"),
        ("1 : 0;", "1.5 : 0;", 8, "no zone 1.5"),
        ("1 : 0;", "1 0;", 8, "cannot read '1 0'"),
        ("1 : 0;", "1 : ; 2 : ;", 8, "cannot read"),
        ("1 : 0;", "1 : ; 2", 8, "cannot read"),
        ("Origin 2", "Origin 0", 7, "no zone 0"),
        ("Origin 2", "Orign 2", 7, "cannot read 'Orign 2'"),
        ("Origin 2", "Origin\n", 7, "cannot read"),
        ("Origin 1", "Origin A", 5, "cannot read"),
        ("Origin 1", "", 6, "must start with an 'Origin'"),
        ("100.5", "100,5", 6, "point for decimals"),
        ("100.5", "1 000", 6, "cannot read"),
        ("100.5", "10", 2, "add up to 17"),
        ("107.5", "nan", 2, "not a number"),
        ("ZONES> 2", "ZONES> 1000000000", 1, "but the network has 2"),
        pytest.param(TRIPS, "Origin 1\n2 : 10", 2, "cut short", id="cut"),
        pytest.param(TRIPS, NET, 4, "a network, not a trip table", id="net"),
    ],
)
def test_bad_trips_are_refused_by_line(load, old, new, line, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load(trips=TRIPS.replace(old, new))

    assert (caught.value.file.name, caught.value.line) == ("a_trips.tntp", line)


def test_no_cut_goes_unnoticed(load):
    whole = load().hash
    cuts = [(NET[:end], TRIPS) for end in range(len(NET))]
    for files in cuts + [(NET, TRIPS[:end]) for end in range(len(TRIPS))]:
        try:
            found = load(*files).hash
        except InputError:
            continue
        assert found == whole


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_in_any_order_across_blocks(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(trips, "_BLOCK_BYTES", int(rng.integers(1, 200)))
    matrix = rng.lognormal(0, 9, (9, 9)) * (rng.random((9, 9)) < 0.6)
    order = rng.permutation if seed % 2 else range
    text = ""
    for origin in order(9):
        text += f"Origin {origin + 1}\n"
        for to in order(9):
            colon, end = rng.choice([":", " : ", "\t:\t"]), rng.choice([";", " ; ", ";\n", "\n"])
            text += f"{to + 1}{colon}{matrix[origin, to]}{end}"
        text += "\n"
    (tmp_path / "t.tntp").write_text(text)

    np.testing.assert_array_equal(read_trips(tmp_path / "t.tntp", 9).matrix(), matrix)


@pytest.mark.parametrize(
    "text",
    [
        "From \tTo \tVolume \tCost \n1\t3\t1200.5\t1\n3\t2\t5\t1\n1\t3\t-1\t1\n",
        "<NUMBER OF LINKS> -1\nTail Head Volume ;\n1 3 1200.5 ;\n3 2 5 ;\n1 3 -1;",
        "1 3 1200.5\n3 2 5\n1 3 -1\n",
        "~ To From Cost Flow\n3 1 9 1200.5\n2 3 9 5\n3 1 9 -1\n",
        "From\tTo\tVolume\n1\t3\t1 200,5\n3\t2\t5\n1\t3\t-1\n",
        '"From","To","Volume"\n1,3,1200.5\n3,2,5\n1,3,-1\n',
    ],
)
def test_flow_files(load, tmp_path, text):
    scenario = load(a_flow=text)

    assert read_link_flows(tmp_path / "a_flow.tntp", scenario).tolist() == [1200.5, 5, -1]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("From To Volume\n1 3 1\n2 3 1\n", 3, "no link 2 -> 3"),
        ("From To Volume\n1 3 1\n1 3 1\n", 3, "missing is link 2"),
        ("From To Volume\n1 3 1\n3 2 1\n", 2, "or a link parallel to it"),
        ("From To Volume\n1 3 1 200\n", 2, "4 values where 3"),
        pytest.param(NET, 8, "no link flows", id="net"),
        pytest.param(NET.replace(HEADING, ""), 8, "like a network", id="bare net"),
        pytest.param(TRIPS, 5, "trip table", id="trips"),
    ],
)
def test_bad_flow_files_are_refused_by_line(load, tmp_path, text, line, cause):
    scenario = load(a_flow=text)

    with pytest.raises(InputError, match=cause) as caught:
        read_link_flows(tmp_path / "a_flow.tntp", scenario)

    assert caught.value.line == line
