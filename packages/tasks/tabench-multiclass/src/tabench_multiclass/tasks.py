"""The `multiclass` and `vi` tasks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import Field
from tabench import (
    BaseScenario,
    Bools,
    Example,
    InputError,
    Instance,
    RngBundle,
    Scenario,
    ScenarioInfo,
    ShortestPaths,
    StaticTask,
    TaskContext,
    observed_scenario,
)

from tabench_multiclass.certificate import CLASS_METRICS, METRICS
from tabench_multiclass.classes import (
    MAX_CLASSES,
    MulticlassScenario,
    RoadOrMulticlassScenario,
    VehicleClass,
)
from tabench_multiclass.examples import class_examples, vi_examples
from tabench_multiclass.interactions import AsymmetricScenario, RoadOrAsymmetricScenario
from tabench_multiclass.scorers import ClassScorer, ViScorer


class _InteractingTask(StaticTask):
    scenario_type: ClassVar[type[Any]]
    outputs: ClassVar[Any]

    def _changed(self) -> list[str]:
        """Return the factors that are not at their defaults."""
        return list(self.model_dump(exclude_defaults=True))

    def _refuse_factors(self, scenario: BaseScenario, own: str) -> None:
        if changed := self._changed():
            raise InputError(
                f"scenario '{scenario.name}' has its own {own}, so `{changed[0]}` has no meaning.",
                remedy="Leave it out, or choose a plain road scenario.",
            )


class ViTask(_InteractingTask):
    """Find equilibrium flows where a link's cost depends on the flows of other links too."""

    paradigm = "static_ue_vi"
    metrics = METRICS
    scenario_type = RoadOrAsymmetricScenario
    citations = (
        "Smith, M. J. (1979). The existence, uniqueness and stability of traffic equilibria. "
        "Transportation Research Part B 13(4), 295-304.",
        "Dafermos, S. (1980). Traffic equilibrium and variational inequalities. Transportation "
        "Science 14(1), 42-54.",
    )

    merging: float = Field(
        default=0.15,
        ge=0,
        le=1,
        description="The share of the mean flow of a junction's other approaches that loads each.",
    )
    opposing: float = Field(
        default=0.1, ge=0, le=1, description="The share of the oncoming flow that loads a link."
    )

    def problem(self, scenario: Scenario | AsymmetricScenario) -> AsymmetricScenario:
        """Return the scenario with its interactions."""
        if isinstance(scenario, Scenario):
            return AsymmetricScenario.from_road(scenario, self.merging, self.opposing)
        self._refuse_factors(scenario, "interactions")
        return scenario

    def check(self, scenario: Scenario | AsymmetricScenario) -> None:
        """Refuse trips that have no route, and factors that do not apply."""
        super().check(replace(self.problem(scenario).road, info=scenario.info))

    def prepare(self, scenario: Scenario | AsymmetricScenario, context: TaskContext) -> Instance:
        """Give the model the problem with the observed demand, and score it on the true one."""
        truth = self.problem(scenario)
        road = observed_scenario(truth.road, context)
        return Instance(replace(truth, road=road, info=ScenarioInfo(truth.name)), ViScorer(truth))

    def examples(self) -> Sequence[Example]:
        """Return known equilibria, and flows that fool a weaker certificate."""
        return vi_examples(self.merging, own_types=not self._changed())


class SharedClass(VehicleClass):
    """A class that makes a share of every OD pair's trips."""

    share: float = Field(ge=1e-9, le=1, description="Its share of the scenario's trips.")


class MulticlassTask(_InteractingTask):
    """Find flows of several vehicle classes at which no traveller has a cheaper route."""

    paradigm = "static_ue_multiclass"
    metrics = CLASS_METRICS
    scenario_type = RoadOrMulticlassScenario
    outputs = ("class_link_flows",)
    citations = (
        "Dafermos, S. C. (1972). The traffic assignment problem for multiclass-user "
        "transportation networks. Transportation Science 6(1), 73-87.",
    )

    classes: tuple[SharedClass, ...] = Field(
        default=(
            SharedClass(name="car", share=0.9),
            SharedClass(name="truck", share=0.1, pce=2, value_of_time=2, extra_time=0.25),
        ),
        min_length=1,
        max_length=MAX_CLASSES,
        description="Each has a name and a share, and may have pce, value_of_time, extra_time, "
        "toll_per_length, tolls and banned.",
    )
    interaction: tuple[tuple[float, ...], ...] | None = Field(
        default=None,
        description="[i][j] How much of class j's load class i meets. By default all of it.",
    )

    def problem(self, scenario: Scenario | MulticlassScenario) -> MulticlassScenario:
        """Return the scenario with its trips split among the classes."""
        if not isinstance(scenario, Scenario):
            self._refuse_factors(scenario, "classes")
            return scenario
        shares = [each.share for each in self.classes]
        if not math.isclose(sum(shares), 1, abs_tol=1e-6):
            raise InputError(f"the `share`s of the classes add up to {sum(shares):.8g}, not 1.")
        return MulticlassScenario(
            road=scenario,
            classes=tuple(VehicleClass(**c.model_dump(exclude={"share"})) for c in self.classes),
            demands=tuple(map(scenario.demand.scaled, shares)),
            interaction=self.interaction,
            info=scenario.info,
        )

    def check(self, scenario: Scenario | MulticlassScenario) -> None:
        """Refuse classes that make no sense, or whose bans leave trips with no route."""
        problem = self.problem(scenario)
        parts = zip(problem.classes, problem.class_roads, problem.banned, strict=True)
        for each, road, banned in parts:
            super().check(replace(road, info=scenario.info))
            if banned.any() and (pair := _stranded(road, banned)):
                raise InputError(
                    f"`banned` of class '{each.name}' leaves {pair} with no route.",
                    remedy="Ban fewer links.",
                )

    def prepare(self, scenario: Scenario | MulticlassScenario, context: TaskContext) -> Instance:
        """Give the model the problem with the observed demands, and score it on the true ones."""
        truth = self.problem(scenario)
        roads = [observed_scenario(road, context) for road in truth.class_roads]
        demands = tuple(road.demand for road in roads)
        seen = replace(truth, road=roads[0], demands=demands, info=ScenarioInfo(truth.name))
        return Instance(seen, ClassScorer(truth))

    def relabel(self, scenario: BaseScenario, rng: RngBundle) -> BaseScenario | None:
        """Tolls and bans name links, which must then keep their ids."""
        named = any(each.tolls or each.banned for each in self.classes)
        return None if named else scenario.relabelled(rng)

    def examples(self) -> Sequence[Example]:
        """Return known equilibria, and flows that fool a weaker certificate."""
        shares = [each.share for each in self.classes]
        return class_examples(shares, at_defaults=not self._changed())


def _stranded(road: Scenario, banned: Bools) -> str | None:
    """Name an OD pair whose every route has a banned link."""
    paths, demand, costs = ShortestPaths(road), road.demand, banned.astype(np.float64)
    if not paths.least_cost(costs):
        return None
    for origins in np.array_split(np.arange(demand.n_zones), demand.n_zones // 256 + 1):
        cells = np.arange(demand.start[origins[0]], demand.start[origins[-1] + 1])
        skims = paths.skims(costs, origins)
        crossings = skims[demand.origin[cells] - origins[0], demand.destination[cells]]
        if crossings.any():
            return demand.pair_name(int(cells[crossings.argmax()]))
    return None
