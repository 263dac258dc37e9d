"""From stored runs to the folder of a report."""

import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure
from tabench import BaseScenario, InputError, atomic_path, load_scenario
from threadpoolctl import threadpool_limits

from tabench_report import citations, formats, stored, tables
from tabench_report.boards import Board, make_boards
from tabench_report.charts import make_charts
from tabench_report.details import detail_figures
from tabench_report.figures import chart_figures, encoded
from tabench_report.options import Options
from tabench_report.page import Picture, Section, render_document, render_page
from tabench_report.ranking import Ranking
from tabench_report.runs import Run, load_runs
from tabench_report.style import Look, looks, styled

Files = dict[str, bytes]

LISTING = ".written"  # Names the files of the last report, which the next may replace.
_WRITERS = {"csv": formats.to_csv, "md": formats.to_markdown, "tex": formats.to_latex}


def write_report(
    folder: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    options: Options | None = None,
    scenarios: Iterable[str | PathLike[str] | BaseScenario] = (),
) -> Path:
    """Write the report of an output folder, by default in its `report`, and return the page.

    `scenarios` are drawn first, and are needed only for maps of those that have no installed name.
    """
    runs, options = load_runs(Path(folder)), options or Options()
    models = sorted({run.model for run in runs})
    if options.reference not in (None, *models):
        cause = f"there are no runs of '{options.reference}'."
        raise InputError(cause, file=folder, remedy=f"It has: {', '.join(models)}.")
    given = [s if isinstance(s, BaseScenario) else load_scenario(s) for s in scenarios]
    for scenario in given:
        if all(scenario.hash != run.result["scenario_hash"] for run in runs):
            cause = f"no run was made on '{scenario.name}' as it is now."
            raise InputError(
                cause, file=folder, remedy="Give the scenario that was run, unchanged."
            )
    out = Path(folder, "report") if out is None else Path(out)
    return write_files(report_files(runs, options, given), out)


def report_files(
    runs: Sequence[Run],
    options: Options,
    scenarios: Sequence[BaseScenario] = (),
    appendix: Sequence[tables.Table] = (),
    preface: str = "",
) -> Files:
    """Return the contents of a report by path. They do not depend on the order of the runs."""
    pens, cited = looks(run.model for run in runs), citations.owed(runs)
    files: Files = {}
    with styled(), threadpool_limits(1):  # Threads slow down the bootstrap's small products.
        sections = [
            _section(f"{place}-{_slug(board.task)}-{_slug(board.track)}", board)
            for place, board in enumerate(make_boards(runs, options), 1)
        ]
        for section in sections:
            files |= _table_files(section) | _figure_files(section, pens, scenarios)
    reasons = tables.reason_table(runs)
    records = [stored.board_record(each.board, each.ranking, each.charts) for each in sections]
    context = {"title": options.title, "preface": preface, "appendix": appendix}
    texts = {
        "tables/runs.csv": formats.to_csv(tables.run_table(runs)),
        "tables/reasons.csv": formats.to_csv(reasons),
        "profiles.json": stored.profiles_json(records),
        "references.bib": citations.to_bibtex(cited),
        "report.tex": render_document(sections, options.title),
        "index.html": render_page(
            sections, pens, runs=runs, reasons=reasons, citations=cited, **context
        ),
    }
    return files | {path: _bytes(path, text) for path, text in texts.items()}


def write_files(files: Files, out: Path) -> Path:
    """Replace the last report in a folder, leave every other file alone, and return the page."""
    try:
        listing = out / LISTING
        earlier = set(listing.read_text("utf-8").splitlines()) if listing.exists() else set()
        earlier = {path for path in earlier if (out / path).resolve().is_relative_to(out.resolve())}
        if taken := [path for path in files if path not in earlier and (out / path).exists()]:
            cause = "this file would be replaced, and is not from an earlier report."
            raise InputError(cause, file=out / taken[0], remedy="Choose another folder with --out.")
        for path in earlier - set(files):
            (out / path).unlink(missing_ok=True)
        for path, data in {LISTING: "\n".join(files).encode(), **files}.items():
            with atomic_path(out / path) as draft:
                draft.write_bytes(data)
    except OSError as error:
        cause = f"the report cannot be written: {error.strerror or error}."
        raise InputError(cause, file=out, remedy="Choose another folder with --out.") from error
    return out / "index.html"


def _section(name: str, board: Board) -> Section:
    ranking = Ranking(board)
    best = [standing.model for standing in ranking.standings(board.axis, board.target)]
    order = list(dict.fromkeys([*best, *board.models]))
    return Section(name, board, ranking, make_charts(board, ranking), order)


def _table_files(section: Section) -> Files:
    board, view = section.board, (section.board.axis, section.board.target)
    made = {
        "ranking": tables.ranking_table(board, section.ranking, *view),
        "scores": tables.score_table(board, section.order),
        "solve-times": tables.time_table(board, section.order, *view),
        "terms": tables.scenario_table(board),
    }
    section.tables = {f"tables/{section.name}-{name}": table for name, table in made.items()}
    return {
        f"{path}.{suffix}": _bytes(f".{suffix}", write(table))
        for path, table in section.tables.items()
        for suffix, write in _WRITERS.items()
    }


def _figure_files(
    section: Section, pens: Mapping[str, Look], scenarios: Sequence[BaseScenario]
) -> Files:
    files: Files = {}

    def add(name: str, title: str, caption: str, figure: Figure, *, shown: bool) -> None:
        path, encodings = f"figures/{section.name}-{name}", encoded(figure)
        files.update({f"{path}.{suffix}": data for suffix, data in encodings.items()})
        section.pictures.append(Picture(path, title, caption, encodings["png"] if shown else None))

    for chart, figure in chart_figures(section.board, section.charts, pens):
        title = chart.kind.replace("-", " ").capitalize() if chart.scenario else chart.title
        goal = f"The target is {tables.number(chart.target)}." if chart.target else ""
        add(chart.kind, title, f"{chart.caption} {goal}".strip(), figure, shown=False)
    details = detail_figures(section.board, scenarios, pens, section.notes)
    for place, (scenario, caption, figure) in enumerate(details, 1):
        add(f"{place}-{_slug(scenario)}", scenario, caption, figure, shown=True)
    return files


def _bytes(path: str, text: str) -> bytes:
    # Spreadsheets read UTF-8 only after a byte-order mark.
    return text.encode("utf-8-sig" if path.endswith(".csv") else "utf-8", "backslashreplace")


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:40] or "x"
