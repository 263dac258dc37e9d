"""Maps of link values, OD heat maps and flow scatters. Each draws on `axes`, or on a new figure."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import ArrayLike
from tabench import Demand, Floats, InputError, Network, Scenario

from tabench_report.style import INK, label, log_ticks, looks, new_figure, styled

MOST_PIXELS = 500  # Along each side of a heat map. Further zones are summed in blocks.
MOST_VECTORS = 500  # More lines or points than this are drawn as an image within a PDF or SVG.
_LEVELS = 48  # Links are drawn in this many classes of colour, each as a few paths.

_FLOW = LinearSegmentedColormap.from_list("flow", ["#c3d3e2", "#3f90da", "#0b2545"])
_LOAD = LinearSegmentedColormap.from_list("load", ["#d5dae0", "#ffc94d", "#e76300", "#6b0f1a"])
_ERROR = LinearSegmentedColormap.from_list("error", ["#1b5fa8", "#d5dae0", "#bd1f01"])


def flow_map(scenario: Scenario, flows: ArrayLike, axes: Axes | None = None) -> Figure:
    """Draw each link with a width and colour that grow with its flow."""
    flows = _on_roads(scenario.network, flows)
    return _map(scenario, flows, flows, _FLOW, (0.0, _high(flows)), "Flow", axes)


def congestion_map(
    scenario: Scenario, flows: ArrayLike, axes: Axes | None = None, costs: ArrayLike | None = None
) -> Figure:
    """Colour each link by its cost over its cost when empty, and widen it with its flow.

    `costs` [link] are by default the scenario's at these flows.
    """
    network, flows = scenario.network, _on_roads(scenario.network, flows)
    whole = np.pad(flows.clip(0), (0, network.n_links - flows.size))
    loaded, empty = (scenario.link_cost(each)[: flows.size] for each in (whole, 0 * whole))
    loaded = loaded if costs is None else _on_roads(network, costs)
    ratio = np.divide(loaded, empty, out=np.ones_like(loaded), where=empty > 0)
    ends = (1.0, max(_high(ratio), 1.1))
    return _map(scenario, ratio, flows, _LOAD, ends, "Cost over free-flow cost", axes)


def error_map(
    scenario: Scenario, flows: ArrayLike, reference: ArrayLike, axes: Axes | None = None
) -> Figure:
    """Draw flow less reference flow: red where there is too much, blue where too little."""
    error = _on_roads(scenario.network, flows) - _on_roads(scenario.network, reference)
    most = _high(np.abs(error))
    return _map(scenario, error, np.abs(error), _ERROR, (-most, most), "Flow less reference", axes)


def od_heatmap(demand: Demand, axes: Axes | None = None) -> Figure:
    """Draw the trips between zones, in the order of the zones, on a logarithmic scale."""
    block = math.ceil(demand.n_zones / MOST_PIXELS)
    side = math.ceil(demand.n_zones / block)
    cells = demand.origin // block * side + demand.destination // block
    trips = np.bincount(cells, demand.trips, side * side).reshape(side, side)
    high = max(float(trips.max()), 1e-9)
    low = max(trips[trips > 0].min(initial=high), high / 1e4)
    with styled():
        figure, axes = _canvas(axes)
        norm, edge = LogNorm(min(low, high / 10), high), side * block - 0.5
        image = axes.imshow(
            np.ma.masked_equal(trips, 0),
            colormaps["YlGnBu"].with_extremes(bad="white"),
            norm,
            interpolation="nearest",
            extent=(-0.5, edge, edge, -0.5),
        )
        marks = np.unique(np.linspace(0, demand.n_zones - 1, 4).astype(int))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(marks, [label(str(zone), 9) for zone in demand.zone_ids[marks]])
        axes.set(xlabel="Destination", ylabel="Origin")
        bar = figure.colorbar(image, cax=axes.inset_axes((1.04, 0.0, 0.04, 1.0)))
        bar.set_label("Trips" + f" in blocks of {block} zones" * (block > 1))
        bar.ax.spines["outline"].set_visible(False)
        log_ticks(bar.ax.yaxis)
    return figure


def flow_scatter(
    flows: ArrayLike | Mapping[str, ArrayLike],
    reference: ArrayLike,
    axes: Axes | None = None,
    colours: Mapping[str, str] | None = None,
) -> Figure:
    """Plot the flows of one model, or of several by name, against reference flows or counts."""
    named = dict(flows) if isinstance(flows, Mapping) else {"": flows}
    colours = colours or {model: look.colour for model, look in looks(named).items()}
    x = np.asarray(reference, float)
    with styled():
        figure, axes = _canvas(axes)
        dots = []
        for model, y in named.items():
            if np.shape(y) != x.shape:
                raise InputError(f"there are {np.size(y)} flows and {x.size} reference flows.")
            dense = x.size > MOST_VECTORS
            pen: dict[str, Any] = {
                "markersize": 2 if dense else 3,
                "markeredgewidth": 0,
                "rasterized": dense,
            }
            dots += axes.plot(x, y, "o", color=colours[model], alpha=0.8, **pen)
        ends = (
            min(axes.get_xlim()[0], axes.get_ylim()[0]),
            max(axes.get_xlim()[1], axes.get_ylim()[1]),
        )
        axes.plot(ends, ends, color=INK, linewidth=0.5)
        axes.set(xlabel="Reference flow", ylabel="Flow", xlim=ends, ylim=ends)
        axes.set_box_aspect(1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4))
            if ends[1] >= 1000:  # Below that, 0.5 would be shown as 500m.
                axis.set_major_formatter(EngFormatter(sep=""))
        if isinstance(flows, Mapping):
            names = [label(model, 24) for model in named]
            axes.legend(dots, names, loc="lower right", markerscale=2, handletextpad=0, borderpad=0)
    return figure


def _canvas(axes: Axes | None) -> tuple[Figure, Axes]:
    axes = axes or new_figure(5.0, 4.5).add_subplot()
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure, axes


def _on_roads(network: Network, values: ArrayLike) -> Floats:
    values = np.asarray(values, float)
    if values.shape not in ((network.n_links,), (network.n_roads,)):
        raise InputError(f"there are {values.size} flows for {network.n_roads} links.")
    if not np.isfinite(values).all():
        raise InputError("some of these flows are not finite numbers.")
    return values[: network.n_roads]


def _high(values: Floats) -> float:
    """Return the end of a colour scale, which a few extreme links must not set."""
    return float(np.quantile(values, 0.995, method="higher")) or float(values.max()) or 1.0


def _map(
    scenario: Scenario,
    values: Floats,
    weights: Floats,
    colours: Colormap,
    ends: tuple[float, float],
    name: str,
    axes: Axes | None,
) -> Figure:
    roads = scenario.network.roads
    if roads.coordinates is None or not np.isfinite(roads.coordinates).any():
        raise InputError(
            f"scenario '{scenario.name}' has no node coordinates.",
            remedy="Use flow_scatter, or give the network a file of nodes.",
        )
    points = _projected(roads.coordinates)
    lines = np.stack([points[roads.tail], points[roads.head]], axis=1)  # [link, end, xy]
    placed = np.isfinite(lines).all(axis=(1, 2))
    lines, values, weights = lines[placed], values[placed], weights[placed]
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    span = float((high - low).max()) or 1.0
    widest = float(np.clip(60 / math.sqrt(roads.n_links), 1.1, 2.6))  # Points.
    norm = Normalize(*ends)
    shade = np.rint(np.clip(norm(values), 0, 1) * _LEVELS).astype(int)
    weight = np.rint(np.sqrt(np.clip(weights / _high(np.append(weights, 0)), 0, 1)) * 8).astype(int)
    width = widest * (0.2 + 0.8 * np.linspace(0, 1, 9) ** 2)  # [weight]
    # Each direction moves to its own right, so that the two of a road do not hide each other.
    along = lines[:, 1] - lines[:, 0]
    length = np.hypot(*along.T).clip(span * 1e-9)[:, None]
    lines = (
        lines + (along[:, ::-1] * (1, -1) / length * span * width[weight][:, None] / 360)[:, None]
    )
    # One path with breaks for each class is far quicker to draw than one for each link.
    classes, member = np.unique(weight * (_LEVELS + 1) + shade, return_inverse=True)
    broken = np.pad(lines, ((0, 0), (0, 1), (0, 0)), constant_values=math.nan)
    with styled():
        figure, axes = _canvas(axes)
        collection = LineCollection(
            [broken[member == each].reshape(-1, 2) for each in range(classes.size)],
            colors=colours(classes % (_LEVELS + 1) / _LEVELS),
            linewidths=width[classes // (_LEVELS + 1)],
            capstyle="round",
            rasterized=roads.n_links > MOST_VECTORS,
        )
        axes.add_collection(collection, autolim=False)
        axes.update_datalim([low - 0.03 * span, high + 0.03 * span])
        axes.margins(0)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_axis_off()
        place = axes.inset_axes((0.1, -0.05, 0.8, 0.025))
        bar = figure.colorbar(ScalarMappable(norm, colours), place, orientation="horizontal")
        bar.set_label(name)
        bar.set_ticks(MaxNLocator(4))
        bar.ax.spines["outline"].set_visible(False)
    return figure


def _projected(points: Floats) -> Floats:
    """Narrow degrees of longitude by the latitude. Other coordinates stay as they are."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    degrees = (np.maximum(-low, high) <= (180, 85)).all() and (high - low < 5).all()
    return points * (math.cos(math.radians(low[1])), 1.0) if degrees else points
