"""Flow tables as assignment software exports them."""

import numpy as np
import pytest
from tabench import (
    Demand,
    InputError,
    Network,
    Scenario,
    Selection,
    affine_scenario,
    read_flow_export,
)


def scenario_of(links):
    ids, tails, heads = zip(*links, strict=True)
    ones = dict.fromkeys(("free_flow_time", "capacity", "alpha", "beta"), 1.0)
    network = Network.from_links(tails, heads, zones=[1, 2], link_ids=ids, **ones)
    return Scenario(network=network, demand=Demand.from_matrix(network.zone_ids, np.eye(2, k=1)))


# Link 7 is two-way.
TOWN = scenario_of([("7", 1, 2), ("8", 2, 3), ("9", 3, 1), ("7:BA", 2, 1)])
FLOWS = [1200.5, 30, 0, 45]
PARALLEL = affine_scenario([(1, 2, 1, 1), (2, 3, 1, 1), (1, 2, 2, 1)], {(1, 3): 3})


@pytest.fixture
def read(tmp_path):
    def read(text, scenario=TOWN, **selection):
        (tmp_path / "f.csv").write_bytes(text.encode())
        return read_flow_export(tmp_path / "f.csv", scenario, Selection(**selection))

    return read


@pytest.mark.parametrize(
    "text",
    [
        '"ID1","AB_Flow","BA_Flow","Tot_Flow","AB_VHT"\n8,30,,30,1\n7,1200.5,45,1245.5,2\n9,,,,\n',
        "ID,ABFlow,BAFlow\n8,30,--\n7,1200.5,45\n",
        "index,link_id,car_ab,car_ba,car_tot\n1,7.000000,1200.5,45,1245.5\n2,8.000000,30,0,30\n",
        "link_id,m_ab,m_ba,m_tot,PCE_AB,PCE_BA,PCE_tot\n7,1200.5,45,0,1200.5,45,0\n8,30,,0,30,,0\n",
        "link_id,from_node_id,to_node_id,volume\n7,2,1,45\n8,2,3,30\n7,1,2,1200.5\n",
        "link_id,flow\n7:BA,45\n8,30\n7,1200.5\n",
        "link_id,flow_ab,flow_ba\n7,1200.5,45\n8,,30\n",
        "A,B,AB_Vol,BA_Vol\n2,1,45,1200.5\n2,3,30,0\n",
        "link_id,from,to,flow\n1,1,2,1200.5\n2,2,1,45\n3,2,3,30\n",
        "id,i,j,volau,free_flow_time,volume_capacity_ratio\n1,1,2,1200.5,1,1\n2,2,1,45,1,1\n"
        "3,2,3,30,1,1\n",
    ],
)
def test_the_layouts_of_other_programs(read, text):
    export = read(text)
    assert export.flows.tolist() == FLOWS
    assert export.given.tolist() == [True, True, False, True]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("title", ["", "\ufeff", "Link flows\n\n", "Flows from A to B, 2020\n"])
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_how_a_file_was_saved_makes_no_difference(read, separator, ending, title, case):
    rows = "ID1,AB_Flow,BA_Flow,AB_Time,BA_Time\n\n8,30,,2.5,\n,,,,\n7,1200.5,45,1.25,3\n\n"
    rows = case(rows).replace(",", separator).replace(".", "." if separator == "," else ",")
    export = read((title + rows).replace("\n", ending))
    assert export.flows.tolist() == FLOWS
    np.testing.assert_array_equal(export.times["ab_time/ba_time"], [1.25, 2.5, np.nan, 3])


WIDE = "from,to,AM_Flow,PM_Flow,AM_Time,PM_Time,V_1\n1,2,1,2,3,4,5\n"
LONG = "from,to,{},flow\n1,2,am,1\n2,3,am,2\n1,2,pm,3\n2,3,pm,4\n"
CLASSES = "link_id,car_ab,car_ba,car_tot,bus_ab,bus_ba,bus_tot\n7,1,2,3,4,5,9\n"


def test_an_option_chooses_among_periods_and_classes(read):
    export = read(WIDE, column="pm flow")
    assert (export.flows[0], list(export.times), export.times["pm_time"][0]) == (2, ["pm_time"], 4)
    assert read(WIDE, column="V_1").flows[0] == 5
    assert read(LONG.format("Slot"), where={"slot": "PM"}).flows.tolist() == [3, 4, 0, 0]
    for heading in ("bus", "bus_ab", "BUS_BA", "bus_tot"):
        assert read(CLASSES, column=heading).flows.tolist() == [4, 0, 0, 5]


@pytest.mark.parametrize(
    ("text", "selection", "cause"),
    [
        (WIDE, {}, "could be the flows: am_flow, pm_flow"),
        (CLASSES, {}, "could be the flows: car_ab, bus_ab"),
        (WIDE, {"column": "md_flow"}, "no column 'md_flow'"),
        (LONG.format("slot"), {}, "2 sets of flows, by slot: 'am', 'pm'"),
        (LONG.format("slot"), {"where": {"slot": "md"}}, "no row has 'md'"),
        ("from,to,period,flow\n1,2,am,1\n2,3,pm,1\n", {}, "by period"),
        ("from,to,v_1\n1,2,1\n", {}, "Name it with --column"),
        ("from,to,obs_volume\n1,2,1\n", {}, "no column is headed as link flows"),
        ("link_id,tot_flow\n7,1245.5\n", {}, "is two-way"),
        ("link_id,ab_flow,ba_flow\n8,30,2\n", {}, "BA flow 2, but it is one-way"),
        ("from,to,ab_flow,ba_flow\n1,2,3,4\n2,1,4,3\n", {}, "has a row too"),
        ("link_id,ab_flow,ba_flow\n7,x,2\n", {}, "line 2: ab_flow is 'x'"),
    ],
)
def test_what_is_ambiguous_is_named(read, text, selection, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **selection)


@pytest.mark.parametrize("rows", ["1,2,3\n2,3,3\n", "2,3,3\n1,2,1\n1,2,2\n"])
def test_nodes_cannot_tell_parallel_links_apart(read, rows):
    with pytest.raises(InputError, match="parallel"):
        read("from,to,flow\n" + rows, PARALLEL)


def test_parallel_links_with_one_flow_need_no_order(read):
    assert read("from,to,flow\n2,3,4\n1,2,2\n1,2,2\n", PARALLEL).flows.tolist() == [2, 4, 2]
