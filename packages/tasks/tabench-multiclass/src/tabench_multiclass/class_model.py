"""The baseline model of `multiclass`."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field
from tabench import Budget, Capabilities, ResultBundle, RngBundle, Trace, TrafficAssignmentModel
from tabench_tapas.inner import InnerSolver

from tabench_multiclass.classes import ClassFlows, MulticlassScenario


class ClassDiagonalisation(TrafficAssignmentModel):
    """Move each class in turn towards its own equilibrium, while the others stay as they are.

    Where two classes should exchange routes, each turn moves only what the other's last turn made
    room for. With `momentum`, a class expects those after it to repeat their last moves.
    """

    capabilities = Capabilities(
        paradigm="static_ue_multiclass", outputs=("class_link_flows",), provides_gap=True
    )
    citations = (
        "Florian, M. & Spiess, H. (1982). The convergence of diagonalization algorithms for "
        "asymmetric network equilibrium problems. Transportation Research Part B 16(6), 477-483.",
    )

    turns: int = Field(
        default=4,
        ge=1,
        le=1000,
        description="How often each class moves in an iteration. Only the first needs a search.",
    )
    momentum: bool = Field(default=True, description="Whether to anticipate the others' moves.")

    def solve(
        self, scenario: MulticlassScenario, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the first load, and then the flows after each round of turns."""
        solvers = [InnerSolver(road, trace) for road in scenario.class_roads]
        flows, steps = [solver.flows for solver in solvers], self._steps(scenario, solvers)
        for _ in trace.iterations():
            next(steps)
            for solver in solvers:
                solver.tidy()
            for index, solver in enumerate(solvers):
                solver.set_costs(scenario.diagonal_table(index, flows))
                solver.measure()
            total = sum(solver.total_cost for solver in solvers)
            gap = sum(each.gap * each.total_cost for each in solvers) / total if total else 0.0
            trace.record(
                ClassFlows(flows), gap=gap, witness=lambda: [s.origin_flows() for s in solvers]
            )
            if gap < InnerSolver.EXACT:
                break
        return trace.result()

    def _steps(self, scenario: MulticlassScenario, solvers: list[InnerSolver]) -> Iterator[None]:
        """Move the solvers' flows, and yield after each iteration."""
        flows = [solver.flows for solver in solvers]
        for index, solver in enumerate(solvers):
            solver.set_costs(scenario.diagonal_table(index, flows))
            solver.start()
        moves, streak = np.zeros(np.shape(flows)), 0
        while True:
            yield
            for turn in range(self.turns):
                before = np.array(flows)
                expected = streak / (streak + 3) * moves  # Nesterov's weights.
                seen = list(before + expected)
                for index, solver in enumerate(solvers):
                    solver.set_costs(scenario.diagonal_table(index, seen))
                    solver.improve(search=turn == 0)
                    seen[index] = solver.flows
                moves = flows - before
                # Start afresh once the moves fall short of what was expected (O'Donoghue & Candès).
                pce, slopes = scenario.weights.diagonal()[1:], solvers[0].state.slope
                ahead = np.einsum("i,k,ik,ik", pce**2, slopes, (moves - expected)[1:], moves[1:])
                streak = streak + 1 if self.momentum and ahead >= 0 else 0
