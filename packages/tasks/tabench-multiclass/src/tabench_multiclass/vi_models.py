"""The baseline models of `vi`. Each step is an ordinary equilibrium, solved from the last flows."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Capabilities,
    Floats,
    LinkFlows,
    ResultBundle,
    RngBundle,
    Trace,
    TrafficAssignmentModel,
    adjusted_table,
)
from tabench_tapas.inner import InnerSolver

from tabench_multiclass.interactions import AsymmetricScenario

_SHORTEST_STEP = 1e-2


class _ViModel(TrafficAssignmentModel):
    capabilities = Capabilities(
        paradigm="static_ue_vi", outputs=("link_flows", "origin_flows"), provides_gap=True
    )

    @abstractmethod
    def _steps(self, scenario: AsymmetricScenario, solver: InnerSolver) -> Iterator[None]:
        """Move the solver's flows, and yield after each iteration."""

    def solve(
        self, scenario: AsymmetricScenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the first load, and then the flows after each step."""
        solver = InnerSolver(scenario.road, trace)
        steps = self._steps(scenario, solver)
        for k in trace.iterations():
            if k == 1:
                solver.set_costs(scenario.diagonal_table(solver.flows))
                solver.start()
            else:
                next(steps)
            solver.tidy()
            solver.set_costs(scenario.diagonal_table(solver.flows))
            solver.measure()
            trace.record(LinkFlows(solver.flows), gap=solver.gap, witness=solver.origin_flows)
            if solver.gap < solver.EXACT:
                break
        return trace.result()


class Diagonalisation(_ViModel):
    """Freeze the flows of the other links, move towards that equilibrium, and repeat."""

    citations = (
        "Dafermos, S. (1982). Relaxation algorithms for the general asymmetric traffic "
        "equilibrium problem. Transportation Science 16(2), 231-240.",
    )

    relaxation: float = Field(
        default=1.0, gt=0, le=1, description="How far the frozen flows follow the current ones."
    )
    rounds: int = Field(
        default=3,
        ge=1,
        le=1000,
        description="How often an iteration freezes and moves. Only the first needs a search.",
    )

    def _steps(self, scenario: AsymmetricScenario, solver: InnerSolver) -> Iterator[None]:
        frozen = solver.flows.copy()
        while True:
            for done in range(self.rounds):
                frozen += self.relaxation * (solver.flows - frozen)
                solver.set_costs(scenario.diagonal_table(frozen))
                solver.improve(search=not done)
            yield


class Extragradient(_ViModel):
    """Take a trial step, then step from the same start with the costs that the trial met.

    Distance is measured by each link's own cost function (mirror prox), so both projections are
    ordinary equilibria. With g the diagonal costs at v, a step of length a at the costs c solves
    the equilibrium of c + (g(y) - g(v)) / a.
    """

    citations = (
        "Korpelevich, G. M. (1976). The extragradient method for finding saddle points and other "
        "problems. Ekonomika i Matematicheskie Metody 12(4), 747-756.",
        "Nemirovski, A. (2004). Prox-method with rate of convergence O(1/t) for variational "
        "inequalities with Lipschitz continuous monotone operators and smooth convex-concave "
        "saddle point problems. SIAM Journal on Optimization 15(1), 229-251.",
    )

    step: float = Field(
        default=0.6, ge=_SHORTEST_STEP, lt=1, description="The longest step; it shortens by itself."
    )
    rounds: int = Field(default=2, ge=1, le=1000, description="Rounds of shifts in a projection.")

    def _steps(self, scenario: AsymmetricScenario, solver: InnerSolver) -> Iterator[None]:
        step = self.step
        while True:
            start = solver.flows.copy()
            table, costs = scenario.diagonal_table(start), scenario.link_cost(start)
            trial, at_trial = self._project(solver, table, step, costs - costs / step)
            met = scenario.link_cost(trial)
            end, at_end = self._project(solver, table, step, met - costs / step)
            # Nemirovski's condition: step * surprise <= the two Bregman distances.
            surprise = _dot(met - costs, trial - end)
            own_trial, own_end = at_trial - costs, at_end - met  # (g(y) - g(v)) / step
            distance = _dot(own_trial, trial - start) + _dot(own_end - own_trial, end - trial)
            safe = 0.45 * step * distance / surprise if surprise > 0 else np.inf
            step = max(min(safe, 1.5 * step, self.step), 0.5 * step, _SHORTEST_STEP)
            yield

    def _project(
        self, solver: InnerSolver, table: Floats, step: float, fixed: Floats
    ) -> tuple[Floats, Floats]:
        """Return the equilibrium flows at the costs table / step + fixed, and those costs."""
        solver.set_costs(adjusted_table(table, scale=1 / step, fixed=fixed))
        solver.patience = 1.0  # Short steps slow the gap; longer planning would not help.
        for done in range(self.rounds):
            solver.improve(search=not done)
        return solver.flows.copy(), solver.state.cost.copy()


def _dot(left: Floats, right: Floats) -> float:
    return float(np.einsum("i,i", left, right))
