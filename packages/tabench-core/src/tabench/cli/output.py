"""Printing tables and JSON. Users' text is never read as markup or as terminal codes."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]


def print_json(value: object) -> None:
    """Print strict JSON."""
    print(json.dumps(value, indent=2, allow_nan=False))


def printable(value: object) -> str:
    """Return a value as one line of text; `None` is a dash."""
    if value is None:
        return "-"
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, numbers: Sequence[str] = ()
) -> None:
    """Print rows under headings, never cut short. The columns in `numbers` align right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in headings:
        table.add_column(Text(heading), justify="right" if heading in numbers else "left")
    for row in rows:
        table.add_row(*(Text(printable(value)) for value in row))
    Console(width=10_000).print(table)


def number(value: float | None) -> str | None:
    """Format a metric: large values in full, small ones with an exponent."""
    if value is None:
        return None
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.5g}" if abs(value) >= 1 or value == 0 else f"{value:.2e}"
