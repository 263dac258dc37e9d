"""Networks and trip tables, and their refusal of bad input."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tabench import Demand, InputError, Network, RowError, Scenario, check_size

ZONES = [30, 10]


def network(**changes):
    given = {"from_node": [10, 20], "to_node": [20, 30], "zones": ZONES}
    given |= {"free_flow_time": 1, "capacity": 1, "alpha": 1, "beta": 1}
    return Network.from_links(**given | changes)


def test_ids_are_kept_and_numbered():
    made = network(from_node=["b", "a"], to_node=["a", "c"], zones=["c", "b"], centroids=["b"])
    assert list(made.node_ids[made.tail]) == ["b", "a"]
    assert list(made.node_ids[made.zone_nodes]) == ["c", "b"]
    assert list(made.node_ids[~made.through]) == ["b"]
    assert made.link_name(1) == "link 2 (a -> c)"


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1, None])
@pytest.mark.parametrize(
    "name", ["free_flow_time", "capacity", "alpha", "beta", "length", "toll", "preload"]
)
def test_bad_link_values_are_refused_by_link(name, bad):
    with pytest.raises(RowError, match=rf"link 2 \(20 -> 30\) has {name}") as caught:
        network(**{name: [1, bad]})
    assert caught.value.row == 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"capacity": [1, 0]}, "link 2 .* capacity 0"),
        ({"capacity": [1, 1, 1]}, "capacity has shape"),
        ({"capacity": ["1", "wide"]}, "capacity must hold numbers"),
        ({"to_node": [20]}, "head has shape"),
        ({"from_node": [], "to_node": []}, "0 links"),
        ({"from_node": [10.5, 20]}, "integers or strings"),
        ({"zones": []}, "0 zones"),
        ({"zones": [10, 10]}, "zone id 10 occurs twice"),
        ({"link_ids": ["a", "a"]}, "link id a occurs twice"),
        ({"nodes": [10, 30]}, "no node 20"),
        ({"centroids": [99]}, "no node 99"),
    ],
)
def test_bad_networks(changes, cause):
    with pytest.raises(InputError, match=cause):
        network(**changes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tail": [0, 3]}, "from 0 to 2"),
        ({"head": [-1, 0]}, "from 0 to 2"),
        ({"head": [0.5, 1]}, "whole numbers"),
        ({"zone_nodes": [0, 0]}, "share a node"),
    ],
)
def test_bad_node_numbers_never_reach_a_kernel(changes, cause):
    with pytest.raises(InputError, match=cause):
        replace(network(), **changes)


def test_sizes_have_limits():
    with pytest.raises(InputError, match="1,000,000,000 links"):
        check_size(10, 10**9, 2)


def test_a_trip_table_is_sorted_and_keeps_intrazonal_trips_off_the_network():
    demand = Demand.from_pairs(ZONES, [10, 30, 10, 30], [10, 30, 30, 10], [5, 0, 2, 1])
    assert_array_equal(demand.matrix(), [[0, 1], [2, 5]])
    assert_array_equal(demand.trips, [1, 2, 5])
    assert_array_equal(demand.start, [0, 1, 3])
    assert_array_equal([demand.productions, demand.attractions], [[1, 2], [2, 1]])
    assert demand.interzonal_total == 3
    assert_array_equal(demand.scaled([2, 0, 1]).matrix(), [[0, 2], [0, 5]])


@pytest.mark.parametrize(
    ("origins", "trips", "cause"),
    [
        ([30, 10], [1, -1], "OD pair 10 -> 30 has -1 trips"),
        ([30, 10], [1, np.nan], "OD pair 10 -> 30 has nan trips"),
        ([10, 10], [1, 0], "OD pair 10 -> 30 occurs twice"),
        ([10, 20], [1, 1], "no zone 20"),
        ([30, 10], [1], "same length"),
        ([30, 10], [1, "many"], "trips must hold numbers"),
    ],
)
def test_bad_trip_tables(origins, trips, cause):
    with pytest.raises(InputError, match=cause):
        Demand.from_pairs(ZONES, origins, [30, 30], trips)


def test_a_trip_table_must_fit_its_zones():
    with pytest.raises(InputError, match="shape"):
        Demand.from_matrix(ZONES, np.ones((3, 3)))
    for origin, cause in ((2, "from 0 to 1"), (0.5, "whole numbers")):
        with pytest.raises(InputError, match=cause):
            Demand(zone_ids=ZONES, origin=[origin], destination=[1], trips=[1])
    with pytest.raises(InputError, match="same order"):
        Scenario(network=network(), demand=Demand.from_matrix(ZONES[::-1], np.ones((2, 2))))
