"""The flow file: from, to, volume and cost for each link."""

from os import PathLike
from pathlib import Path

from tabench import Floats, FlowExport, Network, Selection, located, table_flows

from tabench_tntp.headings import heading
from tabench_tntp.text import open_tntp

_COLUMNS = ("from_node", "to_node", "flow", "cost")


def read_flows(path: str | PathLike[str], network: Network) -> Floats:
    """Return flows [link], matched by node pair. Their values are not judged."""
    with located(Path(path)):
        return read_export(Path(path), network, Selection()).complete(network)


def read_export(path: Path, network: Network, selection: Selection) -> FlowExport:
    """Return the flows and costs of the links that the file lists."""
    file = open_tntp(path)
    remedy = "A flow file has the columns From, To, Volume and Cost."
    if file.holds_trips:
        raise file.error(file.start, "this is a trip table, not link flows.", remedy)
    names = heading(file, _COLUMNS, 3)
    if not names and len(file.data[file.start :].partition(b"\n")[0].split()) > 6:
        raise file.error(file.start, "this looks like a network: it has no link flows.", remedy)
    if names and not set(_COLUMNS[:3]) <= set(names):
        raise file.error(file.start, "the heading above this row names no link flows.", remedy)
    table = file.table(names) if names else file.table(_COLUMNS, 3)
    return table_flows(table, network, selection)
