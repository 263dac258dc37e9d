"""Charts as Matplotlib figures."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from tabench_report.boards import Board, grouped
from tabench_report.charts import Chart, Series
from tabench_report.style import WIDTH, Look, label, log_ticks, new_figure
from tabench_report.tables import number

Range = tuple[float, float]

_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def chart_figures(
    board: Board, charts: Sequence[Chart], looks: Mapping[str, Look]
) -> Iterator[tuple[Chart, Figure]]:
    """Yield a chart of each kind with their figure, on the board's default axis and target."""
    chosen = (
        chart
        for chart in charts
        if chart.axis in (None, board.axis)
        and chart.target in (None, board.target)
        and chart.statistic != "mean"
    )
    for same in grouped(chosen, lambda chart: chart.kind).values():
        if shown := same[: board.options.details] if same[0].scenario else same:
            yield shown[0], _figure(shown, looks)


def encoded(figure: Figure) -> dict[str, bytes]:
    """Return a figure's files by suffix. The same figure gives the same bytes."""
    files = {}
    for suffix, metadata in _UNDATED.items():
        fast: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if suffix == "png" else {}
        figure.savefig(out := io.BytesIO(), format=suffix, metadata=metadata, **fast)
        figure.set_layout_engine(None)  # Laying it out once is enough.
        files[suffix] = out.getvalue()
    return files


def limits(chart: Chart, beside: Sequence[Chart] = ()) -> tuple[Range, Range]:
    """Return the ranges of x and y. That of y also covers the charts `beside` it."""
    x = np.concatenate([[chart.x_end or math.nan], *(series.x for series in chart.series)])
    drawn = (series for each in (chart, *beside) for series in each.series)
    bands = (part for s in drawn for part in (s.y, s.low, s.high) if part is not None)
    fixed = {"share": (-0.03, 1.03), "difference": (-1.05, 1.05)}.get(chart.y_scale)
    return _range(x, chart.x_scale), fixed or _range(np.concatenate([[], *bands]), chart.y_scale)


def _range(values: np.ndarray, scale: str) -> Range:
    logarithmic = scale != "linear"
    values = values[np.isfinite(values) & ((values > 0) | (not logarithmic))]
    values = np.log10(values.clip(1e-100, 1e100)) if logarithmic else values.clip(-1e100, 1e100)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if scale == "log2":
        low, high = 0.0, max(high, 0.6)
    elif logarithmic and math.floor(high) <= math.ceil(low):  # Fewer than two labels.
        low, high = min(math.floor(low), math.ceil(high) - 1), math.ceil(high)
    margin = 0.04 * (high - low or abs(high) or 1.0)
    low, high = low - margin, high + margin
    return (10**low, 10**high) if logarithmic else (low, high)


def _figure(charts: Sequence[Chart], looks: Mapping[str, Look]) -> Figure:
    models = sorted({series.model for chart in charts for series in chart.series})
    names = [label(model, 40) for model in models]
    across = min(len(charts), 2 if len(charts) == 4 else 3 if len(charts) in (5, 6, 9) else 4)
    down = math.ceil(len(charts) / across)
    width = WIDTH if across > 1 else WIDTH / 2
    per_line = max(1, int(width / (0.46 + 0.055 * max(map(len, names), default=1))))
    lines = math.ceil(len(names) / per_line)
    figure = new_figure(width, (2.3 if across < 3 else 1.85) * down + 0.2 + 0.17 * lines)
    for place, chart in enumerate(charts):
        axes = figure.add_subplot(down, across, place + 1)
        beside = charts if chart.y_scale == "log" else ()
        _draw(axes, chart, limits(chart, beside), looks, 5 if across > 2 else 7)
        goal = f", target {number(chart.target)}" if chart.target and across < 3 else ""
        axes.set_title(label(chart.title + goal, 96 // max(across, 2)))
        if place % across == 0:
            axes.set_ylabel(label(chart.y_label[:1].upper() + chart.y_label[1:]))
        elif chart.y_scale != "linear":
            axes.tick_params(labelleft=False)
        if place >= len(charts) - across:
            axes.set_xlabel(label(chart.x_label[:1].upper() + chart.x_label[1:]))
    handles = [Line2D([], [], **_pen(looks[model], charts[0].points)) for model in models]
    if handles:
        columns = math.ceil(len(names) / lines)
        figure.legend(handles, names, loc="outside lower center", ncols=columns, columnspacing=1.2)
    return figure


def _pen(look: Look, points: bool) -> dict[str, Any]:
    if points:
        marker = {"marker": look.marker, "markersize": 4.5, "markeredgewidth": 0.4}
        return {"color": look.colour, "linestyle": "", "markeredgecolor": "white", **marker}
    dashes = (0, look.dashes) if look.dashes else "-"
    return {"color": look.colour, "linestyle": dashes, "linewidth": 1.2}


def _draw(
    axes: Axes, chart: Chart, ranges: tuple[Range, Range], looks: Mapping[str, Look], ticks: int
) -> None:
    if chart.x_scale != "linear":
        axes.set_xscale("log")
        log_ticks(axes.xaxis, 2 if chart.x_scale == "log2" else 10, ticks)
    if chart.y_scale == "log":
        axes.set_yscale("log")
        log_ticks(axes.yaxis, most=7)
    elif chart.y_scale != "linear":
        axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    axes.set(xlim=ranges[0], ylim=ranges[1])
    axes.grid()
    for series in chart.series:
        pen = _pen(looks[series.model], chart.points)
        if chart.points:
            axes.add_line(Line2D(series.x, series.y, **pen))
        else:
            _steps(axes, chart, series, pen)


def _steps(axes: Axes, chart: Chart, series: Series, pen: dict[str, Any]) -> None:
    (left, right), top = axes.get_xlim(), axes.get_ylim()[1]
    progress = chart.kind == "progress"
    x = np.concatenate([[left], series.x.clip(left), [right]])

    def held(y: np.ndarray) -> np.ndarray:
        y = np.append(math.inf if progress else 0.0, y)
        return np.append(y, y[-1])

    y, colour = held(series.y), pen["color"]
    if series.low is not None and series.high is not None:
        low, high = (held(end).clip(max=top) for end in (series.low, series.high))
        axes.fill_between(x, low, high, step="post", color=colour, alpha=0.16, linewidth=0)
    if progress:  # After its last checkpoint a run holds its value, which is drawn faintly.
        axes.add_line(Line2D(x[-2:], y[-2:], color=colour, alpha=0.35, linewidth=0.6))
        axes.add_line(Line2D(x[-2:-1], y[-1:], color=colour, marker="o", markersize=2.5))
        x, y = x[:-1], y[:-1]
    axes.add_line(Line2D(x, y, drawstyle="steps-post", **pen))
