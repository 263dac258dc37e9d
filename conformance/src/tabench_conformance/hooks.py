"""The command `tabench validate`. Every command imports this module, so it imports little."""

from typing import Annotated

import typer
from tabench import hookimpl


@hookimpl
def tabench_commands(app: typer.Typer) -> None:
    """Add `validate`."""
    app.command("validate")(validate)


def validate(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME_OR_DISTRIBUTION]", help="By default, everything installed."),
    ] = None,
    fetch: Annotated[
        bool, typer.Option("--fetch", help="Download the data of scenarios that were not named.")
    ] = False,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="When one step counts as hung; by default 120."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only JSON on standard output.")
    ] = False,
) -> None:
    """Check that plugins keep their contracts."""
    from tabench_conformance.command import run_command

    raise typer.Exit(run_command(name, fetch=fetch, timeout=timeout, as_json=as_json))
