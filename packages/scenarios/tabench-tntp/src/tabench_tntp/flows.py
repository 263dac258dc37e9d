"""The flow file: from, to, volume and cost for each link."""

from os import PathLike
from pathlib import Path

from tabench import Floats, Network, table_flows

from tabench_tntp.headings import heading
from tabench_tntp.text import open_tntp

_COLUMNS = ("from_node", "to_node", "flow", "cost")


def read_flows(path: str | PathLike[str], network: Network) -> Floats:
    """Return flows [link], matched by node pair. Their values are not judged."""
    file = open_tntp(Path(path))
    remedy = "A flow file has the columns From, To, Volume and Cost."
    if file.holds_trips:
        raise file.error(file.start, "this is a trip table, not link flows.", remedy)
    names = heading(file, _COLUMNS, 3)
    rows = file.table(names or _COLUMNS, len(names) if names else 3)
    # A network file starts with the same two columns, and its third is no flow.
    if not set(_COLUMNS[:3]) <= rows.columns.keys() or (not names and len(rows.columns) > 4):
        raise file.error(file.start, "no heading names a column of link flows here.", remedy)
    return table_flows(rows, network)
