"""The `elastic` and `combined` tasks."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from tabench import (
    Example,
    Floats,
    InputError,
    Instance,
    Scenario,
    ShortestPaths,
    Task,
    TaskContext,
    load_task,
    mean_free_flow_cost,
    observed_scenario,
    read_only,
)

from tabench_elastic.examples import combined_example, elastic_example
from tabench_elastic.gravity import usable_pairs
from tabench_elastic.problems import CombinedProblem, ElasticProblem, VariableDemandProblem
from tabench_elastic.scorer import METRICS, DemandScorer

MAX_ZONES = 10_000  # Costs between zones are held as a dense matrix.


class _VariableDemandTask(Task):
    metrics = METRICS
    ranking = "relative_gap"
    scenario_type = Scenario
    default_levels = ("full-od",)
    needs = ("od_matrix",)
    outputs = ("flows_and_trips",)
    parameter: ClassVar[str]  # The factor that says how strongly trips answer to costs.
    usual: ClassVar[float]  # Its default, times the mean trip's cost at free flow.

    def check(self, scenario: Scenario) -> None:
        """Refuse what `ue` does, and a parameter at which the demand has no meaning."""
        load_task("ue").check(scenario)
        if (zones := scenario.network.n_zones) > MAX_ZONES:
            raise InputError(f"'{scenario.name}' has {zones:,} zones; the limit is {MAX_ZONES:,}.")
        rate = self._rate(scenario)
        problem = self._problem(scenario, rate)
        response = problem.respond(problem.pair_costs(ShortestPaths(scenario), _free(scenario)))
        if not response.exact:
            cause = "the gravity table cannot be balanced"
        elif response.trips.sum() < 1e-9 * scenario.demand.interzonal_total:
            cause = "nobody travels"
        else:
            return
        raise InputError(
            f"with {self.parameter}={rate:g}, {cause} in '{scenario.name}', even at free flow.",
            remedy=f"Lower {self.parameter}. It is per unit of cost, and the mean trip costs "
            f"{mean_free_flow_cost(scenario):.3g}.",
        )

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Give the model the observed trips, and score it on the true ones."""
        rate = self._rate(scenario)
        truth = self._problem(scenario, rate)
        scorer = DemandScorer(truth, {self.parameter: rate}, context.solve_reference)
        seen = observed_scenario(scenario, context)
        same = seen.demand is scenario.demand
        return Instance(
            replace(truth, scenario=seen) if same else self._problem(seen, rate), scorer
        )

    @abstractmethod
    def _problem(self, scenario: Scenario, rate: float) -> VariableDemandProblem: ...

    def _rate(self, scenario: Scenario) -> float:
        given: float | None = getattr(self, self.parameter)
        if given is not None:
            return given
        if not (mean := mean_free_flow_cost(scenario)):
            raise InputError(
                f"the trips of '{scenario.name}' cost nothing at free flow, so {self.parameter} "
                "has no default.",
                remedy=f"Give it in brackets: [{self.parameter}=0.1].",
            )
        return self.usual / mean


class ElasticTask(_VariableDemandTask):
    """Find a user equilibrium in which each OD pair makes fewer trips as its cost rises."""

    paradigm = "static_elastic"
    citations = (
        "Beckmann, M., McGuire, C. B. & Winsten, C. B. (1956). Studies in the Economics of "
        "Transportation. Yale University Press.",
    )
    parameter, usual = "sensitivity", 0.25

    form: Literal["exponential", "linear"] = Field(
        default="exponential",
        description="At the cost u, the share exp(-k u) or max(0, 1 - k u) of the trips is made.",
    )
    sensitivity: float | None = Field(
        default=None,
        ge=0,
        le=1e100,
        description="k, per unit of cost. By default 0.25 over the mean trip's free-flow cost.",
    )

    def examples(self) -> Sequence[Example]:
        """Return two routes, with equilibria of the wrong demand."""
        return [elastic_example(self.form, self.sensitivity)]

    def _problem(self, scenario: Scenario, rate: float) -> ElasticProblem:
        demand = scenario.demand
        cells = demand.interzonal > 0
        return ElasticProblem(
            scenario=scenario,
            origin=read_only(demand.origin[cells]),
            destination=read_only(demand.destination[cells]),
            potential=read_only(demand.trips[cells]),
            form=self.form,
            sensitivity=rate,
        )


class CombinedTask(_VariableDemandTask):
    """Find a user equilibrium whose trips follow a gravity model of its own costs."""

    paradigm = "static_combined"
    citations = (
        "Evans, S. P. (1976). Derivation and analysis of some models for combining trip "
        "distribution and assignment. Transportation Research 10(1), 37-57.",
    )
    parameter, usual = "beta", 1.0

    beta: float | None = Field(
        default=None,
        gt=0,
        le=1e100,
        description="Deterrence per unit of cost. By default 1 over the mean free-flow trip cost.",
    )

    def examples(self) -> Sequence[Example]:
        """Return four zones, with tables that have the right totals only."""
        return [combined_example(self.beta)]

    def _problem(self, scenario: Scenario, rate: float) -> CombinedProblem:
        reachable = np.isfinite(ShortestPaths(scenario).skims(_free(scenario)))
        origin, destination = map(read_only, usable_pairs(scenario.demand, reachable))
        return CombinedProblem(scenario=scenario, origin=origin, destination=destination, beta=rate)


def _free(scenario: Scenario) -> Floats:
    return scenario.link_cost(np.zeros(scenario.network.n_links))
