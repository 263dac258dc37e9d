"""The trace owns a run's clock, counters, checkpoints and stop."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from numbers import Real
from typing import Any, Literal

from tabench.contracts.budget import Budget
from tabench.contracts.clock import untimed
from tabench.contracts.states import States
from tabench.contracts.task import Score, Scorer
from tabench.errors import ModelError

# Of the recorded states, number n is scored if n is at least this many times the last on schedule.
SCHEDULE_RATIO = 1.2

Stop = Literal["iterations", "sp_calls", "engine_evals", "seconds", "target_gap", "model"]


class RunEnded(BaseException):
    """Leaves a model that goes on after its run has ended. `except Exception` does not catch it."""


class ScorerError(Exception):
    """A scorer failed on an output that it had accepted. Its cause is the scorer's exception."""


@dataclass(frozen=True)
class ResultBundle:
    """What `solve` returns. `details` go to the manifest as the model's own word."""

    details: Mapping[str, object] = field(default_factory=dict)


@dataclass
class Checkpoint:
    """One recorded state: the work that it took, what the model claimed, and what was certified."""

    work: dict[str, float]  # By axis of the budget.
    self_gap: float | None = None
    score: Score | None = None


@dataclass
class _State:
    checkpoint: Checkpoint
    output: Any
    witness: Callable[[], object] | None  # Valid only while the model has not moved on.
    final: bool = False


class Trace:
    """A model's only channel to the harness."""

    def __init__(
        self,
        scorer: Scorer,
        ranking: str,
        budget: Budget,
        on_record: Callable[["Trace"], None] | None = None,
        warm_start: Any = None,
    ) -> None:
        # An accepted, feasible output to start from, for a model that declares `warm_start`.
        self.warm_start = warm_start
        self._scorer = scorer
        self._ranking = ranking
        self._limits = budget.limits()
        self._target = budget.target_gap
        self._on_record = on_record
        self._counts = dict.fromkeys(("iterations", "sp_calls", "engine_evals"), Fraction(0))
        self._counts_iterations = False
        self._records = 0
        self._next_scheduled = 1
        self._lowest_decade = self._checked_decade = math.inf
        self._largest_step = 0.0  # Between two records, as a share of the budget.
        self._state: _State | None = None
        self.checkpoints: list[Checkpoint] = []  # The scored ones.
        self.declared: set[str] = set()  # Axes on which the model's own word was counted.
        self.states = States()
        self.stop: Stop | None = None
        # For the harness: called whenever the last of `checkpoints` is new or has changed.
        self.on_checkpoint: Callable[[], None] = lambda: None
        self._started = untimed.now()

    def iterations(self) -> Iterator[int]:
        """Yield 1, 2, ... until the budget is spent or the target is certified."""
        self._counts_iterations = True
        while self.stop is None:
            work = self.work()
            spent = [axis for axis, limit in self._limits.items() if work[axis] >= limit]
            if spent:
                self.stop = spent[0]  # type: ignore[assignment]
                return
            self._counts["iterations"] += 1
            yield int(self._counts["iterations"])

    def record(
        self,
        output: object,
        *,
        gap: float | None = None,
        witness: Callable[[], object] | None = None,
    ) -> None:
        """Record the current solution. The harness copies it, so the model may go on changing it.

        `gap` is the model's own value of the ranking metric. `witness` returns the proof of this
        solution, such as per-origin flows. It is called off the clock, and only for a state that
        needs proof, so change nothing between the last `record` and the end of `solve`.
        """
        with untimed:
            if self.stop == "target_gap":
                raise RunEnded
            if self.stop and self._state and self._is_this_iterations(self._state):
                self._state.witness = None  # The model has moved on.
                raise RunEnded
            if not self._counts_iterations:
                self._counts["iterations"] += 1
            before = self._share(self._state.checkpoint.work) if self._state else 0.0
            work = self._work_within_budget()
            state = self._state = _State(Checkpoint(work), self._scorer.accept(output), witness)
            self._records += 1
            self._largest_step = max(self._largest_step, self._share(work) - before)
            last = work["iterations"] >= self._limits.get("iterations", math.inf)
            if last or self._share(work) + 3 * self._largest_step >= 1:
                self._collect_witness(state)  # The next state may come too late to count.
            if self._records >= self._next_scheduled:
                self._next_scheduled = math.ceil(self._records * SCHEDULE_RATIO)
                self._score(state)
            if gap is not None:
                self._hear(state, gap)
            if self._on_record:
                self._on_record(self)

    def report(self, gap: float) -> None:
        """Give the model's own gap for the state that it recorded last and has not changed."""
        with untimed:
            if self._state is None:
                raise ModelError("it reported a gap before it recorded a solution.")
            self._hear(self._state, gap)
            if self.stop == "target_gap":
                raise RunEnded

    def keep(self, **values: Any) -> None:
        """Store named numbers and vectors with the run, off the clock. They are never scored.

        Call it after `record`, so that a state beyond the budget is not kept.
        """
        with untimed:
            self.states.add(int(self._counts["iterations"]), values)

    def declare(self, *, iterations: int = 0, sp_calls: float = 0, engine_evals: int = 0) -> None:
        """Add work that the harness cannot see. The results label these axes as declared."""
        counts = {"iterations": iterations, "sp_calls": sp_calls, "engine_evals": engine_evals}
        for axis, count in counts.items():
            if not (isinstance(count, Real) and 0 <= float(count) < math.inf):
                raise ModelError(f"it declared {count!r} {axis}; a count is finite and 0 or more.")
            if count:
                self._counts[axis] += Fraction(float(count))
                self.declared.add(axis)
        self._counts_iterations |= iterations > 0

    def meter(self, *, sp_calls: Fraction | int = 0, engine_evals: int = 0) -> None:
        """Charge work that the harness or a task is about to do for the model."""
        if self.stop == "target_gap":
            raise RunEnded
        if not (sp_calls >= 0 and engine_evals >= 0):
            raise ModelError("it was charged an amount of work that is not 0 or more.")
        self._counts["sp_calls"] += sp_calls
        self._counts["engine_evals"] += engine_evals
        self._work_within_budget()

    def work(self) -> dict[str, float]:
        """Return the work so far, by axis of the budget."""
        counts = {axis: float(count) for axis, count in self._counts.items()}
        return counts | {"seconds": untimed.now() - self._started}

    def progress(self) -> float:
        """Return the largest share of any limit that is spent."""
        work = self.work()
        return max((work[axis] / limit for axis, limit in self._limits.items()), default=0.0)

    def counts_iterations(self) -> bool:
        """Say whether the count of iterations means more than that one solution was handed over."""
        return self._counts_iterations or self._records > 1

    def result(self, **details: object) -> ResultBundle:
        """Return what `solve` should return."""
        return ResultBundle(details)

    def finish(self, *, intact: bool = True) -> Any:
        """For the harness: score the last state that counts, and return its output, or None.

        `intact` is False if the model failed, so that its witness cannot be trusted.
        """
        self.stop = self.stop or "model"
        state = self._state
        if state is None:
            return None
        if not intact:
            state.witness = None
        with untimed:
            self._score_final(state)
        return state.output

    def _is_this_iterations(self, state: _State) -> bool:
        """After the loop, only a last iteration that recorded nothing may still hand in a state."""
        return state.checkpoint.work["iterations"] == self._counts["iterations"]

    def _share(self, work: dict[str, float]) -> float:
        # `iterations` ends a run between two states, so only the other axes can be overrun.
        limits = self._limits.items()
        return max((work[axis] / most for axis, most in limits if axis != "iterations"), default=0)

    def _work_within_budget(self) -> dict[str, float]:
        work = self.work()
        for axis, limit in self._limits.items():
            if work[axis] > limit:
                self.stop = axis  # type: ignore[assignment]
                if self._state:
                    self._state.witness = None
                raise RunEnded
        return work

    def _hear(self, state: _State, gap: float) -> None:
        if not isinstance(gap, Real):
            raise ModelError(f"it reported the gap {gap!r}, which is not a number.")
        claimed = state.checkpoint.self_gap = float(gap)
        if state.checkpoint.score is not None:
            self.on_checkpoint()
        if not math.isfinite(claimed):
            return
        decade = _decade_of(claimed)
        if decade < self._lowest_decade or claimed <= (self._target or -math.inf):
            self._lowest_decade = min(decade, self._lowest_decade)
            self._score(state)

    def _score(self, state: _State) -> None:
        if state.checkpoint.score is not None:
            return
        self._keep(state, self._scorer.score)
        # Wrong answers can pass an audit, so each new decade that rests on one gets the full check.
        if self._decade(state, "audited") < self._checked_decade:
            self._score_final(state)
            self._checked_decade = min(self._decade(state), self._checked_decade)
        if self._meets_target(state):
            self._score_final(state)
            if self._meets_target(state):
                self.stop = "target_gap"

    def _score_final(self, state: _State) -> None:
        if not state.final:
            self._collect_witness(state)
            self._keep(state, self._scorer.score_final)
            state.final = True

    def _keep(self, state: _State, judge: Callable[[Any], Score]) -> None:
        try:
            score = judge(state.output)
        except ModelError:
            raise
        except Exception as error:
            raise ScorerError(f"{type(error).__name__}: {error}") from error
        if state.checkpoint.score is None:
            self.checkpoints.append(state.checkpoint)
        state.checkpoint.score = score
        self.on_checkpoint()

    def _collect_witness(self, state: _State) -> None:
        witness, state.witness = state.witness, None
        if witness is not None:
            state.output = self._scorer.attach(state.output, witness())

    def _certified(self, state: _State) -> float | None:
        score = state.checkpoint.score
        return score.metrics.get(self._ranking) if score and score.reason is None else None

    def _decade(self, state: _State, evidence: str | None = None) -> float:
        score, value = state.checkpoint.score, self._certified(state)
        if score is None or value is None or evidence not in (None, score.evidence):
            return math.inf
        return _decade_of(value)

    def _meets_target(self, state: _State) -> bool:
        value = self._certified(state)
        return self._target is not None and value is not None and value <= self._target


def _decade_of(value: float) -> float:
    return math.floor(math.log10(max(value, 1e-17))) if math.isfinite(value) else math.inf
