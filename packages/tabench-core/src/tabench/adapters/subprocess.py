"""The model contract around an outside program."""

import hashlib
import os
import shutil
import sys
from abc import abstractmethod
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar

from tabench.adapters.workspace import Workspace
from tabench.contracts.budget import Budget
from tabench.contracts.model import Engine, TrafficAssignmentModel
from tabench.contracts.rng import RngBundle
from tabench.contracts.trace import ResultBundle, Trace
from tabench.errors import ModelError


class SubprocessAdapter(TrafficAssignmentModel):
    """A model that writes an engine's inputs, runs it, and records its checked output.

    A subclass says where the engine is, with `program`, `variable` or `distribution`, and writes
    `solve_in`.
    """

    engine_name: ClassVar[str]
    program: ClassVar[str | None] = None  # A path, or a name to look up on PATH.
    variable: ClassVar[str | None] = None  # An environment variable that names the program.
    distribution: ClassVar[str | None] = None  # A Python package; the program is then Python.
    install_hint: ClassVar[str] = ""  # Ends the reason of a skip.
    longest_seconds: ClassVar[float] = 86_400.0  # The deadline when the budget has none.

    @abstractmethod
    def solve_in(
        self, workspace: Workspace, scenario: Any, budget: Budget, trace: Trace
    ) -> ResultBundle:
        """Write into `workspace.folder`, call `workspace.run`, and record the output on `trace`."""

    def solve(self, scenario: Any, budget: Budget, rng: RngBundle, trace: Trace) -> ResultBundle:
        """Call `solve_in` in a fresh folder, with the budget's deadline and the run's seed."""
        seconds = (budget.seconds or self.longest_seconds) - trace.work()["seconds"]
        with Workspace(seconds, rng.integer_seed("engine")) as workspace:
            return self.solve_in(workspace, scenario, budget, trace)

    def executable(self) -> Path:
        """Return the program's absolute path, or raise `ModelError`, which says what is missing."""
        chosen = os.environ.get(self.variable or "")
        name = chosen or self.program or (self.distribution and sys.executable)
        if not name:
            raise ModelError(f"{self.variable} is not set.")
        found = shutil.which(Path(name).expanduser() if name.startswith("~/") else name)
        if found is None:
            named = f"{self.variable} is '{name}', which" if chosen else f"'{name}'"
            raise ModelError(f"{named} is not a program that can be run here.")
        return Path(found).absolute()  # Not resolved: a link is what makes a virtual environment.

    def unavailable(self) -> str | None:
        """Say that the program or its package is missing, and how to get it."""
        if os.name != "posix":
            return f"{self.engine_name} is run in a process group, which needs Linux or macOS."
        try:
            if self.distribution:
                metadata.version(self.distribution)
            self.executable()
        except metadata.PackageNotFoundError:
            return f"the package {self.distribution} is not installed. {self.install_hint}".strip()
        except ModelError as error:
            return f"{error} {self.install_hint}".strip()
        return None

    def engine(self) -> Engine:
        """Return the package's version, or else the digest of the program."""
        if self.distribution:
            return Engine(self.engine_name, metadata.version(self.distribution))
        with self.executable().open("rb") as program:
            digest = hashlib.file_digest(program, "sha256").hexdigest()
        return Engine(self.engine_name, f"sha256:{digest}")
