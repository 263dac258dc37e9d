"""Users' own TNTP files as scenarios and as flows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tabench import hookimpl

if TYPE_CHECKING:
    from pathlib import Path

    from tabench import Floats, Scenario


@hookimpl
def tabench_read_flows(path: Path, scenario: Scenario) -> Floats | None:
    """Read a TNTP flow file."""
    if path.suffix.lower() != ".tntp":
        return None
    from tabench_tntp.flows import read_flows

    return read_flows(path, scenario.network)
