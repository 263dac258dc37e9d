"""The state that both solvers keep, and the steps that they share."""

import numpy as np
from tabench import (
    LinkFlows,
    OriginFlows,
    Scenario,
    ShortestPaths,
    Trace,
    link_state,
    reprice,
)

from tabench_tapas.origins import Blocks, empty_origins, put_rows
from tabench_tapas.pairs import empty_pairs, enlarged
from tabench_tapas.search import empty_walks, search_batch
from tabench_tapas.tidy import tidy
from tabench_tapas.warm_start import take_over

# The trees of this many batches are grown at the same costs.
_LOAD_TOGETHER, _SEARCH_TOGETHER = 4, 8
# Reduced costs count from this share of the average excess cost, or of the mean trip's cost.
_OF_EXCESS, _OF_TRIP = 0.5, 1e-3


class Assignment:
    """Link flows, the same by origin, and the stored pairs."""

    def __init__(self, scenario: Scenario, trace: Trace, *, evenly: bool) -> None:
        network = scenario.network
        self._scenario, self._trace = scenario, trace
        self.paths = ShortestPaths(scenario, trace)
        self.origins = empty_origins(scenario, self.paths, evenly)
        self.state = link_state(scenario, np.zeros(network.n_links))
        self.pairs = empty_pairs(4096, 2**17 + 2 * network.n_nodes)
        self._walks = empty_walks(network.n_nodes)
        self.gap = self._best_gap = np.inf
        self.threshold = 0.0  # The least reduced cost that is worth a search.
        self._of_excess = _OF_EXCESS
        self._stalls = 0
        self.patience = 1.0  # It grows while the gap stalls.

    def start(self) -> None:
        """Load the origins group by group, repricing in between, or take over the warm start."""
        warm, state = self._trace.warm_start, self.state
        if warm and warm.origins:
            take_over(self._scenario, self._trace, self.paths, self.origins, state.flow)
        else:
            costs = self._scenario.link_cost(warm.flows) if warm else state.cost
            for group in self._groups(_LOAD_TOGETHER):
                self.paths.set_costs(costs)
                for batch, forest in self.paths.forests(group):
                    put_rows(self.origins, batch, *self.paths.load(batch, forest), state.flow)
                reprice(*state)
        reprice(*state)

    def search(self, threshold: float, *, keep_all: bool) -> None:
        """Find pairs for the used links of every origin whose reduced cost is above `threshold`."""
        for group in self._groups(_SEARCH_TOGETHER):
            costs = self.state.cost.copy()
            self.paths.set_costs(costs)
            for batch, forest in self.paths.forests(group):
                known = (self.paths.graph, forest, costs, self.state, self.origins)
                while not search_batch(*known, self.pairs, self._walks, batch, threshold, keep_all):
                    self.pairs = enlarged(self.pairs)

    def measure(self) -> None:
        """Find the gap, and from it the next threshold."""
        tidy(self.paths.graph, self.state, self.origins)
        tstt = float(np.einsum("i,i", self.state.cost, self.state.flow))
        sptt = self.paths.least_cost(self.state.cost)
        self.gap = abs(tstt - sptt) / tstt if tstt else 0.0
        # On long routes the excess can be spread over links that all stay below the threshold.
        stalled = self.gap > 0.8 * self._best_gap
        self._stalls = self._stalls + 1 if stalled else 0
        self._of_excess = min(max(self._of_excess * (0.5 if stalled else 1.5), 1e-3), _OF_EXCESS)
        self.patience = min(max(self.patience * (2 if self._stalls > 1 else 0.7), 1.0), 32.0)
        self._best_gap = min(self.gap, self._best_gap)
        worth = min(self._of_excess * abs(tstt - sptt), _OF_TRIP * sptt)
        # Near the end it falls faster than the gap, to settle links whose costs hardly rise.
        worth *= min(1.0, self.gap / 1e-6) ** 0.5
        self.threshold = worth / self._scenario.demand.interzonal_total

    def record(self) -> None:
        """Record the flows and their measured gap, and offer each origin's as the witness."""
        self._trace.record(LinkFlows(self.state.flow), gap=self.gap, witness=self._witness)

    def is_exact(self) -> bool:
        """Say whether rounding leaves nothing more to gain."""
        return self.gap < 1e-15 or (self.gap < 1e-13 and self._stalls >= 3)

    def _witness(self) -> OriginFlows:
        zones = self._scenario.network.n_zones
        return OriginFlows.from_batches(zones, self.paths.batches.zone, Blocks(self.origins))

    def _groups(self, size: int) -> list[range]:
        batches = range(len(self.paths.batches.zone))
        return [batches[start : start + size] for start in batches[::size]]
