"""Progress bars on a terminal. Anywhere else they print nothing."""

from typing import Self

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from tabench.harness.cell import Cell


class RunProgress:
    """One bar for the experiment, and one for each run that takes a while."""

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
        self._running: dict[Cell, TaskID] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def update(self, cell: Cell, share: float) -> None:
        """Show how much of its budget a run has spent."""
        if self._bars.disable:
            return
        if cell not in self._running:
            name = ascii("{model} on {scenario}".format(**cell.labels))[1:-1]
            self._running[cell] = self._bars.add_task(name, total=1)
        self._bars.update(self._running[cell], completed=share)

    def end(self, cell: Cell) -> None:
        """Count a finished run."""
        if cell in self._running:
            self._bars.remove_task(self._running.pop(cell))
        self._bars.advance(self._all)
