"""Progress bars on a terminal. Anywhere else they print nothing."""

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from tabench.contracts.trace import Trace
from tabench.harness.cell import Cell


class RunProgress:
    """One bar for the experiment, and one for the run in hand."""

    def __init__(self, runs: int) -> None:
        console = Console(stderr=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            *(BarColumn(), TaskProgressColumn(), TimeElapsedColumn()),
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_terminal,
        )
        self._all = self._bars.add_task(f"{runs} runs", total=runs)
        self._current = self._bars.add_task("", total=1)

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bars.stop()

    def begin(self, cell: Cell) -> None:
        """Show a new run."""
        self._bars.reset(self._current, description="{model} on {scenario}".format(**cell.labels))

    def update(self, trace: Trace) -> None:
        """Show how much of its budget the run has spent."""
        self._bars.update(self._current, completed=trace.progress())

    def end(self) -> None:
        """Count a finished run."""
        self._bars.advance(self._all)
