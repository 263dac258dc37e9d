"""The public samples: each runs, or is refused with a remedy that makes it run."""

import csv
import re

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from tabench import InputError, certify, load_scenario
from tabench_gmns import convert, read_demand

MILES = "length_unit=mi,speed_unit=mph"
OMX = "../../omx/aequilibrae/SiouxFalls_project/matrices/SiouxFalls.omx"


@pytest.mark.parametrize(
    ("folder", "name", "tolerance"),
    [
        ("gmns-plus/01_Anaheim", "anaheim", 1e-4),
        (f"gmns-plus/14_Sioux_Falls[{MILES}]", "siouxfalls", 1e-4),
        ("gmns-path4gmns/Sioux_Falls", "siouxfalls", 1e-4),
        (f"gmns-path4gmns/Sioux_Falls[demand={OMX}]", "siouxfalls", 1e-4),
        ("csv", "siouxfalls", 1e-4),
    ],
)
def test_the_same_equilibrium_as_from_tntp(samples, solved, folder, name, tolerance):
    scenarios = load_scenario(f"{samples}/{folder}"), load_scenario(name)
    ours, theirs = (
        {
            (s.network.node_ids[a], s.network.node_ids[b]): flow
            for a, b, flow in zip(s.network.tail, s.network.head, solved(s)[1], strict=True)
        }
        for s in scenarios
    )
    assert ours == pytest.approx(theirs, abs=tolerance)


@pytest.mark.parametrize("name", ["siouxfalls", "anaheim", "chicagosketch", "barcelona"])
def test_conversion_keeps_the_hash_and_the_credit(samples, tmp_path, name):
    original = load_scenario(name)
    convert(original, tmp_path / "gmns", "gmns", omx=name == "anaheim")
    copy = load_scenario(tmp_path / "gmns")
    assert (copy.info.family, copy.info.terms) == (original.info.family, original.info.terms)
    convert(copy, tmp_path / "tntp", "tntp")
    assert load_scenario(tmp_path / "tntp").hash == copy.hash == original.hash


def follow(folder, causes, factors=()):
    """Meet each refusal in turn, and add the first factors that its remedy shows."""
    factors = [*factors]
    for cause in causes:
        with pytest.raises(InputError, match=cause) as refusal:
            load_scenario(f"{folder}[{','.join(factors)}]")
        factors.append(re.search(r"\[(.*?)\]", refusal.value.remedy)[1])
    return load_scenario(f"{folder}[{','.join(factors)}]")


@pytest.mark.parametrize(
    ("folder", "causes"),
    [
        ("gmns-path4gmns/Braess_Paradox", []),
        ("gmns-path4gmns/Two_Corridor", ["alpha.*beta.*length_unit"]),
        ("gmns-path4gmns/ASU", [r"capacity \(1,836\)"]),
        ("gmns-plus/14_Sioux_Falls", ["length_unit"]),
        ("gmns-spec/Lima/DTALite", ["length_unit", "the zone '149'"]),
        (
            "gmns-spec/Lima/GMNS",
            ["no file of demand", "alpha", "directed is empty", "median link", "several nodes"],
        ),
    ],
)
def test_remedies_lead_to_a_run(samples, solved, folder, causes):
    run, _ = solved(follow(samples / folder, causes), gap=1e-8)
    assert run["metrics"]["relative_gap"] <= 1e-8


@pytest.mark.parametrize(
    ("folder", "pair", "factors", "causes"),
    [
        ("gmns-path4gmns/Chicago_Sketch", "1,2", [], []),
        ("gmns-spec/Arlington_Signals", "2,3", [], ["alpha"]),
        ("gmns-spec/Freeway_Interchange", "12,1", [], ["capacity", "median link"]),
        (
            "gmns-spec/Cambridge_Multimodal_Network",
            "1,2",
            ["length_unit=m", "speed_unit=kph"],
            ["alpha"],
        ),
    ],
)
def test_networks_without_demand(samples, solved, tmp_path, folder, pair, factors, causes):
    with pytest.raises(InputError, match="no file of demand"):
        load_scenario(samples / folder)
    (tmp_path / "od.csv").write_text(f"o,d,trips\n{pair},100\n")
    scenario = follow(samples / folder, causes, [f"demand={tmp_path / 'od.csv'}", *factors])
    assert solved(scenario)[0]["metrics"]["feasible"] == 1


def test_cambridge_intersection_lacks_lengths(samples, solved, tmp_path):
    folder = samples / "gmns-spec/Cambridge_Intersection"
    (tmp_path / "od.csv").write_text("o,d,trips\n3,7,100\n")
    with pytest.raises(InputError, match="line 18: this link has no length"):
        load_scenario(f"{folder}[demand={tmp_path / 'od.csv'}]")
    rows = list(csv.DictReader((folder / "link.csv").read_text().splitlines()))
    with (tmp_path / "link.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, [*rows[0]])
        writer.writeheader()
        writer.writerows(row | {"length": row["length"] or 500} for row in rows)
    factors = [f"demand={tmp_path / 'od.csv'}", f"links={tmp_path / 'link.csv'}"]
    assert solved(follow(folder, ["alpha", "median link"], factors))[1].sum() == pytest.approx(200)


def test_omx_files(samples):
    with pytest.raises(InputError, match=r"more than one matrix.*FARE"):
        read_demand(samples / "omx/example.omx")
    assert read_demand(samples / "omx/example.omx", matrix="IVT").zone_ids.size == 485
    folder = samples / "omx/aequilibrae"
    with pytest.raises(InputError, match="no lookup"):
        read_demand(folder / "no_index.omx", matrix="m1")
    bare = read_demand(folder / "no_index.omx", matrix="m1", lookup="position")
    assert bare.trips == pytest.approx(read_demand(folder / "test_omx.omx", matrix="m2").trips / 2)
    with pytest.raises(InputError, match="Save it as UTF-8 CSV, or as OMX"):
        read_demand(folder / "test_matrix.aem")


def columns(path, *names):
    rows = list(csv.DictReader(path.read_text().splitlines()))
    return [np.array([float(row[name]) for row in rows]) for name in names]


def test_lima_against_scipy(samples, tmp_path):
    lima = samples / "gmns-spec/Lima"
    scenario = load_scenario(f"{lima}/DTALite[{MILES},zones=node_id]")
    names = "from_node_id to_node_id length free_speed VDF_cap1 VDF_alpha1 VDF_beta1"
    a, b, length, speed, capacity, alpha, beta = columns(lima / "DTALite/link.csv", *names.split())
    o, d, trips = columns(lima / "demand.csv", "orig_taz", "dest_taz", "total")
    ids, places = np.unique(np.concatenate([a, b, o, d]), return_inverse=True)
    a, b, o, d = np.split(places, np.cumsum([a.size, b.size, o.size]))
    n, trips = ids.size, trips * (o != d)

    def imbalance(flows):
        return np.abs(np.bincount(np.r_[b, o, a, d], np.r_[flows, trips, -flows, -trips]))

    # AequilibraE loaded the trips at the centroids. Links into those lead to dead-end copies.
    [flows] = columns(lima / "AequilibraE/linkflow.csv", "matrix_ab")
    assert imbalance(flows).max() < 1e-5
    costs = 60 * length / speed * (1 + alpha * (flows / capacity) ** beta)
    graph = csr_array((costs, (a, b + n * (ids[b] < 100_000))), (2 * n, 2 * n))
    origins, row = np.unique(o, return_inverse=True)
    least = dijkstra(graph, indices=origins)[row, d + n]
    gap = 1 - (trips * np.where(trips > 0, least, 0)).sum() / (costs @ flows)
    verdict = certify(scenario, lima / "AequilibraE/linkflow.csv")
    assert verdict["evidence"] == "bounded"
    assert verdict["metrics"]["relative_gap"] == pytest.approx(gap, rel=1e-6)

    # DTALite did not: its trips start and end at any node that lies in the zone.
    [flows] = columns(lima / "DTALite/link_performance.csv", "volume")
    worst = imbalance(flows)
    verdict = certify(scenario, lima / "DTALite/link_performance.csv")
    assert verdict["reason"] == (
        f"node {ids[worst.argmax()]:.0f} is unbalanced by {worst.max():.6g} vehicles."
    )

    # They are near the equilibrium of that problem, less the zone 149, which no node has.
    nodes, zones = columns(lima / "DTALite/node.csv", "node_id", "zone_id")
    keep = (ids[o] != 149) & (ids[d] != 149) & (o != d)
    cells = list(zip(ids[o[keep]], ids[d[keep]], trips[keep], strict=True))
    (tmp_path / "od.csv").write_text("o,d,trips\n" + "".join(f"{i},{j},{x}\n" for i, j, x in cells))
    members = {zone: np.searchsorted(ids, nodes[zones == zone]) for zone in set(zones)}
    costs = 60 * length / speed * (1 + alpha * (flows / capacity) ** beta)
    graph = csr_array((costs, (a, b)), (n, n))
    trees = {i: dijkstra(graph, indices=members[i], min_only=True) for i in set(ids[o[keep]])}
    gap = 1 - sum(x * trees[i][members[j]].min() for i, j, x in cells) / (costs @ flows)
    factors = f"{MILES},zones=any_node,centroids=off,demand={tmp_path / 'od.csv'}"
    verdict = certify(f"{lima}/DTALite[{factors}]", lima / "DTALite/link_performance.csv")
    assert verdict["metrics"]["relative_gap"] == pytest.approx(gap, rel=1e-4)
    assert 0 < gap < 1e-6
