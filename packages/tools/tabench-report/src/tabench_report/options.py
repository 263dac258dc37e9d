"""What a reader may choose about a report."""

import math
from dataclasses import dataclass

from tabench import InputError

# By preference: work before time, which differs between machines.
AXES = {
    "sp_calls": "Shortest-path calls",
    "iterations": "Iterations",
    "engine_evals": "Engine evaluations",
    "calibrated_time": "Calibrated time",
    "wall_seconds": "Seconds",
}
# For narrow places.
UNITS = {axis: name.lower() for axis, name in AXES.items()} | {"sp_calls": "calls"}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The page offers every axis; the files beside it use `axis` and `target`."""

    axis: str | None = None  # By default, the first on which most models are measured.
    target: float | None = None
    beta: float = 0.5  # The level of the quantile profile.
    reference: str | None = None  # The model of the difference profile; by default the leader.
    details: int = 8  # How many scenarios of each table get figure files of their own.
    title: str = "TABenchmark report"

    def __post_init__(self) -> None:
        if self.axis is not None and self.axis not in AXES:
            raise InputError(f"there is no axis '{self.axis}'.", remedy=f"Use: {', '.join(AXES)}.")
        if self.target is not None and not 0 < self.target < math.inf:
            raise InputError(f"the target is {self.target}; it must be a positive number.")
        if not 0 < self.beta <= 1:
            raise InputError(f"beta is {self.beta}; it must be above 0 and at most 1.")
        if self.details < 0:
            raise InputError(f"details is {self.details}; it must be 0 or more.")
