"""What `tabench validate` prints."""

import json
from dataclasses import asdict

from rich.console import Console
from rich.text import Text
from tabench import printable

from tabench_conformance.report import Result, describe, tally
from tabench_conformance.selection import select
from tabench_conformance.suite import TIMEOUT, Suite


def run_command(name: str | None, *, fetch: bool, timeout: float | None, as_json: bool) -> int:
    """Print each target's results as they come, and return the exit status."""
    targets, console = select(name), Console(stderr=True)
    results: list[Result] = []
    with Suite(fetch=fetch, timeout=TIMEOUT if timeout is None else timeout) as suite:
        for number, target in enumerate(targets, 1):
            doing = f"Checking {target.kind} {target.name} ({number} of {len(targets)})"
            with console.status(Text(printable(doing))):
                checked = suite.check(target)
            results += checked
            if not as_json:
                print(describe(checked), flush=True)
    if as_json:
        print(json.dumps([asdict(result) for result in results], indent=2))
    elif len(targets) > 1:
        failed = dict.fromkeys(result.name for result in results if result.failures)
        print(
            f"\n{tally(results)}." + (f" Failed: {printable(', '.join(failed))}" if failed else "")
        )
    return int(any(result.failures for result in results))
