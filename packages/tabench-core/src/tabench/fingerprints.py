"""Marks by which a scenario is recognised after renaming, renumbering or rounding."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabench.arrays import Floats
from tabench.contracts.scenario import BaseScenario
from tabench.hashing import content_hash
from tabench.road.scenario import Scenario

Colours = NDArray[np.uint64]


class Fingerprint(NamedTuple):
    """A hash of the structure, and weighted sums of the numbers, to compare with a tolerance."""

    topology: str
    sketch: tuple[float, ...]


def fingerprint(scenario: BaseScenario) -> Fingerprint:
    """Return a mark that ignores names and ids; for a road scenario, the order of its parts too."""
    if isinstance(scenario, Scenario):
        return _of_roads(scenario)
    leaves = list(_leaves(scenario.content()))
    structure = [leaf for leaf in leaves if leaf.dtype.kind in "biu"]
    numbers = [np.nan_to_num(x.ravel(), posinf=0, neginf=0) for x in leaves if x.dtype.kind == "f"]
    sums = [_weighted(np.abs(x), np.arange(x.size, dtype=np.uint64), 1) for x in numbers]
    return Fingerprint(content_hash("topology/1", structure)[:16], tuple(sums))


def _of_roads(scenario: Scenario) -> Fingerprint:
    network, demand = scenario.network, scenario.demand
    tail, head = network.tail, network.head
    # Colour refinement (Weisfeiler & Leman): a node's colour sums up its surroundings.
    colour = np.ones(network.n_nodes, np.uint64)
    for _ in range(6):
        refined = _mix(colour, 1)
        np.add.at(refined, tail, _mix(colour, 2)[head])
        np.add.at(refined, head, _mix(colour, 3)[tail])
        colour = refined
    links = _mix(colour, 4)[tail] + colour[head]
    zones = colour[network.zone_nodes]
    pairs = _mix(zones, 5)[demand.origin] + zones[demand.destination]
    trips = demand.interzonal
    free = network.free_flow_time
    fixed = scenario.costs.toll_weight * network.toll
    fixed += scenario.costs.distance_weight * network.length
    supply = (free + fixed, network.capacity, free * network.alpha * network.beta, network.preload)
    sketch = (
        *(_weighted(values, links, 6) for values in supply),
        *(_weighted(trips**power, pairs, power) for power in (1, 2, 3)),
    )
    return Fingerprint(content_hash("topology/1", np.sort(links))[:16], sketch)


def _mix(values: Colours, salt: int) -> Colours:
    """Scramble integers with the finaliser of SplitMix64."""
    mixed = values + np.uint64(salt * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _weighted(values: Floats, colours: Colours, salt: int) -> float:
    return float((values * (0.5 + _mix(colours, salt) / 2.0**64)).sum())


def _leaves(value: object) -> Iterator[np.ndarray]:
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield np.asarray(value)
