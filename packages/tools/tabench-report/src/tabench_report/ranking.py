"""The order of models on a board."""

import math
from dataclasses import dataclass, replace

import numpy as np
from tabench import Floats

from tabench_report.boards import Board
from tabench_report.bootstrap import Bootstrap, interval
from tabench_report.curves import quantile

Interval = tuple[float, float] | None


@dataclass(frozen=True)
class Standing:
    """One model's results on the shared problems, each of which has equal weight."""

    model: str
    rank: int
    solved: float  # The share of runs that got below the target.
    solved_interval: Interval
    mean_work: float  # The geometric mean of solve times; infinite if one is.
    median_work: float  # The median over problems of the median solve time.
    censored: float  # The share of runs with no final score.
    final: float  # The geometric mean of final scores; infinite if one is censored.
    final_interval: Interval

    @property
    def key(self) -> tuple[float, ...]:
        """Lower is better. Twelve digits, so that the order of a sum cannot break a tie."""
        parts = (-self.solved, self.mean_work, self.median_work, self.censored, self.final)
        return tuple(float(f"{part:.12g}") for part in parts)


class Ranking:
    """Ranks by share solved, then mean and median work, then share censored, then final score."""

    def __init__(self, board: Board) -> None:
        self._board, self._bootstrap = board, Bootstrap(board.seed)
        self.finals = {model: self._final(model) for model in board.ranked}

    def standings(self, axis: str, target: float) -> list[Standing]:
        """Return the models that can be ranked on an axis, best first. Ties share a rank."""
        standings = [self._standing(m, axis, target) for m in self._board.rankable(axis)]
        keys = sorted(standing.key for standing in standings)
        ranked = (replace(each, rank=keys.index(each.key) + 1) for each in standings)
        return sorted(ranked, key=lambda standing: standing.rank)

    def _standing(self, model: str, axis: str, target: float) -> Standing:
        board = self._board
        times = [problem.solve_times(model, axis, target) for problem in board.shared]
        logs = [np.log(runs.clip(board.least_work[axis])).mean() for runs in times]
        work = math.exp(np.mean(logs)), float(quantile([quantile(t, 0.5) for t in times], 0.5))
        solved = self._mean(model, [np.isfinite(runs).astype(float) for runs in times])
        censored = np.mean([np.isinf(board.finals(p, model)).mean() for p in board.shared])
        return Standing(model, 0, *solved, *work, float(censored), *self.finals[model])

    def _final(self, model: str) -> tuple[float, Interval]:
        finals = [self._board.finals(problem, model) for problem in self._board.shared]
        if not self._board.logarithmic:
            return self._mean(model, finals)
        mean, ends = self._mean(model, [np.log(runs) for runs in finals])
        return math.exp(mean), ends and (math.exp(ends[0]), math.exp(ends[1]))

    def _mean(self, model: str, values: list[Floats]) -> tuple[float, Interval]:
        """Return the mean over problems of the mean over runs, and its interval."""
        mean, shared = float(np.mean([runs.mean() for runs in values])), self._board.shared
        if not self._board.has_intervals(model):
            return mean, None
        pairs = zip(values, shared, strict=True)
        total = sum(
            self._bootstrap.means(runs, problem.macroreps(model)) for runs, problem in pairs
        )
        low, high = interval(total / len(shared))
        return mean, (float(low), float(high))
