"""Route sets as the literature on network design lists them: a title, a count, and the routes."""

import difflib
import re
from pathlib import Path

from tabench import InputError, Table, read_bytes, shown

_ROUTE = re.compile(r"\d+(\s*-\s*\d+)+")


def read_route_set(path: Path, chosen: str | int | None) -> Table:
    """Return the set of this title or position, with its lines numbered from 1."""
    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    rows = [(number, row.strip()) for number, row in enumerate(text.splitlines(), 1) if row.strip()]
    # A set begins with the row above its count.
    starts = [index - 1 for index, (_, row) in enumerate(rows) if index and row.isdecimal()]
    if not starts or not any(_ROUTE.fullmatch(row) for _, row in rows):
        raise InputError(
            "no line has the headings line, from, to, time, or the headings line, stops.", file=path
        )
    titles = [rows[start][1] for start in starts]
    found = [
        index
        for index, title in enumerate(titles)
        if chosen in (None, index + 1) or str(chosen).casefold() == title.casefold()
    ]
    if len(found) != 1:
        [nearest] = difflib.get_close_matches(str(chosen), titles, n=1) or titles[:1]
        raise InputError(
            f"this file has {len(titles)} route sets"
            + ("." if chosen is None else f", and {len(found)} are {shown(str(chosen))}."),
            remedy="Choose one by position or title: "
            f'[route_set={titles.index(nearest) + 1}] or [route_set="{nearest[:80]}"].',
            file=path,
        )
    _, (line, count), *routes = rows[starts[found[0]] : [*starts, len(rows)][found[0] + 1]]
    if str(len(routes)) != count:
        raise InputError(
            f"this set should have {count[:20]} routes, but has {len(routes)}.",
            file=path,
            line=line,
        )
    columns = {
        "line": [str(number + 1) for number in range(len(routes))],
        "stops": [route for _, route in routes],
    }
    return Table(path, columns, [number for number, _ in routes])
