"""What a check receives: the plugin, with the things that several checks need made once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, wraps
from importlib.metadata import Distribution, EntryPoint, distribution
from typing import Any, ClassVar, TypeVar

from packaging.utils import canonicalize_name
from tabench import (
    BaseScenario,
    Component,
    DataLevel,
    Example,
    ExcludedError,
    InputError,
    Instance,
    ScenarioSource,
    Task,
    TaskContext,
    Truth,
    UnavailableError,
    installed,
    load_level,
    load_scenario,
    load_source,
    load_task,
    plugin_class,
)

from tabench_conformance.check import Skip
from tabench_conformance.selection import Group, Target, entries_of

T = TypeVar("T")


class BadFactors(InputError):
    """The factors that the user gave in brackets are wrong; the plugin is not."""


class Subject:
    """Something under test."""

    def __init__(self, target: Target, *, timeout: float, fetch: bool, lost: str | None) -> None:
        self.target, self.timeout, self.fetch = target, timeout, fetch
        self.name = target.name.partition("[")[0]
        self.lost = lost  # The check that hung or crashed. Later steps would only do so again.
        self.left_out: list[str] = []  # What the present check could not look at, and why.
        self.errors: dict[str, Exception] = {}  # By property; see `once`.
        self.doing = "being checked"
        self.announce: Callable[[str], None] = lambda _: None

    @contextmanager
    def step(self, doing: str) -> Iterator[None]:
        """Give a block its own time limit, and the words for an error, hang or crash in it."""
        if self.lost:
            raise Skip(f"it hung or crashed in the check '{self.lost}'.")
        outer, self.doing = self.doing, doing
        self.announce(doing)
        yield
        self.doing = outer
        self.announce(outer)


def once(make: Callable[[Any], T]) -> cached_property[T]:
    """Cache a subject's property. An error in it fails the first check, and skips the others."""

    @wraps(make)
    def remembered(subject: Subject) -> T:
        if make.__name__ in subject.errors:
            raise subject.errors[make.__name__]
        try:
            return make(subject)
        except (Skip, UnavailableError, ExcludedError) as error:
            subject.errors[make.__name__] = error
            raise
        except Exception:
            subject.errors[make.__name__] = Skip(f"it failed while {subject.doing}.")
            raise

    return cached_property(remembered)


class DistributionSubject(Subject):
    """An installed distribution."""

    @cached_property
    def distribution(self) -> Distribution:
        """Its metadata."""
        return distribution(self.name)

    @once
    def entries(self) -> list[EntryPoint]:
        """Its entry points for TABenchmark."""
        return entries_of(self.distribution)


class PluginSubject(Subject):
    """Something that is chosen by name."""

    group: ClassVar[Group]
    load: ClassVar[Callable[[str], Any]]

    @once
    def cls(self) -> type[Component]:
        """The class that the name stands for."""
        try:
            return own_class(self.group, self.name, self.target.distribution)
        except InputError:
            raise Skip("it does not load.") from None

    @once
    def plugin(self) -> Any:
        """The object with the given factors, and defaults for the others."""
        required = [name for name, spec in self.cls.model_fields.items() if spec.is_required()]
        given = self.target.name != self.name
        if required and not given:
            values = ",".join(f"{name}=..." for name in required)
            raise Skip(
                f"a factor has no default. Give it: tabench validate '{self.name}[{values}]'"
            )
        try:
            with self.step("being created"):
                return type(self).load(self.target.name)
        except InputError as error:
            raise BadFactors(error.cause, remedy=error.remedy) if given else error from None


class TaskSubject(PluginSubject):
    """A task, with its examples."""

    group, load = "tasks", load_task
    plugin: Task

    @once
    def examples(self) -> list[tuple[Example, Instance]]:
        """Each example with its problem and scorer."""
        prepared = []
        for example in self.plugin.examples():
            with self.step(f"preparing the example '{example.name}'"):
                prepared.append((example, prepare(self.plugin, example.scenario)))
        if not prepared:
            raise Skip("it has no examples.")
        return prepared


class ScenarioSubject(PluginSubject):
    """A scenario's source, which is `plugin`, and what it builds."""

    group, load = "scenarios", load_source
    plugin: ScenarioSource

    @once
    def scenario(self) -> BaseScenario:
        """The scenario as `load_scenario` gives it."""
        _ = self.plugin
        with self.step("building the scenario"):
            return load_scenario(self.target.name)


@dataclass(frozen=True)
class _Onlooker(TaskContext):
    truths: list[Truth] = field(default_factory=list)

    def observe(self, truth: Truth) -> dict[str, object]:
        self.truths.append(truth)
        return super().observe(truth)


class LevelSubject(PluginSubject):
    """A data level, with truths that it can observe."""

    group, load = "levels", load_level
    plugin: DataLevel

    @once
    def truths(self) -> dict[str, Truth]:
        """By name, the truth of each example of the task that suits the level best."""
        level = self.plugin
        gives = set(getattr(level, "provides", ()))
        tasks = [
            t for t in working(load_task, "tasks") if issubclass(t.truth_type, level.truth_type)
        ]
        tasks.sort(
            key=lambda t: (self.name not in t.default_levels, not gives & set(t.needs), not t.needs)
        )
        for task in tasks:
            with suppress(Exception):  # A task's fault is its own to report.
                if found := self._truths_of(task):
                    return found
        raise Skip(f"no installed task has an example with a {level.truth_type.__name__}.")

    def _truths_of(self, task: Task) -> dict[str, Truth]:
        found = {}
        for example in task.examples():
            with self.step(f"preparing the example '{example.name}' of {type(task).__name__}"):
                context = _Onlooker(default_levels(task), solve_reference=False)
                with suppress(Exception):  # It may be the very level under test that raises.
                    task.prepare(example.scenario, context)
            if context.truths:
                found[example.name] = context.truths[0]
        return found


def own_class(group: Group, name: str, provider: str) -> type[Component]:
    """Return the class of a name, or raise `InputError` if another distribution has the name."""
    cls = plugin_class(group, name)
    [holder] = [e[0].dist for key, e in installed(group).items() if key.lower() == name.lower()]
    if holder and canonicalize_name(holder.name) != provider:
        raise InputError(f"the name '{name}' stands for the plugin of {holder.name}.")
    return cls


def working(load: Callable[[str], Any], group: Group) -> Iterator[Any]:
    """Yield the installed plugins that load. The faults of the others are their own to report."""
    for name in installed(group):
        try:
            yield load(name)
        except Exception:
            continue


def default_levels(task: Task) -> tuple[DataLevel, ...]:
    """Return the data levels that a task uses when none are chosen."""
    return tuple(map(load_level, task.default_levels))


def prepare(
    task: Task,
    scenario: BaseScenario,
    levels: tuple[DataLevel, ...] | None = None,
    *,
    solve_reference: bool = True,
) -> Instance:
    """Return the problem and scorer of the first macroreplication."""
    task.require(scenario)
    chosen = default_levels(task) if levels is None else levels
    return task.prepare(scenario, TaskContext(chosen, solve_reference=solve_reference))
