"""What every kind of scenario has, and the plugin that builds one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

from tabench.arrays import Frozen
from tabench.contracts.budget import Budget
from tabench.contracts.component import Component
from tabench.contracts.rng import RngBundle
from tabench.hashing import content_hash


@dataclass(frozen=True)
class Defect:
    """A known fault or quirk of the data: a stable code, and a sentence for people."""

    code: str
    detail: str


@dataclass(frozen=True)
class Survey:
    """What a closer look at a scenario's numbers finds."""

    facts: Mapping[str, object] = field(default_factory=dict)
    defects: tuple[Defect, ...] = ()


@dataclass(frozen=True)
class ScenarioInfo:
    """What is known about a scenario beyond its numbers. None of it is hashed."""

    name: str = "unnamed"
    family: str | None = None  # Shared by scenarios that derive from the same data.
    tier: str | None = None
    citations: tuple[str, ...] = ()
    terms: str | None = None  # The conditions under which the data may be used.
    defects: tuple[Defect, ...] = ()
    default_budget: Budget | None = None
    # Set by `load_scenario`: the source's name with its factors, and the hash of what it built.
    built_by: tuple[str, str] | None = None
    ancestors: tuple[str, ...] = ()  # The names and hashes of the scenarios that it was made from.


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseScenario(Frozen, ABC):
    """Frozen data, free of code, identified by a hash. It never holds a reference solution."""

    hash_domain: ClassVar[str]

    info: ScenarioInfo = field(default_factory=ScenarioInfo)

    @abstractmethod
    def content(self) -> Mapping[str, object]:
        """Return everything that can change a result, in a form that `content_hash` takes."""

    @abstractmethod
    def facts(self) -> dict[str, object]:
        """Return the sizes and settings that `tabench describe` shows."""

    def survey(self) -> Survey:
        """Look through the data for `tabench describe`, even if no task would accept them."""
        return Survey()

    def relabelled(self, rng: RngBundle) -> Self | None:
        """Return the same scenario with other ids and in another order, if this type can."""
        return None

    def derived_info(self) -> ScenarioInfo:
        """Return the info for a scenario made from this one, by which the lineage gate knows it."""
        return replace(self.info, ancestors=(*self.info.ancestors, self.name, self.hash))

    @property
    def name(self) -> str:
        """The name in tables and folders."""
        return self.info.name

    @cached_property
    def hash(self) -> str:
        """The SHA-256 of the content."""
        return content_hash(self.hash_domain, self.content())


class ScenarioSource(Component):
    """Builds the scenario of a name in `tabench.scenarios`. Its fields are the family's factors."""

    # Light sources need no download and solve in moments; a bare `tabench run` uses them.
    light: ClassVar[bool] = False

    @abstractmethod
    def build(self) -> BaseScenario:
        """Return the scenario, fetching its files if they are not in the cache."""

    def fetch(self) -> None:
        """Put every file that the scenario and its published solutions need in the cache."""

    def catalogued(self) -> tuple[ScenarioInfo, Mapping[str, object]] | None:
        """Return the info and those facts that are known when the files cannot be had."""
        return None

    def published(self, scenario: BaseScenario, task: str) -> object | None:
        """Return the published or analytic solution of a task, such as link flows for `ue`."""
        return None
