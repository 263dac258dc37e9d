"""The command `certify`, and its readable report."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from tabench.cli.output import JsonFlag, number, print_json, print_table, printable
from tabench.cli.running import option, split_names, stdout_to_stderr
from tabench.errors import InputError

WIDTH = 80

Run = dict[str, Any]


def certify(
    flows: Annotated[
        Path, typer.Argument(help="A file of link flows, a run folder, or a folder of runs.")
    ],
    scenario: Annotated[
        list[str] | None,
        option("A name, YAML card or folder; by default a run's own.", metavar="NAME"),
    ] = None,
    task: Annotated[
        str | None, option("The task to score; by default a run's own, or ue.", metavar="NAME")
    ] = None,
    column: Annotated[
        list[str] | None, option("The column of flows, if there are several.", metavar="HEADING")
    ] = None,
    where: Annotated[
        list[str] | None,
        option("Keep only these rows, such as one period's. Repeatable.", metavar="HEADING=VALUE"),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say how converged flows from any software are, or check stored runs again."""
    from tabench.harness import certify as scoring

    scenarios, one_run = split_names(scenario), (flows / "manifest.json").is_file()
    many = not one_run and any(flows.glob("*/manifest.json"))
    if many and (task or column or where):
        raise InputError("--task, --column and --where need one file or one run.", file=flows)
    if len(scenarios) > 1 and not many:
        raise InputError("give the one scenario that these flows are for, with --scenario.")
    heading, rows = _one_column(column or []), _conditions(where or [])
    with stdout_to_stderr():
        if many:
            results = scoring.recertify(flows, scenarios)
        else:
            named = scenarios[0] if scenarios else None
            results = [scoring.certify(named, flows, task, column=heading, where=rows)]
    if not results:
        raise InputError("no run here has stored an output.", file=flows)
    if as_json:
        print_json(results if many else results[0])
    elif many:
        _print_recertified(results)
    else:
        print("\n\n".join(filter(None, map("\n".join, _sections(results[0])))))
    if any((r["reason"] and r["status"] == "ok") or r.get("differences") for r in results):
        raise typer.Exit(1)


def _one_column(given: Sequence[str]) -> str | None:
    if len(given) > 1:
        raise InputError(
            "--column takes one column; several are never added up.",
            remedy="Export their total, in car units, before it is rounded.",
        )
    return given[0] if given else None


def _conditions(given: Sequence[str]) -> dict[str, str]:
    conditions: dict[str, str] = {}
    for text in given:
        heading, equals, value = text.partition("=")
        if not equals or heading in conditions:
            raise InputError(
                f"cannot take --where {printable(text)}.",
                remedy="Give one value for each heading, as in --where time_period=AM.",
            )
        conditions[heading] = value
    return conditions


def _sections(result: Run) -> Iterator[list[str]]:
    diagnosis = result.get("diagnosis") or {}
    plain = f"Refused: {result['reason']}" if result["evidence"] == "infeasible" else "Scored."
    yield _wrapped(diagnosis.get("verdict", plain))
    if result["reason"] and result["reason"] not in diagnosis.get("verdict", plain):
        state = "Refused" if result["status"] == "ok" else f"The run's status is {result['status']}"
        yield _wrapped(f"{state}: {result['reason']}")
    for warning in diagnosis.get("warnings", ()):
        yield _wrapped(warning, "Warning: ", "  ")
    notes = {
        "scored": f"{result['model']} on {result['scenario']}, task {result['task']}",
        "evidence": result["evidence"],
        **diagnosis.get("notes", {}),
    }
    if "differences" in result:
        notes["stored"] = f"The stored result {_agreement(result)}."
    margin = max(map(len, notes)) + 2
    yield [
        line
        for topic, note in notes.items()
        for line in _wrapped(note, topic.ljust(margin), " " * margin)
    ]
    yield _aligned([[k, number(v)] for k, v in result["metrics"].items() if v is not None], "")
    for listing in diagnosis.get("listings", {}).values():
        if rows := listing["rows"]:
            yield [*_wrapped(f"{listing['caption']}:"), *_listed(rows)]
        else:
            yield _wrapped(f"{listing['caption']}: none.")


def _wrapped(text: object, first: str = "", later: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_on_hyphens=False,
    )


def _listed(rows: Sequence[Mapping[str, object]]) -> list[str]:
    """Return a table, or a paragraph for each row where long ids make a table too wide."""
    cells = [[_cell(value) for value in row.values()] for row in rows]
    table = _aligned([list(rows[0]), *cells], "  ")
    if max(map(len, table)) <= WIDTH:
        return table
    texts = (", ".join(map(" ".join, zip(rows[0], row, strict=True))) for row in cells)
    return [line for text in texts for line in _wrapped(text, "  - ", "    ")]


def _cell(value: object) -> str:
    return f"{value:,.6g}" if isinstance(value, float) else printable(value)


def _aligned(rows: Sequence[Sequence[object]], indent: str) -> list[str]:
    """Align the first column left, and the others right."""
    cells = [[*map(printable, row)] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        indent + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in cells
    ]


def _print_recertified(results: list[Run]) -> None:
    rows = [
        [run["run"], run["evidence"], number(run["metrics"][run["ranking"]]), _agreement(run)]
        for run in results
    ]
    print_table(["run", "evidence", "score", "stored result"], rows, numbers=["score"])


def _agreement(run: Run) -> str:
    return f"differs in {', '.join(run['differences'])}" if run["differences"] else "agrees"
