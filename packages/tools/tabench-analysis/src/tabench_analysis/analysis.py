"""What users ask of a static result."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from tabench import (
    Bools,
    Floats,
    InputError,
    ModelError,
    OriginFlows,
    Scenario,
    ShortestPaths,
    accept_flows,
    acyclic,
    audit_origins,
    load_scenario,
    positions,
    read_solution,
)

from tabench_analysis.approaches import each_origin, mean_sums, select
from tabench_analysis.routes import Routes, route_flows

Id = int | str
ScenarioLike = Scenario | str | PathLike[str]


@dataclass(frozen=True, eq=False)
class SelectedFlows:
    """The trips that use the selected links."""

    by_pair: Floats  # [cell] of the scenario's demand
    by_link: Floats  # [link]


class Analysis:
    """Skims, routes and select-link flows of link flows, per-origin flows or a `Solution`."""

    def __init__(self, scenario: Scenario, solution: object) -> None:
        try:
            accepted = accept_flows(scenario.network, solution)
        except ModelError as error:
            raise InputError(f"this result cannot be analysed: {error}") from error
        self.scenario = scenario
        self.flows = accepted.flows  # [link]
        self.costs = scenario.link_cost(self.flows)  # [link]
        self._witness = accepted.origins
        if not (valid := np.isfinite(self.flows) & (self.costs < 1e300)).all():
            link = int(valid.argmin())
            name = scenario.network.link_name(link)
            raise InputError(f"{name} has the flow {self.flows[link]:g}, and so no finite cost.")

    @classmethod
    def from_run(cls, path: str | PathLike[str], scenario: ScenarioLike | None = None) -> Self:
        """Read a run folder, which knows a named scenario, or a file of link flows."""
        name, digest = _recorded_scenario(Path(path))
        remedy = "Give the scenario that was run, with --scenario or scenario=."
        given = scenario or name
        if given is None:
            raise InputError("this is not a run folder.", file=path, remedy=remedy)
        try:
            loaded = given if isinstance(given, Scenario) else load_scenario(given)
        except InputError as error:
            if scenario is not None:
                raise
            cause = f"the run's scenario '{name}' is not an installed one that can be loaded."
            raise InputError(f"{cause} ({error.cause})", file=path, remedy=remedy) from error
        if not isinstance(loaded, Scenario):
            raise InputError(f"'{loaded.name}' is not a static road scenario.", file=path)
        if digest not in (None, loaded.hash):
            cause = f"this run was made on other data than those of '{loaded.name}'."
            raise InputError(cause, file=path, remedy=remedy)
        return cls(loaded, read_solution(Path(path), loaded))

    @cached_property
    def origins(self) -> OriginFlows:
        """The audited per-origin flows, without their cycles."""
        if self._witness is None:
            raise InputError(
                "this result has link flows only, and they do not say which routes are used.",
                remedy="Least-cost skims work. For the rest, run a model that emits per-origin or "
                "path flows, such as tapas.",
            )
        slack = np.zeros_like(self.flows)
        if fault := audit_origins(self.scenario, self.flows, slack, self._witness):
            raise InputError(f"this result's per-origin flows do not serve the demand: {fault}")
        return acyclic(self.scenario.network, self._witness)

    @cached_property
    def circulation(self) -> Floats:
        """[link] The flow that goes round in cycles, and so belongs to no route."""
        return np.maximum(self.flows - self.origins.link_flows(self.flows.size), 0.0)

    def skims(self, origins: Iterable[Id] | None = None) -> Floats:
        """Return least costs [origin, zone] from these zone ids: inf where there is no route."""
        ids = self.scenario.network.zone_ids
        zones = None if origins is None else positions(ids, list(origins), "zone")
        return self._paths.skims(self.costs, zones)

    def mean_skims(self, values: ArrayLike) -> Floats:
        """Return [cell] the sum of `values` [link] along the used routes, averaged over trips."""
        by_link, demand = np.array(values, np.float64), self.scenario.demand
        if by_link.shape == (self.scenario.network.n_roads,):  # Turns then count for nothing.
            by_link = np.pad(by_link, (0, self.flows.size - by_link.size))
        if by_link.shape != self.flows.shape:
            raise InputError(f"values has shape {by_link.shape}, expected {self.flows.shape}.")
        means = np.where(demand.interzonal > 0, np.nan, 0.0)
        for origin in each_origin(self.scenario, self.origins):
            means[origin.cell] = mean_sums(origin, by_link)
        return means

    def routes(
        self, pairs: Iterable[tuple[Id, Id]] | None = None, *, compact: bool = False
    ) -> Routes:
        """Return the routes of all OD pairs, or of these (origin id, destination id)."""
        wanted = None if pairs is None else self._cells(list(pairs))
        return route_flows(self.scenario, self.origins, compact=compact, wanted=wanted)

    def select_link(
        self, links: Id | Iterable[Id], match: Literal["any", "all"] = "any"
    ) -> SelectedFlows:
        """Return the trips whose route uses any, or all, of these link ids. Each counts once."""
        network = self.scenario.network
        ids = [links] if isinstance(links, str) or not isinstance(links, Iterable) else list(links)
        if not ids or match not in ("any", "all"):
            raise InputError("select one link or more, and match 'any' or 'all' of them.")
        chosen = np.zeros(network.n_links, np.bool_)
        chosen[positions(network.roads.link_ids, ids, "link")] = True
        needed = 1 if match == "any" else int(chosen.sum())
        selected = SelectedFlows(np.zeros(self.scenario.demand.trips.size), np.zeros(chosen.size))
        for origin in each_origin(self.scenario, self.origins):
            if np.count_nonzero(chosen[origin.link]) >= needed:
                selected.by_pair[origin.cell] = select(origin, chosen, needed, selected.by_link)
        return selected

    @cached_property
    def _paths(self) -> ShortestPaths:
        return ShortestPaths(self.scenario)

    def _cells(self, pairs: list[tuple[Id, Id]]) -> Bools:
        demand = self.scenario.demand
        if any(np.shape(pair) != (2,) for pair in pairs):
            raise InputError("pairs must be a list of (origin id, destination id).")
        ends = positions(demand.zone_ids, [zone for pair in pairs for zone in pair], "zone")
        keys = demand.origin * demand.n_zones + demand.destination
        return np.isin(keys, ends[::2] * demand.n_zones + ends[1::2])


def _recorded_scenario(path: Path) -> tuple[str, str] | tuple[None, None]:
    """Return the name and hash in a run's manifest."""
    manifest = path / "manifest.json"
    if not path.exists():
        raise InputError("there is no such file or folder.", file=path)
    if not manifest.is_file():
        return None, None
    try:
        recorded = json.loads(manifest.read_bytes())["scenario"]
        return str(recorded["name"]), str(recorded["hash"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError("this is not the manifest of a run.", file=manifest) from error
