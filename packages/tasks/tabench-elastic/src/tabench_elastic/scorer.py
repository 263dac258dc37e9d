"""The certificate: that of `ue` for the recorded trips, plus the surplus that those forgo."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tabench import (
    Certificate,
    Demand,
    Floats,
    FlowScorer,
    InputError,
    Metric,
    ModelError,
    Score,
    Scorer,
    Solution,
    accept_flows,
    certify_equilibrium,
    read_solution,
)

from tabench_elastic.problems import FlowsAndTrips, VariableDemandProblem
from tabench_elastic.trip_files import read_trips, write_trips

TRIPS = "trips.csv"
METRICS = (
    Metric("feasible", "1 if the flows and trips passed the audit, else 0."),
    Metric("relative_gap", "The sum of `route_gap` and `demand_gap`.", headline=True),
    Metric("route_gap", "The relative gap of the flows as a user equilibrium of their own trips."),
    Metric("demand_gap", "The surplus that the trips forgo at these costs, over the total cost."),
    Metric("tstt", "Total generalised cost.", headline=True),
    Metric("trips", "The recorded trips between different zones.", headline=True),
    Metric("wanted_trips", "The trips that are wanted at these costs."),
)


@dataclass(frozen=True, eq=False)
class Accepted(FlowsAndTrips):
    """The scorer's own copy of an output."""

    flows: Solution


class DemandScorer(Scorer):
    """Scores flows and trips together."""

    def __init__(
        self, problem: VariableDemandProblem, settings: Mapping[str, object], solve_reference: bool
    ) -> None:
        self._problem, self._settings, self._solve_reference = problem, settings, solve_reference
        self._network = problem.scenario.network
        self._flows = FlowScorer(Certificate(problem.scenario))  # For its files and its paths.

    def accept(self, output: object) -> Accepted:
        """Take `FlowsAndTrips`."""
        if not (isinstance(output, FlowsAndTrips) and isinstance(output.trips, Demand)):
            raise ModelError("its output must be FlowsAndTrips, with the trips as a Demand.")
        given, zones = output.trips, self._network.zone_ids
        if not np.array_equal(given.zone_ids.astype(str), zones.astype(str)):
            raise ModelError("the zones of its trips are not the network's, in the same order.")
        trips = Demand(
            zone_ids=zones,
            origin=given.origin,
            destination=given.destination,
            trips=np.where(given.origin == given.destination, 0.0, given.trips),
        )
        return Accepted(accept_flows(self._network, output.flows), trips)

    def attach(self, output: Accepted, witness: object) -> Accepted:
        """Take per-origin or path flows as the proof of the link flows."""
        return replace(output, flows=self._flows.attach(output.flows, witness))

    def score(self, output: Accepted) -> Score:
        """Audit the output, and bound the error of its objective."""
        return self._score(output, final=False)

    def score_final(self, output: Accepted) -> Score:
        """Also hold the flows to the least objective that any routing of their trips can have."""
        return self._score(output, final=True)

    def write(self, output: Accepted, folder: Path) -> None:
        """Write the flows and the trips."""
        self._flows.write(output.flows, folder)
        write_trips(folder / TRIPS, output.trips)

    def read(self, path: Path) -> Accepted:
        """Read a folder with both."""
        if not (path / TRIPS).is_file():
            remedy = f"Give a folder with link_flows.csv and {TRIPS}."
            raise InputError("this task needs the trips as well.", remedy=remedy, file=path)
        flows = read_solution(path, self._problem.scenario)
        return self.accept(FlowsAndTrips(flows, read_trips(path / TRIPS, self._network.zone_ids)))

    def provenance(self) -> Mapping[str, object]:
        """Give the parameters that were derived from the scenario."""
        return self._settings

    def _score(self, output: Accepted, *, final: bool) -> Score:
        problem, table = self._problem, output.trips
        trips, reason = self._by_pair(table)
        if reason := reason or problem.fault(trips):
            return _refusal(reason)
        routing = certify_equilibrium(
            replace(problem.scenario, demand=table),
            output.flows,
            search=final,
            solve_reference=final and self._solve_reference,
        )
        route_gap, tstt = routing.metrics["relative_gap"], routing.metrics["tstt"]
        if route_gap is None or tstt is None:
            return _refusal(routing.reason or "its total cost overflows.")
        costs = problem.scenario.link_cost(output.flows.flows)
        response = problem.respond(problem.pair_costs(self._flows.certificate.paths, costs))
        loss = response.loss(trips)
        # Where every trip is free, the loss is weighed against one unit of cost for each.
        demand_gap = loss / (tstt or table.interzonal_total)
        if not math.isfinite(demand_gap):
            return _refusal("the surplus that its trips forgo overflows.")
        metrics = {
            "feasible": 1,
            "relative_gap": route_gap + demand_gap,
            "route_gap": route_gap,
            "demand_gap": demand_gap,
            "tstt": tstt,
            "trips": table.interzonal_total,
            "wanted_trips": float(response.trips.sum()),
        }
        return Score(metrics, routing.evidence)

    def _by_pair(self, table: Demand) -> tuple[Floats, str | None]:
        """Return the trips [pair], and why the table does not fit the problem's pairs."""
        n, problem = table.n_zones, self._problem
        known, keys = problem.origin * n + problem.destination, table.origin * n + table.destination
        pairs = np.searchsorted(known, keys).clip(max=known.size - 1)
        trips = np.zeros(known.size)
        trips[pairs] = table.trips
        if (stray := known[pairs] != keys).any():
            return trips, f"{table.pair_name(int(stray.argmax()))} has trips, but can have none."
        if not 0 < table.interzonal_total < 1e200:
            return trips, f"its table has {table.interzonal_total:g} trips between zones."
        return trips, None


def _refusal(reason: str) -> Score:
    return Score({metric.name: None for metric in METRICS} | {"feasible": 0}, "infeasible", reason)
