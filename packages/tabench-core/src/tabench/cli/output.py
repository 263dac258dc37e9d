"""Printing tables and JSON. Users' text is never read as markup or as terminal codes."""

import json
import shutil
from collections.abc import Iterable, Sequence
from itertools import groupby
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


def print_fitted(
    headings: Sequence[str],
    rows: Sequence[Sequence[object]],
    *,
    numbers: Sequence[str],
    keys: int,
    fold: str,
) -> None:
    """Print a table in parts, if it is wider than the terminal.

    Each part repeats the first `keys` columns, and the heading `fold` starts one.
    """
    from rich.cells import cell_len

    room = shutil.get_terminal_size(fallback=(10_000, 0)).columns + 2  # Two spaces part columns.
    cells = zip(headings, *rows, strict=True)
    widths = [2 + max(cell_len(printable(cell)) for cell in column) for column in cells]
    too_wide = sum(widths) > room
    if too_wide and keys > 1 and sum(widths[:keys]) > room / 2:
        for title, same in groupby(rows, key=lambda row: row[0]):  # A long first key is a title.
            print(f"\n{printable(title)}")
            rest = [row[1:] for row in same]
            print_fitted(headings[1:], rest, numbers=numbers, keys=keys - 1, fold=fold)
        return
    parts = [[*range(keys + 1)]]
    for column in range(keys + 1, len(headings)):
        full = sum(widths[c] for c in parts[-1]) + widths[column] > room
        if full or (too_wide and headings[column] == fold):
            parts.append([*range(keys)])
        parts[-1].append(column)
    for part in parts:
        print(end="" if part is parts[0] else "\n")
        some = [[row[c] for c in part] for row in rows]
        print_table([headings[c] for c in part], some, numbers=numbers)


def number(value: float | None) -> str | None:
    """Format a metric: large values in full, small ones with an exponent."""
    if value is None:
        return None
    if 1000 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.5g}" if abs(value) >= 1 or value == 0 else f"{value:.2e}"
