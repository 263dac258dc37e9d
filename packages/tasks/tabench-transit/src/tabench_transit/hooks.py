"""Users' line tables and GTFS feeds as scenarios."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tabench import hookimpl

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from tabench_transit.scenario import TransitScenario


@hookimpl(tryfirst=True)  # A table of links beside the lines is not a road network.
def tabench_read_scenario(path: Path, factors: Mapping[str, object]) -> TransitScenario | None:
    """Read a GTFS feed, a folder that holds a table of lines, or that table itself."""
    from tabench_transit import discovery

    if discovery.is_gtfs(path):
        from tabench_transit.gtfs import read_gtfs

        return read_gtfs(path, factors)
    if discovery.has_lines(path, factors):
        from tabench_transit.line_tables import read_line_tables

        return read_line_tables(path, factors)
    return None
