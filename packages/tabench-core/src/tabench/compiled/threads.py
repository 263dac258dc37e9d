"""Threads for kernels, which release the GIL. Results never depend on their number."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_threads: ContextVar[int] = ContextVar("threads", default=1)


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """Return the number of threads that the current run may use."""
    return _threads.get()


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Let the kernels inside the block use this many threads."""
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


def in_parallel(work: Callable[[int], T], count: int) -> list[T]:
    """Call `work(0)` to `work(count - 1)` at the same time, and return their results."""
    others = [_pool(os.getpid(), count - 1).submit(work, index) for index in range(1, count)]
    try:
        return [work(0), *(other.result() for other in others)]
    except BaseException:
        wait(others)
        raise


def with_helpers(work: Callable[[int], object], count: int) -> None:
    """Call `work(0)`, and offer `work(1)` onwards to other threads without waiting for them."""
    for index in range(1, count):
        _pool(os.getpid(), count - 1).submit(work, index)
    work(0)


@cache
def _pool(process: int, size: int) -> ThreadPoolExecutor:
    # Keyed by process, because a fork inherits the pool but not its threads.
    return ThreadPoolExecutor(size, thread_name_prefix="tabench")
