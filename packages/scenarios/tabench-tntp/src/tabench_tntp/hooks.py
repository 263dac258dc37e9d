"""Users' own TNTP files as scenarios and as flows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tabench import hookimpl

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from tabench import FlowExport, Scenario, Selection


@hookimpl
def tabench_read_scenario(path: Path, factors: Mapping[str, object]) -> Scenario | None:
    """Read a folder that holds a TNTP network or trip table, or the network file itself."""
    from tabench_tntp.discovery import files_by_role, is_tntp

    if path.is_dir():
        found = files_by_role(path)
        ours = bool(found["net"] or found["trips"] or "net" in factors)
    else:
        ours = path.suffix.lower() not in (".yaml", ".yml") and is_tntp(path)
    if not ours:
        return None
    from tabench_tntp.folder import read_scenario

    return read_scenario(path, factors)


@hookimpl
def tabench_read_flows(path: Path, scenario: Scenario, selection: Selection) -> FlowExport | None:
    """Read a TNTP flow file."""
    from tabench_tntp.discovery import is_csv, is_tntp

    if not is_tntp(path) or is_csv(path):
        return None
    from tabench_tntp.flows import read_export

    return read_export(path, scenario.network, selection)
