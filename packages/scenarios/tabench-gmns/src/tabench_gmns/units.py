"""The sizes of units, by the names that people give them."""

import re

from tabench import InputError, shown

_LENGTHS = {
    "mi": (1609.344, "mile miles"),
    "km": (1000.0, "kilometer kilometers kilometre kilometres"),
    "m": (1.0, "meter meters metre metres"),
    "ft": (0.3048, "foot feet"),
    "yd": (0.9144, "yard yards"),
}
# In metres, metres an hour, and seconds.
_UNITS = {
    "length": _LENGTHS,
    "speed": {
        "mph": (1609.344, "mi/h mi/hr"),
        "km/h": (1000.0, "kph kmh kmph km/hr"),
        "m/s": (3600.0, "mps"),
        "ft/s": (1097.28, "fps"),
        "ft/min": (18.288, ""),
    },
    "time": {
        "min": (60.0, "minute minutes"),
        "s": (1.0, "sec second seconds"),
        "h": (3600.0, "hr hour hours"),
    },
}


def short_name(kind: str, unit: str) -> str:
    """Return a unit in one spelling: `Miles` is `mi`."""
    unit = unit.lower()
    names = (name for name, (_, others) in _UNITS[kind].items() if unit in others.split())
    return next(names, unit)


def size(kind: str, unit: str) -> float | None:
    """Return the size of a unit such as `mile` or `0.01 h`, or None if it is not known."""
    match = re.fullmatch(r"(\d*\.?\d+)?\s*(\D*)", unit[:40])
    known = match and _UNITS[kind].get(short_name(kind, match[2]))
    return (known[0] * float(match[1] or 1) or None) if match and known else None


def needed_size(kind: str, unit: str, factor: str) -> float:
    """Return the size of a unit that a result depends on."""
    if (found := size(kind, unit)) is None:
        raise InputError(
            f"the {kind} unit {shown(unit)} is not one that can be converted.",
            remedy=f"Give one of {', '.join(_UNITS[kind])} in brackets: [{factor}=UNIT].",
        )
    return found
