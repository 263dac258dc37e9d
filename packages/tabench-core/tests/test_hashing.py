"""Hashes, immutability and random streams."""

import copy
import hashlib
import pickle
import struct
from dataclasses import FrozenInstanceError, fields, replace

import numpy as np
import pytest
from tabench import (
    CostConfig,
    Demand,
    MarginalScenario,
    Network,
    RngBundle,
    Scenario,
    ScenarioInfo,
    TaskContext,
    Units,
    content_hash,
    read_only,
)


def text(value):
    return f"S{len(value.encode())}:{value}".encode()


def mapping(**items):
    return f"M{len(items)}:".encode() + b"".join(text(key) + items[key] for key in sorted(items))


def floats(*values):
    return f"F{len(values)}:".encode() + struct.pack(f"<{len(values)}d", *values)


def ints(*values):
    return f"I{len(values)}:".encode() + struct.pack(f"<{len(values)}q", *values)


def sha(domain, payload):
    return hashlib.sha256(b"L2:" + text(f"tabench/{domain}") + payload).hexdigest()


@pytest.fixture
def scenario():
    network = Network.from_links(
        [7, 8],
        [8, 10],
        zones=[7, 10],
        centroids=[7],
        free_flow_time=[1, 2],
        capacity=3,
        alpha=4,
        beta=5,
        length=6,
        toll=7,
        preload=8,
    )
    return Scenario(
        network=network,
        demand=Demand.from_pairs(network.zone_ids, [7], [10], [9]),
        costs=CostConfig(toll_weight=2),
        units=Units(time="min"),
    )


@pytest.mark.parametrize(
    ("value", "payload"),
    [
        (None, b"N"),
        ("é", b"S2:\xc3\xa9"),
        (np.int8(-3), b"Z-3;"),
        (-0.0, b"F:" + bytes(8)),
        ([1, ("a",)], b"L2:Z1;L1:S1:a"),
        ({"b": 1, "a": None}, b"M2:S1:aNS1:bZ1;"),
        (np.array([0.5, -0.0], ">f4"), floats(0.5, 0)),
        (np.array([[1, 3], [2, 4]], ">i2").T, b"I2,2:" + struct.pack("<4q", 1, 2, 3, 4)),
        (np.array(["é", "abc"]), b"T2:2:\xc3\xa93:abc"),
    ],
)
def test_the_bytes_that_are_hashed(value, payload):
    assert content_hash("x/1", value) == sha("x/1", payload)


def test_objects_cannot_be_hashed():
    with pytest.raises(TypeError, match="cannot hash"):
        content_hash("x/1", {1, 2})


def test_a_scenario_hash_from_its_bytes(scenario):
    same = {"capacity": 3, "alpha": 4, "beta": 5, "length": 6, "toll": 7, "preload": 8}
    payload = mapping(
        network=mapping(
            node_ids=b"T3:1:71:82:10",
            zone_ids=b"T2:1:72:10",
            link_ids=b"T2:1:11:2",
            through=ints(0, 1, 1),
            zone_nodes=ints(0, 2),
            tail=ints(0, 1),
            head=ints(1, 2),
            free_flow_time=floats(1, 2),
            **{name: floats(value, value) for name, value in same.items()},
        ),
        demand=mapping(origin=ints(0), destination=ints(1), trips=floats(9)),
        costs=mapping(toll_weight=b"F:" + struct.pack("<d", 2)),
        units=mapping(time=text("min")),
    )
    assert scenario.hash == sha("road-scenario/1", payload)


def test_every_field_changes_the_hash(scenario):
    network, demand = scenario.network, scenario.demand
    variants = [scenario, MarginalScenario(**scenario.__getstate__())]
    # Junctions come with further links; the tests of tabench-gmns hash those.
    for name in {f.name for f in fields(network)} - {"coordinates", "attributes", "junctions"}:
        old = getattr(network, name)
        new = replace(network, **{name: np.nextafter(old, 99) if old.dtype == float else old[::-1]})
        trips = replace(demand, zone_ids=new.zone_ids)
        variants.append(replace(scenario, network=new, demand=trips))
    for change in ({"origin": [1]}, {"destination": [0]}, {"trips": [9 + 2e-15]}):
        variants.append(replace(scenario, demand=replace(demand, **change)))
    for change in ({"law": "conical"}, {"toll_weight": 1.0}, {"distance_weight": 1.0}):
        variants.append(replace(scenario, costs=scenario.costs.model_copy(update=change)))
    for unit in Units.model_fields:
        variants.append(replace(scenario, units=scenario.units.model_copy(update={unit: "x"})))
    assert len({variant.hash for variant in variants}) == len(variants)


def test_names_maps_and_spelling_do_not_change_the_hash(scenario):
    network = replace(
        scenario.network,
        link_ids=["1", "2"],
        coordinates=np.ones((3, 2)),
        attributes={"street": ["a", "b"]},
    )
    demand = Demand.from_pairs(network.zone_ids, ["10", "7"], [7, 10], [0, 9])
    other = replace(scenario, network=network, demand=demand, info=ScenarioInfo("x", family="y"))
    assert other.hash == scenario.hash


COPIES = {
    "itself": lambda value: value,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "replace": replace,
    "pickle 4": lambda value: pickle.loads(pickle.dumps(value, 4)),
    "pickle 5": lambda value: pickle.loads(pickle.dumps(value, 5)),
}


@pytest.mark.parametrize("how", COPIES)
@pytest.mark.parametrize("nodes", [3, 150])  # NumPy unpickles large arrays in another way.
def test_copies_stay_read_only(random_scenario, how, nodes):
    original = random_scenario(np.random.default_rng(0), nodes)
    made = COPIES[how](original)
    assert made.hash == original.hash
    values = [*vars(made.network).values(), *vars(made.demand).values(), made.cost_table]
    for array in [*values, made.demand.productions, made.demand.start]:
        while isinstance(array, np.ndarray):
            assert not array.flags.writeable
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.setflags(write=True)
            array = array.base
    with pytest.raises(FrozenInstanceError):
        made.demand = None


def test_read_only_values_do_not_follow_their_source():
    for source in (np.zeros(500), pickle.loads(pickle.dumps(np.zeros(500), 4))):
        view = source.view()
        view.setflags(write=False)
        kept = read_only(source), read_only(view)
        source[:] = 1
        assert not np.any(kept)


def test_a_copy_does_not_inherit_tampering(scenario):
    expected = scenario.hash
    given = copy.deepcopy(scenario)
    given.network.capacity.shape = (2, 1)
    vars(given.demand)["trips"] = np.zeros(1)
    assert copy.deepcopy(scenario).hash == expected


def test_a_stream_is_philox_keyed_by_its_address():
    bundle = sha("streams/1", b"L3:" + text("model") + b"Z5;Z2;")
    key = sha("streams/1/stream", b"L3:" + text(bundle) + text("noise") + b"Z3;")
    expected = np.random.Generator(np.random.Philox(key=int(key[:32], 16))).random(4)
    streams = RngBundle.from_seed(5, 2)
    streams.stream("noise", 3).random(100)
    assert list(streams.stream("noise", 3).random(4)) == list(expected)


def test_every_address_has_its_own_stream():
    bundles = [
        RngBundle.from_seed(seed, macrorep, purpose)
        for seed in (0, 1)
        for macrorep in (0, 1)
        for purpose in ("model", "observation", "evaluation", "bootstrap")
    ]
    bundles += [bundles[0].child(name) for name in ("observation", "evaluation")]
    addresses = [(0, 0), (0, 1), (1, 0), ("0", 0)]
    seeds = [bundle.integer_seed(*address) for bundle in bundles for address in addresses]
    assert len(set(seeds)) == len(seeds)
    assert 0 < min(seeds) < max(seeds) < 2**31


def test_shared_evaluation_streams_ignore_the_macroreplication():
    first, second = TaskContext(macrorep=1), TaskContext(macrorep=2)
    assert first.evaluation_streams(shared=True) == second.evaluation_streams(shared=True)
    assert first.evaluation_streams() != second.evaluation_streams()
