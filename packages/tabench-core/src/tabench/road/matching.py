"""Which link each row of a user's table stands for."""

import re
from collections.abc import Sequence

import numpy as np

from tabench.arrays import Ids, Ints
from tabench.delimited import shown
from tabench.errors import InputError, RowError
from tabench.road.network import Network

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def spreadsheet_text(text: str) -> str:
    """Return text that a spreadsheet will not run as a formula. `match_links` undoes it."""
    risky = text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if risky else text


def match_links(
    network: Network,
    *,
    link_ids: Sequence[str] | None = None,
    from_nodes: Sequence[str] | None = None,
    to_nodes: Sequence[str] | None = None,
) -> Ints:
    """Return the link [row] of a table that must list every link once.

    Rows are matched by link id if there is one, and their nodes must then agree. Otherwise they are
    matched by node pair, parallel links in order of occurrence. A bad row raises `RowError`.
    """
    ends = {
        name: (_find(network.node_ids, cells, "node"), nodes)
        for name, cells, nodes in (
            ("starts", from_nodes, network.tail),
            ("ends", to_nodes, network.head),
        )
        if cells is not None
    }
    if link_ids is None:
        if len(ends) < 2:
            raise ValueError("give link_ids, or both from_nodes and to_nodes")
        links = _by_pair(network, ends["starts"][0], ends["ends"][0])
    else:
        links = _find(network.link_ids, link_ids, "link")
        for verb, (given, nodes) in ends.items():
            if (wrong := given != nodes[links]).any():
                row = int(wrong.argmax())
                raise RowError(
                    f"here {network.link_name(links[row])} {verb} at node "
                    f"{network.node_ids[given[row]]}.",
                    row=row,
                    remedy="If the ids are another program's, delete their column: "
                    "rows are then matched by their nodes.",
                )
    _require_each_once(network, links)
    return links


def _find(known: Ids, cells: Sequence[str], kind: str) -> Ints:
    texts = [*map(str, known.tolist())]
    if known.dtype.kind == "U":
        # Later spellings win, so that what `spreadsheet_text` wrote always reads back.
        safe = [*map(spreadsheet_text, texts)]
        spellings = [[text.strip() for text in texts], texts, [text.strip() for text in safe], safe]
    else:
        spellings = [texts]
    index = {text: place for spelling in spellings for place, text in enumerate(spelling)}
    places = np.array([index.get(cell, -1) for cell in cells], np.int64)
    for row in np.flatnonzero(places < 0).tolist():
        # Data frames and spreadsheets turn the id 7 into 7.0.
        whole = re.fullmatch(r"(-?\d{1,15})[.,]0{1,2}", cells[row])
        if not whole or whole[1] not in index:
            raise RowError(
                f"the network has no {kind} {shown(cells[row])}.",
                row=row,
                remedy="Check that the file belongs to this scenario.",
            )
        places[row] = index[whole[1]]
    return places


def _by_pair(network: Network, tails: Ints, heads: Ints) -> Ints:
    known = network.tail * network.n_nodes + network.head
    order = np.argsort(known, kind="stable")
    pairs = tails * network.n_nodes + heads
    first = np.searchsorted(known[order], pairs)
    count = np.searchsorted(known[order], pairs, side="right") - first
    if not count.all():
        row, ids = int(count.argmin()), network.node_ids
        raise RowError(
            f"the network has no link {ids[tails[row]]} -> {ids[heads[row]]}.",
            row=row,
            remedy="Check that the file belongs to this scenario.",
        )
    # A row beyond the pair's last link repeats that link.
    return order[first + np.minimum(_occurrence(pairs), count - 1)]


def _occurrence(keys: Ints) -> Ints:
    """Return [row] how many earlier rows have the same key."""
    order = np.argsort(keys, kind="stable")
    earlier = np.empty(keys.size, np.int64)
    earlier[order] = np.arange(keys.size) - np.searchsorted(keys[order], keys[order])
    return earlier


def _require_each_once(network: Network, links: Ints) -> None:
    rows = np.bincount(links, minlength=network.n_links)
    if rows.max() > 1:
        row = int((_occurrence(links) > 0).argmax())
        raise RowError(
            f"{network.link_name(links[row])} occurs twice.", row=row, remedy="Keep one row."
        )
    if not rows.all():
        cause = (
            f"the table ends with {links.size:,} of the network's {network.n_links:,} links; "
            f"the first missing is {network.link_name(int(rows.argmin()))}."
        )
        remedy = "Give every link a row, with 0 where it is unused."
        if links.size:
            raise RowError(cause, row=links.size - 1, remedy=remedy)
        raise InputError(cause, remedy=remedy)
