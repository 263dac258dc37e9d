"""The parent of a worker. It runs no model, so it can always end the worker and its descendants.

Its standard input is a pipe from the harness: a byte interrupts the model, and the end of the pipe,
which also comes when the harness is killed, ends everything.
"""

import ctypes
import gc
import os
import select
import signal
import sys
import threading
import time
from contextlib import suppress

INTERRUPT = signal.SIGUSR1
_CLEAN_UP_SECONDS = 0.5  # For the `finally` blocks of an interrupted model.
_PR_SET_CHILD_SUBREAPER = 36


def main(harness: int, channel: int, pulse: int) -> None:
    """Fork the worker, and exit with its status; with 128 + n if signal n ended it."""
    if sys.platform == "linux":  # Orphans then come here, even from a session of their own.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    started = time.time()
    worker = os.fork()
    if worker == 0:
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        gc.disable()  # Imports make no garbage. `serve` turns it on again.
        from tabench import plugins

        plugins.installed("hooks")  # First, since this shields libraries from damaged metadata.
        from tabench.harness.workers.serve import serve

        serve(channel, pulse, started)
        os._exit(0)
    os.close(channel)
    threading.Thread(target=_follow, args=(harness, worker), daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    _end_descendants(worker)
    os._exit(status if status >= 0 else 128 - status)


def _follow(harness: int, worker: int) -> None:
    # A fork of the harness may hold the pipe open, so the parent is watched too.
    with suppress(ProcessLookupError):
        while os.getppid() == harness:
            if select.select([0], [], [], 0.5)[0]:
                if not os.read(0, 1):
                    break
                os.kill(worker, INTERRUPT)
        os.kill(worker, INTERRUPT)
        time.sleep(_CLEAN_UP_SECONDS)
        os.kill(worker, signal.SIGKILL)


def _end_descendants(worker: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                import psutil

                for child in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
                time.sleep(0.01)
