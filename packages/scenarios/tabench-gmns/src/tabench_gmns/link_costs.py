"""The numbers that price each row of a link table. What is not stated is asked for."""

from pathlib import Path

import numpy as np
from tabench import Bools, Floats, InputError, Table

from tabench_gmns.settings import Factors
from tabench_gmns.tables import Index, amounts, filled, heading, open_table, texts
from tabench_gmns.units import needed_size, size

_EXAMPLES = {"alpha": 0.15, "beta": 4, "capacity": 900, "lanes": 1, "free_speed": 30}
_TYPE_COLUMNS = ("facility_type", "facility_t", "link_type_name", "link_type")


def is_polynomial(table: Table) -> bool:
    """Say whether times are given as a0 + a1 flow + a2 flow**2 + ..."""
    return {"a0", "a1"} <= table.columns.keys()


def link_values(table: Table, given: Factors, types: Path | None) -> dict[str, Floats]:
    """Return [row] each of a network's link values. A closed link has the capacity 0."""
    sheet = _Sheet(table, given, types)
    values = _polynomial(table) if is_polynomial(table) else sheet.congestion()
    length = amounts(table, "length")
    if given.distance_weight:
        sheet.require(np.isnan(length), "length", "distance_weight needs it on every link.")
    # DTALite's older tables call the toll `cost`.
    tolls = ["toll", *sheet.vdf("toll"), f"vdf_toll_{given.use.lower()}", *sheet.vdf("toll_auto")]
    toll = filled(amounts(table, *tolls[:4], *(["cost"] if "vdf_cap1" in table.columns else [])), 0)
    if toll.any() and "toll_weight" not in given.model_fields_set:
        raise table.error(
            int((toll > 0).argmax()),
            "this link has a toll, and nothing says how much time a unit of toll is worth.",
            "Say so in brackets after the path, or give 0 to ignore tolls: [toll_weight=0.1].",
        )
    preload = filled(amounts(table, "preload", *sheet.vdf("preload")), 0)
    return values | {"length": filled(length, 0), "toll": toll, "preload": preload}


class _Sheet:
    """A link table, with the link types and the factors that fill its blanks."""

    def __init__(self, table: Table, given: Factors, types: Path | None) -> None:
        self.table, self.given = table, given
        self._gaps: dict[str, Bools] = {}
        self._types = types and open_table(types, ["link_type", "facility_type"])
        periods = {name[-1] for name in table.columns if name[:-1] in ("vdf_alpha", "vdf_cap")}
        periods |= {name[-1] for name in table.columns if name[:-1] == "vdf_fftt"}
        self._period = str(given.period or min(periods, default=1))
        if self._period not in periods if given.period else len(periods) > 1:
            raise InputError(
                f"the VDF columns are for the periods {', '.join(sorted(periods)) or '(none)'}.",
                remedy="Choose that of the demand in brackets after the path: [period=1].",
            )

    def vdf(self, name: str) -> tuple[str, str]:
        return f"vdf_{name}{self._period}", f"vdf_{name}"

    def require(self, missing: Bools, name: str, remedy: str) -> None:
        if missing.any():
            raise self.table.error(int(missing.argmax()), f"this link has no {name}.", remedy)

    def congestion(self) -> dict[str, Floats]:
        everywhere = np.ones(len(self.table.lines), np.bool_)
        alpha = self._value("alpha", everywhere, *self.vdf("alpha"), "bpr_alpha")
        congestible = alpha != 0
        needs_beta = congestible & (self.given.law != "conical")
        beta = self._value("beta", needs_beta, *self.vdf("beta"), "bpr_beta", "power")
        capacity = self._capacity(congestible)
        time = self._time()
        if self._gaps:
            raise self._missing()
        return {
            "free_flow_time": time,
            "capacity": filled(capacity, 1.0),
            "alpha": alpha,
            "beta": filled(beta, 0.0),
        }

    def _value(self, name: str, needed: Bools, *columns: str) -> Floats:
        values = amounts(self.table, *columns, name)
        if self._types and (np.isnan(values) & needed).any():
            values = filled(values, self._by_type(self._types, name))
        values = filled(values, getattr(self.given, name))
        if (gaps := np.isnan(values) & needed).any():
            self._gaps[name] = gaps
        return values

    def _by_type(self, types: Table, name: str) -> Floats:
        """Return [row] the value of each link's type, or else of the type `default`."""
        index = Index([cell.lower() for cell in texts(types, "facility_type", "link_type")])
        place = np.full(len(self.table.lines), -1)
        for column in _TYPE_COLUMNS:
            found = index.find([cell.lower() for cell in texts(self.table, column)])
            place = np.where(place < 0, found, place)
        place[place < 0] = index.find(["default"])[0]
        return np.append(amounts(types, f"lane_{name}", name, f"vdf_{name}"), np.nan)[place]

    def _capacity(self, congestible: Bools) -> Floats:
        table, given = self.table, self.given
        whole = amounts(table, *self.vdf("cap"))  # Of all lanes, for the whole period.
        needed = congestible & np.isnan(whole)
        hourly = self._value("capacity", needed)
        if given.capacity_per == "lane" and ("lanes" in table.columns or given.lanes):
            hourly = hourly * self._value("lanes", needed)
        if needed.any() and given.hours is None and set(given.stated_hours) - {1.0}:
            lengths = " or ".join(f"{hours:g}" for hours in given.stated_hours)
            raise InputError(
                f"capacities are hourly, but the settings have a period of {lengths} hours.",
                remedy="Say how many hours of capacity the demand has, in brackets after the "
                f"path: [hours={max(given.stated_hours):g}].",
            )
        peaking = filled(amounts(table, *self.vdf("plf")), 1.0)
        return filled(whole, hourly * (given.hours or 1.0) * peaking)

    def _time(self) -> Floats:
        table, given = self.table, self.given
        time = amounts(table, *self.vdf("fftt"))
        if own := heading(table, "free_flow_time", "fftt"):
            if np.isnan(time).any() and given.time_unit is None:
                raise InputError(
                    f"nothing gives the unit of {own}.",
                    remedy="Give it in brackets after the path: [time_unit=min].",
                )
            time = filled(time, amounts(table, own))
        if not np.isnan(time).any():
            return time
        per_hour = 3600 / needed_size("time", given.time_unit or "min", "time_unit")
        miles, mph = amounts(table, "vdf_length_mi"), amounts(table, "vdf_free_speed_mph")
        time = filled(time, miles * per_hour / np.where(mph > 0, mph, np.nan))
        length, needed = amounts(table, "length"), np.isnan(time)
        remedy = "Give it a length and a free_speed, or head its time free_flow_time or vdf_fftt."
        self.require(needed & np.isnan(length), "length and no free-flow time", remedy)
        time[needed & (length == 0)] = 0.0
        if not (needed := np.isnan(time)).any():
            return time
        speed = self._value("free_speed", needed)
        self.require(needed & (speed == 0), "free_speed above 0", "Give it one, or a vdf_fftt.")
        units = {"length": given.length_unit or given.stated_length, "speed": given.speed_unit}
        self._gaps |= {f"{kind}_unit": needed for kind, unit in units.items() if not unit}
        if self._gaps:
            return time
        metres, hourly = (needed_size(k, str(unit), f"{k}_unit") for k, unit in units.items())
        time[needed] = length[needed] * (metres / hourly * per_hour) / speed[needed]
        return time

    def _missing(self) -> InputError:
        examples = _EXAMPLES | {"length_unit": "mi", "speed_unit": "mph"}
        counts = ", ".join(f"{name} ({gaps.sum():,})" for name, gaps in self._gaps.items())
        factors = ",".join(f"{name}={examples[name]}" for name in self._gaps)
        return self.table.error(
            min(int(gaps.argmax()) for gaps in self._gaps.values()),
            f"links cannot be priced, the first of them here. These are not stated: {counts}.",
            "Add the columns, or give your values for the blanks in brackets after the path, "
            f"as in [{factors}].",
        )


def _polynomial(table: Table) -> dict[str, Floats]:
    """a0 + ak x**k is BPR with alpha 1, beta k and the capacity (a0 / ak)**(1 / k)."""
    base = table.numbers("a0")
    terms = np.array([filled(amounts(table, f"a{k}"), 0) for k in range(1, 20)])  # [k - 1, row]
    count, power = np.count_nonzero(terms, axis=0), terms.argmax(axis=0) + 1.0
    if (wrong := (count > 1) | ((count == 1) & ~(base > 0))).any():
        raise table.error(
            int(wrong.argmax()),
            "this link's polynomial is not of the BPR form.",
            "It may have a0 above 0, and one other term.",
        )
    ratio = np.divide(base, terms.max(axis=0), out=np.ones(base.size), where=count > 0)
    capacity = ratio ** (1 / power)
    return {"free_flow_time": base, "capacity": capacity, "alpha": count * 1.0, "beta": power}


def check_lengths(table: Table, length: Floats, apart: Floats, given: Factors) -> None:
    """Refuse a length unit in config.csv that no road network bears out.

    `apart` [row] is the distance between a link's ends, in the coordinates' unit.
    """
    metres = None if given.length_unit else size("length", given.stated_length or "")
    if metres is None or not length.any():
        return
    typical = float(np.median(length[length > 0]))
    # A degree is the largest unit of coordinates, and is ruled in only if the ends are close.
    reach = np.nanmedian(apart) if np.isfinite(apart).any() else 0.0
    straight = reach * (111_000 if reach < 5 else 1)
    if typical * metres < 0.5 or typical * metres > max(100_000, 20 * straight):
        raise InputError(
            f"config.csv gives lengths in {given.stated_length}, so the median link would be "
            f"{typical:,.4g} {given.stated_length} long.",
            remedy="Give the true unit of length in brackets after the path, as in "
            f"[length_unit={'ft' if typical * metres > 1 else 'mi'}]. That also confirms this one.",
            file=table.path,
        )
