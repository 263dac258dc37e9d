"""What the models receive, and what they record."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from tabench import Demand, Floats, Frozen, Ints, Scenario, ShortestPaths

from tabench_elastic.gravity import balance
from tabench_elastic.responses import ExponentialResponse, LinearResponse, Response

_TOTALS = 1e-6  # The share by which a fixed number of trips may be missed.


@dataclass(frozen=True, eq=False)
class FlowsAndTrips:
    """Link flows, with the trip table that they carry."""

    flows: object  # Whatever the `ue` task takes: link, per-origin or path flows.
    trips: Demand


@dataclass(frozen=True, eq=False, kw_only=True)
class VariableDemandProblem(Frozen, ABC):
    """A road scenario whose trips depend on the costs between zones."""

    scenario: Scenario
    origin: Ints  # [pair] -> zone. The pairs that may have trips, sorted as in a `Demand`.
    destination: Ints  # [pair] -> zone

    @abstractmethod
    def respond(self, pair_costs: Floats) -> Response:
        """Return the demand at these costs [pair]."""

    @abstractmethod
    def fault(self, trips: Floats) -> str | None:
        """Say which constraint these trips [pair] break."""

    def pair_costs(self, paths: ShortestPaths, link_costs: Floats) -> Floats:
        """Return the least cost [pair]."""
        starts = self.scenario.demand.productions > 0
        skims = paths.skims(link_costs, np.flatnonzero(starts))
        return skims[(np.cumsum(starts) - 1)[self.origin], self.destination]

    def table(self, trips: Floats) -> Demand:
        """Return trips [pair] as a trip table."""
        zones = self.scenario.demand.zone_ids
        return Demand(zone_ids=zones, origin=self.origin, destination=self.destination, trips=trips)


@dataclass(frozen=True, eq=False, kw_only=True)
class ElasticProblem(VariableDemandProblem):
    """Each pair makes d0 exp(-k u) or d0 max(0, 1 - k u) trips, where d0 is the scenario's."""

    potential: Floats  # [pair] d0
    form: Literal["exponential", "linear"]
    sensitivity: float  # k

    def respond(self, pair_costs: Floats) -> Response:
        """Apply the demand function."""
        d0, k = self.potential, self.sensitivity
        if k == 0:
            return LinearResponse(d0, np.zeros(d0.size))
        if self.form == "linear":
            return LinearResponse(d0 * (1 - k * pair_costs), 1 / (k * d0))
        return ExponentialResponse(np.log(d0) - k * pair_costs, k)

    def fault(self, trips: Floats) -> str | None:
        """Without sensitivity, the trips are fixed."""
        pair = _missed(trips, self.potential) if self.sensitivity == 0 else None
        if pair is None:
            return None
        name, fixed = self.table(self.potential).pair_name(pair), self.potential[pair]
        return f"{name} has {trips[pair]:.10g} trips, but they are fixed at {fixed:.10g}."


@dataclass(frozen=True, eq=False, kw_only=True)
class CombinedProblem(VariableDemandProblem):
    """The scenario's trips from and to each zone are paired up by a gravity model."""

    beta: float

    def respond(self, pair_costs: Floats) -> Response:
        """Balance the gravity table. Factors that are not exact can only raise the loss."""
        totals = self.scenario.demand.productions, self.scenario.demand.attractions
        logs, exact = balance(self.origin, self.destination, -self.beta * pair_costs, *totals)
        return ExponentialResponse(logs, self.beta, exact)

    def fault(self, trips: Floats) -> str | None:
        """Every zone keeps its totals."""
        demand = self.scenario.demand
        for verb, zones, totals in (
            ("start", self.origin, demand.productions),
            ("end", self.destination, demand.attractions),
        ):
            sums = np.bincount(zones, trips, demand.n_zones).astype(np.float64)
            if (zone := _missed(sums, totals)) is not None:
                return (
                    f"{sums[zone]:.10g} trips {verb} in zone {demand.zone_ids[zone]}, "
                    f"not {totals[zone]:.10g}."
                )
        return None


def _missed(values: Floats, wanted: Floats) -> int | None:
    excess = np.abs(values - wanted) - _TOTALS * wanted
    return int(excess.argmax()) if excess.max() > 0 else None
