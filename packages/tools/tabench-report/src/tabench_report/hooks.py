"""The commands `report` and `leaderboard`. Every command imports this, so it imports little."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from tabench import hookimpl

import tabench_report

SUBMISSIONS = Path("registry/submissions")

_Submissions = Annotated[
    Path, typer.Argument(metavar="[FOLDER]", help="A submission, or a folder of them.")
]
_Suite = Annotated[
    str | None, typer.Option(help="Hold every submission to this suite, whichever it names.")
]


@hookimpl
def tabench_commands(app: typer.Typer) -> None:
    """Add `report` and `leaderboard`."""
    app.command("report")(report)
    board = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    board.command("check")(check)
    board.command("build")(build)
    app.add_typer(board, name="leaderboard", help="Check submissions, and build their site.")


@hookimpl(optionalhook=True)
def tabench_report_figures(task: str, scenario: Any, manifests: Any, colours: Any) -> Any:
    """Draw the maps of a road scenario, by the route that any plugin takes."""
    from tabench_report.road_figures import road_figures

    return road_figures(task, scenario, manifests, colours)


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `tabench run --out` wrote.")],
    out: Annotated[Path | None, typer.Option(help="By default, DIR/report.")] = None,
    axis: Annotated[
        str | None,
        typer.Option(help="sp_calls, iterations, engine_evals, calibrated_time or wall_seconds."),
    ] = None,
    target: Annotated[float | None, typer.Option(help="The score that counts as solved.")] = None,
    beta: Annotated[float, typer.Option(help="The level of the quantile profile.")] = 0.5,
    reference: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The zero of the difference profile.")
    ] = None,
    scenario: Annotated[
        list[str] | None, typer.Option(help="A scenario to map, such as your own folder or card.")
    ] = None,
    details: Annotated[
        int, typer.Option(help="How many scenarios of each table get figure files and maps.")
    ] = 8,
    title: Annotated[str, typer.Option(help="The page's heading.")] = "TABenchmark report",
) -> None:
    """Write a page, figures, tables and citations from stored results."""
    options = tabench_report.Options(
        axis=axis, target=target, beta=beta, reference=reference, details=details, title=title
    )
    page = tabench_report.write_report(folder, out, options=options, scenarios=scenario or ())
    print(f"The report is {page}")


def check(
    folder: _Submissions = SUBMISSIONS,
    suite: _Suite = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print only JSON on standard output.")
    ] = False,
) -> None:
    """Certify submissions again, and say why any is rejected."""
    from tabench_report.leaderboard.check import summary

    verdicts = tabench_report.check_submissions(folder, suite)
    if as_json:
        print(json.dumps([verdict.record() for verdict in verdicts], indent=2))
    else:
        print(summary(verdicts))
    raise typer.Exit(int(any(verdict.reasons for verdict in verdicts)))


def build(
    folder: _Submissions = SUBMISSIONS,
    out: Annotated[Path, typer.Option(help="Where the site goes.")] = Path("site"),
    suite: _Suite = None,
) -> None:
    """Check submissions, and write the static site of those that pass."""
    from tabench_report.leaderboard.check import summary

    verdicts = tabench_report.build_leaderboard(folder, out, suite)
    print(f"{summary(verdicts)}\nThe site is {out / 'index.html'}")
    raise typer.Exit(int(any(verdict.reasons for verdict in verdicts)))
