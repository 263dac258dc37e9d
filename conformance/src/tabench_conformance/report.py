"""The result of a check, and how people read it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tabench import printable

from tabench_conformance.check import Failure, Kind

Status = Literal["passed", "failed", "skipped"]
STATUSES: tuple[Status, ...] = ("passed", "failed", "skipped")


@dataclass(frozen=True)
class Result:
    """One check of one plugin or distribution."""

    kind: Kind
    name: str
    distribution: str
    check: str
    status: Status
    reason: str | None = None  # Why it was skipped, wholly or in part.
    failures: tuple[Failure, ...] = ()


def tally(results: Sequence[Result]) -> str:
    """Return counts such as `8 passed, 2 skipped`."""
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])


def describe(results: Sequence[Result]) -> str:
    """Return the results of one target: its counts, every failure, and each reason to skip once."""
    first = results[0]
    origin = "" if first.kind == "distribution" else f" ({first.distribution})"
    lines = [f"{first.kind} {first.name}{origin}: {tally(results)}"]
    skips: dict[tuple[str, str], list[str]] = {}
    for result in results:
        if result.reason:
            word = "skipped" if result.status == "skipped" else "partly skipped"
            skips.setdefault((word, result.reason), []).append(result.check)
        for failure in result.failures:
            lines.append(f"  FAILED {result.check}")
            for label, text in vars(failure).items():
                head, *rest = str(text).splitlines() or [""]
                lines += [f"    {label + ':':<10}{head}", *(" " * 14 + line for line in rest)]
    for (word, reason), checks in skips.items():
        lines.append(f"  {word} {', '.join(checks)}: {' '.join(reason.split())}")
    return "\n".join(map(printable, lines))
