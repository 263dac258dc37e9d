"""The loop of a worker process."""

import faulthandler
import gc
import importlib
import logging
import os
import pickle
import random
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from tabench.compiled.threads import usable_cores
from tabench.contracts.clock import untimed
from tabench.contracts.task import Instance, Score, Scorer
from tabench.contracts.trace import Trace
from tabench.errors import InputError, ModelError
from tabench.harness.bench import Bench
from tabench.harness.cell import Cell
from tabench.harness.jobs import Job, Parcel, Report
from tabench.harness.run import Outcome, Overdue, fail, run_cell
from tabench.harness.sources import Sources, changed_since, plugin_packages
from tabench.harness.workers.guard import Guard
from tabench.harness.workers.keeper import INTERRUPT
from tabench.harness.workers.pulse import AXES, PHASE, STOPPED, Phase, open_pulse

_IDLE_SECONDS = 300.0
# These are in use while the model runs, so a patch of them cannot be undone in time.
_METERS = ("tabench.contracts.trace.", "tabench.contracts.clock.", "time.perf_counter")


def serve(channel_file: int, pulse_file: int, started: float) -> None:
    """Carry out jobs until the harness has no more, or this process is unfit for them."""
    os.set_inheritable(channel_file, False)
    faulthandler.enable()
    channel = Connection(channel_file)
    server = _Server(channel, open_pulse(pulse_file))
    with suppress(EOFError, ConnectionError, Overdue):
        _warm_up()
        while channel.poll(_IDLE_SECONDS):
            job, preload = channel.recv()
            if server.experiment not in (None, job.experiment) and changed_since(started):
                return
            server.take(job, preload)


def _warm_up() -> None:
    """Spend the wait for the first job on what nearly every job needs."""
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()
    plugin_packages()
    gc.freeze()  # No run then pays for looking through all that is imported.
    gc.enable()


class _Server(logging.Handler):
    def __init__(self, channel: Connection, pulse: "memoryview[float]") -> None:
        super().__init__()
        self._channel, self._pulse, self._guard = channel, pulse, Guard()
        self._parcels: dict[str, Parcel] = {}
        self._unpacked: dict[str, Any] = {}
        self.experiment: str | None = None
        untimed.on_change = lambda stopped: pulse.__setitem__(STOPPED, stopped)
        log = logging.getLogger("tabench")
        log.addHandler(self)
        log.setLevel(logging.INFO)
        log.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        self._send("log", record.levelno, record.getMessage())

    def take(self, job: Job, preload: set[str]) -> None:
        self._pulse[PHASE] = Phase.PREPARING
        signal.signal(INTERRUPT, self._interrupt)
        if job.experiment != self.experiment:
            self.experiment, self._sources = job.experiment, Sources()
            self._bench = Bench(storing=job.packages is not None)
        try:
            for name in preload:
                with suppress(Exception):
                    importlib.import_module(name)
            report = self._perform(job)
        except Exception as error:
            plain = isinstance(error, InputError | OSError)
            self._send("fault", error if plain else RuntimeError(traceback.format_exc()))
        else:
            self._send("report", report, self._guard.clean, self._guard.late_plugins)

    def _perform(self, job: Job) -> Report:
        self._parcels |= job.parcels
        for name, parcel in job.parcels.items():
            if name != "model":
                self._unpacked[name] = pickle.loads(parcel.data)
                self._parcels[name] = replace(parcel, data=b"")
        marks = (job.packages or {}).items()
        same_code = all(self._sources.mark(name) in (mark, None) for name, mark in marks)
        self._pulse[PHASE] = Phase.SETTING_UP
        try:
            # Each run has its own copy, so nothing carries over in a closure or an attribute.
            model = pickle.loads(self._parcels["model"].data)
        except (Exception, SystemExit, Overdue) as error:
            return Report(fail(Outcome("failed"), error))
        self._pulse[PHASE] = Phase.PREPARING
        threads = min(job.threads, usable_cores())
        cell = Cell(
            model=model, budget=job.budget, threads=threads, **self._unpacked, **job.settings
        )
        report = self._bench.perform(cell, job.instance, self._run)
        report.fields["patched"] = sorted(self._guard.patched)
        report.same_code = same_code
        if meters := [name for name in report.fields["patched"] if name.startswith(_METERS)]:
            fail(report.outcome, ModelError(f"it replaced {meters[0]}, which keeps its budget."))
        return report

    def _run(self, cell: Cell, instance: Instance) -> Outcome:
        # Even a model that ignores its streams then gives the same result in any order of runs.
        seed = cell.streams.integer_seed("global generators")
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        self._send("start", self._bench.fields(instance))
        guarded = replace(instance, scorer=_GuardedScorer(instance.scorer, self._as_harness))
        with self._guard.run():
            try:
                self._pulse[PHASE] = Phase.SETTING_UP
                return run_cell(cell, guarded, self._on_record, self._on_start)
            except BaseException as error:
                self._guard.clean = False
                return fail(Outcome("failed"), error)
            finally:
                self._pulse[PHASE] = Phase.SCORING

    def _as_harness(self, call: Callable[..., Any], *arguments: object) -> Any:
        self._pulse[PHASE] = Phase.SCORING
        try:
            with self._guard.originals():
                return call(*arguments)
        finally:
            self._pulse[PHASE] = Phase.SOLVING

    def _on_start(self, trace: Trace) -> None:
        def send_last() -> None:
            points = trace.checkpoints
            self._send("checkpoint", len(points) - 1, points[-1], tuple(sorted(trace.declared)))

        trace.on_checkpoint = send_last
        self._pulse[PHASE] = Phase.SOLVING

    def _on_record(self, trace: Trace) -> None:
        work = trace.work()
        for place, axis in enumerate(AXES):
            self._pulse[place] = work[axis]

    def _interrupt(self, *_: object) -> None:
        if self._pulse[PHASE] in (Phase.SETTING_UP, Phase.SOLVING):
            raise Overdue

    def _send(self, *message: object) -> None:
        assert self.lock is not None
        with self.lock:
            self._channel.send(message)


class _GuardedScorer(Scorer):
    """Scores off the deadline, and with the model's patches undone."""

    def __init__(self, scorer: Scorer, as_harness: Callable[..., Any]) -> None:
        self._scorer, self._as_harness = scorer, as_harness

    def accept(self, output: object) -> Any:
        return self._scorer.accept(output)

    def attach(self, output: Any, witness: object) -> Any:
        return self._scorer.attach(output, witness)

    def score(self, output: Any) -> Score:
        return self._as_harness(self._scorer.score, output)

    def score_final(self, output: Any) -> Score:
        return self._as_harness(self._scorer.score_final, output)

    def write(self, output: Any, folder: Path) -> None:
        self._scorer.write(output, folder)

    def read(self, path: Path) -> Any:
        return self._scorer.read(path)
