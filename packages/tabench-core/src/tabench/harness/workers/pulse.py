"""A few numbers in shared memory, from which the harness tells whether a run is overdue.

They can be read whatever the worker is doing, even in compiled code that never yields.
"""

import mmap
from collections.abc import Mapping
from enum import IntEnum

DEFAULT_TIMEOUT = 600.0  # Seconds without a new iteration, where the budget has no seconds.
OFF_THE_CLOCK = 600.0  # The least that a model's imports, compilation or witness may take.
_SLACK_SHARE, _SLACK_SECONDS = 0.1, 1.0
_TIME_TO_LEAVE = 2.0  # Seconds between the interruption and the kill.

AXES = ("iterations", "sp_calls", "engine_evals", "seconds")
PHASE, STOPPED = len(AXES), len(AXES) + 1
SIZE = 8 * (STOPPED + 1)


class Phase(IntEnum):
    """Whose code the worker is in."""

    WAITING = 0  # It has not taken the job.
    PREPARING = 1
    SETTING_UP = 2  # The model's, before its clock starts.
    SOLVING = 3
    SCORING = 4


def open_pulse(file: int) -> "memoryview[float]":
    """Map the work at the last record by axis, the phase, and 1 if the clock stands still."""
    return memoryview(mmap.mmap(file, SIZE)).cast("d")


class Deadline:
    """Follows one run. It adds up short spans, so a suspended machine or job loses nothing."""

    def __init__(
        self, pulse: "memoryview[float]", limits: Mapping[str, float], timeout: float | None
    ) -> None:
        self._pulse, self._limits, self._seconds = pulse, limits, limits.get("seconds")
        self._timeout = timeout or (None if self._seconds else DEFAULT_TIMEOUT)
        self._work = dict.fromkeys(AXES, 0.0)
        self._since_record = self._since_iteration = self._off_clock = self._longest = 0.0
        self._overdue_for = 0.0
        self.reason: str | None = None  # Set once the run is overdue.

    @property
    def expired(self) -> bool:
        """Whether an overdue run has had its time to leave."""
        return self._overdue_for > _TIME_TO_LEAVE

    def progress(self) -> float:
        """Return the largest share of any limit that is spent."""
        work = self._work | {"seconds": self._work["seconds"] + self._since_record}
        return max((work[axis] / limit for axis, limit in self._limits.items()), default=0.0)

    def advance(self, seconds: float) -> None:
        """Charge the time since the last look to whatever the worker is doing now."""
        work = dict(zip(AXES, self._pulse, strict=False))
        if work != self._work:
            self._longest = max(self._longest, self._since_record)
            self._since_record = self._off_clock = 0.0
        if work["iterations"] != self._work["iterations"]:
            self._since_iteration = 0.0
        self._work, phase = work, self._pulse[PHASE]
        if phase not in (Phase.SETTING_UP, Phase.SOLVING):
            return
        if self.reason:
            self._overdue_for += seconds
        elif phase == Phase.SETTING_UP or self._pulse[STOPPED]:
            self._off_clock += seconds
        else:
            self._since_record += seconds
            self._since_iteration += seconds
        self.reason = self.reason or self._verdict()

    def _verdict(self) -> str | None:
        if self._seconds:
            # A slow model may finish the iteration in which its time ran out.
            allowed = self._seconds * (1 + _SLACK_SHARE) + _SLACK_SECONDS + 3 * self._longest
            if self._work["seconds"] + self._since_record > allowed:
                return f"it did not stop at its budget of {self._seconds:g} s."
        if self._timeout and self._since_iteration > self._timeout:
            return (
                f"it recorded no new iteration for {self._timeout:g} s. If it is only slow, or is "
                "an engine that reports at its end, allow it longer with --timeout SECONDS."
            )
        if self._off_clock > (most := max(OFF_THE_CLOCK, self._timeout or 0)):
            return f"it spent {most:g} s on imports, compilation or a witness; --timeout sets this."
        return None
