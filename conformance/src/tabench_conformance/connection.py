"""The suite's end of the worker process."""

import json
import math
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any

import psutil

_POLL = 0.5  # Seconds.

# Listing plugins comes first, since it shields libraries from damaged metadata.
_START = (
    "import tabench; tabench.installed('hooks'); "
    "from tabench_conformance.worker import main; main()"
)


class Worker:
    """A process that takes and gives lines of JSON. What plugins print goes to its log."""

    def __init__(self) -> None:
        self.hung = False
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,
        )
        self._handle = psutil.Process(self._process.pid)
        self._descendants: set[psutil.Process] = set()
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, **request: object) -> None:
        """Ask it to check a target."""
        assert self._process.stdin
        with suppress(OSError):  # `receive` finds that it has ended.
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, seconds: float) -> dict[str, Any] | None:
        """Return the next message, or None if the process has ended or stays silent."""
        for _ in range(math.ceil(seconds / _POLL)):
            try:
                line = self._lines.get(timeout=_POLL)
            except queue.Empty:
                self._note_descendants()
            else:
                return json.loads(line) if line.endswith(b"\n") else None
        self.hung = True
        return None

    def end(self) -> tuple[int, str]:
        """End it and all that it has started. Return its exit status and the end of its log."""
        if self._log.closed:
            return self._process.returncode, ""
        self._note_descendants()
        for process in self._descendants:
            with suppress(psutil.Error):
                process.kill()
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        status = self._process.wait()
        with self._log as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 50_000))
            text = log.read().decode(errors="replace")
        self.hung |= "Timeout (" in text  # The words of faulthandler's watchdog.
        return status, text

    def _note_descendants(self) -> None:
        # An engine may leave the process group, and cannot be traced once the worker has ended.
        with suppress(psutil.Error):
            self._descendants.update(self._handle.children(recursive=True))

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._process.wait()
        self._lines.put(b"")
