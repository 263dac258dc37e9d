"""Profiles of solve times. An unsolved run has an infinite time, and stays in every denominator."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from tabench import Floats

from tabench_report.curves import Curve, Rule, quantile

Times = Sequence[ArrayLike]  # [problem][run]


def cdf_profile(times: Times) -> Curve:
    """Return the share of runs solved by each time, with every problem weighted equally."""
    problems = _problems(times)
    pooled = np.concatenate(problems)
    x = np.unique(pooled[np.isfinite(pooled)])
    y = np.zeros(x.size)
    for size in sorted({runs.size for runs in problems}):  # Whole counts, so order cannot matter.
        alike = np.sort(np.concatenate([runs for runs in problems if runs.size == size]))
        y += np.searchsorted(alike, x, "right") / size
    return Curve(x, y / len(problems), 0.0)


def quantile_profile(times: Times, beta: float = 0.5, rule: Rule = "order") -> Curve:
    """Return the share of problems whose `beta`-quantile of solve times is at most each time."""
    return cdf_profile([quantile(runs, beta, rule) for runs in _problems(times)])


def data_profile(times: Times, units: Sequence[float]) -> Curve:
    """Return the share solved against work in each problem's own unit (Moré & Wild 2009)."""
    if len(units) != len(times) or not all(unit and 0 < unit < math.inf for unit in units):
        raise ValueError("every problem needs a positive unit of work")
    return cdf_profile([runs / unit for runs, unit in zip(_problems(times), units, strict=True)])


def performance_profiles(times: Mapping[str, Times], beta: float = 0.5) -> dict[str, Curve]:
    """Return each model's share solved within a factor of the best (Dolan & Moré 2002).

    The runs of a model on a problem are first reduced to their `beta`-quantile.
    """
    if len({len(each) for each in times.values()}) != 1:
        raise ValueError("every model needs a time for every problem")
    work = np.array([[quantile(runs, beta) for runs in _problems(t)] for t in times.values()])
    if not (work > 0).all():
        raise ValueError("work must be positive")
    ratios = np.divide(work, work.min(axis=0), out=work.copy(), where=np.isfinite(work))
    return {model: cdf_profile(list(row)) for model, row in zip(times, ratios, strict=True)}


def _problems(times: Times) -> list[Floats]:
    problems = [np.atleast_1d(np.asarray(runs, float)) for runs in times]
    if not problems or not all(runs.size for runs in problems):
        raise ValueError("a profile needs a problem, and a run on each problem")
    return problems
