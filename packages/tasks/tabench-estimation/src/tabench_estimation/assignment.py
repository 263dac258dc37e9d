"""Assigning a trip table: for an estimator, who pays for it, and for the harness."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from tabench import (
    Budget,
    Certificate,
    Floats,
    FlowScorer,
    OriginFlows,
    RngBundle,
    RunEnded,
    Scenario,
    Solution,
    Trace,
    TrafficAssignmentModel,
    hooks,
)
from tabench_tapas.inner import InnerSolver

from tabench_estimation.approaches import Approaches

REFERENCE_GAP = 1e-10
_TRACE = 1e-10  # Of the largest cell: what an empty cell carries, so that it still has routes.
_MOST_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Assigned:
    """A user equilibrium."""

    scenario: Scenario  # With the trips that were assigned.
    flows: Floats  # [link]
    origins: OriginFlows
    gap: float  # The relative gap that was reached.

    @cached_property
    def approaches(self) -> Approaches:
        """The route proportions, for products with the share matrix of all links."""
        return Approaches.of(self.scenario, self.origins)

    def shares(self, links: ArrayLike) -> sparse.csr_array:
        """Return P [chosen link, cell], from all used routes: `P @ trips` is `flows[links]`."""
        return self.approaches.shares(links)


class InnerAssignment:
    """Assigns trips over the cells of a scenario, each time from the last one's proportions.

    Its shortest paths are charged to `trace`.
    """

    def __init__(self, scenario: Scenario, trace: Trace | None, gap: float = 1e-5) -> None:
        self._scenario, self._gap = scenario, gap
        self._meter = trace.meter if trace else lambda **_: None
        self.last: Assigned | None = None  # The next start. Set it to go back to an earlier one.

    def assign(self, trips: ArrayLike, gap: float | None = None) -> Assigned:
        """Return the equilibrium of trips [cell]. Cells with no trips get routes too."""
        demand, given = self._scenario.demand, np.asarray(trips, np.float64)
        if given.shape != demand.trips.shape or not (np.isfinite(given) & (given >= 0)).all():
            raise ValueError(f"trips must be {demand.trips.size} finite numbers, 0 or more")
        loaded = np.maximum(given, _TRACE * (given.max() or demand.trips.max()))
        scenario = replace(self._scenario, demand=replace(demand, trips=loaded))
        # The solver takes its start from a trace, and the estimator's own must stay as it is.
        inner = cast(Trace, SimpleNamespace(warm_start=self.last, meter=self._meter))
        solver = InnerSolver(scenario, inner)
        solver.start()
        solver.measure()
        for _ in range(_MOST_ROUNDS):
            if solver.gap <= max(self._gap if gap is None else gap, solver.EXACT):
                break
            solver.improve(search=True)
            solver.improve(search=False)
            solver.measure()
        self.last = Assigned(scenario, solver.flows.copy(), solver.origin_flows(), solver.gap)
        return self.last


def reference_equilibrium(
    scenario: Scenario, solver: TrafficAssignmentModel | None = None
) -> Assigned:
    """Solve from a cold start to a certified gap of 1e-10, by default with the reference solver."""
    network = scenario.network
    if not scenario.demand.interzonal_total:
        none = OriginFlows(np.zeros(network.n_zones + 1, np.int64), np.empty(0, int), np.empty(0))
        return Assigned(scenario, np.zeros(network.n_links), none, 0.0)
    budget = Budget(iterations=1000, target_gap=REFERENCE_GAP)
    trace = Trace(FlowScorer(Certificate(scenario)), "relative_gap", budget)
    chosen = solver or hooks().hook.tabench_reference_solver()
    with suppress(RunEnded):
        chosen.solve(scenario, budget, RngBundle.from_seed(), trace)
    solution: Solution = trace.finish()
    score = trace.checkpoints[-1].score
    assert score is not None
    assert solution.origins is not None
    gap = score.metrics["relative_gap"]
    return Assigned(scenario, solution.flows, solution.origins, np.inf if gap is None else gap)
