"""The `tabench` command."""

import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import Annotated

import typer

from tabench import plugins, registry
from tabench.cli import catalogue, certifying, running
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
    app.command("certify")(certifying.certify)
    app.command("list")(catalogue.list_plugins)
    app.command("describe")(catalogue.describe)
    app.command("fetch")(catalogue.fetch)
    _add_plugin_commands(app)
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


def _add_plugin_commands(app: typer.Typer) -> None:
    """Give each plugin an app of its own, so that it can neither break nor replace a command."""
    taken = {command.name for command in app.registered_commands}
    for hook in reversed(plugins.hooks().hook.tabench_commands.get_hookimpls()):
        own = typer.Typer(add_completion=False, rich_markup_mode=None)
        try:
            with redirect_stdout(sys.stderr):
                hook.function(*(own for _ in hook.argnames))
            names = set(typer.main.get_group(own).commands)  # This reads every signature.
            if names & taken:
                raise ValueError(f"the command '{min(names & taken)}' already exists.")
        except (Exception, SystemExit) as error:
            cause = plugins.described(error)
            plugins.report(f"the commands of {hook.plugin_name} are left out: {cause}")
            continue
        taken |= names
        app.registered_commands += own.registered_commands
        app.registered_groups += own.registered_groups
    anything = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
    for name, distribution in registry.known_names("commands").items():
        if name not in taken:
            app.command(name, hidden=True, context_settings=anything)(_absent(name, distribution))


def _absent(name: str, distribution: str) -> Callable[[], None]:
    def explain() -> None:
        remedy = plugins.how_to_install(distribution)
        raise InputError(f"the command '{name}' is not installed.", remedy=remedy)

    return explain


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
