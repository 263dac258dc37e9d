"""What a stored run depends on beyond its factors: the code of its model and of its judges."""

from contextlib import suppress
from dataclasses import astuple, dataclass

from tabench.contracts.component import Component
from tabench.contracts.model import Engine, TrafficAssignmentModel
from tabench.harness.cell import Cell
from tabench.harness.digest import Digest
from tabench.harness.named_files import NamedFiles
from tabench.harness.sources import CORE, Sources
from tabench.hashing import content_hash


@dataclass(frozen=True)
class Revision:
    """Two hashes that must both match before a stored run is used again."""

    model: str
    harness: str  # The core, the task and the data levels.
    complete: bool  # Whether the hashes cover everything.
    packages: dict[str, str]  # The marks of the packages that went into them.
    files: NamedFiles  # Those that the model's code names.
    engine: Engine | None
    available: bool  # Whether the model can run on this machine.


class Revisions:
    """Works out the revision of each model and task of an experiment once."""

    def __init__(self) -> None:
        self._sources = Sources()
        self._known: dict[tuple[int, ...], Revision] = {}

    def of(self, cell: Cell) -> Revision:
        """Return the revision of a cell."""
        key = tuple(map(id, (cell.model, cell.task, *cell.levels)))
        if key not in self._known:
            self._known[key] = self._work_out(cell)
        return self._known[key]

    def _work_out(self, cell: Cell) -> Revision:
        available, engine = _engine(cell.model)
        model = Digest([cell.model, cell.model.declaration(), _files(cell.model)])
        judges = Digest([[part, _files(part)] for part in (cell.task, *cell.levels)])
        used = self._sources.closure(model.packages)
        judged = self._sources.closure({CORE, *judges.packages})
        own = {package: mark for package, mark in used.items() if package != CORE}
        return Revision(
            content_hash("code/1", [model.hash, own, engine and astuple(engine)]),
            content_hash("code/1", [judges.hash, judged]),
            model.complete and judges.complete and available and (not engine or engine.pinned),
            used | judged,
            NamedFiles(model.texts),
            engine,
            available,
        )


def _engine(model: TrafficAssignmentModel) -> tuple[bool, Engine | None]:
    with suppress(Exception):  # The run reports it.
        if not model.unavailable():
            return True, model.engine()
    return False, None


def _files(component: Component) -> dict[str, str]:
    factors = component.model_dump(mode="json").values()
    return NamedFiles(value for value in factors if isinstance(value, str)).digests()
