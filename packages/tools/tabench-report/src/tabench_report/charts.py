"""The data of every chart. The page, the figure files and profiles.json are views of it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from tabench import Floats

from tabench_report.boards import Board, Problem
from tabench_report.bootstrap import FOR_BANDS, Bootstrap, interval
from tabench_report.curves import difference, knots, quantile, sampled
from tabench_report.options import AXES, UNITS
from tabench_report.profiles import cdf_profile, performance_profiles, quantile_profile
from tabench_report.ranking import Ranking
from tabench_report.tables import number

MOST_KNOTS = 100  # A statistic of several runs is evaluated at no more of their knots.
QUANTILE_BAND = (0.1, 0.9)


@dataclass(frozen=True)
class Series:
    """One model's steps or points, with an optional pointwise band."""

    model: str
    x: Floats
    y: Floats
    low: Floats | None = None
    high: Floats | None = None
    censored: Floats | None = None  # The share of runs without a score, at each knot.


@dataclass(frozen=True, kw_only=True)
class Chart:
    """A chart, and the choices under which it is shown. None stands for every choice."""

    kind: str
    title: str
    caption: str = ""
    x_label: str
    y_label: str
    x_scale: str = "log"  # Or "log2" or "linear".
    y_scale: str = "share"  # Or "log", "linear", or "difference" of shares.
    x_end: float | None = None  # Where the budget ends.
    points: bool = False
    axis: str | None = None
    target: float | None = None
    statistic: str | None = None
    scenario: str | None = None
    series: list[Series] = field(default_factory=list)


def make_charts(board: Board, ranking: Ranking) -> list[Chart]:
    """Return a board's charts for every axis and target."""
    bootstrap = Bootstrap(board.seed, FOR_BANDS)
    charts: list[Chart] = []
    for axis in board.measured:
        for problem in board.problems:
            charts += _progress(board, problem, axis, bootstrap)
        for target in board.targets if board.rankable(axis) else ():
            leader = ranking.standings(axis, target)[0].model
            charts += _Profiles(board, axis, target, bootstrap).charts(leader)
        charts += _areas(board, axis)
    return [*charts, *_fit(board)]


def _thinned(x: Floats) -> Floats:
    if x.size <= MOST_KNOTS:
        return x
    marks = np.geomspace(x[x > 0][0], x[-1], MOST_KNOTS - 1)
    return x[np.union1d([0], np.searchsorted(x, marks).clip(max=x.size - 1))]


def _progress(board: Board, problem: Problem, axis: str, bootstrap: Bootstrap) -> Iterator[Chart]:
    medians, means = [], []
    for model in (m for m in problem.certified if m in board.measured[axis] and problem.scalable):
        runs = problem.runs[model]
        curves = [run.curve(axis) for run in runs]
        x = _thinned(knots(curves)) if len(runs) > 1 else curves[0].x
        values = np.maximum(sampled(curves, x), [board.floor(run) for run in runs])  # [knot, run]
        if len(runs) == 1:
            medians.append(Series(model, x, values[:, 0]))
            means.append(medians[-1])
            continue
        censored = np.isinf(values).mean(axis=1)
        middle, low, high = (quantile(values, beta) for beta in (0.5, *QUANTILE_BAND))
        medians.append(Series(model, x, middle, low, high, censored))
        there, back = (np.log, np.exp) if board.logarithmic else (np.positive, np.positive)
        low, high = interval(bootstrap.means(there(values), problem.macroreps(model)))
        means.append(Series(model, x, back(there(values).mean(1)), back(low), back(high), censored))
    chart = Chart(
        kind="progress",
        title=problem.name,
        x_label=AXES[axis],
        y_label=board.score_label,
        y_scale="log" if board.logarithmic else "linear",
        axis=axis,
        scenario=problem.name,
        series=medians,
    )
    if board.repeated:
        yield replace(chart, statistic="median")
        yield replace(chart, statistic="mean", series=means)
    else:
        yield chart


class _Profiles:
    """The profiles of one axis and target."""

    def __init__(self, board: Board, axis: str, target: float, bootstrap: Bootstrap) -> None:
        self._board, self._bootstrap, self._axis, self._target = board, bootstrap, axis, target
        self._times = {
            model: [problem.solve_times(model, axis, target) for problem in board.shared]
            for model in board.rankable(axis)
        }
        self._base = Chart(
            kind="", title="", x_label=AXES[axis], y_label="Share solved", axis=axis, target=target
        )

    def charts(self, leader: str) -> Iterator[Chart]:
        board, base, times = self._board, self._base, self._times
        goal = f"{board.score_label} below {number(self._target)}"
        yield replace(
            base,
            kind="data-profile",
            title="Data profile",
            caption=f"The share of runs with {goal}, by work (Moré and Wild).",
            series=[self._cdf(model, times[model], board.shared) for model in times],
        )
        yield self._performance()
        if budgets := _budgets(board, self._axis):
            times = {m: [t / b for t, b in zip(times[m], budgets, strict=True)] for m in times}
            base = replace(base, x_end=1.0, x_label=f"Share of the budget of {UNITS[self._axis]}")
            yield replace(
                base,
                kind="cdf-solvability",
                title="Solvability profile",
                caption=f"The share of runs with {goal}, by the share of the declared budget.",
                series=[self._cdf(model, times[model], board.shared) for model in times],
            )
        reference = board.options.reference if board.options.reference in times else leader
        if len(times) > 1:
            yield replace(
                base,
                kind="difference",
                title=f"Difference from {reference}",
                caption=f"Each model's share solved less that of {reference}; above 0 is better.",
                y_label="Difference in share solved",
                y_scale="difference",
                series=[self._difference(model, str(reference), times) for model in times],
            )
        if not board.repeated:  # With one run each, these repeat the profiles above.
            return
        yield replace(
            base,
            kind="quantile-solvability",
            title="Quantile solvability profile",
            caption=f"The share of scenarios that {board.options.beta:.0%} of runs have solved.",
            series=[self._quantile(model, times[model]) for model in times],
        )
        for place, problem in enumerate(board.shared):
            series = [self._cdf(m, [times[m][place]], [problem]) for m in times]
            named = replace(base, kind="solve-time", title=problem.name, scenario=problem.name)
            yield replace(named, series=series)

    def _shares(
        self, model: str, times: list[Floats], problems: list[Problem], x: Floats
    ) -> Floats:
        """Return the resampled cdf profile [knot, resample]."""
        alike: dict[tuple[int, ...], Floats] = {}  # Means are linear, so these can be added first.
        for runs, problem in zip(times, problems, strict=True):
            key = tuple(problem.macroreps(model))
            alike[key] = alike.get(key, np.zeros(1)) + (runs <= x[:, None])
        means = [self._bootstrap.means(solved, key) for key, solved in alike.items()]
        return np.sum(means, axis=0) / len(problems)

    def _cdf(self, model: str, times: list[Floats], problems: list[Problem]) -> Series:
        curve = cdf_profile(times)
        if not self._board.has_intervals(model):
            return Series(model, curve.x, curve.y)
        x = _thinned(curve.x)
        return Series(model, x, curve.at(x), *interval(self._shares(model, times, problems, x)))

    def _difference(self, model: str, other: str, times: dict[str, list[Floats]]) -> Series:
        board, curve = self._board, difference(cdf_profile(times[model]), cdf_profile(times[other]))
        if model == other or not (board.has_intervals(model) and board.has_intervals(other)):
            return Series(model, curve.x, curve.y)
        x = _thinned(curve.x)
        own, others = (self._shares(each, times[each], board.shared, x) for each in (model, other))
        return Series(model, x, curve.at(x), *interval(own - others))

    def _quantile(self, model: str, times: list[Floats]) -> Series:
        board, beta = self._board, self._board.options.beta
        curve = quantile_profile(times, beta)
        if not board.has_intervals(model):
            return Series(model, curve.x, curve.y)
        x = np.union1d(curve.x, _thinned(cdf_profile(times).x))
        solved = sum(
            self._bootstrap.quantiles(runs, problem.macroreps(model), beta) <= x[:, None]
            for runs, problem in zip(times, board.shared, strict=True)
        )
        return Series(model, x, curve.at(x), *interval(solved / len(times)))

    def _performance(self) -> Chart:
        least = self._board.least_work[self._axis]
        times = {m: [np.maximum(t, least) for t in each] for m, each in self._times.items()}
        return replace(
            self._base,
            kind="performance-profile",
            title="Performance profile",
            caption="The share of scenarios solved within a factor of the best of all ranked "
            "models (Dolan and Moré). It does not order the runners-up.",
            x_label=f"{UNITS[self._axis]}, as a multiple of the least",
            x_scale="log2",
            series=[Series(m, c.x, c.y) for m, c in performance_profiles(times).items()],
        )


def _budgets(board: Board, axis: str) -> list[float]:
    """Return the declared budget of each shared problem, or nothing if one has none."""
    budgets = [limit for problem in board.shared if (limit := problem.sample.budget(axis))]
    return budgets if len(budgets) == len(board.shared) else []


def _areas(board: Board, axis: str) -> Iterator[Chart]:
    budgets, series = _budgets(board, axis), []
    if not budgets or not all(0 < board.floor(run) < 1 for run in board.runs):
        return
    by_runs = all(map(board.has_intervals, board.rankable(axis)))
    if not by_runs and len(budgets) < 2:
        return
    for model in board.rankable(axis):
        areas = [
            [run.curve(axis).bounded(board.floor(run)).area(budget) for run in problem.runs[model]]
            for problem, budget in zip(board.shared, budgets, strict=True)
        ]
        samples = areas if by_runs else [[float(np.mean(runs)) for runs in areas]]
        spread = np.array([np.std(sample, ddof=1) for sample in samples])
        series.append(Series(model, np.array([np.mean(sample) for sample in samples]), spread))
    yield Chart(
        kind="area",
        title="Area under the progress curve",
        caption="On a log scale, from 0 for a score at the floor throughout the declared budget "
        f"to 1 for no progress. One point for each model{' and scenario' * by_runs}.",
        x_label="Mean area",
        y_label=f"Standard deviation over {'runs' if by_runs else 'scenarios'}",
        x_scale="linear",
        y_scale="linear",
        points=True,
        axis=axis,
        series=series,
    )


def _fit(board: Board) -> Iterator[Chart]:
    series, shown = [], 0
    for model in board.models if board.fit and board.logarithmic else ():
        pairs = [
            (score, max(fit, 1e-16))
            for problem in board.problems
            if model in problem.runs and problem.scalable
            for run, score in zip(problem.runs[model], board.finals(problem, model), strict=True)
            if (fit := run.result["metrics"].get(board.fit)) is not None and math.isfinite(score)
        ]
        shown += len(pairs)
        series += [Series(model, *np.array(pairs).T)] if pairs else []
    if series:
        left_out = len(board.runs) - shown
        yield Chart(
            kind="fit",
            title=f"Fit against {board.score_label}",
            caption="The final state of each run. A small value of one does not imply a small "
            "value of the other." + f" Runs that lack either: {left_out}." * bool(left_out),
            x_label=board.score_label,
            y_label=re.sub(r"n?rmse", lambda m: m[0].upper(), str(board.fit).replace("_", " ")),
            y_scale="log",
            points=True,
            series=series,
        )
