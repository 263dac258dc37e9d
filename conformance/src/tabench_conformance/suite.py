"""Running the checks in a worker process, which a plugin may hang or bring down."""

import signal
from dataclasses import asdict
from typing import Self

from tabench import InputError

from tabench_conformance.check import Failure
from tabench_conformance.connection import Worker
from tabench_conformance.report import Result, describe
from tabench_conformance.selection import Target, select

TIMEOUT = 120.0  # Seconds for one step, such as one run on one example, compilation included.
_GRACE = 30.0  # The worker ends itself at the timeout. This covers its start, and a stuck pipe.
_FRAMES = 3
_START = "starting, and importing the installed hooks"


def validate(
    name: str | None = None, *, fetch: bool = False, timeout: float = TIMEOUT
) -> list[Result]:
    """Check a plugin, a distribution with its plugins, or everything installed.

    Data are downloaded only with `fetch`, or for a plugin that is asked for by its own name.
    """
    with Suite(fetch=fetch, timeout=timeout) as suite:
        return [result for target in select(name) for result in suite.check(target)]


def assert_conforms(name: str, *, fetch: bool = False, timeout: float = TIMEOUT) -> None:
    """Raise `AssertionError` with every failure of a plugin or distribution."""
    __tracebackhide__ = True
    with Suite(fetch=fetch, timeout=timeout) as suite:
        checked = [suite.check(target) for target in select(name)]
    if failed := [describe(each) for each in checked if any(r.failures for r in each)]:
        raise AssertionError("\n".join(failed))


class Suite:
    """Checks one target after another. The worker is kept until a plugin ends it."""

    def __init__(self, *, fetch: bool = False, timeout: float = TIMEOUT) -> None:
        if not 0 < timeout <= 86_400:
            raise InputError(f"the timeout is {timeout:g} s; it must be above 0 and at most 86400.")
        self._fetch, self._timeout = fetch, timeout
        self._worker: Worker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the worker, and whatever it has started."""
        if self._worker:
            self._worker.end()
            self._worker = None

    def check(self, target: Target) -> list[Result]:
        """Return the result of every check that a target's kind has."""
        results: list[Result] = []
        lost: list[str] = []  # Checks that ended a worker.
        reused = self._worker is not None
        while fatal := self._attempt(target, results, lost):
            hung = self._worker and self._worker.hung
            self.close()
            if reused and not hung:
                reused = False  # An earlier plugin may have damaged the process. Try a new one.
                continue
            reused = False
            results.append(fatal)
            if fatal.check in ("start", "loads"):
                break
            lost.append(fatal.check)
        return results

    def _attempt(self, target: Target, results: list[Result], lost: list[str]) -> Result | None:
        """Add the missing `results`. Return the failure that ends the worker, if any."""
        worker = self._worker = self._worker or Worker()
        worker.send(
            target=asdict(target),
            fetch=self._fetch or target.named,
            timeout=self._timeout,
            done=len(results),
            lost=lost[0] if lost else None,
        )
        whose = (target.kind, target.name, target.distribution)
        check, step = "start", _START
        while message := worker.receive(self._timeout + _GRACE):
            match message:
                case {"step": step, "check": check}:
                    pass
                case {"result": result, "failures": failures}:
                    results.append(
                        Result(*whose, **result, failures=tuple(Failure(**f) for f in failures))
                    )
                case {"bad_input": cause, "remedy": remedy}:
                    raise InputError(cause, remedy=remedy)
                case _:
                    return None
        return Result(*whose, check, "failed", failures=(self._explain(worker, step),))

    def _explain(self, worker: Worker, step: str) -> Failure:
        status, log = worker.end()
        # faulthandler writes each thread's stack, innermost first; the main thread comes last.
        _, dumped, stack = log.rpartition("(most recent call first):\n")
        lines = stack.splitlines()[:_FRAMES] if dumped else log.splitlines()[-_FRAMES:]
        where = "".join(f"\n{line.strip()}" for line in lines)
        if worker.hung:
            return Failure(
                f"an end within {self._timeout:g} s",
                f"it hung while {step}{where}",
                "Loop over trace.iterations(), and give an outside program a deadline. "
                "If the step is only slow, raise --timeout.",
            )
        how = (
            f"crashed ({signal.strsignal(-status)})"
            if status < 0
            else f"exited with status {status}"
        )
        return Failure(
            "a result or an exception, with the process left running",
            f"the process {how} while {step}{where}",
            "The fault may lie with any installed package; see the error."
            if step == _START
            else "Raise an exception where you would exit. "
            "NUMBA_BOUNDSCHECK=1 finds an index out of range in a kernel.",
        )
