"""Seeing one job through a worker, whatever happens to it."""

import logging
import signal
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

from tabench.harness.jobs import Job, Report
from tabench.harness.run import Outcome
from tabench.harness.workers import pool
from tabench.harness.workers.pulse import PHASE, STOPPED, Deadline, Phase

_LOOK_EVERY = 0.05  # Seconds.

_preload: set[str] = set()  # Plugins that models import as they run; see `Guard.late_plugins`.


def run_job(
    job: Job,
    on_progress: Callable[[float], None] = lambda share: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Run a job in a worker process of this machine, within its deadline. It is thread-safe.

    Whatever the model does gives a report. An exception is a fault of the harness or the task.
    """
    while True:
        worker = pool.take(job.threads)
        run = _Run(worker, job)
        try:
            report = run.follow(on_progress, cancelled)
        finally:
            if run.reusable:
                pool.put_back(worker)
            else:
                status = worker.close()
        if report is not None:
            return report
        if worker.pulse[PHASE] != Phase.WAITING or not run.second_hand:
            return run.post_mortem(status)
        # An idle worker has timed out, or has found its code outdated.


class _Run:
    def __init__(self, worker: pool.Worker, job: Job) -> None:
        self._worker, self._job = worker, job
        self._deadline = Deadline(worker.pulse, job.budget.limits(), job.timeout)
        self._so_far = Report(Outcome("failed"))
        self.second_hand, self.reusable = worker.used, False

    def follow(
        self, on_progress: Callable[[float], None], cancelled: Callable[[], bool]
    ) -> Report | None:
        """Return the worker's report, or None if it ended or must be ended without one."""
        worker, deadline = self._worker, self._deadline
        try:
            self._send()
        except ConnectionError:
            return None
        looked = time.monotonic()
        while not deadline.expired:
            if cancelled():
                raise CancelledError
            try:
                message = worker.channel.recv() if worker.channel.poll(_LOOK_EVERY) else None
            except (EOFError, OSError):
                return None
            if message and (report := self._hear(*message)):
                return report
            if (span := time.monotonic() - looked) >= _LOOK_EVERY:
                looked, was_overdue = looked + span, deadline.reason
                deadline.advance(min(span, 5 * _LOOK_EVERY))
                on_progress(deadline.progress())
                if deadline.reason and not was_overdue:
                    worker.interrupt()
        return None

    def post_mortem(self, status: int) -> Report:
        """Return what is known of a run whose worker is gone."""
        outcome, phase = self._so_far.outcome, self._worker.pulse[PHASE]
        by_signal = status - 128 in signal.valid_signals()
        end = f"the signal {signal.strsignal(status - 128)}" if by_signal else f"status {status}"
        if phase in (Phase.WAITING, Phase.PREPARING):
            raise RuntimeError(f"a worker ended with {end} before it could start the model")
        if self._deadline.reason:
            outcome.status, outcome.reason = "timeout", self._deadline.reason
        else:
            during = " while a solution was being scored" if phase == Phase.SCORING else ""
            outcome.reason = f"its process ended with {end}{during}."
        return self._so_far

    def _send(self) -> None:
        worker, parcels = self._worker, self._job.parcels
        new = {name: x for name, x in parcels.items() if worker.holds.get(name) != x.key}
        for place in range(STOPPED + 1):
            worker.pulse[place] = 0.0
        worker.used = True
        worker.holds = {name: parcel.key for name, parcel in parcels.items()}
        worker.largest = max(worker.largest, *(len(parcel.data) for parcel in parcels.values()))
        worker.channel.send((replace(self._job, parcels=new), set(_preload)))

    def _hear(self, kind: str, *content: Any) -> Report | None:
        if kind == "log":
            logging.getLogger("tabench").log(content[0], "%s", content[1])
        elif kind == "start":
            self._so_far.fields = content[0]
        elif kind == "checkpoint":
            place, checkpoint, self._so_far.outcome.declared = content
            self._so_far.outcome.checkpoints[place:] = [checkpoint]
        elif kind == "fault":
            raise content[0]
        else:
            report: Report = content[0]
            _preload.update(content[2])
            self.reusable = content[1] and not self._deadline.reason
            if self._deadline.reason and report.outcome.status != "ok":
                report.outcome.status, report.outcome.reason = "timeout", self._deadline.reason
            return report
        return None
