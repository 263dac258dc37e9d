"""Our curves against simoptlib's. It holds NumPy back, so it needs an environment of its own.

pytest collects this file only when it is named. docs/report.md has the command.
"""

import numpy as np
import pytest
from simopt import curve_utils
from simopt.curve import Curve as Theirs
from tabench_report import (
    Curve,
    cdf_profile,
    difference,
    mean_curve,
    quantile_curve,
    quantile_profile,
)

MESH = np.linspace(0, 1, 401)


def random_runs(rng):
    knots = [
        np.r_[0, np.sort(rng.random(rng.integers(1, 9))), 1] for _ in range(rng.integers(2, 9))
    ]
    pairs = [(x, rng.random(x.size) * (1.2 - x)) for x in knots]
    return [Curve.of(*pair) for pair in pairs], [Theirs(x.tolist(), y.tolist()) for x, y in pairs]


def assert_same(ours, theirs):
    for work in (MESH, np.clip(theirs.x_vals, 0, 1)):
        assert ours.at(work) == pytest.approx([theirs.lookup(t) for t in work], abs=1e-12)


@pytest.mark.parametrize("seed", range(100))
def test_progress_curves_agree(seed):
    ours, theirs = random_runs(np.random.default_rng(seed))

    assert ours[0].area() == pytest.approx(theirs[0].compute_area_under_curve())
    assert_same(mean_curve(ours), curve_utils.mean_of_curves(theirs))
    assert_same(difference(*ours[:2]), curve_utils.difference_of_curves(*theirs[:2]))
    for beta in (0.1, 0.5, 0.9):
        expected = curve_utils.quantile_of_curves(theirs, beta)
        assert_same(quantile_curve(ours, beta, "simopt"), expected)


@pytest.mark.parametrize("seed", range(100))
@pytest.mark.parametrize("alpha", [0.05, 0.2])
def test_solvability_profiles_agree(seed, alpha):
    rng = np.random.default_rng(seed)
    problems = [random_runs(rng) for _ in range(4)]
    times = [[run.solve_time(alpha) for run in ours] for ours, _ in problems]
    cdfs = [curve_utils.cdf_of_curves_crossing_times(theirs, alpha) for _, theirs in problems]
    jumps = [curve_utils.quantile_cross_jump(theirs, alpha, 0.5) for _, theirs in problems]

    assert times == [[run.compute_crossing_time(alpha) for run in runs] for _, runs in problems]
    assert_same(cdf_profile(times), curve_utils.mean_of_curves(cdfs))
    assert_same(quantile_profile(times, 0.5, "simopt"), curve_utils.mean_of_curves(jumps))
