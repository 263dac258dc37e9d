"""Reading and drawing the days of stored runs."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from tabench import Floats, InputError, Ints, printable

_LINKS = ("#0072b2", "#d55e00", "#009e73")
_RUNS_A_FIGURE = 5
_STILL = 1e-16  # A day with no change is drawn here.


class Days(NamedTuple):
    """The stored days of a run."""

    day: Ints  # [row]
    flow: Floats  # [row, link] In the order of `link_flows.csv`.
    dropped: int  # Later days, for which the file had no room.


def read_days(folder: str | PathLike[str]) -> Days:
    """Return each day's link flows from a run's folder."""
    path = Path(folder, "states.parquet")
    try:
        with pq.ParquetFile(path) as file:
            table = file.read()
        flow = table["flow"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
        return Days(table["iterations"].to_numpy(), flow, int(table.schema.metadata[b"dropped"]))
    except (OSError, KeyError, pa.ArrowException) as error:
        remedy = "Give the folder of a day-to-day run."
        raise InputError("it holds no daily link flows.", file=path, remedy=remedy) from error


def trajectory_figures(
    manifests: Sequence[Mapping[str, Any]],
    colours: Mapping[str, str],
    new_figure: Callable[[float, float], Any],
) -> dict[str, Any]:
    """Return figures with a row for each run, by their captions."""
    runs = [m["result"] for m in manifests]
    runs = [r for r in runs if "flow" in _columns(Path(r["folder"], "states.parquet"))]
    figures = {}
    for first in range(0, len(runs), _RUNS_A_FIGURE):
        shown = runs[first : first + _RUNS_A_FIGURE]
        figure = new_figure(7.2, 0.3 + 1.5 * len(shown))
        rows = figure.subplots(len(shown), 2, squeeze=False)
        for run, (left, right) in zip(shown, rows, strict=True):
            _draw(run, colours[run["model"]], left, right)
        for axes in rows[-1]:
            axes.set_xlabel("Day")
        caption = (
            f"Day by day: {', '.join(run['model'] for run in shown)}. Left, the links whose flow "
            "changed most, on a scale that is logarithmic after day 10. Right, the summed "
            "change in link flows since the day before, as a share of all flow: "
            "it falls as the days settle, and stays level in a cycle or noise."
        )
        figures[caption] = figure
    return figures


def _columns(path: Path) -> list[str]:
    try:
        return list(pq.read_schema(path).names)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path.name} is damaged: {error}", file=path) from error


def _draw(run: Mapping[str, Any], colour: str, left: Any, right: Any) -> None:
    days = read_days(run["folder"])
    change = np.abs(np.diff(days.flow, axis=0))
    options = csv.ConvertOptions(column_types={"link_id": pa.string()}, include_columns=["link_id"])
    quoted = csv.ParseOptions(newlines_in_values=True)
    ids = csv.read_csv(Path(run["folder"], "link_flows.csv"), None, quoted, options)["link_id"]
    # Links in series have the same flows, and would hide each other.
    totals = np.stack([-change.sum(axis=0), days.flow.sum(axis=0)]).astype(np.float32)
    busiest = np.unique(totals, axis=1, return_index=True)[1]
    pen = {"linewidth": 0.8, "marker": "." if days.day.size <= 60 else "", "markersize": 3}
    for link, ink in zip(busiest, _LINKS, strict=False):
        name = printable(ids[link].as_py())[:14]
        left.plot(days.day, days.flow[:, link], color=ink, label=f"Link {name}", **pen)
    cut = f" (first {days.day.size:,} days)" if days.dropped else ""
    left.set_title(printable(run["model"])[:48] + cut)
    left.set_ylabel("Flow")
    left.legend(loc="center left", bbox_to_anchor=(1, 0.5), handlelength=1, fontsize=6.5)

    share = change.sum(axis=1) / np.maximum(days.flow[1:].sum(axis=1), np.finfo(float).tiny)
    powers = np.log10(np.maximum(share, _STILL))
    right.plot(days.day[1:], powers, color=colour, **pen)
    right.set_ylim(np.floor(powers.min(initial=-1)) - 0.2, powers.max(initial=0) + 0.2)
    right.yaxis.get_major_locator().set_params(integer=True, nbins=4)
    right.yaxis.set_major_formatter(lambda power, _: f"1e{power:.0f}" if power else "1")
    right.set_ylabel("Daily change")
    right.xaxis.get_major_locator().set_params(integer=True, nbins=5)
    left.set_xscale("symlog", linthresh=10, linscale=1)  # Most happens in the first days.
    left.set_xlim(0, max(days.day[-1], 1))
    left.xaxis.set_major_formatter("{x:,.0f}")
    for axes in (left, right):
        axes.grid(visible=True)
