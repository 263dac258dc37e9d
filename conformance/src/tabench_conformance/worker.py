"""The process in which plugins are imported and checked. `suite.py` starts it and reads it."""

import faulthandler
import json
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from typing import Any

from tabench import ExcludedError, InputError, UnavailableError, offline

from tabench_conformance.check import Check, Failure, Kind, Skip
from tabench_conformance.checks import checks_of
from tabench_conformance.places import fault_line
from tabench_conformance.selection import Target
from tabench_conformance.subjects import (
    BadFactors,
    DistributionSubject,
    LevelSubject,
    ScenarioSubject,
    Subject,
    TaskSubject,
)
from tabench_conformance.trials import ModelSubject

SUBJECTS: dict[Kind, type[Subject]] = {
    "model": ModelSubject,
    "task": TaskSubject,
    "scenario": ScenarioSubject,
    "level": LevelSubject,
    "distribution": DistributionSubject,
}


def main() -> None:
    """Answer requests until the input ends."""
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    # Nothing that a plugin prints or reads can reach the conversation.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()

    def send(**message: object) -> None:
        print(json.dumps(message, default=str), file=answers, flush=True)

    for line in requests:
        try:
            _serve(send, **json.loads(line))
        except BadFactors as error:
            send(bad_input=error.cause, remedy=error.remedy)
        else:
            send(end=True)
        faulthandler.cancel_dump_traceback_later()


def _serve(
    send: Callable[..., None],
    target: dict[str, Any],
    fetch: bool,
    timeout: float,
    done: int,
    lost: str | None,
) -> None:
    def announce(check: str, step: str) -> None:
        # This watchdog needs no lock of Python's, so it also ends a loop in compiled code.
        faulthandler.dump_traceback_later(timeout, exit=True, file=sys.__stderr__ or 2)
        send(check=check, step=step)

    subject = SUBJECTS[target["kind"]](Target(**target), timeout=timeout, fetch=fetch, lost=lost)
    for check in checks_of(subject.target.kind)[done:]:
        subject.announce = partial(announce, check.name)
        subject.doing = "being checked"
        subject.announce(subject.doing)
        with nullcontext() if fetch else offline("only --fetch or its own name downloads it"):
            failures, skipped = _apply(check, subject)
        status = "failed" if failures else "skipped" if skipped else "passed"
        reason = skipped or " ".join(dict.fromkeys(subject.left_out)) or None
        subject.left_out.clear()
        send(
            result={"check": check.name, "status": status, "reason": reason},
            failures=[asdict(failure) for failure in dict.fromkeys(failures)],
        )


def _apply(check: Check, subject: Subject) -> tuple[list[Failure], str | None]:
    """Return a check's failures, and its reason to skip."""
    failures: list[Failure] = []
    try:
        for failure in check.function(subject) or ():
            if not isinstance(failure, Failure):
                raise TypeError(f"the check gave {failure!r}, not a Failure")
            failures.append(failure)
    except Skip as skip:
        return failures, str(skip) or "it does not apply."
    except (UnavailableError, ExcludedError) as error:
        return failures, error.cause
    except BadFactors:
        raise
    except BaseException as error:
        place = fault_line("".join(traceback.format_exception(error, chain=False)))
        remedy = error.remedy if isinstance(error, InputError) else None
        cause = error.cause if isinstance(error, InputError) else error
        failures.append(
            Failure(
                f"no error while {subject.doing}",
                f"{type(error).__name__}: {cause}\n{place}",
                remedy or "Correct the error at that place.",
            )
        )
    return failures, None
