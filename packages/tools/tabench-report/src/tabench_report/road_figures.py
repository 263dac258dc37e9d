"""The figure of a road scenario, for every task whose runs store link flows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tabench import (
    BaseScenario,
    Floats,
    Scenario,
    Selection,
    accept_flows,
    load_source,
    read_flow_export,
)

from tabench_report import maps
from tabench_report.style import WIDTH, label, new_figure

Manifest = Mapping[str, Any]


def road_figures(
    task: str, scenario: BaseScenario, manifests: Sequence[Manifest], colours: Mapping[str, str]
) -> dict[str, Figure] | None:
    """Return maps of the best run, and the errors of the worst, among those that were accepted."""
    accepted = [
        manifest
        for manifest in manifests
        if "link_flows.csv" in manifest.get("files", ()) and not manifest["result"]["reason"]
    ]
    if not isinstance(scenario, Scenario) or not accepted:
        return None
    shown = [accepted[place] for place in sorted({0, len(accepted) // 2, len(accepted) - 1})]
    files = {m["result"]["model"]: Path(m["result"]["folder"], "link_flows.csv") for m in shown}
    tables = {m: read_flow_export(file, scenario, Selection("flow")) for m, file in files.items()}
    flows = {model: table.complete(scenario.network) for model, table in tables.items()}
    best, worst = (shown[place]["result"]["model"] for place in (0, -1))
    published = _published(task, scenario, shown[0])
    reference = flows[best] if published is None else published
    points = scenario.network.roads.coordinates
    mapped = points is not None and bool(np.isfinite(points).any())

    figure = new_figure(WIDTH, 5.4 if mapped else 2.7)
    if mapped:  # Fixed places take half the time of a computed layout.
        flow, load, error = (figure.add_axes((0.01 + i / 3, 0.575, 0.31, 0.38)) for i in range(3))
        maps.flow_map(scenario, flows[best], flow)
        # Where classes or links interact, only the run knows its costs.
        maps.congestion_map(scenario, flows[best], load, costs=tables[best].times.get("cost"))
        maps.error_map(scenario, flows[worst], reference, error)
        flow.set_title(f"Flow: {label(best, 22)}")
        load.set_title(f"Congestion: {label(best, 18)}")
        error.set_title(f"Error: {label(worst, 22)}")
    figure.set_layout_engine("none")
    bottom, height = (0.075, 0.345) if mapped else (0.16, 0.73)
    demand, scatter = (figure.add_axes((left, bottom, 0.3, height)) for left in (0.11, 0.62))
    maps.od_heatmap(scenario.demand, demand)
    roads = slice(scenario.network.n_roads)
    worst_first = {model: flows[model][roads] for model in reversed(flows)}
    maps.flow_scatter(worst_first, reference[roads], scatter, colours)
    demand.set_title("The scenario's demand")
    if published is None:
        scatter.set_xlabel(f"Flow of {label(best, 22)}")
    scatter.set_title("Link flows")
    no_maps = " There are no coordinates for maps." * (not mapped)
    if published is None and len(flows) == 1:  # Against itself, any run would seem exact.
        for axes in (scatter, error) if mapped else (scatter,):
            axes.remove()
        return {f"The run of {best}. There is nothing to compare it with.{no_maps}": figure}
    source = f"the flows of {best}" if published is None else "the published solution"
    caption = f"The best, middle and worst accepted runs. The reference is {source}."
    return {caption + no_maps: figure}


def _published(task: str, scenario: Scenario, manifest: Manifest) -> Floats | None:
    used = (manifest.get("scoring") or {}).get("reference")
    if not (
        isinstance(used, dict) and used.get("source") == "published" and scenario.info.built_by
    ):
        return None
    solution = load_source(scenario.info.built_by[0]).published(scenario, task)
    return None if solution is None else accept_flows(scenario.network, solution).flows
