"""Which links and turns are open to the vehicles that are assigned."""

import re
from pathlib import Path

import numpy as np
from tabench import Bools, Table

from tabench_gmns.discovery import only
from tabench_gmns.tables import label, open_table, texts

_CARS = {"auto", "car", "sov"}


def names_of(use: str, folder: Path) -> set[str]:
    """Return the names that admit a use: its own, `all`, and those of the groups that hold it."""
    waiting = ["all", *(_CARS if use.lower() in _CARS else [use.lower()])]
    groups: dict[str, list[str]] = {}  # By member.
    if path := only(folder, "use_groups"):
        table = open_table(path, ["use_group"], ["uses"])
        for group, uses in zip(table.columns["use_group"], table.columns["uses"], strict=True):
            for member in listed(uses):
                groups.setdefault(member, []).append(group.lower())
    names = set()
    while waiting:
        names.add(name := waiting.pop())
        waiting += groups.pop(name, [])
    return names


def listed(cell: str) -> set[str]:
    """Return the uses in a cell such as `WALK, BIKE` or `walk;bike`."""
    return {label(use) for use in re.split(r"[,;|]", cell)} - {""}


def use_cells(table: Table) -> list[str]:
    """Return [row] the allowed uses. Shapefiles cut the heading to ten letters."""
    return list(texts(table, "allowed_uses", "allowed_use", "allowed_us"))


def allowed(table: Table, names: set[str]) -> Bools:
    """Return [row] whether the row admits one of the names. A blank admits all."""
    cells = use_cells(table)
    admits = {cell: not cell or bool(listed(cell) & names) for cell in set(cells)}
    return np.array([admits[cell] for cell in cells], np.bool_)
