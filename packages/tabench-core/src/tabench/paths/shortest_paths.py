"""The public, metered face of the hierarchy."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Bools, Floats, Ints
from tabench.compiled.threads import in_parallel, thread_count
from tabench.contracts.trace import Trace
from tabench.errors import InputError
from tabench.paths import sweep
from tabench.paths.batches import Batches, build_batches, build_graph, by_neighbourhood, in_lanes
from tabench.paths.customise import customise, empty_weights, unpack
from tabench.paths.forest import Forest, grow_trees, list_tree_links, load_trees
from tabench.paths.hierarchy import build_hierarchy
from tabench.paths.origin_flows import OriginFlows
from tabench.road.costs import link_values
from tabench.road.demand import Demand
from tabench.road.scenario import Scenario
from tabench.simd import zero_rows

# Below this many (batch, vertex) pairs for each thread, waking it costs more than it saves.
_WORTH_A_THREAD = 20_000


@dataclass(frozen=True, eq=False)
class Trees:
    """Shortest-path trees. They are free of cycles even where links cost nothing."""

    origins: Ints  # [tree] -> zone
    distance: Floats  # [tree, node] inf where there is no route.
    via: Ints  # [tree, node] -> the link into the node; -1 at the root and where there is no route.


class ShortestPaths:
    """Shortest paths on one scenario, for any link costs that are finite and not negative.

    With a `trace`, a sweep over all origins is charged as one call, and one tree as 1/origins.
    Results do not depend on the number of threads. Use one object from one thread at a time.
    """

    def __init__(self, scenario: Scenario, trace: Trace | None = None) -> None:
        network = self._network = scenario.network
        self._demand = scenario.demand
        self._trace = trace
        self._hierarchy, vertex = build_hierarchy(network)
        self.graph = build_graph(network.tail, network.head, vertex, self._hierarchy.n_ends)
        self._zone_vertex = vertex[network.zone_nodes]
        self.batches = self._batch(scenario.demand)
        self._n_origins = max(1, int(np.count_nonzero(self.batches.zone >= 0)))
        self._weights = empty_weights(self._hierarchy)
        self._workspaces: list[sweep.Workspace] = []
        self._tree_costs: Floats | None = None  # What `forest` works on.

    def least_cost(self, costs: ArrayLike, demand: Demand | None = None) -> float:
        """Return SPTT: the total cost if every trip took a cheapest route."""
        return self._assign(costs, demand, quanta=0.0)[0]

    def all_or_nothing(self, costs: ArrayLike, demand: Demand | None = None) -> Floats:
        """Return the flows [link] when each OD pair takes one cheapest route.

        `demand` replaces the scenario's. The product of the result with `costs` is SPTT.
        """
        trips = (demand or self._demand).interzonal_total
        quanta = 2.0 ** min(59 - math.frexp(trips)[1], 1000)  # To a vehicle.
        first, *others = self._assign(costs, demand, quanta)[1]
        for other in others:
            np.add(first.on_arcs, other.on_arcs, out=first.on_arcs)
            np.add(first.on_links, other.on_links, out=first.on_links)
        # In floats, since a route may cross a link of a free cycle often enough to overflow.
        flows = first.on_links / quanta
        unpack(self._weights.via, first.on_arcs / quanta, flows)
        return flows

    def skims(self, costs: ArrayLike, origins: ArrayLike | None = None) -> Floats:
        """Return least costs [origin, zone]: 0 within a zone, inf where there is no route."""
        zones = self._zones(origins)
        skims = np.empty((zones.size, self._zone_vertex.size))

        def copy(rows: Ints, roots: Ints, scratch: sweep.Workspace) -> None:
            skims[rows] = scratch.label[self._zone_vertex, : rows.size].T

        self._search(self._customise(costs, self._zone_targets), zones, copy)
        return skims

    def trees(self, costs: ArrayLike, origins: ArrayLike | None = None) -> Trees:
        """Return the trees from these zones, by default all of them."""
        zones = self._zones(origins)
        link_costs = self._customise(costs, self._all_targets)
        shape = (zones.size, self._network.n_nodes)
        trees = Trees(zones, np.empty(shape), np.empty(shape, np.int32))

        def copy(rows: Ints, roots: Ints, scratch: sweep.Workspace) -> None:
            via = np.full((rows.size, shape[1]), -1, np.int32)
            list_tree_links(self._grow(link_costs, roots, scratch).on_tree, self._network.head, via)
            trees.via[rows] = via
            trees.distance[rows] = scratch.label[self.graph.vertex, : rows.size].T

        self._search(link_costs, zones, copy)
        return trees

    def origin_loads(self, costs: ArrayLike) -> OriginFlows:
        """Return all-or-nothing flows by origin. Ties may fall otherwise than in `all_or_nothing`."""
        self.set_costs(costs)
        blocks = [self.load(*grown) for grown in self.forests(range(len(self.batches.zone)))]
        return OriginFlows.from_batches(self._network.n_zones, self.batches.zone, blocks)

    def set_costs(self, costs: ArrayLike) -> None:
        """Fix the costs for `forest`, until the next call that takes costs."""
        self._tree_costs = self._customise(costs, self._all_targets).copy()

    def forest(self, batch: int) -> Forest:
        """Return the trees of one of `batches`, for kernels. The next search reuses the labels."""
        return next(self.forests([batch]))[1]

    def forests(self, batches: Sequence[int]) -> Iterator[tuple[int, Forest]]:
        """Yield these batches with their trees, each valid until the next. Threads work ahead."""
        workspaces = self._scratch(len(batches))
        for start in range(0, len(batches), len(workspaces)):
            chosen = batches[start : start + len(workspaces)]
            self._charge(int(np.count_nonzero(self.batches.root[list(chosen)] >= 0)))
            yield from in_parallel(partial(self._forest, chosen, workspaces), len(chosen))

    def load(self, batch: int, forest: Forest) -> tuple[Ints, Floats]:
        """Load a batch's trips on its forest. Return the links that carry any, and their flows [row, lane]."""
        batches = self.batches
        rows = slice(batches.first[batch], batches.first[batch + 1])
        if np.isinf(forest.label[batches.target[rows]][batches.trips[rows] > 0]).any():
            raise self._no_route(self._demand, batches, batch)
        order = np.argsort(-forest.label[:, np.count_nonzero(forest.root >= 0) // 2])
        holding, used = np.zeros(order.size, np.int64), np.zeros_like(forest.on_tree)
        mass = self._scratch(1)[0].mass
        load_trees(self.graph, forest, batches, batch, order, mass, holding, used, self._lane_flows)
        links = self.graph.in_link[used[self.graph.in_link] != 0]
        return links, self._lane_flows.take(links, axis=0)

    @cached_property
    def _lane_flows(self) -> Floats:
        return zero_rows(self._network.n_links)

    @cached_property
    def _all_targets(self) -> Bools:
        return np.ones(self._network.n_nodes, np.bool_)

    @cached_property
    def _zone_targets(self) -> Bools:
        targets = np.zeros(self._network.n_nodes, np.bool_)
        targets[self._zone_vertex] = True
        return targets

    def _batch(self, demand: Demand) -> Batches:
        if demand.n_zones != self._network.n_zones:
            raise ValueError(f"demand has {demand.n_zones} zones, expected {self._network.n_zones}")
        zones = np.flatnonzero(demand.productions)
        zones = zones[by_neighbourhood(self.graph, self._zone_vertex[zones])]
        return build_batches(
            zones, self._zone_vertex, demand.start, demand.destination, demand.trips
        )

    def _zones(self, origins: ArrayLike | None) -> Ints:
        zones = np.arange(self._network.n_zones)
        return zones if origins is None else zones[np.asarray(origins, np.int64).ravel()]

    def _charge(self, trees: int) -> None:
        if self._trace is not None:
            self._trace.meter(sp_calls=Fraction(trees, self._n_origins))

    def _customise(self, costs: ArrayLike, targets: Bools) -> Floats:
        link_costs = link_values(costs, self._network.n_links, "costs")
        if not (link_costs.min() >= 0 and link_costs.max() < 1e300):
            link = int(((link_costs >= 0) & (link_costs < 1e300)).argmin())
            raise ValueError(
                f"{self._network.link_name(link)} costs {link_costs[link]}; "
                "shortest paths need finite costs of 0 or more"
            )
        self._tree_costs = None
        customise(self._hierarchy, link_costs, targets, self._weights)
        return link_costs

    def _scratch(self, batches: int) -> list[sweep.Workspace]:
        """Return a workspace for each thread that this many batches keep busy."""
        nodes = self._network.n_nodes
        threads = max(1, min(thread_count(), batches, batches * nodes // _WORTH_A_THREAD))
        while len(self._workspaces) < threads:
            sizes = nodes, self._hierarchy.upper.size, self._network.n_links
            self._workspaces.append(sweep.empty_workspace(*sizes))
        return self._workspaces[:threads]

    def _search(
        self, costs: Floats, zones: Ints, use: Callable[[Ints, Ints, sweep.Workspace], None]
    ) -> None:
        """Search from the zones, and hand each batch's positions in `zones` and labels to `use`."""
        self._charge(zones.size)
        places = in_lanes(by_neighbourhood(self.graph, self._zone_vertex[zones]))
        workspaces = self._scratch(len(places))

        def work(thread: int) -> None:
            for lanes in places[thread :: len(workspaces)]:
                rows = lanes[lanes >= 0]
                roots = in_lanes(self._zone_vertex[zones[rows]])[0]
                sweep.search(self.graph, self._weights, costs, roots, workspaces[thread])
                use(rows, roots, workspaces[thread])

        in_parallel(work, len(workspaces))

    def _forest(
        self, batches: Sequence[int], workspaces: list[sweep.Workspace], thread: int
    ) -> tuple[int, Forest]:
        if self._tree_costs is None:
            raise ValueError("call set_costs before forest")
        roots, scratch = self.batches.root[batches[thread]], workspaces[thread]
        sweep.search(self.graph, self._weights, self._tree_costs, roots, scratch)
        return batches[thread], self._grow(self._tree_costs, roots, scratch)

    def _grow(self, costs: Floats, roots: Ints, scratch: sweep.Workspace) -> Forest:
        nodes = self._network.n_nodes
        forest = Forest(roots, scratch.label, np.zeros(costs.size, np.int64))
        grow_trees(
            self.graph, costs, forest, np.zeros(2 * nodes, np.int64), np.empty(nodes, np.uint32)
        )
        return forest

    def _assign(
        self, costs: ArrayLike, demand: Demand | None, quanta: float
    ) -> tuple[float, list[sweep.Workspace]]:
        batches = self.batches if demand is None else self._batch(demand)
        self._charge(int(np.count_nonzero(batches.zone >= 0)))
        link_costs = self._customise(costs, self._zone_targets)
        least = np.zeros(len(batches.zone))
        workspaces = self._scratch(least.size)

        def work(thread: int) -> None:
            scratch, chosen = workspaces[thread], np.arange(thread, least.size, len(workspaces))
            if quanta:
                scratch.on_arcs.fill(0)
                scratch.on_links.fill(0)
            sweep.assign(
                self.graph, self._weights, link_costs, batches, chosen, quanta, scratch, least
            )

        in_parallel(work, len(workspaces))
        if np.isinf(least).any():
            raise self._no_route(demand or self._demand, batches, int(least.argmax()))
        return math.fsum(least), workspaces

    def _no_route(self, demand: Demand, batches: Batches, batch: int) -> InputError:
        zones = np.sort(batches.zone[batch])
        zones = zones[zones >= 0]
        skims = self.skims(np.zeros(self._network.n_links), zones)
        cells = np.flatnonzero(np.isin(demand.origin, zones))
        lost = np.isinf(
            skims[np.searchsorted(zones, demand.origin[cells]), demand.destination[cells]]
        )
        cell = int(cells[lost.argmax()])
        return InputError(
            f"{demand.pair_name(cell)} has {demand.trips[cell]:g} trips but no route.",
            remedy="Check the links at both zones, and which nodes routes may pass through.",
        )
