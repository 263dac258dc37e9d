"""A task has two halves: the problem that a model receives, and the scorer that judges it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from tabench.contracts.budget import Budget
from tabench.contracts.component import Component
from tabench.contracts.diagnosis import Diagnosis, Selection
from tabench.contracts.level import DataLevel, Truth
from tabench.contracts.rng import RngBundle
from tabench.contracts.scenario import BaseScenario
from tabench.errors import InputError

Track = Literal["deterministic", "stochastic", "observational"]


@dataclass(frozen=True)
class Metric:
    """A number that a task's scorer computes."""

    name: str
    description: str
    headline: bool = False  # Whether the table at the end of a run shows it.


@dataclass(frozen=True)
class Score:
    """The verdict on one output. An output with a `reason` is refused, and has no rank."""

    metrics: Mapping[str, float | None]
    evidence: str
    reason: str | None = None


class Scorer(ABC):
    """Alone holds the truth, the reference and held-out data. Runs of one instance share it."""

    @abstractmethod
    def accept(self, output: object) -> Any:
        """Return a private copy of what a model recorded, or raise `ModelError` if malformed."""

    @abstractmethod
    def score(self, output: Any) -> Score:
        """Score an accepted output, quickly enough for every checkpoint."""

    def attach(self, output: Any, witness: object) -> Any:
        """Return an accepted output together with the proof that its model offers."""
        return output

    def score_final(self, output: Any) -> Score:
        """Score the output on which a run ends. Proofs and costly metrics belong here."""
        return self.score(output)

    @abstractmethod
    def write(self, output: Any, folder: Path) -> None:
        """Store an accepted output in a run folder."""

    @abstractmethod
    def read(self, path: Path) -> Any:
        """Return the accepted output in a run folder or a user's file."""

    def read_export(self, path: Path, selection: Selection) -> Any:
        """Read a file for `certify`, keeping whatever else in it `diagnose` can use."""
        if selection:
            raise InputError("this task's files have no columns or rows to choose.", file=path)
        return self.read(path)

    def diagnose(self, output: Any, score: Score) -> Diagnosis | None:
        """Explain a final score in plain words, and say where the output is worst."""
        return None

    def provenance(self) -> Mapping[str, object]:
        """Return what the manifest should say about how scores were made."""
        return {}


@dataclass(frozen=True)
class Instance:
    """One task on one scenario. Each run receives its own deep copy of `problem`."""

    problem: Any
    scorer: Scorer


@dataclass(frozen=True)
class TaskContext:
    """What the harness gives a task to build an instance. Models see none of it."""

    levels: tuple[DataLevel, ...] = ()
    seed: int = 0
    macrorep: int = 0
    solve_reference: bool = True  # If False, a scorer that can do without one starts no solver.

    def observe(self, truth: Truth) -> dict[str, object]:
        """Return the data of every level, each drawn from its own observation streams."""
        streams = RngBundle.from_seed(self.seed, self.macrorep, "observation")
        data: dict[str, object] = {}
        for level in self.levels:
            data |= level.observe(truth, streams.child(",".join(level.provides)))
        return data

    def evaluation_streams(self, *, shared: bool = False) -> RngBundle:
        """Return the scorer's streams; `shared` ones are the same in every macroreplication."""
        return RngBundle.from_seed(self.seed, 0 if shared else self.macrorep, "evaluation")


@dataclass(frozen=True)
class Example:
    """A tiny known answer, with wrong outputs that the task's scorer must not reward.

    The ranking metric of `good` is at most `tolerance`. Each of `bad` is refused or is above it.
    A model that declares that it converges gets within `tolerance` on `budget`.
    """

    name: str
    scenario: BaseScenario
    good: object
    bad: Mapping[str, object] = field(default_factory=dict)
    tolerance: float = 1e-2
    budget: Budget = field(default_factory=lambda: Budget(iterations=1000))


class Task(Component):
    """A kind of problem with its certificate, chosen by a name in `tabench.tasks`.

    Its fields are parameters of the problem, and part of the identity of every run.
    """

    paradigm: ClassVar[str]
    metrics: ClassVar[tuple[Metric, ...]]
    ranking: ClassVar[str]  # The metric that ranks; lower is better.
    track: ClassVar[Track] = "deterministic"
    scenario_type: ClassVar[type[BaseScenario]]
    truth_type: ClassVar[type[Truth]] = Truth
    default_levels: ClassVar[tuple[str, ...]] = ()
    needs: ClassVar[tuple[str, ...]] = ()  # Inputs that the data levels must provide.
    outputs: ClassVar[tuple[str, ...]]  # A model must declare at least one of these.
    default_budget: ClassVar[Budget] = Budget(iterations=200)
    # The most that a published solution may score; by default, the examples' least tolerance.
    reference_tolerance: ClassVar[float | None] = None

    @abstractmethod
    def prepare(self, scenario: Any, context: TaskContext) -> Instance:
        """Build the problem and its scorer."""

    @abstractmethod
    def examples(self) -> Sequence[Example]:
        """Return the known answers that `tabench validate` checks the task and its models on."""

    def check(self, scenario: Any) -> None:
        """Raise `InputError` if the problem is meaningless. This runs before any model does."""

    def provides(self, levels: Sequence[DataLevel]) -> tuple[str, ...]:
        """Return the inputs that the problem offers to models."""
        return tuple(name for level in levels for name in level.provides)

    def outputs_in(self, recorded: object) -> tuple[str, ...]:
        """Return those of `outputs` that a recorded solution or witness holds."""
        return self.outputs

    def relabel(self, scenario: BaseScenario, rng: RngBundle) -> BaseScenario | None:
        """Return the scenario under other ids, or None if the task's factors depend on them."""
        return scenario.relabelled(rng)

    def require(self, scenario: BaseScenario) -> None:
        """Refuse a scenario of the wrong kind, then `check` it."""
        if not isinstance(scenario, self.scenario_type):
            raise InputError(
                f"scenario '{scenario.name}' is a {type(scenario).__name__}, but this task needs "
                f"a {self.scenario_type.__name__}."
            )
        self.check(scenario)
