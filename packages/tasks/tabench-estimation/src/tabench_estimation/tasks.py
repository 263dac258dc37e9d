"""The tasks `estimation` and `estimation-dynamic`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Example,
    Floats,
    InputError,
    Instance,
    Scenario,
    ScenarioInfo,
    TaskContext,
    affine_scenario,
)

from tabench_estimation.certificates import DynamicScorer, StaticScorer
from tabench_estimation.data import CountTask
from tabench_estimation.metrics import GAP, METRICS
from tabench_estimation.problems import (
    DynamicEstimationProblem,
    EstimationProblem,
    OdEstimate,
    find_cells,
)
from tabench_estimation.routes import draw_routes
from tabench_estimation.truth import (
    KnownScenario,
    RouteTruth,
    between_zones,
    lognormal,
    truth_streams,
    with_demand,
)
from tabench_estimation.within_day import MAX_LAGS, DynamicTruth, Timetable

_EXAMPLE_TRIPS = 4000.0


class EstimationTask(CountTask):
    """Estimate a trip table from a prior and counts, to predict the counts on other links."""

    paradigm = "estimation"
    metrics = (*METRICS, GAP)
    truth_type = RouteTruth
    within_day = False
    citations = (
        "Cascetta, E. & Nguyen, S. (1988). A unified framework for estimating or updating "
        "origin/destination matrices from traffic counts. Transportation Research Part B 22(6), "
        "437-455.",
        "Gneiting, T. & Raftery, A. E. (2007). Strictly proper scoring rules, prediction, and "
        "estimation. Journal of the American Statistical Association 102(477), 359-378.",
    )

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Draw a truth and observe it, or read the user's files."""
        truth = None if self.counts else self.draw_truth(scenario, context)
        data = self.observe(truth, context) if truth else self.own_data(scenario)
        true_trips = truth.scenario.demand.trips if truth else None
        known = self.evidence(scenario, data, between_zones(data.prior).trips, truth, true_trips)
        problem = EstimationProblem(
            scenario=known.scenario,
            counts=data.counts,
            daily_counts=data.observed.get("daily_counts"),
            trajectories=data.inputs.get("trajectories"),
            prior_cv=data.inputs.get("prior_cv"),
            n_draws=self.draws,
        )
        omx = Path(self.prior or "").suffix.lower() == ".omx"
        return Instance(problem, StaticScorer(known, data.prior, problem.trajectories, omx=omx))

    def examples(self) -> Sequence[Example]:
        """Two routes carry 2,500 and 1,500 trips, so the noise floor is at most about 50."""
        return _examples(self, np.array([_EXAMPLE_TRIPS]), 100.0)


class DynamicEstimationTask(CountTask):
    """Estimate the trips of each departure slice from counts by interval."""

    paradigm = "estimation_dynamic"
    metrics = METRICS
    truth_type = DynamicTruth
    within_day = True
    citations = (
        "Cascetta, E., Inaudi, D. & Marquis, G. (1993). Dynamic estimators of origin-destination "
        "matrices using traffic counts. Transportation Science 27(4), 363-373.",
    )

    profile: tuple[Annotated[float, Field(gt=0)], ...] = Field(
        default=(2.0, 3.0, 3.0, 2.0),
        min_length=1,
        max_length=288,
        description="The weight of each departure slice in the prior.",
    )
    slice_length: float | None = Field(
        default=None, gt=0, description="In the scenario's unit; otherwise the mean trip's time."
    )
    extra_intervals: int | None = Field(
        default=None,
        ge=0,
        le=MAX_LAGS,
        description="Intervals counted after the last slice; otherwise until every trip is seen.",
    )

    def check(self, scenario: Scenario) -> None:
        """Also refuse real counts without the length of their intervals."""
        if self.counts and not self.slice_length:
            remedy = "Add slice_length, in the scenario's unit of time."
            raise InputError("the length of the counts' intervals is not known.", remedy=remedy)
        super().check(scenario)

    def realised_periods(self) -> int:
        """Every slice of every day is drawn."""
        return self.periods * len(self.profile)

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Routes and times are those of the public demand, or of the user's prior."""
        data, truth = self.own_data(scenario) if self.counts else None, None
        cells = between_zones(data.prior if data else scenario.demand)
        recipe = len(self.profile), self.slice_length, self.extra_intervals
        timetable = Timetable.of(with_demand(scenario, cells), *recipe)
        if data:
            timetable = replace(timetable, n_intervals=data.counts.values.shape[1])
        else:
            truth = self._draw(scenario, timetable, context)
            data = self.observe(truth, context)
        prior = between_zones(data.prior)
        found = find_cells(cells, prior.origin, prior.destination)
        if not np.array_equal(found, np.arange(cells.trips.size)):
            raise InputError("within the day, the prior must have the scenario's OD pairs.")
        known = self.evidence(
            scenario, data, self._spread(prior.trips), truth, truth.trips if truth else None
        )
        problem = DynamicEstimationProblem(
            scenario=known.scenario,
            prior=known.prior,
            counts=data.counts,
            lags=timetable.lags(data.counts.sensors),
            prior_cv=data.inputs.get("prior_cv"),
            n_draws=self.draws,
        )
        return Instance(problem, DynamicScorer(known, timetable))

    def examples(self) -> Sequence[Example]:
        """An interval counts under 1,000 trips, so the noise floor is at most about 30."""
        return _examples(self, self._spread(np.array([_EXAMPLE_TRIPS])), 60.0)

    def _spread(self, trips: Floats) -> Floats:
        return np.outer(self.profile, trips) / sum(self.profile)

    def _draw(self, scenario: Scenario, timetable: Timetable, context: TaskContext) -> DynamicTruth:
        """Each cell keeps its true total, on a profile that is perturbed too."""
        true, stream = self.true_scenario(scenario, context), truth_streams(context).stream("day")
        slices, total = len(self.profile), true.demand.trips
        noise = stream.standard_normal((slices, 1)) + stream.standard_normal((slices, total.size))
        trips = self._spread(total) * lognormal(noise * 0.5**0.5, self.perturbation_of(scenario))
        trips *= total / trips.sum(axis=0)
        graph, every_day = timetable.approaches, np.tile(trips, (self.periods, 1))
        routes = draw_routes(graph, every_day, self.overdispersion, stream)
        counts = timetable.counts(routes, slices, stream)
        return DynamicTruth(true, timetable.flows(trips), counts, graph, trips)


def _examples(task: CountTask, trips: Floats, tolerance: float) -> Sequence[Example]:
    links = [(1, 3, 1, 0), (3, 2, 1, 0.001), (1, 4, 1, 0), (4, 2, 0.5, 0.002)]
    roads = affine_scenario(links, {(1, 2): _EXAMPLE_TRIPS})
    info = ScenarioInfo("two busy routes")
    scenario = KnownScenario(network=roads.network, demand=roads.demand, info=info)
    factors = {"no trips": 0.0, "half again": 1.5, "negative": -1.0, "not a number": np.nan}
    bad = {name: OdEstimate(trips * factor) for name, factor in factors.items()}
    tolerance *= (1 + task.overdispersion) ** 0.5
    example = Example(
        info.name, scenario, OdEstimate(trips), bad, tolerance, Budget(iterations=200)
    )
    return [example]
