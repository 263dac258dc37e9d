"""The steps of `itapas`, also for other distributions, whose callers keep changing the costs."""

import numpy as np
from tabench import Floats, OriginFlows, Scenario, Trace, reprice

from tabench_tapas.assignment import Assignment
from tabench_tapas.balance import balance
from tabench_tapas.newton import newton_step
from tabench_tapas.pairs import drop_idle
from tabench_tapas.tidy import tidy

__all__ = ["InnerSolver"]

_FINER = 1e-2  # Stored pairs are equalised to this share of the threshold for finding new ones.


class InnerSolver(Assignment):
    """Call `start` once, then `measure` and `improve` in turn, and `set_costs` at any time."""

    EXACT = 1e-13  # Rounding hides what an outer loop would gain below this gap.

    def __init__(self, scenario: Scenario, trace: Trace) -> None:
        super().__init__(scenario, trace, evenly=False)
        self._trust = 1.0

    @property
    def flows(self) -> Floats:
        """[link] The current flows; always the same array."""
        return self.state.flow

    @property
    def total_cost(self) -> float:
        """The flows times their costs."""
        return float(np.einsum("i,i", self.state.cost, self.state.flow))

    def set_costs(self, table: Floats) -> None:
        """Price the links by another cost table, such as one from `adjusted_table`."""
        if table.shape != self.state.table.shape:
            raise ValueError(f"table has shape {table.shape}, expected {self.state.table.shape}")
        self.state = self.state._replace(table=table)
        reprice(*self.state)

    def renew_pairs(self) -> None:
        """Drop the idle pairs, and search for new ones."""
        drop_idle(self.pairs, 0)
        self.search(self.threshold, keep_all=False)

    def improve(self, *, search: bool) -> None:
        """Shift flow on the stored pairs. A `search` for new ones first costs one sweep."""
        if search:
            self.renew_pairs()
        balance(self.state, self.origins, self.pairs, _FINER * self.threshold)
        self._trust = newton_step(self.state, self.origins, self.pairs, self._trust, self.patience)

    def tidy(self) -> None:
        """Remove flow that serves no trip now, so that `measure` leaves the flows as they are."""
        tidy(self.paths.graph, self.state, self.origins)

    def origin_flows(self) -> OriginFlows:
        """Return the flows of each origin."""
        return self._witness()
