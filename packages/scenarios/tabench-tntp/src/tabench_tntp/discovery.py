"""Which of a user's files are the network, the trips and the nodes."""

import re
from pathlib import Path

from tabench import column_name

_ROLES = {
    "net": "net",
    "network": "net",
    "trips": "trips",
    "trip": "trips",
    "od": "trips",
    "demand": "trips",
    "node": "nodes",
    "nodes": "nodes",
    "flow": "flows",
    "flows": "flows",
}
_SUFFIXES = (".tntp", ".tntp.zip")
_OTHER_SUFFIXES = (".txt", ".dat")  # Other programs' names for TNTP files, and for much else.


def is_tntp(path: Path) -> bool:
    """Return whether a file is named as TNTP or starts with its tags."""
    return path.name.lower().endswith(_SUFFIXES) or b"<number of" in _start(path)


def is_csv(path: Path) -> bool:
    """Return whether a spreadsheet has saved a flow file again, with commas or quotes."""
    return re.search(rb'(?:from|tail) *[,"]\s*[,;]?\s*"?(?:to|head)', _start(path)) is not None


def files_by_role(folder: Path) -> dict[str, list[Path]]:
    """Return a folder's `net`, `trips` and `nodes` files: by name, or else by content."""
    found: dict[str, list[Path]] = {"net": [], "trips": [], "nodes": []}
    for path in sorted(folder.glob("[!.]*")):
        if not path.name.lower().endswith(_SUFFIXES + _OTHER_SUFFIXES) or not path.is_file():
            continue
        unpacked = path.suffix.lower() == ".zip" and path.with_suffix("").exists()
        role = name_parts(path)[1] or _role_by_content(path)
        if role in found and not unpacked and (role == "nodes" or is_tntp(path)):
            found[role].append(path)
    return found


def name_parts(path: Path) -> tuple[str, str | None]:
    """Return the words before the last one that gives a role, and that role."""
    words = column_name(path.stem).split("_")
    for index in reversed(range(len(words))):
        if words[index] in _ROLES:
            return "_".join(words[:index]), _ROLES[words[index]]
    return "_".join(words), None


def _role_by_content(path: Path) -> str | None:
    start = _start(path)
    if re.search(rb"(?:^|[\r\n])[ \t]*origin[ \t]+\d", start):
        return "trips"
    return "net" if re.search(rb"<number of links>\s*\d", start) else None


def _start(path: Path) -> bytes:
    try:
        if not path.is_file():  # A pipe can be read only once.
            return b""
        with path.open("rb") as stream:
            return stream.read(1 << 14).lower()
    except OSError:
        return b""
