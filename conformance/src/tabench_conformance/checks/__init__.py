"""The built-in checks, and those that plugins add."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, get_args

from tabench import hooks

from tabench_conformance.check import Check, Kind, Skip


@cache
def checks_of(kind: Kind) -> list[Check]:
    """Return the checks of one kind, in the order in which they run."""
    from tabench_conformance.checks import common, distributions, levels, models, scenarios, tasks

    checks = [
        check
        for module in (common, models, tasks, scenarios, levels, distributions)
        for check in module.CHECKS
    ]
    for hook in hooks().hook.tabench_checks.get_hookimpls():
        try:
            checks += added_by(inspect.unwrap(hook.function))  # Unguarded, to learn of its errors.
        except Exception as error:  # The check `hooks` of its own distribution fails for this.
            reason = f"the checks of {hook.plugin_name} cannot be loaded: {error}"
            checks.append(Check(kind, "added-checks", partial(_skip, reason)))
    return [check for check in checks if check.kind == kind]


def added_by(hook: Callable[[], Any]) -> list[Check]:
    """Return the checks of one implementation of `tabench_checks`."""
    given: Iterable[object] = hook() or ()
    checks = []
    for check in given:
        if not (isinstance(check, Check) and check.kind in get_args(Kind)):
            raise TypeError(f"{check!r} is not a Check of one of: {', '.join(get_args(Kind))}")
        checks.append(check)
    return checks


def _skip(reason: str, _: object) -> None:
    raise Skip(reason)
