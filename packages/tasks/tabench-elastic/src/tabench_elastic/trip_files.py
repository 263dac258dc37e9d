"""`trips.csv`: the trip table of a run."""

from pathlib import Path

from tabench import Demand, Ids, InputError, match_ids, read_table, write_columns


def write_trips(path: Path, trips: Demand) -> None:
    """Write one row for each OD pair with trips, at full precision."""
    ids = trips.zone_ids
    ends = {"origin": ids[trips.origin], "destination": ids[trips.destination]}
    write_columns(path, ends | {"trips": trips.trips})


def read_trips(path: Path, zone_ids: Ids) -> Demand:
    """Read a table with the columns origin, destination and trips."""
    table = read_table(path, lambda names: {"origin", "destination", "trips"} <= names)
    if table is None:
        remedy = "Give it the columns origin, destination and trips."
        raise InputError("this is not a trip table.", remedy=remedy, file=path)
    with table.located():
        return Demand(
            zone_ids=zone_ids,
            origin=match_ids(zone_ids, table.columns["origin"], "zone"),
            destination=match_ids(zone_ids, table.columns["destination"], "zone"),
            trips=table.numbers("trips"),
        )
