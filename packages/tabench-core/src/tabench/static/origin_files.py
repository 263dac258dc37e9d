"""Per-origin flows in a run folder."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tabench.errors import InputError
from tabench.paths.origin_flows import OriginFlows


def write_origin_flows(path: Path, origins: OriginFlows) -> None:
    """Write one row for each zone: the numbers of its links, from 0, and its flows on them."""
    start = pa.array(origins.start)
    table = pa.table(
        {
            "link": pa.LargeListArray.from_arrays(start, pa.array(origins.link)),
            "flow": pa.LargeListArray.from_arrays(start, pa.array(origins.flow)),
        }
    )
    pq.write_table(table, path, compression="zstd", use_dictionary=False, row_group_size=128)


def read_origin_flows(path: Path) -> OriginFlows:
    """Read what `write_origin_flows` wrote."""
    try:
        table = pq.ParquetFile(path).read()
        link, flow = (table[name].combine_chunks() for name in ("link", "flow"))
        start, links, flows = map(np.asarray, (link.offsets, link.values, flow.values))
        return OriginFlows(start, links, flows)
    except (pa.ArrowException, OSError, KeyError, AttributeError) as error:
        raise InputError(f"these are not per-origin flows: {error}", file=path) from error
