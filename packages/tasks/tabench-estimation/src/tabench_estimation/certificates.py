"""The static certificate assigns an estimate. The one within the day follows a timetable."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse
from tabench import (
    Demand,
    Floats,
    InputError,
    Ints,
    ModelError,
    content_hash,
    write_columns,
    write_link_flows,
)
from tabench_gmns import read_demand, write_demand

from tabench_estimation.assignment import REFERENCE_GAP, Assigned, reference_equilibrium
from tabench_estimation.files import read_slices, write_slices
from tabench_estimation.problems import Trajectories, stack_lags
from tabench_estimation.scorer import ESTIMATE, Estimate, EstimateScorer, Evidence
from tabench_estimation.truth import between_zones, proportional_approaches
from tabench_estimation.within_day import Timetable

_LOOSEST = 1e4 * REFERENCE_GAP  # Beyond this, a score would depend on the solver's slack.


class StaticScorer(EstimateScorer):
    """`whole_prior` has the intrazonal cells, which no count sees; a stored estimate keeps them."""

    def __init__(
        self,
        evidence: Evidence,
        whole_prior: Demand,
        trajectories: Trajectories | None = None,
        *,
        omx: bool = False,
    ) -> None:
        super().__init__(evidence)
        self._whole_prior, self._trajectories, self._omx = whole_prior, trajectories, omx
        self._last: Assigned | None = None  # A run's last state is scored more than once.
        self._last_key = ""

    def _accept_trips(self, trips: object) -> Estimate:
        if not isinstance(trips, Demand):
            return super()._accept_trips(trips)
        if not np.array_equal(trips.zone_ids, self._cells.zone_ids):
            raise ModelError("the zones of its estimate are not the network's.")
        cells = between_zones(trips)
        return Estimate(cells, cells.trips)

    def _flows(self, cells: Demand, trips: Floats) -> tuple[Floats, dict[str, float]]:
        scenario = replace(self._evidence.scenario, demand=replace(cells, trips=trips))
        last, key = self._last, content_hash("estimate/1", scenario.demand.content())
        if last is None or key != self._last_key:
            last = self._last = reference_equilibrium(scenario)
            self._last_key = key
        if not last.gap <= _LOOSEST:
            raise InputError(f"its assignment reached a gap of only {last.gap:.1e}.")
        return last.flows, {"assignment_gap": last.gap}

    def _incidence(self, sensors: Ints) -> sparse.csr_array:
        known = self._evidence
        graph = known.truth.approaches if known.truth else proportional_approaches(known.scenario)
        return graph.shares(sensors)

    def _write_trips(self, estimate: Estimate, folder: Path) -> None:
        prior, cells, scenario = self._whole_prior, estimate.cells, self._evidence.scenario
        within = prior.origin == prior.destination
        table = replace(
            prior,
            origin=np.append(cells.origin, prior.origin[within]),
            destination=np.append(cells.destination, prior.origin[within]),
            trips=np.append(estimate.trips, prior.trips[within]),
        )
        if table.trips.size:
            write_demand(folder / ESTIMATE, table)
        else:  # A table with no rows would not read back.
            zone = prior.zone_ids[:1]
            row = {"o_zone_id": zone, "d_zone_id": zone, "volume": np.zeros(1)}
            write_columns(folder / ESTIMATE, row)
        if self._omx:
            write_demand((folder / ESTIMATE).with_suffix(".omx"), table)
        write_demand(folder / "prior.csv", prior)
        flows = self._flows(cells, estimate.trips)[0]
        write_link_flows(
            folder / "link_flows.csv", scenario.network, flows, scenario.link_cost(flows)
        )
        if self._trajectories is not None:
            np.savez(folder / "trajectories.npz", **vars(self._trajectories))

    def _read_trips(self, path: Path) -> object:
        return read_demand(path, self._cells.zone_ids)


class DynamicScorer(EstimateScorer):
    """It has its own timetable, so the estimator's copy of the lags plays no part."""

    def __init__(self, evidence: Evidence, timetable: Timetable) -> None:
        super().__init__(evidence)
        self._timetable = timetable

    def provenance(self) -> dict[str, object]:
        """Add the length of a slice, in the scenario's unit of time."""
        return {**super().provenance(), "slice_length": self._timetable.slice_length}

    def _flows(self, cells: Demand, trips: Floats) -> tuple[Floats, dict[str, float]]:
        return self._timetable.flows(trips), {}

    def _incidence(self, sensors: Ints) -> sparse.csr_array:
        lags, slices = self._timetable.lags(sensors), len(self._evidence.prior)
        return stack_lags(lags, self._timetable.n_intervals, slices)

    def _write_trips(self, estimate: Estimate, folder: Path) -> None:
        write_slices(folder / ESTIMATE, self._cells, estimate.trips)
        write_slices(folder / "prior.csv", self._cells, self._evidence.prior)

    def _read_trips(self, path: Path) -> object:
        return read_slices(path, self._cells, len(self._evidence.prior))
