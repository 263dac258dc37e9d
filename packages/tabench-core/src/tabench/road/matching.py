"""Which link each row of a user's table stands for."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tabench.arrays import Ids, Ints
from tabench.delimited import shown
from tabench.errors import RowError
from tabench.road.network import Network, positions
from tabench.road.two_way import reverse_links

BY_ID = "link id"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def spreadsheet_text(text: str) -> str:
    """Return text that a spreadsheet will not run as a formula. `match_links` undoes it."""
    risky = text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky else text


@dataclass(frozen=True, eq=False)
class Matched:
    """The links that a table's rows stand for."""

    links: Ints  # [row]
    choices: Ints  # [row] How many links fit. Parallel ones are taken in order of occurrence.
    by: str


def match_ids(known: Ids, cells: Sequence[str], kind: str) -> Ints:
    """Return where each id of a table's column stands in `known`, or raise `RowError`."""
    return _find(known, cells, kind)


def match_links(
    network: Network,
    *,
    link_ids: Sequence[str] | None = None,
    from_nodes: Sequence[str] | None = None,
    to_nodes: Sequence[str] | None = None,
) -> Ints:
    """Return the link [row] of a table that lists no link twice. A bad row raises `RowError`."""
    links = locate_links(network.roads, link_ids, from_nodes, to_nodes).links
    require_distinct(network, links)
    return links


def locate_links(
    network: Network,
    link_ids: Sequence[str] | None,
    from_nodes: Sequence[str] | None,
    to_nodes: Sequence[str] | None,
) -> Matched:
    """Match rows by link id, or by node pair where there are no ids or they are another program's.

    Ids that disagree with the nodes are refused if the nodes alone leave any doubt.
    """
    if from_nodes is None or to_nodes is None:
        if link_ids is None:
            raise ValueError("give link_ids, or both from_nodes and to_nodes")
        links = _find(network.link_ids, link_ids, "link")
        return Matched(links, np.ones_like(links), BY_ID)
    tails, heads = (_find(network.node_ids, cells, "node") for cells in (from_nodes, to_nodes))
    if link_ids is None:
        return _by_pair(network, tails, heads)
    try:
        links = _agreeing(network, _find(network.link_ids, link_ids, "link"), tails, heads)
    except RowError:
        matched = _by_pair(network, tails, heads)
        if (matched.choices > 1).any():
            raise
        return replace(matched, by="node pair, since the file's link ids are not the scenario's")
    return Matched(links, np.ones_like(links), BY_ID)


def ways_back(network: Network, matched: Matched) -> Ints:
    """Return [row] the link of the row's BA direction, or -1 if it has none."""
    links = matched.links
    back = reverse_links(network)[links]
    if matched.by != BY_ID:
        found, count = _pair_links(network, network.head[links], network.tail[links])
        back = np.where((back < 0) & (count == 1), found, back)
    return np.where(np.isin(back, links), -1, back)  # A link with a row of its own is not one.


def require_distinct(network: Network, links: Ints) -> None:
    """Raise `RowError` for the first row that repeats a link."""
    if links.size and np.bincount(links).max() > 1:
        row = int((_occurrence(links) > 0).argmax())
        raise RowError(
            f"{network.link_name(links[row])} occurs twice.",
            row=row,
            remedy="Keep one row, or choose among them with --where COLUMN=VALUE.",
        )


def _agreeing(network: Network, links: Ints, tails: Ints, heads: Ints) -> Ints:
    back = reverse_links(network)[links]  # A two-way link may have a row for each direction.
    links = np.where((back >= 0) & (tails != network.tail[links]), back, links)
    for verb, given, nodes in (("starts", tails, network.tail), ("ends", heads, network.head)):
        if (wrong := given != nodes[links]).any():
            row = int(wrong.argmax())
            raise RowError(
                f"here {network.link_name(links[row])} {verb} at node "
                f"{network.node_ids[given[row]]}.",
                row=row,
                remedy="Use the scenario's link ids: nodes cannot tell parallel links apart.",
            )
    return links


def _find(known: Ids, cells: Sequence[str], kind: str) -> Ints:
    if known.dtype.kind == "i":
        with suppress(ValueError, OverflowError):  # The slower way below names the fault.
            return positions(known, np.array(cells, np.int64), kind)
    texts = [*map(str, known.tolist())]
    if known.dtype.kind == "U":
        # Later spellings win, so that what `spreadsheet_text` wrote always reads back.
        safe = [*map(spreadsheet_text, texts)]
        spellings = [[text.strip() for text in texts], texts, [text.strip() for text in safe], safe]
    else:
        spellings = [texts]
    index = {text: place for spelling in spellings for place, text in enumerate(spelling)}
    places = np.array([index.get(cell, -1) for cell in cells], np.int64)
    # Data frames and spreadsheets turn the id 7 into 7.0, but a lone 7.000 may be 7000.
    zeros = "0+" if all(cell[-4:] in (".000", ",000") for cell in cells) else "(?:0{1,2}|0{4,})"
    decimal = re.compile(rf"(-?\d{{1,15}})[.,]{zeros}")
    for row in np.flatnonzero(places < 0).tolist():
        whole = decimal.fullmatch(cells[row])
        if not whole or whole[1] not in index:
            raise RowError(
                f"the network has no {kind} {shown(cells[row])}.",
                row=row,
                remedy="Check that the file belongs to this scenario, and that this is not a row "
                "of totals or units.",
            )
        places[row] = index[whole[1]]
    return places


def _by_pair(network: Network, tails: Ints, heads: Ints) -> Matched:
    links, count = _pair_links(network, tails, heads)
    if not count.all():
        row, ids = int(count.argmin()), network.node_ids
        raise RowError(
            f"the network has no link {ids[tails[row]]} -> {ids[heads[row]]}.",
            row=row,
            remedy="Check that the file belongs to this scenario.",
        )
    return Matched(links, count, "node pair")


def _pair_links(network: Network, tails: Ints, heads: Ints) -> tuple[Ints, Ints]:
    """Return a link for each pair of nodes, and how many links join the pair."""
    known = network.tail * network.n_nodes + network.head
    order = np.argsort(known, kind="stable")
    pairs = tails * network.n_nodes + heads
    first = np.searchsorted(known[order], pairs)
    count = np.searchsorted(known[order], pairs, side="right") - first
    # A row beyond the pair's last link repeats that link.
    return order[first + np.minimum(_occurrence(pairs), count - 1)], count


def _occurrence(keys: Ints) -> Ints:
    """Return [row] how many earlier rows have the same key."""
    order = np.argsort(keys, kind="stable")
    earlier = np.empty(keys.size, np.int64)
    earlier[order] = np.arange(keys.size) - np.searchsorted(keys[order], keys[order])
    return earlier
