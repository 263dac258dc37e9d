"""Jobs as Dask tasks. Each task runs its model in a child process, as on one machine."""

import logging
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import distributed
from tabench import Executor, InputError, Job, Parcel, Report, run_job, usable_cores

_KEPT_PARCELS = 64
_REFRESH_SECONDS = 1.0

_gates: dict[tuple[str, int], threading.Semaphore] = {}


class DaskExecutor(Executor):
    """Keeps a cluster busy. Dask runs the tasks of a lost worker again elsewhere."""

    def __init__(self, scheduler: str, threads: int) -> None:
        self._client = _connect(scheduler)
        self._threads = threads
        self._parcels: dict[str, Any] = {}  # Dask futures by key, the least recently used first.
        self._slots, self._counted = 0, -_REFRESH_SECONDS
        self._listeners: dict[str, Callable[[float], None]] = {}
        self._topic = f"tabench-{uuid.uuid4().hex}"
        self._client.subscribe_topic(self._topic, self._hear)
        self._tasks = self._client.get_executor(pure=False)
        if not self._client.nthreads():
            logging.getLogger("tabench").info("Waiting for the cluster's first worker.")

    def slots(self) -> int:
        """Return twice the runs that the cluster can hold now, since workers come and go."""
        if time.monotonic() - self._counted >= _REFRESH_SECONDS:
            with _connected():
                sizes = self._client.nthreads().values()
            self._slots = 2 * max(1, sum(max(1, size // self._threads) for size in sizes))
            self._counted = time.monotonic()
        return self._slots

    def submit(self, job: Job, on_progress: Callable[[float], None]) -> "Future[Report]":
        """Submit a job. Its parcels are tasks of their own, so each goes to a worker once."""
        name = uuid.uuid4().hex
        self._listeners[name] = on_progress
        with _connected():
            parcels = {field: self._sent(parcel) for field, parcel in job.parcels.items()}
            future = self._tasks.submit(_run, replace(job, parcels={}), parcels, self._topic, name)
        future.add_done_callback(lambda _: self._listeners.pop(name))
        return future

    def close(self) -> None:
        """Cancel what is left, and leave the cluster running."""
        self._client.close()

    def _sent(self, parcel: Parcel) -> Any:
        # Scattered data would be lost with its worker. The scheduler can repeat a task.
        if (sent := self._parcels.pop(parcel.key, None)) is None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = f"parcel-{parcel.key}"
                sent = self._client.submit(Parcel, parcel.key, parcel.data, key=key)
        self._parcels[parcel.key] = sent
        if len(self._parcels) > _KEPT_PARCELS:
            del self._parcels[next(iter(self._parcels))]
        return sent

    def _hear(self, event: tuple[float, tuple[str, float]]) -> None:
        name, share = event[1]
        if listener := self._listeners.get(name):
            listener(share)


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Dask has no one type for a client that has lost its scheduler.
        raise InputError(
            f"the scheduler cannot be reached any more: {error}",
            remedy="Run the same command again. Runs that are already stored are kept.",
        ) from error


def _connect(scheduler: str) -> Any:
    is_file = scheduler.endswith(".json")
    if is_file and not Path(scheduler).is_file():
        raise InputError("there is no such scheduler file.", file=scheduler)
    try:
        where = {"scheduler_file" if is_file else "address": scheduler}
        return distributed.Client(**where, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise InputError(
            f"no Dask scheduler answers at '{scheduler}': {error}",
            remedy="Give the address that `dask scheduler` prints, or its scheduler file.",
        ) from error


def _run(job: Job, parcels: dict[str, Parcel], topic: str, name: str) -> Report:
    worker, told = distributed.get_worker(), time.monotonic()
    task = worker.state.tasks[worker.get_current_task()]

    def on_progress(share: float) -> None:
        nonlocal told
        if time.monotonic() - told >= _REFRESH_SECONDS:
            told = time.monotonic()
            worker.log_event(topic, (name, share))

    cores = min(worker.state.nthreads, usable_cores())
    threads = min(job.threads, cores)
    with _gate(worker.address, cores // threads):
        whole = replace(job, parcels=parcels, threads=threads)
        return run_job(whole, on_progress, cancelled=lambda: task.state == "cancelled")


def _gate(worker: str, runs: int) -> threading.Semaphore:
    """Let only so many runs onto a worker's cores, since Dask counts a task as one thread."""
    return _gates.setdefault((worker, runs), threading.Semaphore(runs))
