"""The report's figure of the days. Every command imports this, so it imports little."""

from typing import Any

from tabench import hookimpl


@hookimpl(optionalhook=True)
def tabench_report_figures(manifests: Any, colours: Any, new_figure: Any) -> Any:
    """Plot the runs that kept their link flows. It needs only their folders."""
    kept = [each for each in manifests if "states.parquet" in each.get("files", ())]
    if not kept:
        return None
    from tabench_dtd.trajectory import trajectory_figures

    return trajectory_figures(kept, colours, new_figure)
