"""The one contract of every model: a declaration and a method."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from tabench.contracts.budget import Budget
from tabench.contracts.component import Component
from tabench.contracts.rng import RngBundle
from tabench.contracts.trace import ResultBundle, Trace
from tabench.contracts.training import TrainingCard


class Capabilities(BaseModel):
    """What a model declares. The harness decides from this alone which cells it may run."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    paradigm: str  # Names the model's default task, such as "static_ue".
    also_solves: tuple[str, ...] = ()  # Other paradigms that it accepts.
    deterministic: bool = True
    converges: bool = True  # False for heuristics and surrogates, which need not reach the answer.
    inputs: tuple[str, ...] = ("od_matrix",)
    outputs: tuple[str, ...] = ("link_flows",)
    provides_gap: bool = False
    seedable: bool = True
    warm_start: bool = False  # Whether it starts from `trace.warm_start`, when there is one.
    trained_on: TrainingCard | None = None


@dataclass(frozen=True)
class Engine:
    """The outside program behind a model, as the manifest records it."""

    name: str
    version: str
    pinned: bool = True  # Whether `version` identifies the exact build.


class TrafficAssignmentModel(Component):
    """A solver, estimator, loader or engine, chosen by a name in `tabench.models`."""

    capabilities: ClassVar[Capabilities]

    @abstractmethod
    def solve(self, scenario: Any, budget: Budget, rng: RngBundle, trace: Trace) -> ResultBundle:
        """Record solutions of the task's problem on `trace`, and return `trace.result()`."""

    def declaration(self) -> Capabilities:
        """Return the capabilities. Override this where they depend on the factors."""
        return self.capabilities

    def own_name(self) -> str | None:
        """Return the name of a model that has no entry point."""
        return None

    def unavailable(self) -> str | None:
        """Say what is missing on this machine, such as an engine. Its cells are then skipped."""
        return None

    def obstacle(self, scenario: Any) -> str | None:
        """Say why this problem cannot be represented. The cell is then skipped."""
        return None

    def engine(self) -> Engine | None:
        """Return the outside program that does the work, if there is one."""
        return None
