"""The command `new`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from tabench import hookimpl

from tabench_templates.generate import GROUPS, generate


@hookimpl
def tabench_commands(app: typer.Typer) -> None:
    """Add `new`."""
    app.command("new")(new)


def new(
    name: Annotated[str, typer.Argument(help="The plugin's name, such as my-model.")],
    kind: Annotated[str, typer.Option(help=f"One of: {', '.join(GROUPS)}.")] = "model",
    out: Annotated[Path, typer.Option(help="The folder to write tabench-NAME in.")] = Path(),
) -> None:
    """Start a plugin from a template that works as it is."""
    folder = generate(name, kind.lower(), out.expanduser())
    print(f"Wrote {folder}. Its README says what to change. To try it:")
    print(f"  pip install -e {shlex.quote(str(folder.absolute()))}")
    print(f"  tabench validate {folder.name}")
