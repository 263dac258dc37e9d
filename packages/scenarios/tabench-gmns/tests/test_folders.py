"""What a folder's columns mean, what is refused, and writing it again."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from tabench import CostConfig, InputError, RngBundle, Units, load_scenario
from tabench_gmns import convert, write_scenario

SPEC = "link_id,from_node_id,to_node_id,directed,length,free_speed,capacity,lanes,allowed_uses\n"
CONFIG = "dataset_name,long_length,speed\ntown,mile,kph\n"
BPR = "[alpha=0.15,beta=4]"


def test_the_specification(town):
    link = SPEC + '7,1,4,FALSE,2.5,60,900,2,"WALK, motor"\n8,1,2,1,1,5,0,0,walk;bike\n'
    groups = 'use_group,uses\nmotor,"private, bus"\nprivate,"sov, hov2"\n'
    scenario = load_scenario(f"{town(link=link, config=CONFIG, use_group=groups)}{BPR}")
    network = scenario.network
    assert network.link_ids.tolist() == ["7", "7:BA"]
    assert network.node_ids[network.tail].tolist() == [1, 4]
    assert network.capacity.tolist() == [1800, 1800]
    assert network.free_flow_time == pytest.approx(2.5 * 1.609344)
    assert scenario.units == Units(time="min", length="mi")


def test_dtalite_settings_and_flags(town):
    link = (
        "from_node_id,to_node_id,dir_flag,lanes,capacity,vdf_fftt,vdf_alpha,vdf_beta,vdf_plf\n"
        "1,2,1,2,100,1,1,1,0.5\n4,2,-1,1,100,1,1,1,\n"
    )
    settings = (
        "demand_period_starting_hours,demand_period_ending_hours,first_through_node_id\n7,10,2"
    )
    folder = town(link=link, settings=settings)
    with pytest.raises(InputError, match=r"period of 3 hours(.|\n)*\[hours=3\]"):
        load_scenario(folder)
    with pytest.raises(InputError, match=r"line 3: dir_flag is not 1"):
        load_scenario(f"{folder}[hours=3]")
    network = load_scenario(f"{folder}[hours=3,directed=dir_flag]").network
    assert network.capacity.tolist() == [300, 300]
    assert network.node_ids[network.head].tolist() == [2, 4]
    assert network.through.tolist() == [False, True, True, True]


def test_link_types_fill_blanks_before_factors(town):
    link = "from_node_id,to_node_id,facility_type,vdf_fftt,vdf_alpha\n1,2,Ramp,1,\n2,4,x,1,9\n"
    types = "link_type,lane_capacity,alpha,beta\nramp,700,0.5,\ndefault,800,1,2\n"
    network = load_scenario(f"{town(link=link, link_types=types)}[beta=3]").network
    assert [*network.capacity, *network.alpha, *network.beta] == [700, 800, 0.5, 9, 3, 2]


@pytest.mark.parametrize(
    ("files", "factors", "message"),
    [
        (
            {"link": SPEC + "7,1,4,1,2,60,900,2,"},
            "",
            r"alpha=0.15,beta=4,length_unit=mi,speed_unit",
        ),
        (
            {"link": SPEC + "7,1,4,,2,60,900,2,", "config": CONFIG},
            BPR,
            r"line 2: directed is empty",
        ),
        ({"link": SPEC + "7,1,4,1,2,60,900,0,", "config": CONFIG}, BPR, r"zero_capacity=close"),
        ({"link": SPEC + "7,1,4,1,2,0,900,1,", "config": CONFIG}, BPR, r"no free_speed above 0"),
        ({"link": SPEC + "7,1,4,1,-2,9,900,1,", "config": CONFIG}, BPR, r"line 2: length is '-2'"),
        (
            {"link": SPEC + "7,1,9,1,2,60,900,1,", "config": CONFIG},
            BPR,
            r"'9', which is not in node",
        ),
        ({"link": SPEC + "7,1,4,1,2,60,900,1,bus", "config": CONFIG}, BPR, r"one of 'bus'"),
        ({"link": SPEC + "7,1,4,1,9e4,60,900,1,", "config": CONFIG}, BPR, r"\[length_unit=ft\]"),
        ({"link": SPEC}, "", r"link.csv: the network has 0 links"),
        ({"link": "from,to,toll,vdf_fftt,alpha\n1,4,2,1,0"}, "", r"line 2: this link has a toll"),
        ({"link": "from,to,free_flow_time,alpha\n1,4,2,0"}, "", r"\[time_unit=min\]"),
        ({"link": "from,to,VDF_fftt1,VDF_fftt2\n1,4,2,3"}, "", r"\[period=1\]"),
        ({"link": "a,b,a0,a1,a2\n1,4,1,1,1"}, "", r"not of the BPR form"),
        ({"node": "node_id\n1\n2\n1\n"}, "", r"line 4: node_id '1' is on line 2 too"),
        ({"node": "node_id,zone_id\n1,1\n2,1\n3,4\n4,4\n"}, "", r"\[zones=centroid\]"),
        ({"demand": "o,d,trips\n1,4,1\n\n1,3,2"}, "", r"line 4: there are trips for the zone '3'"),
        ({"demand": None}, "", r"no file of demand"),
        ({"demand_truck": "o,d,trips\n1,4,1"}, "", r"demand.csv, demand_truck.csv"),
        (
            {"movement": "node_id,ib_link_id,ob_link_id\n2,c,b"},
            "",
            r"'c' does not lead to node '2'",
        ),
        ({"config": "dataset_name,law\nx,cubic"}, "", r"config.csv cannot take law"),
        ({}, "[alhpa=1]", r"Did you mean 'alpha'"),
    ],
)
def test_refusals_name_the_cause(town, files, factors, message):
    with pytest.raises(InputError, match=message):
        load_scenario(f"{town(**files)}{factors}")


def title(text):
    return "Town model, version 2\n\n" + text


def empty_rows(text):
    return text.replace("\n", "\n\n" + "," * text.split("\n")[0].count(",") + "\n")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", " | "),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
        title,
        empty_rows,
    ],
)
def test_files_as_people_save_them(town, change):
    files = town.files | {
        "demand": "o_zone_id,d_zone_id,volume\n1,4,30.5\n",
        "movement": "node_id,ib_link_id,ob_link_id,penalty\n2,a,b,7.5\n",
        "config": "dataset_name,long_length,toll_weight\ntown,mile,0.25\n",
    }
    changed = town(**{name: change(text) for name, text in files.items()})
    assert load_scenario(changed).hash == load_scenario(town(**files)).hash


def test_ids_come_back_unchanged(town, tmp_path):
    ids = ["007", "=1+1", "Zürich, Hbf", str(2**70)]
    node = "node_id,zone_id\n" + "".join(f'"{x}","{x}"\n' for x in ids)
    link = f'link_id,from,to,vdf_fftt,alpha\n-5,007,=1+1,1,0\n0,"{ids[2]}",{ids[3]},1,0\n'
    scenario = load_scenario(town(node=node, link=link, demand="o,d,trips\n007,=1+1,3\n"))
    assert scenario.network.node_ids.tolist() == scenario.network.zone_ids.tolist() == ids
    assert scenario.network.link_ids.tolist() == [-5, 0]
    for omx in (False, True):
        write_scenario(scenario, tmp_path / str(omx), omx=omx)
        assert load_scenario(tmp_path / str(omx)).hash == scenario.hash
    assert '"\'=1+1"' in (tmp_path / "False" / "node.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", range(6))
def test_write_then_read_keeps_the_hash(seed, tmp_path):
    rng = np.random.default_rng(seed)
    base = load_scenario("braess").relabelled(RngBundle.from_seed(seed))
    values = {
        name: rng.uniform(1.1, 9, 5) * 10.0 ** rng.integers(0, 9)
        for name in ("free_flow_time", "capacity", "alpha", "length", "toll", "preload")
    }
    scenario = replace(
        base,
        network=replace(base.network, through=rng.random(4) < 0.5, **values),
        costs=CostConfig(law=["bpr", "conical"][seed % 2], toll_weight=rng.random() * (seed > 2)),
        units=Units(time=["0.01 h", "Min", "unknown"][seed % 3], length="mile", toll="€"),
    )
    write_scenario(scenario, tmp_path)
    assert load_scenario(tmp_path).hash == scenario.hash


def test_convert_goes_both_ways_and_overwrites_nothing(tmp_path):
    def command(*words):
        line = [sys.executable, "-m", "tabench", "convert", *words]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    convert("braess", tmp_path / "first", "tntp")
    assert command("first", "second", "--to", "gmns").returncode == 0
    convert(tmp_path / "second", tmp_path / "third", "tntp")
    assert load_scenario(tmp_path / "third").hash == load_scenario("braess").hash
    before = (tmp_path / "second" / "link.csv").read_bytes()
    refused = command("tworoute", "second", "--to", "gmns")
    assert (refused.returncode, "exists already" in refused.stderr) == (2, True)
    assert (tmp_path / "second" / "link.csv").read_bytes() == before


@pytest.mark.parametrize("rows", ["Total,5,4,0\n", "Summe,,,\n", "Grand total:,,,\nspare,,,\n"])
def test_a_row_of_totals_is_no_node(town, rows):
    with pytest.raises(InputError, match=r"node.csv, line 6: .* is on no link"):
        load_scenario(town(node=town.files["node"] + rows))
    assert load_scenario(town(node=town.files["node"] + "9,,0,0\n")).network.n_nodes == 5


def test_totals_among_the_trips_are_to_be_deleted(town):
    with pytest.raises(InputError, match="Delete the row and the column of totals"):
        load_scenario(town(demand=",1,4,Total\n1,0,30,30\n4,0,0,0\nTotal,0,30,30\n"))


def test_a_time_under_an_unknown_heading_is_asked_for(town):
    with pytest.raises(InputError, match=r"no free-flow time(.|\n)*free_flow_time"):
        load_scenario(town(link="a,b,capacity,fft,alpha,beta\n1,4,100,10,0.15,4\n"))
