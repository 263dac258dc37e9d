"""The public networks. Tests that need their files read them from TABENCH_MIRROR."""

import hashlib
import logging
import os
import pickle
import subprocess
import sys
import zipfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
import tabench
from tabench import CostConfig, Demand, InputError, Scenario, fetch_files, load_source
from tabench_tntp import TntpSource, read_flows, read_network
from tabench_tntp.catalogue import catalogue

MIRROR = os.environ.get("TABENCH_MIRROR", "")
needs_data = pytest.mark.skipif(not MIRROR, reason="TABENCH_MIRROR is not set")

# Zones, nodes, links, first through node, trips, interzonal pairs: counted independently.
SIZES = {
    "siouxfalls": (24, 24, 76, 1, 360600, 528),
    "eastmass": (74, 74, 258, 1, 65576.375431, 1113),
    "anaheim": (38, 416, 914, 39, 104694.4, 1406),
    "barcelona": (110, 1020, 2522, 111, 184679.561, 7922),
    "winnipeg": (147, 1052, 2836, 148, 64784, 4344),
    "chicagosketch": (387, 933, 2950, 1, 1260907.44, 93135),
    "philadelphia": (1525, 13389, 40003, 1526, 18503872, 1149795),
    "birmingham": (898, 14639, 33937, 899, 633870.45998, 470805),
    "berlin-friedrichshain": (23, 224, 523, 24, 11205.1, 506),
    "berlin-tiergarten": (26, 361, 766, 27, 10754.87, 644),
    "berlin-mitte": (36, 398, 871, 37, 11481.924, 1260),
    "berlin-prenzlauerberg": (38, 352, 749, 39, 16659.92, 1406),
    "berlin-mitte-prenzlauerberg-friedrichshain": (98, 975, 2184, 99, 23648.499, 9505),
    "berlin-center": (865, 12981, 28376, 866, 168222.302, 49688),
    "chicagoregional": (1790, 12982, 39018, 1791),
    "austin": (7388, 7388, 18961, 1),
    "goldcoast": (1068, 4807, 11140, 1069),
    "sydney": (3264, 33113, 75379, 3265),
}
WITH_TRIPS = [name for name, sizes in SIZES.items() if len(sizes) > 4]
BECKMANN = {
    "siouxfalls": 4231335.28710744,
    "anaheim": 1286032.171096032,
    "barcelona": 1265654.9220317658,
    "winnipeg": 827911.4946299649,
    "chicagosketch": 17313018.73874779,
    "chicagoregional": 30792611.386439644,
}

load = cache(tabench.load_scenario)


def path_of(name, role):
    return fetch_files([load_source(name).files()[role]])[0]


@cache
def network_of(name):
    return load(name).network if name in WITH_TRIPS else read_network(path_of(name, "net")).network


def test_entry_points_match_the_catalogue():
    entries = distribution("tabench-tntp").entry_points.select(group="tabench.scenarios")

    assert entries.names == {*SIZES, *catalogue()["excluded"]}
    for name in SIZES:
        source = pickle.loads(pickle.dumps(load_source(name)))
        info = source.info()
        assert info.name == name
        assert all([info.family, info.tier, info.citations, info.terms, info.default_budget])
        assert all("/d1639b4ef218" in file.url for file in source.files().values())


def test_an_exclusion_says_why():
    with pytest.raises(InputError, match="infinite on 97 links"):
        tabench.load_scenario("munich")


def test_the_hooks_import_nothing_heavy():
    heavy = "{'numpy', 'pydantic', 'pyarrow', 'requests', 'yaml'} & set(sys.modules)"
    code = f"import sys, tabench_tntp.hooks, tabench.builtin_hooks; print({heavy})"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_zipped_table_pinned_by_blob_id_on_a_stand_in(tmp_path, monkeypatch, caplog):
    (tmp_path / "tntp").mkdir()
    (tmp_path / "tntp/net").write_text(
        "<NUMBER OF ZONES> 2\n<NUMBER OF NODES> 2\n<FIRST THRU NODE> 1\n<NUMBER OF LINKS> 1\n"
        "1 2 1 1 1 1 1\n"
    )
    with zipfile.ZipFile(tmp_path / "tntp/trips.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("trips.tntp", "Origin 1\n2 : 5;")
        archive.writestr("__MACOSX/._trips.tntp", "")
    pins = {}
    for path in (tmp_path / "tntp").iterdir():
        blob = hashlib.sha1(b"blob %d\0%b" % (path.stat().st_size, path.read_bytes()))
        pins[path.stem] = (path.name, f"git-blob:{blob.hexdigest()}")
    monkeypatch.setenv("TABENCH_MIRROR", str(tmp_path))
    monkeypatch.setenv("TABENCH_CACHE", str(tmp_path / "cache"))
    caplog.set_level(logging.INFO, "tabench")

    class StandIn(TntpSource):
        key, citations = "stand-in", ("Its paper.",)

    StandIn.entry = {"family": "stand-in", "tier": "small", "files": pins}

    assert StandIn().build().demand.trips.tolist() == [5]
    assert "academic research" in caplog.text
    assert "Its paper." in caplog.text


@needs_data
@pytest.mark.parametrize("name", SIZES)
def test_sizes_and_pinned_hashes(name):
    network = network_of(name)
    first_through = network.node_ids[network.through][0]

    assert (network.n_zones, network.n_nodes, network.n_links, first_through) == SIZES[name][:4]
    if name in WITH_TRIPS:
        facts = load(name).facts()
        assert (facts["trips"], facts["od_pairs"]) == pytest.approx(SIZES[name][4:], rel=1e-12)
        assert load(name).hash == catalogue()["networks"][name]["hash"]


@needs_data
@pytest.mark.parametrize("name", BECKMANN)
def test_published_objectives(name):
    network = network_of(name)
    no_trips = Demand(zone_ids=network.zone_ids, origin=[], destination=[], trips=[])
    costs = CostConfig(**catalogue()["networks"][name].get("costs", {}))
    scenario = Scenario(network=network, demand=no_trips, costs=costs)

    flows = read_flows(path_of(name, "flows"), network)

    assert scenario.objective(flows) == pytest.approx(BECKMANN[name], rel=1e-13)


@needs_data
@pytest.mark.parametrize("name", [name for name in BECKMANN if name in WITH_TRIPS])
def test_published_flows_certify(name):
    verdict = tabench.certify(load(name), path_of(name, "flows"))

    assert abs(verdict["metrics"]["relative_gap"]) < 1e-12
    assert verdict["metrics"]["beckmann"] == pytest.approx(BECKMANN[name], rel=1e-13)


@needs_data
def test_published_flows_belong_to_one_scenario_and_task():
    source = load_source("siouxfalls")

    assert source.published(load("siouxfalls"), "ue")[0] == 4494.6576464564205
    assert source.published(load("siouxfalls"), "so") is None
    assert source.published(load("anaheim"), "ue") is None


@needs_data
@pytest.mark.parametrize("name", WITH_TRIPS)
def test_all_or_nothing_runs(name, tmp_path):
    experiment = tabench.run_experiment(
        [load(name)], ["aon"], tabench.Budget(iterations=1), out=tmp_path
    )

    [run] = experiment.runs
    assert (run["status"], run["metrics"]["feasible"]) == ("ok", 1)


@needs_data
@pytest.mark.parametrize("name", ["sydney", "goldcoast"])
def test_critical_speed_is_no_toll(name):
    network = network_of(name)

    assert not network.toll.any()
    assert set(network.attributes) == {"speed", "critical_speed", "lanes"}


@needs_data
def test_parallel_links_are_kept_and_recorded():
    details = {defect.code: defect.detail for defect in load("berlin-center").info.defects}

    assert "more than one link: 6." in details["parallel-links"]


@needs_data
@pytest.mark.parametrize("name", ["siouxfalls", "anaheim", "philadelphia", "birmingham"])
def test_every_node_has_coordinates(name):
    assert np.isfinite(load(name).network.coordinates).all()


@needs_data
def test_a_copy_of_a_public_network_keeps_its_family_but_no_reference():
    load("chicagosketch")
    folder = path_of("chicagosketch", "net").parent

    copy = tabench.load_scenario(f"{folder}[toll_weight=0.02,distance_weight=0.04]")

    assert (copy.info.family, copy.info.built_by) == ("chicago", None)
    np.testing.assert_array_equal(copy.cost_table, load("chicagosketch").cost_table)


@needs_data
@pytest.mark.parametrize(
    ("city", "links"), [("Winnipeg", 2535), ("Terrassa", 3264), ("Hessen", 6674)]
)
def test_asymmetric_files_are_plain_bpr_only_on_request(city, links):
    folder = Path(MIRROR, "tntp", f"{city}-Asymmetric")
    if not folder.is_dir():
        pytest.skip("the mirror is not a folder that holds this network")

    with pytest.raises(InputError, match=r"not BPR.*tabench-multiclass"):
        tabench.load_scenario(folder)
    assert tabench.load_scenario(f"{folder}[law=bpr]").network.n_links == links
