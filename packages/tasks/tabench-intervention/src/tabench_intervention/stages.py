"""Running one model inside another's run, at that run's expense."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

from tabench import Budget, RngBundle, RunEnded, Score, Scorer, Trace, TrafficAssignmentModel


class _Blind(Scorer):
    """Copies outputs and judges none, so a stage has nothing to learn from its trace."""

    def __init__(self, accept: Callable[[object], Any]) -> None:
        self._accept = accept
        self.latest: Any = None

    def accept(self, output: object) -> Any:
        self.latest = self._accept(output)
        return self.latest

    def score(self, output: Any) -> Score:
        return Score({}, "unscored")

    def write(self, output: Any, folder: Path) -> None:
        raise TypeError("a stage has no folder")

    def read(self, path: Path) -> Any:
        raise TypeError("a stage has no folder")


class Stage(Trace):
    """A trace with a budget of its own, all of whose work is also charged to `outer`.

    `accept` copies each output, and `then` receives the copy. The stage ends where its model
    claims the budget's target, since that saves only its own work.
    """

    def __init__(
        self,
        outer: Trace,
        budget: Budget,
        accept: Callable[[object], Any],
        then: Callable[[Any], None] = lambda output: None,
    ) -> None:
        self._blind = _Blind(accept)
        super().__init__(self._blind, "", budget)
        self._outer, self._own_budget, self._then = outer, budget, then
        self._outer_steps, self._charged = outer.iterations(), 0

    def run(self, model: TrafficAssignmentModel, problem: object, rng: RngBundle) -> Any:
        """Return the copy of the model's last output within the budget, or None."""
        with suppress(RunEnded):
            model.solve(problem, self._own_budget, rng, self)
        return self._blind.latest

    def iterations(self) -> Iterator[int]:
        """Yield until either budget is spent."""
        for k in super().iterations():
            if not self._charge_iterations():
                return
            yield k

    def record(
        self,
        output: object,
        *,
        gap: float | None = None,
        witness: Callable[[], object] | None = None,
    ) -> None:
        """Hand on a copy of the output. Its gap and witness concern the stage's problem alone."""
        super().record(output)
        if not self._charge_iterations():
            raise RunEnded
        self._then(self._blind.latest)
        if gap is not None:
            self.report(gap)

    def report(self, gap: float) -> None:
        """End the stage at its target."""
        if (target := self._own_budget.target_gap) and abs(gap) <= target:
            raise RunEnded

    def declare(self, *, iterations: int = 0, sp_calls: float = 0, engine_evals: int = 0) -> None:
        """Add the work to both traces."""
        super().declare(iterations=iterations, sp_calls=sp_calls, engine_evals=engine_evals)
        self._outer.declare(iterations=iterations, sp_calls=sp_calls, engine_evals=engine_evals)
        self._charged += iterations

    def meter(self, *, sp_calls: Fraction | int = 0, engine_evals: int = 0) -> None:
        """Charge both traces. Work that the stage cannot afford is neither done nor charged."""
        super().meter(sp_calls=sp_calls, engine_evals=engine_evals)
        self._outer.meter(sp_calls=sp_calls, engine_evals=engine_evals)

    def _charge_iterations(self) -> bool:
        while self._charged < self.work()["iterations"]:
            if next(self._outer_steps, None) is None:
                return False
            self._charged += 1
        return True
