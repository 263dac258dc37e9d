"""The hooks through which many plugins contribute to one thing.

A distribution lists a module under the entry point group `tabench.hooks`, and marks its functions
with `@tabench.hookimpl`. Every command imports that module, so it must import nothing heavy.
An implementation may take fewer arguments than its specification.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from pathlib import Path

    import typer

    from tabench.arrays import Floats
    from tabench.contracts.diagnosis import Selection
    from tabench.contracts.model import TrafficAssignmentModel
    from tabench.contracts.scenario import BaseScenario
    from tabench.harness.executors import Executor
    from tabench.road.scenario import Scenario
    from tabench.static.flow_tables import FlowExport

hookspec = pluggy.HookspecMarker("tabench")
hookimpl = pluggy.HookimplMarker("tabench")


@hookspec
def tabench_commands(app: typer.Typer) -> None:
    """Add commands to the command line."""


@hookspec(firstresult=True)
def tabench_read_scenario(path: Path, factors: Mapping[str, object]) -> BaseScenario | None:
    """Read a user's file or folder, or return None if it is not in this plugin's format.

    `factors` are those in brackets after the path.
    """


@hookspec(firstresult=True)
def tabench_read_flows(
    path: Path, scenario: Scenario, selection: Selection
) -> FlowExport | Floats | None:
    """Read flows [link] from a user's file, or return None if it is not in this plugin's format."""


@hookspec(firstresult=True)
def tabench_reference_solver() -> TrafficAssignmentModel | None:
    """Return the model that solves `ue` and `so` where no solution is published."""


@hookspec
def tabench_checks() -> Iterable[object] | None:
    """Return further checks for `tabench validate`, each a `tabench_conformance.Check`."""


@hookspec
def tabench_manifest_fields() -> Mapping[str, object] | None:
    """Return fields to store under `plugins` in every manifest."""


@hookspec(firstresult=True)
def tabench_executor(scheduler: str | None, jobs: int, threads: int) -> Executor | None:
    """Return what carries out an experiment's runs, or None if `scheduler` is not this plugin's."""
