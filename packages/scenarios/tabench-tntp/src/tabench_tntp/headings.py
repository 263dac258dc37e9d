"""What the columns of a TNTP table are, from the heading above it."""

import re
from collections.abc import Sequence

from tabench import column_name

from tabench_tntp.text import TntpFile

_SPELLINGS = {
    "from_node": "init_node, init, from, tail, tail_node, a_node, from_node_id",
    "to_node": "term_node, term, to, head, head_node, b_node, to_node_id",
    "capacity": "total_capacity, cap",
    "length": "distance, len",
    "free_flow_time": "fftt, fft, ftime, fftime, freeflow_time, time, t0",
    "alpha": "b",
    "beta": "power",
    "speed": "speed_limit, ff_speed",
    "critical_speed": "",
    "toll": "tolls",
    "link_type": "type",
    "link_id": "",
    "flow": "volume, flows",
    "cost": "",
    "node": "node_id, nodeid, id",
    "x": "xcoord, x_coord, lon, longitude",
    "y": "ycoord, y_coord, lat, latitude",
}
_NAMES = {
    spelling: name
    for name, spellings in _SPELLINGS.items()
    for spelling in (name, *filter(None, spellings.split(", ")))
}
_SPACED = [name.replace("_", " +") for name in sorted(_NAMES, reverse=True) if "_" in name]
_PHRASES = re.compile(rf"(?i)\b({'|'.join(_SPACED)})\b")
_SEARCHED_LINES = 200


def heading(file: TntpFile, usual: Sequence[str], needed: int) -> list[str] | None:
    """Return the names of the columns, or None if nothing above the data looks like a heading.

    Among the first `needed` columns, one with an unknown name has its `usual` meaning, provided
    that every known name stands in its usual place.
    """
    original = file.tags.get("ORIGINAL HEADER", ("",))[0]
    names = _best(file.preamble()[-_SEARCHED_LINES:], usual) or _best([original], usual)
    if not names:
        return None
    leading = list(zip(names, usual[:needed], strict=False))
    if all(name == meant or name not in _SPELLINGS for name, meant in leading):
        names[: len(leading)] = [name if meant in names else meant for name, meant in leading]
    for name in names:
        if names.count(name) > 1:
            raise file.error(file.start, f"the heading above this row names {name} twice.")
    return names


def _best(lines: Sequence[str], usual: Sequence[str]) -> list[str] | None:
    """Return the names on the line that has most of the usual ones, unless it is mostly prose."""
    candidates = map(_split, reversed(lines))
    names = max(candidates, key=lambda names: len({*names} & {*usual}), default=[])
    known = len({*names} & {*usual})
    return names if known >= min(3, len(usual) - 1) and 3 * known >= len(names) else None


def _split(line: str) -> list[str]:
    if line.count(";") == 1:  # It ends the heading, as it ends a row.
        line = line.partition(";")[0]
    line = re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[~;]", " ", line[:2000]).strip()
    names = []
    for cell in line.split("\t"):
        words = _PHRASES.sub(lambda phrase: "_".join(phrase[0].split()), cell).split()
        parts = [_NAMES.get(name, name) for name in map(column_name, words) if name]
        # Between tabs, words that are not all columns themselves make one name.
        one = "\t" in line and not all(part in _SPELLINGS for part in parts)
        names += [column_name(cell)] if one else parts
    return names
