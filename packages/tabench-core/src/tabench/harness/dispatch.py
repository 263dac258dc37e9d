"""Getting every planned cell run, reused or skipped."""

import errno
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import closing
from functools import partial
from pathlib import Path

from tabench.compiled.threads import usable_cores
from tabench.errors import InputError
from tabench.harness.bench import Bench
from tabench.harness.cell import Cell
from tabench.harness.executors import Executor, executor_for
from tabench.harness.jobs import Packer, Report
from tabench.harness.ledger import Experiment, Ledger
from tabench.harness.plan import require_at_least, skip_reason
from tabench.harness.progress import RunProgress
from tabench.harness.run import Outcome, run_cell
from tabench.harness.sources import changed_since
from tabench.harness.store import unwritable
from tabench.harness.workers import pool

_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_log = logging.getLogger("tabench")


def run_cells(
    cells: Sequence[Cell],
    out: Path | None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    in_process: bool = False,
) -> Experiment:
    """Run planned cells. The results are in their order, whichever ends first."""
    require_at_least(1, jobs=jobs)
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError(f"timeout is {timeout}; it must be a number of seconds above 0.")
    if in_process and (jobs > 1 or scheduler or timeout):
        raise InputError("jobs, a scheduler and a timeout need workers, so not in-process.")
    if not (in_process or scheduler or pool.SUPPORTED):
        _log.warning("Workers need Linux or macOS, so models run in this process, unguarded.")
        in_process = True
    ledger = Ledger(cells, out)
    with RunProgress(len(cells)) as progress:
        dispatch = _Dispatch(cells, ledger, progress, storing=out is not None)
        if in_process:
            dispatch.here()
        else:
            packer = Packer([cell for cell in cells if not dispatch.skip_reason(cell)], timeout)
            threads = max(cell.threads for cell in cells)
            with closing(executor_for(scheduler, jobs, threads)) as executor:
                dispatch.through(executor, packer)
    for fault in dispatch.faults.values():
        raise fault
    return ledger.close()


class _Dispatch:
    def __init__(
        self, cells: Sequence[Cell], ledger: Ledger, progress: RunProgress, *, storing: bool
    ) -> None:
        self._cells, self._ledger, self._progress, self._storing = cells, ledger, progress, storing
        self._reasons: dict[tuple[int, ...], str | None] = {}
        self.faults: dict[str, Exception] = {}  # Of the harness or a task, by instance.

    def skip_reason(self, cell: Cell) -> str | None:
        key = tuple(map(id, (cell.scenario, cell.task, cell.levels, cell.model, cell.warm_start)))
        if key not in self._reasons:
            self._reasons[key] = skip_reason(cell)
        return self._reasons[key]

    def through(self, executor: Executor, packer: Packer) -> None:
        running: dict[Future[Report], Cell] = {}

        def collect(while_at_least: Callable[[], int]) -> None:
            while len(running) >= while_at_least():
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    self._settle(running.pop(future), future.result)

        for cell in self._unfinished():
            job = packer.job(cell, self._ledger.packages(cell))
            running[executor.submit(job, partial(self._progress.update, cell))] = cell
            collect(executor.slots)
        collect(lambda: 1)

    def here(self) -> None:
        import psutil
        from threadpoolctl import threadpool_limits

        bench, started = Bench(storing=self._storing), psutil.Process().create_time()

        def perform(cell: Cell) -> Report:
            show = partial(self._progress.update, cell)
            run = partial(run_cell, on_record=lambda trace: show(trace.progress()))
            report = bench.perform(cell, cell.instance_key, run)
            report.same_code = not changed_since(started, self._ledger.packages(cell) or ())
            return report

        with threadpool_limits(min(max(cell.threads for cell in self._cells), usable_cores())):
            for cell in self._unfinished():
                self._settle(cell, partial(perform, cell))

    def _unfinished(self) -> Iterator[Cell]:
        """Look at each cell only when its turn comes: another command may have run it by then."""
        for cell in self._cells:
            if reason := self.skip_reason(cell):
                self._ledger.add(cell, Report(Outcome("skipped", reason)))
            elif cell.instance_key not in self.faults and not self._ledger.reuse(cell):
                yield cell
                continue
            self._progress.end(cell)

    def _settle(self, cell: Cell, result: Callable[[], Report]) -> None:
        try:
            report = result()
        except CancelledError:
            raise InputError(
                "the cluster cancelled a run; its scheduler may have stopped.",
                remedy="Run the same command again. Runs that are already stored are kept.",
            ) from None
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _FULL:
                raise unwritable(error, None) from error
            if not self._storing:
                raise
            # It is no score against the model. The rest of the grid is worth finishing first.
            self.faults.setdefault(cell.instance_key, error)
            _log.warning("%s could not be run; the error follows at the end.", cell.name)
        else:
            self._ledger.add(cell, report)
        self._progress.end(cell)
