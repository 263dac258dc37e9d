"""What the tables leave open: from brackets, or else config.csv, or else DTALite's settings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field
from tabench import CostConfig, Table, located, read_bytes, read_table, validated

from tabench_gmns.discovery import only
from tabench_gmns.tables import amounts, own_id, texts
from tabench_gmns.units import short_name

Positive = Annotated[float, Field(gt=0)]
Amount = Annotated[float, Field(ge=0)]


class Settings(CostConfig):
    """What may be a column of config.csv, or a factor. docs/gmns.md explains each."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    alpha: Amount | None = None
    beta: Amount | None = None
    capacity: Positive | None = None
    lanes: Positive | None = None
    free_speed: Positive | None = None
    capacity_per: Literal["lane", "link"] = "lane"
    zero_capacity: Literal["refuse", "close"] = "refuse"
    hours: Positive | None = None
    period: Annotated[int, Field(ge=1)] | None = None
    directed: bool | Literal["dir_flag"] | None = None
    use: str = "auto"

    length_unit: str | None = None
    speed_unit: str | None = None
    time_unit: str | None = None
    toll_unit: str | None = None
    penalty_unit: str = "s"

    zones: Literal["centroid", "any_node", "node_id"] | None = None
    centroids: Literal["marked", "zones", "off"] | None = None
    first_through_node: int | None = None
    zone_0: bool | None = None
    turns: Literal["listed", "exceptions", "ignore"] | None = None

    matrix: str | None = None
    lookup: str | None = None
    family: str | None = None
    citation: str | None = None
    terms: str | None = None


class Factors(Settings):
    """What may follow the path in brackets. Only these may name files."""

    links: str | None = None
    nodes: str | None = None
    demand: str | None = None
    movements: str | None = None
    link_types: str | None = None

    # Not factors, but what the folder's other files say.
    stated_length: str | None = Field(default=None, exclude=True)
    stated_hours: tuple[float, ...] = Field(default=(), exclude=True)


_NUMBERS = "alpha beta capacity lanes free_speed hours toll_weight distance_weight"
_VERBATIM = "length_unit time_unit toll_unit penalty_unit matrix lookup family citation terms"
_SPECIFIED = ("dataset_name", "long_length", "speed", "currency")


def read_settings(folder: Path, factors: Mapping[str, object]) -> Factors:
    """Return the settings of a folder."""
    with located(folder):
        validated(Factors, factors, "a GMNS scenario")
    config = only(folder, "config")
    values = _engine_settings(folder) | (_config(config) if config else {})
    return validated(Factors, {**values, **factors}, "a GMNS scenario")


def _config(path: Path) -> dict[str, object]:
    known = {*_SPECIFIED, *Settings.model_fields}
    # A title may hold one such word, so a header of one column is the last resort.
    table = read_table(path, lambda names: len(names & known) > 1)
    table = table or read_table(path, lambda names: bool(names & known))
    if table is None or not table.lines:
        return {}
    if len(table.lines) > 1:
        raise table.error(1, "config.csv has a second row of values.", "Keep one.")
    cells = {name: own_id(texts(table, name)[0]) for name in table.columns}
    values: dict[str, object] = {
        name: _value(table, name, cell)
        for name, cell in cells.items()
        if cell and name in Settings.model_fields
    }
    with located(path):
        validated(Settings, values, "config.csv")
    specified = {
        "stated_length": short_name("length", cells.get("long_length", "")),
        "speed_unit": cells.get("speed"),
        "toll_unit": cells.get("currency", "").lower(),
    }
    return {name: value for name, value in specified.items() if value} | values


def _value(table: Table, name: str, cell: str) -> object:
    if name in _NUMBERS.split():
        return float(table.numbers(name)[0])
    return cell if name in _VERBATIM.split() else cell.lower()


def _engine_settings(folder: Path) -> dict[str, object]:
    """Return the first through node and the periods' lengths that DTALite or Path4GMNS use."""
    values: dict[str, object] = {}
    table_file, hours = only(folder, "settings"), []
    for path in filter(None, (table_file, *folder.glob("settings.y*ml"))):
        for span in re.findall(rb"\b(\d\d)(\d\d)[-_](\d\d)(\d\d)\b", read_bytes(path, 1 << 24)):
            start_h, start_min, end_h, end_min = map(int, span)
            hours.append((end_h - start_h + (end_min - start_min) / 60) % 24 or 24.0)
    ends = ("demand_period_starting_hours", "demand_period_ending_hours")
    names = {"first_through_node_id", *ends}
    table = table_file and read_table(table_file, lambda found: bool(found & names))
    if table and table.lines:
        start, end = (amounts(table, name)[0] for name in ends)
        hours += [float(end - start)] if np.isfinite(end - start) else []
        if (first := amounts(table, "first_through_node_id", signed=True)[0]) >= 0:
            values["first_through_node"] = int(first)
    return values | {"stated_hours": tuple(sorted(set(hours)))}
