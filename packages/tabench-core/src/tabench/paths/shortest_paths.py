"""The public, metered face of the hierarchy."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Bools, Floats, Ints
from tabench.compiled.threads import in_parallel, thread_count, with_helpers
from tabench.contracts.trace import Trace
from tabench.errors import InputError
from tabench.paths import sweep
from tabench.paths.batches import Batches, build_batches, build_graph, by_neighbourhood, in_lanes
from tabench.paths.customise import Loads, empty_weights
from tabench.paths.forest import Forest, grow_trees, list_tree_links, load_trees
from tabench.paths.hierarchy import build_hierarchy
from tabench.paths.jobs import Job, list_tasks, new_job, work_on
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
    It uses the threads that the run had when it was made; results do not depend on their number.
    Use one object from one thread at a time.
    """

    def __init__(self, scenario: Scenario, trace: Trace | None = None) -> None:
        network = self._network = scenario.network
        self._demand = scenario.demand
        self._trace = trace
        self._hierarchy, vertex = build_hierarchy(network)
        self.graph = build_graph(
            network.tail, network.head, vertex, int(self._hierarchy.part_vertex[1])
        )
        self._zone_vertex = vertex[network.zone_nodes]
        self.batches = self._batch(scenario.demand)
        self._n_origins = max(1, int(np.count_nonzero(self.batches.zone >= 0)))
        self._tasks: dict[tuple[int, bool], Ints] = {}
        edges, work = self._hierarchy.upper.size, len(self.batches.zone) * network.n_nodes
        threads = max(1, min(thread_count(), work // _WORTH_A_THREAD))
        self._workspaces = [sweep.empty_workspace(network.n_nodes, edges) for _ in range(threads)]
        self._weights = empty_weights(self._hierarchy, threads)
        self._on_arcs = np.zeros((threads, 2 * edges), np.int64), np.zeros(2 * edges)
        self._tree_costs: Floats | None = None  # What `forest` works on.

    def least_cost(self, costs: ArrayLike, demand: Demand | None = None) -> float:
        """Return SPTT: the total cost if every trip took a cheapest route."""
        return math.fsum(self._assign(self._checked(costs), demand, quanta=0.0).least_costs)

    def all_or_nothing(self, costs: ArrayLike, demand: Demand | None = None) -> Floats:
        """Return the flows [link] when each OD pair takes one cheapest route.

        `demand` replaces the scenario's. The product of the result with `costs` is SPTT.
        """
        trips = (demand or self._demand).interzonal_total
        quanta = 2.0 ** min(62 - math.frexp(trips)[1], 1000)  # To a vehicle.
        link_costs = self._checked(costs)
        if link_costs.min() > 0:
            return self._assign(link_costs, demand, quanta).loads.on_links
        # A route with a free cycle in it ties with the route without. A floor on costs that just
        # survives rounding breaks the tie. The mean trip's cost, on which it depends, is guessed.
        sample = np.sort(link_costs[:: link_costs.size // 256 + 1])
        floor = 2.0**-43 * sample[(sample.size + np.count_nonzero(sample == 0) - 1) // 2]
        job = self._assign(np.maximum(link_costs, floor), demand, quanta)
        if floor * trips > 2.0**-44 * job.least_costs.sum():
            least = self._run(link_costs, self._zone_targets, job.batches).least_costs.sum()
            floored = np.maximum(link_costs, 2.0**-48 * least / trips)
            job = self._run(floored, self._zone_targets, job.batches, quanta)
        return job.loads.on_links

    def skims(self, costs: ArrayLike, origins: ArrayLike | None = None) -> Floats:
        """Return least costs [origin, zone]: 0 within a zone, inf where there is no route."""
        zones = self._zones(origins)
        skims = np.empty((zones.size, self._zone_vertex.size))

        def copy(rows: Ints, roots: Ints, scratch: sweep.Workspace) -> None:
            skims[rows] = scratch.label[self._zone_vertex, : rows.size].T

        self._search(self._run(self._checked(costs), self._zone_targets).costs, zones, copy)
        return skims

    def trees(self, costs: ArrayLike, origins: ArrayLike | None = None) -> Trees:
        """Return the trees from these zones, by default all of them."""
        zones = self._zones(origins)
        link_costs = self._run(self._checked(costs), self._all_targets).costs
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
        """Return all-or-nothing flows by origin, along the trees."""
        self.set_costs(costs)
        blocks = [self.load(*grown) for grown in self.forests(range(len(self.batches.zone)))]
        return OriginFlows.from_batches(self._network.n_zones, self.batches.zone, blocks)

    def set_costs(self, costs: ArrayLike) -> None:
        """Fix the costs for `forest`, until the next call that takes costs."""
        self._tree_costs = self._run(self._checked(costs), self._all_targets).costs.copy()

    def forest(self, batch: int) -> Forest:
        """Return the trees of one of `batches`, for kernels. The next search reuses the labels."""
        return next(self.forests([batch]))[1]

    def forests(self, batches: Sequence[int]) -> Iterator[tuple[int, Forest]]:
        """Yield these batches with their trees, each valid until the next. Threads work ahead."""
        workspaces = self._workspaces
        for start in range(0, len(batches), len(workspaces)):
            chosen = batches[start : start + len(workspaces)]
            self._charge(int(np.count_nonzero(self.batches.root[list(chosen)] >= 0)))
            yield from in_parallel(partial(self._forest, chosen, workspaces), len(chosen))

    def load(self, batch: int, forest: Forest) -> tuple[Ints, Floats]:
        """Load a batch's trips on its forest. Return the used links and their flows [k, lane]."""
        batches = self.batches
        rows = slice(batches.first[batch], batches.first[batch + 1])
        if np.isinf(forest.label[batches.target[rows]][batches.trips[rows] > 0]).any():
            raise self._no_route(self._demand, batches, batch)
        order = np.argsort(-forest.label[:, np.count_nonzero(forest.root >= 0) // 2])
        holding, used = np.zeros(order.size, np.int64), np.zeros_like(forest.on_tree)
        mass = self._workspaces[0].mass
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
        targets[self._zone_vertex] = targets[self._hierarchy.part_vertex[-2] :] = True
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

    def _checked(self, costs: ArrayLike) -> Floats:
        link_costs = link_values(costs, self._network.n_links, "costs")
        if not (link_costs.min() >= 0 and link_costs.max() < 1e300):
            link = int(((link_costs >= 0) & (link_costs < 1e300)).argmin())
            raise ValueError(
                f"{self._network.link_name(link)} costs {link_costs[link]}; "
                "shortest paths need finite costs of 0 or more"
            )
        return link_costs

    def _run(
        self,
        link_costs: Floats,
        targets: Bools,
        batches: Batches | None = None,
        quanta: float = 0.0,
    ) -> Job:
        """Customise for these costs and target vertices, then assign the `batches`, if any."""
        self._tree_costs = None
        count = 0 if batches is None else len(batches.zone)
        workspaces, kind = self._workspaces, (count, bool(quanta))
        if kind not in self._tasks:
            self._tasks[kind] = list_tasks(self._hierarchy, count, load=bool(quanta))
        np.copyto(self._weights.wanted, targets)
        loads = Loads(quanta, *self._on_arcs, np.zeros(link_costs.size if quanta else 0))
        job = new_job(link_costs, self._tasks[kind], batches or self.batches, loads)
        shared = job, self._hierarchy, self.graph, self._weights
        with_helpers(lambda thread: work_on(*shared, workspaces[thread], thread), len(workspaces))
        return job

    def _search(
        self, costs: Floats, zones: Ints, use: Callable[[Ints, Ints, sweep.Workspace], None]
    ) -> None:
        """Search from the zones, and hand each batch's positions in `zones` and labels to `use`."""
        self._charge(zones.size)
        places = in_lanes(by_neighbourhood(self.graph, self._zone_vertex[zones]))
        workspaces = self._workspaces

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

    def _assign(self, costs: Floats, demand: Demand | None, quanta: float) -> Job:
        batches = self.batches if demand is None else self._batch(demand)
        self._charge(int(np.count_nonzero(batches.zone >= 0)))
        job = self._run(costs, self._zone_targets, batches, quanta)
        if np.isinf(job.least_costs).any():
            raise self._no_route(demand or self._demand, batches, int(job.least_costs.argmax()))
        return job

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
