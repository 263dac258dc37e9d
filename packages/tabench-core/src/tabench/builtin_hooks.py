"""The core's own hooks, registered as any plugin's are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tabench.hookspecs import hookimpl

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from tabench.contracts.diagnosis import Selection
    from tabench.harness.executors import Executor
    from tabench.road.scenario import Scenario
    from tabench.static.flow_tables import FlowExport


@hookimpl(trylast=True)
def tabench_read_scenario(path: Path, factors: Mapping[str, object]) -> Scenario | None:
    """Read a YAML card that no other plugin has claimed."""
    if path.suffix.lower() not in (".yaml", ".yml") or path.is_dir():
        return None
    from tabench.road.cards import read_card

    return read_card(path, factors)


@hookimpl(trylast=True)
def tabench_read_flows(path: Path, scenario: Scenario, selection: Selection) -> FlowExport | None:
    """Read `link_flows.csv`, or any table like it that no other plugin has claimed."""
    from tabench.static.flow_files import read_flow_table

    return read_flow_table(path, scenario.network, selection)


@hookimpl(trylast=True)
def tabench_executor(scheduler: str | None, jobs: int, threads: int) -> Executor | None:
    """Run on this machine when no scheduler is named."""
    from tabench.harness.executors import LocalExecutor

    return None if scheduler else LocalExecutor(jobs, threads)
