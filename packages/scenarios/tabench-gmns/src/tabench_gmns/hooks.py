"""Users' GMNS folders as scenarios, and `tabench convert`. Every command imports this module."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from tabench import hookimpl, printable

if TYPE_CHECKING:
    from tabench import Scenario


class Format(StrEnum):
    """What `convert` writes."""

    GMNS = "gmns"
    TNTP = "tntp"


@hookimpl(tryfirst=True)
def tabench_read_scenario(path: Path, factors: Mapping[str, object]) -> "Scenario | None":
    """Read a folder that holds a link table, or the link table itself."""
    from tabench_gmns.discovery import is_ours

    if not is_ours(path, factors):
        return None
    from tabench_gmns.folder import read_scenario

    return read_scenario(path, factors)


@hookimpl
def tabench_commands(app: typer.Typer) -> None:
    """Add `convert`."""
    app.command()(convert)


def convert(
    scenario: Annotated[str, typer.Argument(help="A name, a card or a folder, with any factors.")],
    out: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    to: Annotated[Format, typer.Option(case_sensitive=False, help="The format to write.")],
    omx: Annotated[bool, typer.Option("--omx", help="GMNS: write the trips as OMX.")] = False,
    renumber: Annotated[
        bool,
        typer.Option("--renumber", help="TNTP: give it TNTP's ids, and write turns as links."),
    ] = False,
) -> None:
    """Write a scenario as GMNS or TNTP files."""
    from tabench_gmns import conversion

    for path in conversion.convert(scenario, out, to.value, omx=omx, renumber=renumber):
        print(printable(str(path)))
