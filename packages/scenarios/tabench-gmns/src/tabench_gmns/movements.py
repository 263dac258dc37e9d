"""movement.csv: the turns that routes may make, and what each costs."""

from pathlib import Path

import numpy as np
from tabench import Bools, Floats, InputError, Ints, Network, Table, Turns, check_size, shown

from tabench_gmns import uses
from tabench_gmns.links import Links
from tabench_gmns.settings import Factors
from tabench_gmns.tables import Index, amounts, filled, open_table, texts
from tabench_gmns.units import needed_size

_BANS = {"prohibited", "banned", "ban", "forbidden"}


def read_turns(
    path: Path,
    roads: Network,
    links: Links,
    rows: tuple[Ints, Ints],
    given: Factors,
    admitted: set[str],
) -> Turns:
    """Return the turn rules. `rows` has the from-node and the to-node [row of the link table]."""
    table = open_table(path, ["node_id"], ["ib_link_id"], ["ob_link_id"])
    node = Index(roads.node_ids.astype(str).tolist()).column(table, "node_id", "the node table")
    index = Index(links.names)
    before, after = (
        _directed(table, name, index, links, node, rows, ends)
        for name, ends in (("ib_link_id", roads.head), ("ob_link_id", roads.tail))
    )
    with table.located():
        penalty = _penalties(table, given)
    exists = (before >= 0) & (after >= 0)
    listed = before * roads.n_links + after
    usable = exists & uses.allowed(table, admitted)

    # Rows for several lanes make one turn, at the least of their penalties.
    keys: Ints
    keys, turn = np.unique(listed[exists], return_inverse=True)
    costs = np.full(keys.size, np.inf)
    np.minimum.at(costs, turn, np.where(usable, penalty, np.inf)[exists])
    ruled = np.zeros(roads.n_nodes, np.bool_)
    ruled[node[exists]] = True  # Rows for footways alone say nothing about cars.
    if given.turns is None:
        _refuse_exceptions(table, roads, ruled, keys, np.isinf(penalty) & exists)
    if given.turns == "exceptions":
        every = _every_turn(roads, ruled)
        free = np.zeros(every.size)
        free[np.searchsorted(every, keys)] = costs
        keys, costs = every, free
    from_link, to_link = np.divmod(keys, roads.n_links)
    return Turns(ruled, from_link, to_link, costs).where(np.isfinite(costs))


def _directed(
    table: Table,
    name: str,
    index: Index,
    links: Links,
    node: Ints,
    rows: tuple[Ints, Ints],
    ends: Ints,
) -> Ints:
    """Return [movement] the direction of the named link that has this end at the node, or -1."""
    row = index.column(table, name, links.table.path.name)
    first, stop = (np.searchsorted(links.row, row, side) for side in ("left", "right"))
    link = np.full(row.size, -1)
    for candidate in (stop - 1, first):
        fits = (stop > first) & (ends[candidate.clip(0, ends.size - 1)] == node)
        link[fits] = candidate[fits]
    touches = (rows[0][row] == node) | (rows[1][row] == node)
    if (wrong := np.where(stop > first, link < 0, ~touches)).any():
        at = int(wrong.argmax())
        verb = "lead to" if name == "ib_link_id" else "leave"
        raise table.error(
            at,
            f"{name} {shown(links.names[row[at]])} does not {verb} node "
            f"{shown(table.columns['node_id'][at])}.",
            "Correct this row, or leave out all movements: [turns=ignore].",
        )
    return link


def _penalties(table: Table, given: Factors) -> Floats:
    """Return [movement] the penalty in the unit of the link times; infinite for a ban."""
    cells = texts(table, "penalty")
    words = [cell.lower() in _BANS for cell in cells]
    numbers = ["inf" if word else cell for word, cell in zip(words, cells, strict=True)]
    spelled = Table(table.path, {**table.columns, "penalty": numbers}, table.lines)
    penalty = filled(amounts(spelled, "penalty", endless=True), 0.0)
    penalty[[cell.lower() in _BANS for cell in texts(table, "type")]] = np.inf
    if given.penalty_unit == given.time_unit or not penalty[np.isfinite(penalty)].any():
        return penalty
    seconds = penalty * needed_size("time", given.penalty_unit, "penalty_unit")
    return seconds / needed_size("time", given.time_unit or "min", "time_unit")


def _ways(roads: Network, ruled: Bools) -> Ints:
    """Return [link] how many links leave its end, if that is ruled."""
    return (np.bincount(roads.tail, minlength=roads.n_nodes) * ruled)[roads.head]


def _every_turn(roads: Network, ruled: Bools) -> Ints:
    """Return from_link * links + to_link of all turns at the ruled nodes, in rising order."""
    ways, by_tail = _ways(roads, ruled), np.argsort(roads.tail, kind="stable")
    check_size(1, roads.n_links + int(ways.sum()), 1)
    before = np.repeat(np.arange(roads.n_links), ways)
    first = np.searchsorted(roads.tail[by_tail], roads.head) - (np.cumsum(ways) - ways)
    return before * roads.n_links + by_tail[first[before] + np.arange(before.size)]


def _refuse_exceptions(table: Table, roads: Network, ruled: Bools, keys: Ints, bans: Bools) -> None:
    """GMNS lists the permitted turns. A file that spells out bans may list only exceptions."""
    if bans.any() and keys.size < _ways(roads, ruled).sum():
        raise InputError(
            "this row bans a turn, so turns with no row could be either banned or free.",
            remedy="Add [turns=exceptions] after the path if they are free, or else "
            "[turns=listed].",
            file=table.path,
            line=table.lines[int(bans.argmax())],
        )
