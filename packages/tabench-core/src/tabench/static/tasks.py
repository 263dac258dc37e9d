"""The `ue` and `so` tasks."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import ClassVar, TypeVar

import numpy as np

from tabench.contracts.level import Truth
from tabench.contracts.scenario import ScenarioInfo
from tabench.contracts.task import Example, Instance, Metric, Task, TaskContext
from tabench.errors import InputError
from tabench.paths.origin_flows import OriginFlows
from tabench.paths.shortest_paths import ShortestPaths
from tabench.road.demand import Demand
from tabench.road.scenario import MarginalScenario, Scenario
from tabench.static.certificate import METRICS, Certificate
from tabench.static.examples import equilibrium_examples, optimum_examples
from tabench.static.outputs import PathFlows, Solution
from tabench.static.proportionality import ROUTE_METRICS
from tabench.static.reference import LOOSEST, install_reference, published_flows
from tabench.static.scorer import FlowScorer, OptimumScorer

S = TypeVar("S", bound=Scenario)


class StaticTask(Task):
    """The base of tasks that take a road scenario, and score link, per-origin or path flows."""

    ranking = "relative_gap"
    scenario_type = Scenario
    default_levels = ("full-od",)
    needs = ("od_matrix",)
    outputs: ClassVar[tuple[str, ...]] = ("link_flows", "origin_flows", "path_flows")
    reference_tolerance = LOOSEST

    def outputs_in(self, recorded: object) -> tuple[str, ...]:
        """Routes add up to per-origin flows, and those to link flows."""
        if isinstance(recorded, Solution):
            recorded = recorded.origins
        if isinstance(recorded, PathFlows):
            return self.outputs
        return self.outputs[: 2 if isinstance(recorded, OriginFlows) else 1]

    def check(self, scenario: Scenario) -> None:
        """Refuse a scenario with no trips, or with trips that have no route."""
        try:
            if not scenario.demand.interzonal_total:
                raise InputError("there are no trips between different zones.")
            ShortestPaths(scenario).least_cost(np.zeros(scenario.network.n_links))
        except InputError as error:
            cause = f"scenario '{scenario.name}': {error.cause}"
            raise InputError(cause, remedy=error.remedy) from None


class UserEquilibriumTask(StaticTask):
    """Find link flows at which no traveller has a cheaper route (Wardrop's first principle)."""

    paradigm = "static_ue"
    metrics = (*METRICS, *ROUTE_METRICS)
    citations = (
        "Beckmann, M., McGuire, C. B. & Winsten, C. B. (1956). Studies in the Economics of "
        "Transportation. Yale University Press.",
    )

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Give the model the scenario with the observed demand, and score it on the true one."""
        certificate = _certificate(scenario, published_flows(scenario, "ue"), context)
        scorer = FlowScorer(certificate, routes=True)
        return Instance(observed_scenario(scenario, context), scorer)

    def examples(self) -> Sequence[Example]:
        """Return known equilibria, and flows that fool a weaker certificate."""
        return equilibrium_examples()


class SystemOptimumTask(StaticTask):
    """Find the link flows of least total cost (Wardrop's second principle)."""

    paradigm = "static_so"
    metrics = (
        *METRICS,
        *ROUTE_METRICS,
        Metric("price_of_anarchy", "The equilibrium's total cost over this one.", headline=True),
        Metric("toll_revenue", "The sum of flow times first-best toll, in units of cost."),
    )
    citations = UserEquilibriumTask.citations

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Give the model the scenario with marginal costs."""
        marginal = MarginalScenario(**{f.name: getattr(scenario, f.name) for f in fields(scenario)})
        equilibrium = _certificate(scenario, published_flows(scenario, "ue"), context).reference
        certificate = _certificate(marginal, published_flows(scenario, "so"), context)
        scorer = OptimumScorer(certificate, scenario, equilibrium)
        return Instance(observed_scenario(marginal, context), scorer)

    def examples(self) -> Sequence[Example]:
        """Return known optima, with the equilibria that must not pass for them."""
        return optimum_examples()


def _certificate(scenario: Scenario, published: object | None, context: TaskContext) -> Certificate:
    certificate = Certificate(scenario)
    install_reference(certificate, published, solve=context.solve_reference)
    return certificate


def observed_scenario(scenario: S, context: TaskContext) -> S:
    """Return the scenario as a model may see it, with the demand that the data levels give."""
    demand = context.observe(Truth(scenario)).get("od_matrix", scenario.demand)
    if not isinstance(demand, Demand):
        raise InputError(f"a data level gave a {type(demand).__name__} as od_matrix, not a Demand.")
    # The model is not told which source to ask for the solution or the true demand.
    return replace(scenario, demand=demand, info=ScenarioInfo(name=scenario.name))
