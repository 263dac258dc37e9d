"""How close per-origin flows are to the most likely route flows. docs/analysis.md defines both."""

import math
from collections.abc import Iterator

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.compiled.kernel import bare_kernel
from tabench.contracts.task import Metric
from tabench.paths.acyclic import SortedOrigin, empty_origin, sort_origin
from tabench.paths.origin_flows import OriginFlows
from tabench.paths.shortest_paths import ShortestPaths
from tabench.road.scenario import Scenario
from tabench.static.segment_pairs import (
    Pairs,
    Usage,
    empty_pairs,
    empty_usage,
    find_pairs,
    note_usage,
    pair_users,
)

ROUTE_METRICS = (
    Metric("proportionality_residual", "Flow off the common split of segment pairs, per trip."),
    Metric("entropy", "The entropy of the route flows; the most likely ones have the highest."),
)

NEGLIGIBLE = 1e-9  # On a link, as a share of the origin's trips.
# Far from equilibrium the pairs are too many to score. The limits are a floor, and a part that
# grows with the input; past them there is no residual, since part of its sum would flatter.
PAIRS, PAIRS_PER_LINK = 500_000, 2
PAIRS_TIMES_ORIGINS = 100_000_000  # Lowers the floor, since each origin is tried on each pair.
STEPS, STEPS_PER_ENTRY = 50_000_000, 12
_TREES_AT_ONCE = 128


def route_metrics(
    scenario: Scenario, flows: Floats, origins: OriginFlows
) -> dict[str, float | None]:
    """Return `proportionality_residual` and `entropy` of audited flows."""
    sweep = _Sweep(scenario, origins)
    usage, entropies = empty_usage(scenario.network, sweep.zones.size), []
    for member, count in sweep:
        note_usage(sweep.origin, count, member, sweep.least[member], usage)
        entropies.append(_entropy(sweep.origin, count))
    pairs = _search(scenario, scenario.link_cost(flows), sweep, usage)
    trips = scenario.demand.interzonal_total
    residual = pairs and _deviation(sweep, pairs, pair_users(pairs, usage.using)) / trips
    return {"proportionality_residual": residual, "entropy": math.fsum(entropies)}


class _Sweep:
    """Puts each origin's acyclic flows in `origin` in turn, so that no copy of them all is held."""

    def __init__(self, scenario: Scenario, origins: OriginFlows) -> None:
        self.zones = np.flatnonzero(scenario.demand.productions)  # [member] -> zone
        self.least = NEGLIGIBLE * scenario.demand.productions[self.zones]
        self.origin = empty_origin(scenario.network)
        self.given = origins
        self._roots = scenario.network.zone_nodes

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Yield each origin's place in `zones`, and the number of links that it uses."""
        given = self.given
        for member, zone in enumerate(self.zones):
            own = slice(given.start[zone], given.start[zone + 1])
            yield (
                member,
                sort_origin(self._roots[zone], given.link[own], given.flow[own], self.origin),
            )


def _search(scenario: Scenario, costs: Floats, sweep: _Sweep, usage: Usage) -> Pairs | None:
    paths = ShortestPaths(scenario)
    entries = sweep.given.link.size
    most = min(PAIRS, PAIRS_TIMES_ORIGINS // sweep.zones.size) + PAIRS_PER_LINK * costs.size
    pairs = empty_pairs(min(most, entries**2))  # A pair comes from two entries.
    steps = STEPS + STEPS_PER_ENTRY * entries
    for member, count in sweep:
        if (row := member % _TREES_AT_ONCE) == 0:
            distance = paths.trees(costs, sweep.zones[member : member + _TREES_AT_ONCE]).distance
        least = sweep.least[member]
        steps = find_pairs(sweep.origin, count, least, costs, distance[row], usage, pairs, steps)
        if steps < 0:
            return None
    return pairs


def _deviation(sweep: _Sweep, pairs: Pairs, users: Ints) -> float:
    """Return the sum over pairs and origins of |g1 - pi (g1 + g2)| (Bar-Gera 2010)."""
    totals, shares = np.zeros((users.shape[1] // 2, 2)), np.zeros(users.shape[1] // 2)
    for _ in range(2):  # The first pass finds the common shares, pi.
        parts = [
            _compare(sweep.origin, pairs, users[member >> 6], member & 63, shares, totals)
            for member, _ in sweep
        ]
        np.divide(totals[:, 0], totals.sum(axis=1), out=shares, where=totals[:, 0] > 0)
    return math.fsum(parts)


@bare_kernel
def _compare(
    origin: SortedOrigin, pairs: Pairs, users: Ints, place: int, shares: Floats, totals: Floats
) -> float:
    """Add the origin's flows to `totals` [pair, side], and return their distance from `shares`."""
    deviation = 0.0
    for pair in range(shares.size):
        uses = (users[2 * pair] >> place) & 1, (users[2 * pair + 1] >> place) & 1
        if uses[0] | uses[1]:
            first = _along(origin, pairs, 2 * pair) if uses[0] else 0.0
            second = _along(origin, pairs, 2 * pair + 1) if uses[1] else 0.0
            totals[pair, 0] += first
            totals[pair, 1] += second
            deviation += abs(first - shares[pair] * (first + second))
    return deviation


@bare_kernel
def _along(origin: SortedOrigin, pairs: Pairs, segment: int) -> float:
    """Return the origin's flow along the whole of a segment, by its approach proportions."""
    flow = origin.flow[pairs.link[pairs.start[segment]]]
    for place in range(pairs.start[segment] + 1, pairs.start[segment + 1]):
        link = pairs.link[place]
        flow *= origin.flow[link] / origin.inflow[origin.head[link]]
    return flow


@bare_kernel
def _entropy(origin: SortedOrigin, count: int) -> float:
    """Return -sum x ln(x / inflow at the head) (Akamatsu 1997)."""
    entropy = 0.0
    for link in origin.link[:count]:
        flow, inflow = origin.flow[link], origin.inflow[origin.head[link]]
        if flow < inflow:
            entropy += flow * (math.log(inflow) - math.log(flow))
    return entropy
