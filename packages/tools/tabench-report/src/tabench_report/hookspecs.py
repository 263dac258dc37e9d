"""The hook through which a task's distribution adds figures of its own to the report."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from tabench import BaseScenario, hookspec


@hookspec
def tabench_report_figures(
    task: str,
    scenario: BaseScenario,
    manifests: Sequence[Mapping[str, Any]],
    colours: Mapping[str, str],
    new_figure: Callable[[float, float], Figure],
) -> Mapping[str, Figure] | None:
    """Return figures of one scenario by their captions, or None if the task is another's.

    `task` is its name without factors. `manifests` has each model's median run, best first, and
    `manifest["result"]["folder"]` holds its output. `colours` has the colour of each
    `manifest["result"]["model"]`. `new_figure(width, height)` takes inches, so the plugin need
    import neither Matplotlib nor this package.
    """
