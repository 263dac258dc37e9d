"""From a table that assignment software exports to flows on a network's links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from tabench.arrays import Bools, Floats, Ints
from tabench.contracts.diagnosis import Selection
from tabench.delimited import Table, column_name, shown
from tabench.errors import InputError, RowError
from tabench.road.matching import BY_ID, Matched, locate_links, require_distinct, ways_back
from tabench.road.network import Network
from tabench.road.two_way import reverse_links
from tabench.static.flow_columns import (
    Quantity,
    flow_quantities,
    key_columns,
    listed,
    named_quantity,
    time_quantities,
)

_EMPTY = frozenset(("", "-", "--", "nan", "NaN", "NAN", "NA", "null", "NULL", "Null", "None"))
_PERIODS = ("time_period", "timeperiod", "period", "time_of_day", "tod", "time_interval")


@dataclass(frozen=True, eq=False)
class FlowExport:
    """What a user's file says about each link of `network.roads`."""

    flows: Floats  # [link] 0 where the file has none.
    given: Bools  # [link] Whether the file has a flow for it.
    column: str = "flow"
    matched_by: str = BY_ID
    times: Mapping[str, Floats] = field(default_factory=dict)  # heading -> [link]; NaN if absent.
    last_line: int | None = None

    def complete(self, network: Network) -> Floats:
        """Return the flows, or raise `InputError` if a link has none."""
        if not self.given.all():
            raise InputError(
                f"the table ends with {self.given.sum():,} of the network's {self.given.size:,} "
                f"links; the first missing is {network.link_name(int(self.given.argmin()))}.",
                remedy="Give every link a row, with 0 where it is unused.",
                line=self.last_line,
            )
        return self.flows


def table_flows(table: Table, network: Network, selection: Selection | None = None) -> FlowExport:
    """Read the flows of a table whose rows name links, by id or by their nodes."""
    network, selection = network.roads, selection or Selection()
    with table.located():
        table = _chosen_rows(table, selection.where)
    with table.located():
        if not table.lines:
            raise InputError(f"the table has 0 of the network's {network.n_links:,} links.")
        quantity = _chosen_flows(table, selection.column)
        ids, ends = key_columns(table.columns)
        keys = [table.columns[name] if name else None for name in (ids, *(ends or (None, None)))]
        _require_one_period(table, [key for key in keys if key is not None])
        matched = locate_links(network, *keys)
        require_distinct(network, matched.links)
        if quantity.ba is None:
            values, links = table.numbers(quantity.ab), matched.links
            if not ends:
                _require_directions(network, links, quantity)
        else:
            values = _values(table, quantity)
            links = _both_ways(network, matched, values)
        _require_told_apart(network, matched, values)
    flows, given = _spread(network, links, values, 0.0), np.zeros(network.n_links, np.bool_)
    given[links[links >= 0]] = True
    times = {}
    for time in time_quantities(table.columns, quantity):
        try:
            times[str(time)] = _spread(network, links, _values(table, time), np.nan)
        except InputError:
            continue  # A column such as `time` may hold the time of day.
    return FlowExport(flows, given, str(quantity), matched.by, times, table.lines[-1])


def _chosen_rows(table: Table, where: Mapping[str, str]) -> Table:
    for heading, value in where.items():
        cells = table.columns[named_quantity(table.columns, heading).ab]
        wanted = str(value).strip().casefold()
        keep = [cell.casefold() == wanted for cell in cells]
        if not any(keep):
            raise InputError(
                f"no row has {shown(str(value))} in the column {column_name(heading)}.",
                remedy=f"It holds: {listed(map(shown, dict.fromkeys(cells)), 8)}.",
            )
        columns = {name: [*compress(column, keep)] for name, column in table.columns.items()}
        table = Table(table.path, columns, [*compress(table.lines, keep)])
    return table


def _chosen_flows(table: Table, heading: str | None) -> Quantity:
    columns = table.columns
    if heading is not None:
        return named_quantity(columns, heading)
    found = flow_quantities(columns)
    if not found:
        raise InputError(
            "no column is headed as link flows.",
            remedy=f"Name it with --column. The columns are: {listed(columns)}.",
        )
    # Copies, such as one class's flows in vehicles and in car units, leave nothing to choose.
    first, *others = ([columns[name] for name in (q.ab, q.ba) if name] for q in found)
    if any(other != first for other in others):
        raise InputError(
            f"several columns could be the flows: {listed(q.ab for q in found)}.",
            remedy="Name the one that holds all of this scenario's trips with --column, "
            f"as in --column {found[0].ab}.",
        )
    return found[0]


def _require_one_period(table: Table, keys: Sequence[Sequence[str]]) -> None:
    """Refuse rows of several periods or classes, and name the column that tells them apart."""
    rows = len(table.lines)
    names = [name for name in _PERIODS if len(set(table.columns.get(name, ()))) > 1]
    if not names and len(set(keys[0])) < rows and 4 * len({*zip(*keys, strict=True)}) <= 3 * rows:
        # A label has few values, and no link has the same one twice.
        counts = {name: len(set(cells)) for name, cells in table.columns.items()}
        values = {name for q in flow_quantities(table.columns) for name in (q.ab, q.ba)}
        names = [
            name
            for name in sorted(counts, key=counts.__getitem__)
            if 1 < counts[name] <= min(rows // 2, 1440) and name not in values
            if len({*zip(*keys, table.columns[name], strict=True)}) == rows
        ]
    if names:
        cells = table.columns[names[0]]
        labels = [*dict.fromkeys(cells)]
        raise RowError(
            f"the rows hold {len(labels)} sets of flows, by {names[0]}: "
            f"{listed(map(shown, labels), 8)}.",
            row=cells.index(labels[1]),
            remedy=f"Choose the one of this scenario's trips with --where {names[0]}=VALUE.",
        )


def _values(table: Table, quantity: Quantity) -> Floats:
    """Return the numbers of the AB column, then those of BA, with NaN for an empty cell."""
    parts = []
    for name in filter(None, (quantity.ab, quantity.ba)):
        keep = [cell not in _EMPTY for cell in table.columns[name]]
        columns = {**table.columns, name: [*compress(table.columns[name], keep)]}
        part = np.full(len(keep), np.nan)
        part[keep] = Table(table.path, columns, [*compress(table.lines, keep)]).numbers(name)
        parts.append(part)
    return np.concatenate(parts)


def _both_ways(network: Network, matched: Matched, values: Floats) -> Ints:
    """Return the link of each AB value, then of each BA value; -1 where there is no value."""
    links, (ab, ba) = matched.links, values.reshape(2, -1)
    forward = np.where(np.isnan(ab), -1, links)
    back = np.where(np.isnan(ba), -1, ways_back(network, matched))
    stray = (back < 0) & (np.nan_to_num(ba) != 0)
    # A one-way link that runs against the direction in which it was drawn has only a BA value.
    against = stray & np.isnan(ab)
    back[against] = links[against]
    if (stray := stray & ~against).any():
        row = int(stray.argmax())
        raise RowError(
            f"{network.link_name(links[row])} has the BA flow {ba[row]:g}, but it is one-way, "
            "or its other direction has a row too.",
            row=row,
            remedy="Check that the file's link ids are the scenario's, and this link two-way.",
        )
    return np.append(forward, back)


def _require_directions(network: Network, links: Ints, quantity: Quantity) -> None:
    """Refuse one value for each two-way link, which is either one direction's or a total."""
    back = reverse_links(network)
    if (two_way := back[links] >= 0).any() and not np.isin(links, back).any():
        row = int(two_way.argmax())
        raise RowError(
            f"{network.link_name(links[row])} is two-way, but {quantity} gives it one flow.",
            row=row,
            remedy="Give columns ab_flow and ba_flow, or a row with nodes for each direction.",
        )


def _require_told_apart(network: Network, matched: Matched, values: Floats) -> None:
    """Refuse rows that could stand for any of several parallel links, unless it is all the same."""
    rows = np.flatnonzero(matched.choices > 1)
    if not rows.size:
        return
    links = matched.links[rows]
    pairs = network.tail[links] * network.n_nodes + network.head[links]
    _, first, group, size = np.unique(pairs, True, True, True)
    unsure = size[group] < matched.choices[rows]
    if (np.diff(matched.links) < 0).any():  # Otherwise the rows are in the network's order.
        unsure |= values[rows] != values[rows[first[group]]]
    if unsure.any():
        row = int(rows[unsure.argmax()])
        raise RowError(
            f"this row could be {network.link_name(matched.links[row])} or a link parallel to it.",
            row=row,
            remedy="Add a link_id column, or list all links in the network's order.",
        )


def _spread(network: Network, links: Ints, values: Floats, absent: float) -> Floats:
    spread = np.full(network.n_links, absent)
    spread[links[links >= 0]] = values[links >= 0]
    return spread
