"""The report's figure of predictions."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tabench

_MOST_MODELS = 6


@tabench.hookimpl(optionalhook=True)
def tabench_report_figures(
    task: str,
    scenario: Any,
    manifests: Sequence[Mapping[str, Any]],
    colours: Mapping[str, str],
    new_figure: Callable[[float, float], Any],
) -> dict[str, Any] | None:
    """Plot each model's predicted moves against the true ones."""
    runs = [m["result"] for m in manifests if not m["result"]["reason"]][:_MOST_MODELS]
    if task.partition("[")[0] != "intervention" or not runs:
        return None
    from tabench_intervention.choice import congestible
    from tabench_intervention.scorer import PREDICTED, TRUE

    def column(run: Mapping[str, Any], file: str, name: str) -> Any:
        path, chosen = Path(run["folder"], file), tabench.Selection(name)
        return tabench.read_flow_export(path, scenario, chosen).flows[: links.size][links]

    unique, rows = congestible(scenario), (len(runs) + 1) // 2
    links = unique if unique.any() else ~unique
    figure, first = new_figure(7.2, 2.8 * rows), None
    for place, run in enumerate(runs, 1):
        axes = figure.add_subplot(rows, min(2, len(runs)), place, sharex=first, sharey=first)
        first, old = first or axes, column(run, TRUE, "before")
        moves = column(run, TRUE, "after") - old, column(run, PREDICTED, "flow") - old
        axes.axline((0, 0), slope=1, color="0.3", linewidth=0.6)
        axes.scatter(*moves, s=10, color=colours[run["model"]], linewidths=0, rasterized=True)
        axes.set_title(tabench.printable(run["model"]), parse_math=False, wrap=True)
        axes.set(xlabel="True move in flow", ylabel="Predicted less old true flow")
    caption = "The best models' median runs, each against its own truth. A point is a link."
    return {caption: figure}
