"""A fresh folder in which programs run under a deadline, and which no process outlives."""

import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from tabench.compiled.threads import thread_count
from tabench.errors import ModelError

KEPT_BYTES = 4 << 20  # Of one program's output; the end is kept.
QUOTED_LINES, QUOTED_CHARACTERS = 8, 800  # Of that output, in the reason of a failure.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Workspace:
    """A temporary folder, with one seed and one deadline for the programs that run in it.

    Use it in a `with` block, whose end removes the folder.
    """

    def __init__(self, seconds: float, seed: int = 1) -> None:
        self.seed = seed
        self.log = ""  # What the last program printed, on either stream.
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._temporary = tempfile.TemporaryDirectory(prefix="tabench-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name).resolve()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.cleanup()

    def seconds_left(self) -> float:
        """Return the time until the deadline. Tell an engine to stop well before it."""
        return max(self._deadline - time.monotonic(), 0.0)

    def run(self, command: Sequence[object], env: Mapping[str, str] | None = None) -> str:
        """Run a program in the folder, with no shell and no input, and return what it printed.

        Raises `TimeoutError` at the deadline, and `ModelError` unless the exit status is 0.
        """
        arguments = [str(argument) for argument in command]
        name = Path(arguments[0]).name
        ours = dict.fromkeys(_THREAD_VARIABLES, str(thread_count()))
        ours |= {"TABENCH_SEED": str(self.seed), "TMPDIR": str(self.folder)}
        self.log = ""
        with _process_group() as group:
            try:
                process = subprocess.Popen(
                    arguments,
                    cwd=self.folder,
                    env={**os.environ, **ours, **(env or {})},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    process_group=group,
                )
            except OSError as error:
                raise ModelError(f"{name} could not be started: {error.strerror}.") from error
            with process:
                try:
                    status = self._follow(process)
                finally:
                    _end_group(group)
                    process.kill()  # It may have left the group.
        if status is None:
            late = f"{name} was stopped at the deadline of {self._seconds:.3g} s."
            raise TimeoutError(self._with_log(f"{late} A larger --seconds allows it longer."))
        if status < 0:
            raise self.failure(f"{name} was ended by a signal: {signal.strsignal(-status)}.")
        if status > 0:
            raise self.failure(f"{name} exited with status {status}.")
        return self.log

    def output(self, name: str) -> Path:
        """Return a file that a program must have written. Exit status 0 does not prove that."""
        path = self.folder / name
        if not path.is_file() or not path.stat().st_size:
            raise self.failure(f"the engine's output {name} is missing or empty.")
        return path

    def failure(self, cause: str) -> ModelError:
        """Return an error to raise, which quotes the end of what the last program printed."""
        return ModelError(self._with_log(cause))

    def _with_log(self, cause: str) -> str:
        lines = self.log.rstrip()[-QUOTED_CHARACTERS:].splitlines()
        quoted = " | ".join([line.strip() for line in lines if line.strip()][-QUOTED_LINES:])
        return f"{cause} Its output ended with: {quoted}" if quoted else cause

    def _follow(self, process: "subprocess.Popen[bytes]") -> int | None:
        """Collect output until the program ends, and return its status; None at the deadline."""
        assert process.stdout is not None
        kept = bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            # A child of the program may hold the pipe open, so its end is not waited for.
            after_exit = KEPT_BYTES
            while self.seconds_left() and after_exit > 0:
                ended = process.poll() is not None
                if selector.select(0 if ended else min(self.seconds_left(), 0.05)):
                    if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                        break
                    kept += chunk
                    del kept[:-KEPT_BYTES]
                    after_exit -= ended * len(chunk)
                elif ended:
                    break
        self.log = kept.decode(errors="replace")
        with suppress(subprocess.TimeoutExpired):
            return process.wait(self.seconds_left())
        return None


@contextmanager
def _process_group() -> Iterator[int]:
    """Yield a new process group, which ends with the block, or with this process if it is killed.

    Its leader waits on a pipe that only this process holds open, and then kills the group.
    """
    watch = [shutil.which("sh", path=os.defpath) or "sh", "-c", "read _; kill -s KILL 0"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        watch, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as leader:
        try:
            yield leader.pid
        finally:
            _end_group(leader.pid)


def _end_group(group: int) -> None:
    # macOS refuses to signal a group whose members have all ended.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
