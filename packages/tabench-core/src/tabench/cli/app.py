"""The `tabench` command."""

import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from tabench import plugins
from tabench.cli import catalogue, running
from tabench.errors import InputError


def build_app() -> typer.Typer:
    """Return the command line, with the commands that plugins add."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Brackets hold factors here, not markup.
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_options)
    app.command("run")(running.run)
    app.command("certify")(running.certify)
    app.command("list")(catalogue.list_plugins)
    app.command("describe")(catalogue.describe)
    app.command("fetch")(catalogue.fetch)
    plugins.hooks().hook.tabench_commands(app=app)
    return app


def main() -> None:
    """Run the command line. Exit status: 0 done, 1 a run or check failed, 2 bad input."""
    log = logging.getLogger("tabench")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        build_app()(prog_name="tabench")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


class _Notices(logging.Handler):
    """Writes to the standard error of the moment, which a progress bar takes over."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tabench {version('tabench-core')}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Compare traffic assignment models on the same networks, data and budgets."""
