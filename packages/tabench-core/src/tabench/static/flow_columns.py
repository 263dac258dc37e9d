"""Which columns of an exported table hold the links, their flows and their times.

Headings are spelled as by `column_name`.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from tabench.delimited import column_name, shown
from tabench.errors import InputError

# In order of preference.
_IDS = ("link_id", "linkid", "link", "link_no", "id1")
_ENDS = (
    *(("from_node_id", "to_node_id"), ("from_node", "to_node"), ("fromnode", "tonode")),
    *(("fromnodeid", "tonodeid"), ("from_node_no", "to_node_no"), ("fromnodeno", "tonodeno")),
    *(("from_id", "to_id"), ("init_node", "term_node"), ("a_node", "b_node"), ("anode", "bnode")),
    *(("i_node", "j_node"), ("inode", "jnode"), ("from", "to"), ("tail", "head")),
    *(("a", "b"), ("i", "j")),
)
_FLOW = re.compile(r"(?:flows?|volumes?|vol|volau)\d*")
_TIMES = {"time", "cost", "timau", "traveltime"}
_TIME_FILLERS = {"travel", "congested", "loaded", "link", "generalised", "generalized", "gen"}
_TIME_FILLERS |= {"min", "minutes", "s", "sec", "seconds", "h", "hr", "hours"}
# These make a heading such as `free_flow_time` or `volume_capacity_ratio` something else.
_NOT_FLOW = _TIMES | {"free", "speed", "ratio", "capacity", "cap", "delay", "saturation", "max"}
_NOT_FLOW |= {"obs", "observed", "count", "counted"}
_SIDES = ("ab", "ba", "tot")


@dataclass(frozen=True)
class Quantity:
    """One column, or the two that hold a quantity from node A to node B and back."""

    ab: str
    ba: str | None = None

    def __str__(self) -> str:
        return self.ab if self.ba is None else f"{self.ab}/{self.ba}"


def key_columns(names: Collection[str]) -> tuple[str | None, tuple[str, str] | None]:
    """Return the heading of the link ids, and those of the nodes."""
    ends = next((pair for pair in _ENDS if pair[0] in names and pair[1] in names), None)
    # A bare `id` beside nodes may be a row number.
    return next((name for name in (*_IDS, *["id"] * (not ends)) if name in names), None), ends


def flow_quantities(names: Collection[str]) -> list[Quantity]:
    """Return everything that looks like link flows."""
    found = []
    for stem, quantity in _quantities(names).items():
        words = set(stem)
        # AequilibraE names a class's columns CLASS_ab, CLASS_ba and CLASS_tot.
        is_class = quantity.ab.endswith("_ab") and f"{quantity.ab[:-3]}_tot" in names
        if not words & _NOT_FLOW and (is_class or any(map(_FLOW.fullmatch, words))):
            found.append(quantity)
    return found


def named_quantity(names: Collection[str], heading: str) -> Quantity:
    """Return the quantity that a user names. One direction's column brings the other's."""
    name = column_name(heading)
    stem, side = _split(name)
    found = _quantities(names).get(stem)
    if found and found.ba and (side is not None or name not in names):
        return found
    if name in names:
        return Quantity(name)
    raise InputError(
        f"there is no column {shown(heading)}.", remedy=f"The columns are: {listed(names)}."
    )


def time_quantities(names: Collection[str], flows: Quantity) -> list[Quantity]:
    """Return the loaded times or costs of these flows: `am_time` for `am_flow`, else `time`."""
    own = {word for word in _split(flows.ab)[0] if not _FLOW.fullmatch(word)}
    times = {
        quantity: set(stem) - _TIMES - _TIME_FILLERS
        for stem, quantity in _quantities(names).items()
        if _TIMES & set(stem) and (quantity.ba is None) == (flows.ba is None)
    }
    same = [quantity for quantity, rest in times.items() if rest == own]
    return same or [quantity for quantity, rest in times.items() if not rest]


def listed(names: Iterable[object], most: int = 24) -> str:
    """Join names for a message."""
    texts = [*map(str, names)]
    return ", ".join(texts[:most]) + ", ..." * (len(texts) > most)


def _quantities(names: Collection[str]) -> dict[tuple[str, ...], Quantity]:
    """Group headings by what is left without the direction. Two directions hide their total."""
    sides: dict[tuple[str, ...], dict[str | None, str]] = {}
    for name in names:
        stem, side = _split(name)
        sides.setdefault(stem, {})[side] = name
    found = {}
    for stem, columns in sides.items():
        if "ab" in columns and "ba" in columns:
            found[stem] = Quantity(columns["ab"], columns["ba"])
        else:
            found |= {(*stem, *filter(None, [s])): Quantity(name) for s, name in columns.items()}
    return found


def _split(name: str) -> tuple[tuple[str, ...], str | None]:
    """Return a heading's words without the direction, and the direction."""
    kind = "flow|volume|vol|time|cost"
    words = re.sub(rf"^(ab|ba|tot)(?={kind})|({kind})(?=(?:ab|ba|tot)$)", r"\g<0>_", name).split(
        "_"
    )
    side = next((word for word in words if word in _SIDES), None)
    return tuple(word for word in words if word != side), side
