"""The task `intervention`."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
from tabench import (
    BaseScenario,
    Budget,
    DataLevel,
    Demand,
    Example,
    Ids,
    InputError,
    Instance,
    Ints,
    RngBundle,
    Scenario,
    ShortestPaths,
    Task,
    TaskContext,
    load_task,
    match_ids,
    mean_free_flow_cost,
)
from tabench_estimation import (
    Counts,
    EstimationProblem,
    KnownScenario,
    RouteTruth,
    TruthFactors,
    between_zones,
    truth_streams,
    with_demand,
)

from tabench_intervention.behaviour import Logit, Wardrop, with_other_costs
from tabench_intervention.change import Change
from tabench_intervention.choice import central_links, one_trip_each
from tabench_intervention.examples import bypass
from tabench_intervention.problem import InterventionProblem
from tabench_intervention.scorer import METRICS, PredictionScorer

# The factors that only some kinds of change, or of truth, take.
_TAKEN_BY = {
    "links": ("capacity", "closure", "toll"),
    "count": ("capacity", "closure", "toll"),
    "factor": ("capacity", "demand"),
    "toll": ("toll",),
    "zones": ("demand",),
    "theta": ("sue",),
    "cost_cv": ("perturbed",),
}


class InterventionTask(TruthFactors, Task):
    """Predict the link flows after a capacity cut, closure, demand shift or toll."""

    paradigm = "intervention"
    metrics = METRICS
    ranking = "flow_nrmse"
    track = "stochastic"
    scenario_type = Scenario
    truth_type = RouteTruth
    default_levels = ("stale-prior", "link-counts")
    needs = ("prior_od",)
    outputs = ("link_flows",)
    default_budget = Budget(iterations=100)

    change: Literal["capacity", "closure", "demand", "toll"] = Field(
        default="capacity", description="The kind of change."
    )
    links: tuple[str, ...] = Field(
        default=(), description="The ids of the links that change. By default a rule chooses."
    )
    count: int = Field(default=1, ge=1, le=1000, description="How many links the rule chooses.")
    factor: float | None = Field(
        default=None,
        ge=1e-3,
        le=1e3,
        description="What multiplies the capacities, by default 0.5, or the trips, by default 1.2.",
    )
    toll: float | None = Field(
        default=None,
        gt=0,
        le=1e12,
        description="In units of cost. By default a quarter of an OD pair's mean free-flow cost.",
    )
    zones: tuple[str, ...] = Field(
        default=(), description="The ids of the zones whose trips shift. By default all."
    )
    truth: Literal["ue", "sue", "perturbed"] = Field(
        default="ue",
        description="User equilibrium, logit equilibrium, or user equilibrium at hidden costs.",
    )
    theta: float = Field(
        default=0.5, gt=0, le=1e12, description="Of the truth sue, as in sue-logit."
    )
    cost_cv: float = Field(
        default=0.2,
        gt=0,
        le=2,
        description="In the truth perturbed, the spread of free-flow times and of capacities.",
    )

    @field_validator("links", "zones", mode="before")
    @classmethod
    def _as_texts(cls, given: Any) -> tuple[str, ...]:
        """Take one id or several, and give the same set the same hash."""
        if isinstance(given, str) and given.startswith("[") and given.endswith("]"):
            given = [part.strip() for part in given[1:-1].split(",")]  # Ids without quotes.
        several = isinstance(given, list | tuple | np.ndarray)
        return tuple(sorted({str(item) for item in (given if several else [given])}))

    @model_validator(mode="after")
    def _all_have_an_effect(self) -> Self:
        for name in self.model_dump(exclude_defaults=True).keys() & _TAKEN_BY.keys():
            if not {self.change, self.truth} & set(kinds := _TAKEN_BY[name]):
                of = "truth" if name in ("theta", "cost_cv") else "change"
                raise ValueError(f"{name} has an effect only with {of}={' or '.join(kinds)}")
        if self.links and self.count > 1:
            raise ValueError("give links or count, not both")
        return self

    def change_of(self, scenario: Scenario) -> Change:
        """Return the change. It is the same for every seed, and for any numbers of trips."""
        roads = scenario.network.roads
        if self.change == "demand":
            zones = _named(roads.zone_ids, self.zones, "zone") if self.zones else None
            shifted = np.arange(roads.n_zones) if zones is None else zones
            return Change(zones=shifted, demand_factor=self.factor or 1.2)
        if self.links:
            links = _named(roads.link_ids, self.links, "link")
        else:
            links = central_links(scenario, self.count, closing=self.change == "closure")
        if self.change == "toll":
            toll = self.toll or float(f"{mean_free_flow_cost(one_trip_each(scenario)) / 4:.3g}")
            return Change(links=links, toll=toll)
        if self.change == "closure":
            return Change(links=links, closed=True)
        return Change(links=links, capacity_factor=self.factor or 0.5)

    def provides(self, levels: Sequence[DataLevel]) -> tuple[str, ...]:
        """Offer what an estimator would get."""
        return load_task("estimation").provides(levels)

    def check(self, scenario: Scenario) -> None:
        """Also refuse unknown ids, and closures that leave an OD pair no route."""
        load_task(f"estimation[periods={self.periods}]").check(scenario)
        if self.truth == "sue":
            load_task("sue-logit").check(scenario)
        try:
            change = self.change_of(scenario)
            if change.closed:
                _require_routes(scenario, change)
            change.apply(scenario)
        except InputError as error:
            cause = f"scenario '{scenario.name}': {error.cause}"
            raise InputError(cause, remedy=error.remedy) from None

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Draw one truth, observe it before the change, and solve it after."""
        change, declared = self.change_of(scenario), self.true_scenario(scenario, context)
        true, travellers = declared, Logit(self.theta) if self.truth == "sue" else Wardrop()
        if self.truth == "perturbed" and not isinstance(scenario, KnownScenario):
            true = with_other_costs(true, self.cost_cv, truth_streams(context).stream("costs"))
        truth = self.realise(true, travellers.approaches(true), context)
        network = true.network
        new = change.on_old_links(network, travellers.flows(change.apply(true)))
        scorer = PredictionScorer(true, change, truth.flows[: network.n_roads], new)
        return Instance(InterventionProblem(_observed(declared, truth, context), change), scorer)

    def examples(self) -> Sequence[Example]:
        """Return roads beside a bypass, with this task's change and travellers."""
        links = self.links or tuple(map(str, range(self.count)))
        theta = self.theta if self.truth == "sue" else None
        return [bypass(links, self.zones or ("town",), self.change_of, theta)]

    def relabel(self, scenario: BaseScenario, rng: RngBundle) -> BaseScenario | None:
        """Keep the ids if the change names any."""
        return None if self.links or self.zones else scenario.relabelled(rng)


def _observed(declared: Scenario, truth: RouteTruth, context: TaskContext) -> EstimationProblem:
    """Return the earlier data, with the declared costs. No link is held out."""
    data: dict[str, Any] = context.observe(truth)
    if not isinstance(prior := data.get("prior_od", data.get("od_matrix")), Demand):
        raise InputError("no data level gives a prior.", remedy="Add the level stale-prior.")
    none = Counts(np.empty(0, np.int64), np.empty((len(truth.counts), 0)))
    return EstimationProblem(
        scenario=with_demand(declared, between_zones(prior)),
        counts=data.get("link_counts", data.get("daily_counts", none)),
        daily_counts=data.get("daily_counts"),
        trajectories=data.get("trajectories"),
        prior_cv=data.get("prior_cv"),
    )


def _named(known: Ids, wanted: Sequence[str], kind: str) -> Ints:
    try:
        return match_ids(known, wanted, kind)
    except InputError as error:
        first = ", ".join(map(str, known[:3]))
        remedy = f"Give the scenario's own {kind} ids, such as {kind}s=[{first}]."
        raise InputError(error.cause, remedy=remedy) from None


def _require_routes(scenario: Scenario, change: Change) -> None:
    network, demand = scenario.network, scenario.demand
    paths, barred = ShortestPaths(scenario), 1.0 - change.open_links(network)
    if not paths.least_cost(barred):
        return
    for origin in np.flatnonzero(demand.productions):
        cells = np.arange(*demand.start[origin : origin + 2])
        if (lost := cells[paths.skims(barred, [origin])[0, demand.destination[cells]] > 0]).size:
            names = ", ".join(map(network.link_name, change.links[:5]))
            more = " and others" * (change.links.size > 5)
            raise InputError(
                f"closing {names}{more} leaves {demand.pair_name(lost[0])} no route.",
                remedy="Keep one of its routes open, or cut capacity instead.",
            )
