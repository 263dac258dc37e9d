"""What carries out jobs. Plugins offer other executors through the hook `tabench_executor`."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from tabench import plugins
from tabench.compiled.threads import usable_cores
from tabench.errors import InputError
from tabench.harness.jobs import Job, Report
from tabench.harness.workers import pool
from tabench.harness.workers.supervise import run_job


class Executor(ABC):
    """Has `run_job` called on each job, somewhere."""

    @abstractmethod
    def slots(self) -> int:
        """Return how many jobs should be submitted and unfinished at this moment."""

    @abstractmethod
    def submit(self, job: Job, on_progress: Callable[[float], None]) -> "Future[Report]":
        """Start a job. `on_progress` may be told the share of its budget that is spent."""

    @abstractmethod
    def close(self) -> None:
        """End the jobs that are still running."""


class LocalExecutor(Executor):
    """Worker processes on this machine, with no more threads in all than it has cores."""

    def __init__(self, jobs: int, threads: int) -> None:
        cores = usable_cores()
        self._jobs = max(1, min(jobs, cores // threads))
        if jobs * threads > cores:
            logging.getLogger("tabench").warning(
                "%d jobs of %d threads do not fit on %d cores; using %d of %d.",
                *(jobs, threads, cores, self._jobs, min(threads, cores)),
            )
        self._threads = ThreadPoolExecutor(self._jobs, thread_name_prefix="tabench-supervisor")
        self._cancelled = threading.Event()

    def slots(self) -> int:
        """One job waits, so that no worker is idle while a result is stored."""
        return self._jobs + 1

    def submit(self, job: Job, on_progress: Callable[[float], None]) -> "Future[Report]":
        """Start a job when a worker is free."""
        return self._threads.submit(run_job, job, on_progress, self._cancelled.is_set)

    def close(self) -> None:
        """End the running jobs, and all idle workers but one."""
        self._cancelled.set()
        self._threads.shutdown(cancel_futures=True)
        pool.shrink()


def executor_for(scheduler: str | None, jobs: int, threads: int) -> Executor:
    """Return the executor that an installed plugin offers for this scheduler."""
    hook = plugins.hooks().hook.tabench_executor
    executor: Executor | None = hook(scheduler=scheduler, jobs=jobs, threads=threads)
    if executor is None:
        raise InputError(
            f"no installed plugin can use the scheduler '{scheduler}'.",
            remedy="docs/experiments.md says how to run on a cluster.",
        )
    return executor
