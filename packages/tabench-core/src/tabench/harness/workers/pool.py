"""Starting, keeping and ending workers. It imports little, so one can start before NumPy loads."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from multiprocessing import Pipe

from tabench.compiled.threads import usable_cores
from tabench.harness.workers import pulse

_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from tabench.harness.workers.keeper import main; main(*map(int, sys.argv[2:]))"
)
_THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
    *("VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"),
)
_SMALL = 2**20  # Bytes. A worker that was sent more is not worth its memory between experiments.

SUPPORTED = os.name == "posix"

_idle: list["Worker"] = []
_lock = threading.Lock()


class Worker:
    """The harness's handle on a worker process."""

    def __init__(self, threads: int) -> None:
        self.context = _context(threads)
        self.holds: dict[str, str] = {}  # The keys of the parcels that it has.
        self.largest = 0  # The size of the largest parcel that it was sent.
        self.used = False
        self.channel, theirs = Pipe()
        with theirs, tempfile.TemporaryFile(buffering=0) as file:
            file.write(bytes(pulse.SIZE))
            self.pulse = pulse.open_pulse(file.fileno())
            files = theirs.fileno(), file.fileno()
            arguments = json.dumps(sys.path, default=str), *map(str, (os.getpid(), *files))
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _START, *arguments],
                stdin=subprocess.PIPE,
                stdout=2,  # What a model prints must not spoil JSON.
                bufsize=0,
                pass_fds=files,
                start_new_session=True,  # Ctrl-C is for the harness alone.
                env=os.environ | dict.fromkeys(_THREAD_LIMITS, str(min(threads, usable_cores()))),
            )

    def interrupt(self) -> None:
        """Raise `Overdue` in the model."""
        assert self._keeper.stdin is not None
        with suppress(OSError):
            self._keeper.stdin.write(b"!")

    def close(self) -> int:
        """End the worker and its descendants, and return its exit status."""
        self.interrupt()
        self.channel.close()
        self._keeper.communicate()
        return self._keeper.returncode


def take(threads: int) -> Worker:
    """Return an idle worker that sees what this process sees, or else a new one."""
    context = _context(threads)
    while True:
        with _lock:
            worker = _idle.pop() if _idle else None
        if worker is None or worker.context == context:
            return worker or Worker(threads)
        worker.close()


def put_back(worker: Worker) -> None:
    """Keep a worker for the next run."""
    with _lock:
        _idle.append(worker)


def warm_up(threads: int) -> None:
    """Let a worker do its imports while this process plans."""
    if SUPPORTED and isinstance(threads, int) and threads > 0:
        put_back(take(threads))


def shrink(keep: int = 1) -> None:
    """End idle workers, but for `keep` small ones, which spare the next experiment a start."""
    with _lock:
        kept = [worker for worker in _idle if worker.largest < _SMALL][:keep]
        others = [worker for worker in _idle if worker not in kept]
        _idle[:] = kept
    for worker in others:
        worker.close()


def _context(threads: int) -> tuple[object, ...]:
    return threads, os.environb.copy(), os.getcwd(), list(sys.path), os.fstat(2)[1:3]  # noqa: PTH109


atexit.register(shrink, 0)
if SUPPORTED:
    os.register_at_fork(after_in_child=_idle.clear)
