"""Collecting an experiment's runs as they end, in memory and in the output folder."""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from tabench.errors import InputError
from tabench.harness import records, tables
from tabench.harness.cell import Cell
from tabench.harness.jobs import Report
from tabench.harness.records import Record
from tabench.harness.results import merged, read_checkpoints
from tabench.harness.revision import Revisions
from tabench.harness.store import SUPERSEDED, Store

_BATCH = 100  # Small tables that are merged into one.

_log = logging.getLogger("tabench")


class Experiment:
    """The results of a grid."""

    def __init__(self, runs: list[Record], checkpoints: list[pa.Table], reused: int) -> None:
        self.runs = runs  # The objects that `--json` prints.
        self.reused = reused  # How many of them were found in the output folder.
        self._checkpoints = checkpoints

    @cached_property
    def table(self) -> pa.Table:
        """Every checkpoint, with the columns of `load_results`."""
        return tables.joined(self.runs, self._checkpoints)

    def __repr__(self) -> str:
        return f"<Experiment of {len(self.runs)} runs>"


class Ledger:
    """Knows which cells are done."""

    def __init__(self, cells: Sequence[Cell], out: Path | None) -> None:
        self._store = None if out is None else Store(out)
        self._runs: dict[str, Record] = {cell.name: {} for cell in cells}
        self._merged: list[pa.Table] = []
        self._loose: list[pa.Table] = []
        self._reused = 0
        self._revisions, self._doubtful = Revisions(), set[str]()
        for cell in cells if self._store else ():  # Before any model can change its own state.
            self._revisions.of(cell)

    def packages(self, cell: Cell) -> Mapping[str, str] | None:
        """Return the marks of the code that a cell's run is stored under, if it is stored."""
        return self._revisions.of(cell).packages if self._store else None

    def reuse(self, cell: Cell) -> bool:
        """Take the cell's run from the output folder, if a finished and current one is there."""
        if not self._store or not (
            run := self._store.finished(cell.name, self._revisions.of(cell))
        ):
            return False
        run["folder"] = str(self._store.out / cell.name)
        try:
            self._keep(run, read_checkpoints(run))
        except InputError:
            self._store.supersede(cell.name)
            return False
        self._reused += 1
        return True

    def add(self, cell: Cell, report: Report) -> None:
        """Store a run that has just ended."""
        run = records.summary(cell, report)
        schema = tables.checkpoint_schema(run["metrics"], labelled=True)
        table = tables.from_rows(records.checkpoint_rows(cell, report), schema)
        folder = None
        if self._store:
            revision = self._revisions.of(cell)
            manifest = records.manifest(cell, report, run, revision)
            if run["status"] == "skipped":
                self._store.write_skip(manifest, revision)
            else:
                self._store.write(manifest, table, report.files, revision)
                folder = str(self._store.out / cell.name)
            if run["status"] == "ok" and not manifest["code"]["reusable"]:
                self._doubtful.add(run["model"])
        columns = tables.checkpoint_schema(run["metrics"], labelled=False).names
        self._keep(run | {"folder": folder}, table.select(columns))

    def close(self) -> Experiment:
        """Say what became of earlier runs, and return the results."""
        if self._reused:
            _log.info("Kept %d of %d runs from an earlier command.", self._reused, len(self._runs))
        if self._store and (moved := self._store.superseded):
            _log.info("Moved %d outdated or failed runs to %s", moved, self._store.out / SUPERSEDED)
        if self._doubtful:
            _log.warning(
                "Runs of %s are stored but will not be reused: the code or engine that ran could "
                "not be identified, or was edited meanwhile.",
                ", ".join(sorted(self._doubtful)),
            )
        return Experiment(list(self._runs.values()), self._merged + self._loose, self._reused)

    def _keep(self, run: Record, checkpoints: pa.Table) -> None:
        self._runs[run["run"]] = run
        self._loose.append(checkpoints)
        if len(self._loose) == _BATCH:
            self._merged.append(merged(self._loose))
            self._loose.clear()
