"""The link table: which rows are open, in which directions, and under which ids."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tabench import REVERSE_SUFFIX, Bools, Floats, Ids, InputError, Ints, Table, check_size, shown

from tabench_gmns import uses
from tabench_gmns.link_costs import link_values
from tabench_gmns.settings import Factors
from tabench_gmns.tables import (
    amounts,
    as_ids,
    filled,
    heading,
    id_column,
    open_table,
    plain_id,
    some_rows,
    texts,
    truths,
)

FROM = ("from_node_id", "from_node", "a_node", "init_node", "from", "a")
TO = ("to_node_id", "to_node", "b_node", "term_node", "to", "b")
ATTRIBUTES = ("facility_type", "link_type")


@dataclass(frozen=True)
class Links:
    """A link table, and the directed links that it gives."""

    table: Table
    names: list[str]  # [row] The user's ids.
    row: Ints  # [link] -> row. A two-way row gives two links, and a closed one none.
    backward: Bools  # [link] Whether it runs from the row's to-node.
    ids: Ids  # [link]
    values: dict[str, Floats]  # name -> [link]
    attributes: dict[str, Ids]  # name -> [link]

    @property
    def ends(self) -> tuple[str, str]:
        """The headings of the from-nodes and the to-nodes."""
        return str(heading(self.table, *FROM)), str(heading(self.table, *TO))


def read_links(path: Path, given: Factors, admitted: set[str], types: Path | None) -> Links:
    """Read the links that admit one of these names of uses."""
    table = open_table(path, FROM, TO)
    with table.located():
        check_size(1, len(table.lines), 1)
        key = heading(table, "link_id", "link", "id")
        names = id_column(table, key) if key else [*map(str, range(1, len(table.lines) + 1))]
        is_open = _open_rows(table, given, admitted)
        roads = some_rows(table, is_open)
        values = link_values(roads, given, types)
        forward, back = _directions(roads, given)
        usable = values["capacity"] > 0
        if not usable.all() and (given.zero_capacity == "refuse" or not usable.any()):
            raise roads.error(
                int(usable.argmin()),
                f"this link is open to {given.use}, but its capacity or its lanes are 0.",
                "Correct it, or leave out all such links: [zero_capacity=close].",
            )
        place, backward = np.nonzero(np.column_stack([forward, back]) & usable[:, None])
        row, second = np.flatnonzero(is_open)[place], (backward & forward[place]).tolist()
        ids = as_ids(
            [names[r] + REVERSE_SUFFIX * s for r, s in zip(row.tolist(), second, strict=True)]
        )
        kept = {name: texts(roads, name) for name in ATTRIBUTES if name in roads.columns}
        attributes = {name: as_ids([x[:200] for x in kept[name]])[place] for name in kept}
    values = {name: column[place] for name, column in values.items()}
    return Links(table, names, row, backward.astype(np.bool_), ids, values, attributes)


def _open_rows(table: Table, given: Factors, admitted: set[str]) -> Bools:
    is_open = uses.allowed(table, admitted)
    if not is_open.any():
        found = sorted(set().union(*map(uses.listed, set(uses.use_cells(table)))))
        raise InputError(
            f"no link allows the use {shown(given.use)}.",
            remedy=f"Choose one of {', '.join(map(shown, found[:10]))} in brackets: [use=NAME].",
        )
    return is_open


def _directions(table: Table, given: Factors) -> tuple[Bools, Bools]:
    """Return [row] whether traffic may go from the from-node, and whether from the to-node."""
    default = given.directed
    flag = heading(table, "dir_flag", "direction")
    if default == "dir_flag":
        flags = filled(amounts(table, flag or "", signed=True), 1.0)
        if (wrong := ~np.isin(flags, (1, 0, -1))).any():
            raise table.error(int(wrong.argmax()), f"{flag} must be 1, 0 or -1.")
        return flags >= 0, flags <= 0
    if "directed" in table.columns:
        directed = filled(truths(table, "directed"), default)
        cause = "directed is empty, so this link could be one-way or two-way."
        remedy = "Fill it in, or say what a blank means: [directed=true] or [directed=false]."
    else:
        cells = texts(table, flag or "")
        one_way = {cell for cell in set(cells) if plain_id(cell) in ("", "1")}
        directed = np.where([cell in one_way for cell in cells], 1.0, np.nan)
        directed = directed if default is None else np.full(directed.size, float(default))
        cause = f"{flag} is not 1, which may be the direction of travel or only of the drawing."
        remedy = (
            "Give [directed=dir_flag] if 0 is two-way and -1 runs backwards, or [directed=true] "
            "if every link runs from its from-node."
        )
    if np.isnan(directed).any():
        raise table.error(int(np.isnan(directed).argmax()), cause, remedy)
    return np.ones(directed.size, np.bool_), directed == 0
