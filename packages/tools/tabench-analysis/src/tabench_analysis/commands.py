"""The command `tabench analyse`. Every command imports this module, so it imports little."""

import csv
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from tabench import InputError, hookimpl

if TYPE_CHECKING:
    from tabench_analysis.analysis import Analysis

Run = Annotated[Path, typer.Argument(help="A run folder, or a file of link flows.")]
Source = Annotated[
    str | None, typer.Option(metavar="NAME", help="The scenario, unless the run names it.")
]
Out = Annotated[Path | None, typer.Option(help="The CSV file; by default standard output.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]


@hookimpl
def tabench_commands(app: typer.Typer) -> None:
    """Add `analyse` and its three questions."""
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    for command in (skims, routes, select_link):
        group.command()(command)
    app.add_typer(
        group, name="analyse", help="Write a result's skims, routes or select-link flows."
    )


def skims(
    run: Run,
    used: Annotated[
        bool, typer.Option("--used", help="Average cost, time, length and toll over used routes.")
    ] = False,
    scenario: Source = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the least cost between every two zones."""
    from tabench_analysis import tables

    analysis = _open(run, scenario, out, overwrite, routed=used)
    if not used:
        return tables.write_csv(tables.skim_tables(analysis), out)
    network, weights = analysis.scenario.network, analysis.scenario.costs
    sums = {"cost": analysis.costs, "length": network.length, "toll": network.toll}
    means = {name: analysis.mean_skims(values) for name, values in sums.items()}
    fixed = weights.distance_weight * means["length"] + weights.toll_weight * means["toll"]
    cells = analysis.scenario.demand.interzonal.nonzero()[0]
    table = tables.pair_table(analysis, cells, **means, time=means["cost"] - fixed)
    return tables.write_csv([table], out)


def routes(
    run: Run,
    pair: Annotated[
        list[str] | None, typer.Option(metavar="O,D", help="Only this OD pair. Repeat it for more.")
    ] = None,
    compact: Annotated[
        bool, typer.Option("--compact", help="Few routes with the same link flows, not all.")
    ] = False,
    scenario: Source = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the routes and their flows."""
    from tabench_analysis import tables

    pairs = []
    for text in pair or []:
        if len(ends := _ids(text)) != 2:
            raise InputError(f"cannot read the pair '{text}'.", remedy="Write it like --pair 1,20.")
        pairs.append((ends[0], ends[1]))
    analysis = _open(run, scenario, out, overwrite, routed=True)
    found = analysis.routes(pairs or None, compact=compact)
    tables.write_csv(tables.route_tables(analysis, found), out)


def select_link(
    run: Run,
    link: Annotated[
        list[str], typer.Option(metavar="ID", help="A link id. Repeat it, or give a comma list.")
    ],
    every: Annotated[
        bool, typer.Option("--all", help="Only trips that use all the links, not any of them.")
    ] = False,
    by_link: Annotated[
        bool, typer.Option("--by-link", help="One row for each link, not for each OD pair.")
    ] = False,
    scenario: Source = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the trips that use chosen links."""
    from tabench_analysis import tables

    analysis = _open(run, scenario, out, overwrite, routed=True)
    links = [name for text in link for name in _ids(text)]
    selected = analysis.select_link(links, "all" if every else "any")
    if by_link:
        table = tables.link_table(analysis, selected.by_link)
    else:
        cells = selected.by_pair.nonzero()[0]
        table = tables.pair_table(analysis, cells, selected_flow=selected.by_pair)
    tables.write_csv([table], out)


def _ids(text: str) -> list[str]:
    """Split at commas. An id that holds one goes in double quotes."""
    return [name.strip() for row in csv.reader(text.splitlines()) for name in row if name.strip()]


def _open(
    run: Path, scenario: str | None, out: Path | None, overwrite: bool, *, routed: bool
) -> "Analysis":
    from tabench_analysis.analysis import Analysis

    if out and out.exists() and not (overwrite and out.is_file()):
        remedy = "Choose another name, or replace a file with --overwrite."
        raise InputError("this exists already.", file=out, remedy=remedy)
    analysis = Analysis.from_run(run, scenario)
    if routed and analysis.circulation.max() > 1e-6 * analysis.scenario.demand.interzonal_total:
        link = int(analysis.circulation.argmax())
        logging.getLogger("tabench").warning(
            "Flow that goes round in cycles belongs to no route, and is left out: most on %s, %g.",
            analysis.scenario.network.link_name(link),
            analysis.circulation[link],
        )
    return analysis
