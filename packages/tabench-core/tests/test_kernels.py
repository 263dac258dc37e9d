"""Vectors of lanes against NumPy, and the cache and clock of compiled code."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from numba.core import event
from numpy.testing import assert_array_equal
from tabench import Budget, Trace, bare_kernel
from tabench.simd import (
    ALL_LANES,
    LANES,
    count_lanes,
    first_lane,
    load,
    load_pair,
    minimum,
    select,
    splat,
    store,
    swap,
    total,
    zero_rows,
)


@bare_kernel
def exercise(rows, x, out, pairs):
    a, b = load(rows, 0), load(rows, 1)
    store(out, 0, a + b)
    store(out, 1, x - a)
    store(out, 2, a * b * x)
    store(out, 3, minimum(a, b))
    store(out, 4, minimum(x, a))
    store(out, 5, select(a < b, a, x))
    store(out, 6, select(a > x, x, b))
    c = splat(x)
    c += a
    c -= b
    store(out, 7, c)
    store(pairs, 1, swap(load_pair(pairs, 0)) + x)
    return a < b, a <= b, a > b, a <= a, count_lanes(a < b), first_lane(a > b), total(a)


@pytest.mark.parametrize("seed", range(5))
def test_vectors_act_like_numpy(seed):
    rng = np.random.default_rng(seed)
    a, b = rows = rng.integers(-3, 4, (2, LANES)) / 4
    x, out, pairs = rng.random(), zero_rows(8), np.array([[1.0, 2.0], [0, 0]])

    found = exercise(rows, x, out, pairs)

    def mask(lanes):
        return sum(1 << int(lane) for lane in np.flatnonzero(lanes))

    masks = mask(a < b), mask(a <= b), mask(a > b), ALL_LANES
    assert found == (*masks, (a < b).sum(), (a > b).argmax(), a.sum())
    assert_array_equal(out[:5], [a + b, x - a, a * b * x, np.minimum(a, b), np.minimum(x, a)])
    assert_array_equal(out[5:], [np.where(a < b, a, x), np.where(a > x, x, b), x + a - b])
    assert_array_equal(pairs, [[1, 2], [2 + x, 1 + x]])
    assert out.ctypes.data % 64 == 0


def test_rows_that_are_not_contiguous_floats_do_not_compile():
    with pytest.raises(numba.TypingError):
        exercise(np.zeros((2, LANES), np.float32), 1.0, zero_rows(8), np.zeros((2, 2)))


CALLEE = """
from tabench import kernel
@kernel
def inner():
    return {}
"""
MIDDLE = """
from callee import inner
from tabench import inline_kernel
@inline_kernel
def middle():
    return inner()
"""
CALLER = """
from middle import middle
from tabench import kernel
@kernel
def outer():
    return 10 * middle()
print(outer(), "loaded" if outer.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run_caller(tmp_path):
    (tmp_path / "middle.py").write_text(MIDDLE)
    (tmp_path / "caller.py").write_text(CALLER)

    def run(value, cache):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        env = os.environ | {"TABENCH_CACHE": str(cache), "XDG_CACHE_HOME": str(cache)}
        command = [sys.executable, "-B", "-c", "import caller"]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).strip()

    return run


def test_a_kernel_is_cached_until_a_callee_in_another_file_changes(run_caller, tmp_path):
    cache = tmp_path / "cache"
    assert run_caller(1, cache) == "10 compiled"
    assert run_caller(1, cache) == "10 loaded"
    assert run_caller(2, cache) == "20 compiled"


def test_kernels_work_where_the_cache_cannot_be_written(run_caller, tmp_path):
    (tmp_path / "file").touch()
    assert run_caller(1, tmp_path / "file" / "cache") == "10 compiled"
    assert run_caller(2, tmp_path / "file" / "cache") == "20 compiled"


def test_compiling_is_not_on_the_clock(monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    clock.perf_counter = lambda: clock.seconds
    monkeypatch.setattr("tabench.contracts.clock.time", clock)

    class SlowCompiler(event.Listener):
        def on_start(self, _):
            clock.seconds += 1000

        def on_end(self, _):
            pass

    trace = Trace(None, "relative_gap", Budget())
    with event.install_listener("numba:compile", SlowCompiler()):
        assert numba.njit(lambda x: x + 1)(1) == 2  # As a plugin might, without our decorators.
    clock.seconds += 3
    assert clock.seconds > 1000
    assert trace.work()["seconds"] == pytest.approx(3)
