"""Building a scenario from what a manifest says, which must never make us open a file."""

import re
import tempfile
from pathlib import Path

from tabench import BaseScenario, InputError, installed, load_scenario

from tabench_report.runs import Record


def looks_like_a_path(text: str) -> bool:
    """Say whether factors could name a file outside the folder in which they are read."""
    return bool(re.search(r"[/\\~]|\.\.", text))


def rebuilt(stored: Record) -> BaseScenario:
    """Return the scenario of a manifest's `scenario`, or raise `InputError` with the reason."""
    source = stored.get("source")
    if not source or looks_like_a_path(source):
        raise InputError("it was made from files or code, not by a named source.")
    if source.partition("[")[0] not in installed("scenarios"):
        raise InputError(f"its source '{source}' is not installed.")
    with tempfile.TemporaryDirectory() as empty:
        scenario = load_scenario(source, folder=Path(empty))
    if scenario.hash != stored["hash"]:
        found, stated = scenario.hash[:12], stored["hash"][:12]
        raise InputError(f"'{source}' has the hash {found}, not {stated}.")
    return scenario
