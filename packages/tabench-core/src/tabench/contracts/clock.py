"""A clock that stands still while the harness scores and while Numba compiles."""

import threading
import time
from collections.abc import Callable


class _Untimed:
    """The spans that no run is charged for. They may nest, and overlap between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._since = 0.0
        self._total = 0.0
        # Told when the clock stops (True) and goes on, so that deadlines can follow it.
        self.on_change: Callable[[bool], None] = lambda stopped: None

    def begin(self) -> None:
        with self._lock:
            if self._depth == 0:
                self._since = time.perf_counter()
                self.on_change(True)
            self._depth += 1

    def end(self) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self.on_change(False)
                self._total += time.perf_counter() - self._since

    def now(self) -> float:
        """Return seconds from an arbitrary start, without the untimed spans."""
        with self._lock:
            return (self._since if self._depth else time.perf_counter()) - self._total

    def __enter__(self) -> None:
        self.begin()

    def __exit__(self, *_: object) -> None:
        self.end()


untimed = _Untimed()
