"""The truth, which is drawn once. Every data level and every held-out count is a view of it."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field
from tabench import (
    Component,
    Demand,
    Floats,
    RngBundle,
    Scenario,
    ScenarioInfo,
    TaskContext,
    Truth,
)
from tabench_tapas.models import Tapas

from tabench_estimation.approaches import Approaches
from tabench_estimation.assignment import reference_equilibrium
from tabench_estimation.routes import RealisedRoutes, draw_routes


@dataclass(frozen=True, eq=False)
class CountedTruth(Truth):
    """What a sensor on any link would count. Within the day, an interval axis precedes the link."""

    scenario: Scenario  # With the true mean demand, which has no intrazonal cell.
    flows: Floats  # [link] The mean counts.
    counts: Floats  # [period, link] The sums of the realised route flows.
    approaches: Approaches  # The mean route flows, as proportions.


@dataclass(frozen=True, eq=False)
class RouteTruth(CountedTruth):
    """A static truth with its routes."""

    routes: RealisedRoutes


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownScenario(Scenario):
    """A scenario whose demand is the truth as it stands, so that an example knows its answer."""

    hash_domain = "known-demand-scenario/1"


class TruthFactors(Component):
    """The factors of the truth. A task that draws one inherits them."""

    perturbation: float = Field(
        default=0.3,
        ge=0,
        le=2,
        description="The truth's coefficient of variation around the demand.",
    )
    periods: int = Field(default=10, ge=1, le=1000, description="Realised periods, or days.")
    overdispersion: float = Field(
        default=0.0, ge=0, le=1000, description="Route flows have variance (1 + this) x mean."
    )

    def perturbation_of(self, scenario: Scenario) -> float:
        """Return the perturbation, which an example's demand does not get."""
        return 0.0 if isinstance(scenario, KnownScenario) else self.perturbation

    def true_scenario(self, scenario: Scenario, context: TaskContext) -> Scenario:
        """Return the scenario with its interzonal demand perturbed.

        The whole table, each origin, each destination and each cell get a lognormal factor of mean
        1. Factors of cells alone would cancel on a link, whose flow could then be looked up.
        """
        demand, stream = between_zones(scenario.demand), truth_streams(context).stream("demand")
        rows, columns = stream.standard_normal((2, demand.n_zones))
        noise = stream.standard_normal(demand.trips.size) * 0.4**0.5
        noise += (rows[demand.origin] + columns[demand.destination]) * 0.5
        noise += stream.standard_normal() * 0.1**0.5
        return with_demand(
            scenario, demand.scaled(lognormal(noise, self.perturbation_of(scenario)))
        )

    def draw_truth(self, scenario: Scenario, context: TaskContext) -> RouteTruth:
        """Perturb the demand, find its proportional equilibrium, and realise whole trips on it."""
        true = self.true_scenario(scenario, context)
        return self.realise(true, proportional_approaches(true), context)

    def realise(self, true: Scenario, approaches: Approaches, context: TaskContext) -> RouteTruth:
        """Draw each period's trips, and send them along the given route proportions."""
        stream, mean = truth_streams(context).stream("trips"), true.demand.trips
        every_period = np.broadcast_to(mean, (self.periods, mean.size))
        routes = draw_routes(approaches, every_period, self.overdispersion, stream)
        flows = approaches.on_links(approaches.load(mean))
        return RouteTruth(true, flows, routes.counts(approaches), approaches, routes)


def truth_streams(context: TaskContext) -> RngBundle:
    """Return the streams of the truth. Neither a model's nor a level's lead to them."""
    return RngBundle.from_seed(context.seed, context.macrorep, "observation").child("the truth")


def proportional_approaches(scenario: Scenario) -> Approaches:
    """Return the equilibrium's route proportions that all origins share (Bar-Gera 2010)."""
    return reference_equilibrium(scenario, Tapas()).approaches


def lognormal(normal: Floats, cv: float) -> Floats:
    """Turn standard normal noise into factors of mean 1."""
    variance = np.log1p(cv**2)
    return np.exp(variance**0.5 * normal - variance / 2)


def between_zones(demand: Demand) -> Demand:
    """Return the table without its intrazonal cells."""
    return replace(demand, trips=demand.interzonal)


def with_demand(scenario: Scenario, demand: Demand) -> Scenario:
    """Return the network and costs with other trips, and no word of where they came from."""
    return Scenario(
        network=scenario.network,
        demand=demand,
        costs=scenario.costs,
        units=scenario.units,
        info=ScenarioInfo(name=scenario.name),
    )
