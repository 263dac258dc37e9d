"""What both certificates share: the fit of counts, and the fit of demand."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from tabench import (
    Demand,
    Floats,
    InputError,
    Ints,
    ModelError,
    Scenario,
    Score,
    Scorer,
    write_link_table,
)

from tabench_estimation.distributions import count_scores, demand_scores
from tabench_estimation.files import write_counts
from tabench_estimation.problems import Counts, OdDraws, OdEstimate, find_cells
from tabench_estimation.sensors import identifiability
from tabench_estimation.truth import CountedTruth

MAX_GROWTH = 1000  # An estimate with more than this many times the prior's trips is refused.
_NEGATIVE = 1e-9  # Of the largest cell between zones: what counts as rounding.
ESTIMATE, DRAWS = "od_estimate.csv", "od_draws.npy"


@dataclass(frozen=True, eq=False)
class Estimate:
    """An accepted output."""

    cells: Demand  # Between different zones. Its own trips mean nothing.
    trips: Floats  # [cell], or [slice, cell]
    draws: Floats | None = None
    claim: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """What estimates are judged by."""

    scenario: Scenario  # As the estimator has it.
    prior: Floats
    observed: Mapping[str, Counts]  # By input. The first is the problem's `counts`.
    heldout: Counts
    given_away: bool  # Whether conservation determines the held-out links.
    truth: CountedTruth | None  # None with a user's own counts.
    true_trips: Floats | None  # Over the cells of the truth.
    overdispersion: float
    n_draws: int
    n_assigned: int


class EstimateScorer(Scorer):
    """A subclass says what flows an estimate causes, and how it is stored."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._counts = next(iter(evidence.observed.values()))
        self._cells = evidence.scenario.demand

    @abstractmethod
    def _flows(self, cells: Demand, trips: Floats) -> tuple[Floats, dict[str, float]]:
        """Return the mean counts [..., link] with any further metrics, or raise `InputError`."""

    @abstractmethod
    def _incidence(self, sensors: Ints) -> sparse.csr_array:
        """Return the map from the unknowns to the mean counts: the true one, if there is one."""

    @abstractmethod
    def _write_trips(self, estimate: Estimate, folder: Path) -> None:
        """Store the estimate and the prior."""

    @abstractmethod
    def _read_trips(self, path: Path) -> object:
        """Return an output from a table of trips."""

    def accept(self, output: object) -> Estimate:
        """Copy a point estimate or draws."""
        shape = self._evidence.prior.shape
        if isinstance(output, OdDraws):
            draws = _numbers(output.trips, (self._evidence.n_draws, *shape))
            with np.errstate(all="ignore"):
                return Estimate(self._cells, draws.mean(axis=0), draws)
        point = output if isinstance(output, OdEstimate) else OdEstimate(output)  # type: ignore[arg-type]
        claim = None if point.count_rmse is None else float(_numbers(point.count_rmse, ()))
        return replace(self._accept_trips(point.trips), claim=claim)

    def _accept_trips(self, trips: object) -> Estimate:
        return Estimate(self._cells, _numbers(trips, self._evidence.prior.shape))

    def score(self, output: Estimate) -> Score:
        """Return the point scores."""
        known, counts = self._evidence, self._counts
        try:
            self._audit(output.cells, output.trips if output.draws is None else output.draws)
            flows, own = self._flows(output.cells, np.maximum(output.trips, 0))
        except InputError as error:
            return _refused(error)
        fit = _rmse(flows[..., counts.sensors] - counts.mean) if counts.sensors.size else None
        found = self._identifiability[next(iter(known.observed))]
        metrics = own | {
            "feasible": 1.0,
            "heldout_rmse": _misfit(flows, known.heldout),
            "observed_rmse": _misfit(flows, counts),
            "observed_mean_rmse": fit,
            "claim_error": None if fit is None or output.claim is None else output.claim - fit,
            "unseen_pairs": found["unseen"],
            "confounded_pairs": found["confounded"],
            "identifiable": found["rank_condition"],
        }
        if known.truth is not None:
            metrics |= self._against_truth(output, flows, known.truth)
        plain = {name: None if value is None else float(value) for name, value in metrics.items()}
        return Score(plain, "held-out" if known.heldout.sensors.size else "fitted")

    def score_final(self, output: Estimate) -> Score:
        """Add the distributional scores of draws, which cost an assignment each."""
        score, known = self.score(output), self._evidence
        if output.draws is None or score.reason:
            return score
        metrics, held = dict(score.metrics), known.heldout
        if known.truth is not None:
            truth = self._true_on(output.cells, known.truth)
            metrics |= demand_scores(output.draws.reshape(known.n_draws, -1), truth.ravel())
        if held.sensors.size and np.array_equal(held.values, held.values.round()):
            chosen = np.linspace(0, known.n_draws - 1, min(known.n_assigned, known.n_draws))
            try:
                means = [
                    self._flows(output.cells, draw)[0][..., held.sensors].ravel()
                    for draw in np.maximum(output.draws[chosen.round().astype(int)], 0)
                ]
            except InputError as error:
                return _refused(error)
            seen = held.values.reshape(held.n_periods, -1)
            metrics |= count_scores(np.array(means), seen, known.overdispersion)
        return replace(score, metrics=metrics)

    def write(self, output: Estimate, folder: Path) -> None:
        """Store the data that the estimator had, and the estimate unless it is refused."""
        known = self._evidence
        network, sets = known.scenario.network, {**known.observed, "heldout": known.heldout}
        masks = {name: np.isin(range(network.n_links), c.sensors) for name, c in sets.items()}
        write_link_table(folder / "sensors.csv", network, **masks)
        for name, counts in known.observed.items():
            write_counts(folder / f"{name}.csv", network, counts)
            sparse.save_npz(folder / f"{name}_incidence.npz", self._incidences[name], False)
        if output.draws is not None:
            np.save(folder / DRAWS, output.draws)
        if not self.score(output).reason:
            self._write_trips(replace(output, trips=np.maximum(output.trips, 0)), folder)

    def read(self, path: Path) -> Estimate:
        """Read a run folder, or a table of trips."""
        if (path / DRAWS).is_file():
            try:
                return self.accept(OdDraws(np.load(path / DRAWS)))
            except (OSError, ValueError, EOFError, ModelError) as error:
                raise InputError(f"these are no draws: {error}", file=path / DRAWS) from None
        return self.accept(self._read_trips(path / ESTIMATE if path.is_dir() else path))

    def provenance(self) -> Mapping[str, object]:
        """Say what the sensors can identify, and between which scores estimates should lie."""
        known = self._evidence
        sets = {
            name: {"sensors": c.sensors.size, "noise": c.noise, "violates_on_purpose": c.violates}
            | self._identifiability[name]
            for name, c in known.observed.items()
        }
        held = {"sensors": known.heldout.sensors.size, "determined": known.given_away}
        return {"identifiability": sets, "heldout": held, **self._anchors}

    @cached_property
    def _anchors(self) -> dict[str, object]:
        known, held = self._evidence, self._evidence.heldout
        if known.truth is None:
            return {}
        ends = {"best": known.truth.flows, "start": self._flows(self._cells, known.prior)[0]}
        best, start = (
            np.array([_rmse(flows[..., held.sensors] - period) for period in held.values])
            for flows in ends.values()
        )
        return {
            "anchors": {name: _misfit(flows, held) for name, flows in ends.items()},
            "standard_error": float(np.std(start - best) / max(best.size - 1, 1) ** 0.5),
            "fit": "od_nrmse",
            "targets": [0.9, 0.5, 0.2],  # Sensors on a third of the links seldom halve the error.
        }

    @cached_property
    def _incidences(self) -> dict[str, sparse.csr_array]:
        return {name: self._incidence(c.sensors) for name, c in self._evidence.observed.items()}

    @cached_property
    def _identifiability(self) -> dict[str, dict[str, Any]]:
        return {name: identifiability(matrix) for name, matrix in self._incidences.items()}

    def _audit(self, cells: Demand, trips: Floats) -> None:
        valid = np.isfinite(trips)
        if valid.all():
            valid = trips >= -_NEGATIVE * trips.max(initial=0)
        if not valid.all():
            worst = int(valid.argmin())
            name = cells.pair_name(worst % trips.shape[-1])
            raise InputError(f"{name} has {trips.flat[worst]:g} trips.")
        prior = self._evidence.prior
        with np.errstate(over="ignore"):
            total = trips.sum(axis=tuple(range(-prior.ndim, 0))).max()
        if total > MAX_GROWTH * prior.sum():
            raise InputError(f"its {total:g} trips are over {MAX_GROWTH} times the prior's.")

    def _true_on(self, cells: Demand, truth: CountedTruth) -> Floats:
        trips = self._evidence.true_trips
        assert trips is not None
        cell = find_cells(truth.scenario.demand, cells.origin, cells.destination)
        return np.where(cell >= 0, trips[..., cell], 0.0)

    def _against_truth(
        self, output: Estimate, flows: Floats, truth: CountedTruth
    ) -> dict[str, float | None]:
        known, demand = self._evidence, truth.scenario.demand
        assert known.true_trips is not None
        missed = find_cells(output.cells, demand.origin, demand.destination) < 0
        squares = np.square(output.trips - self._true_on(output.cells, truth)).sum()
        squares += np.square(known.true_trips[..., missed]).sum()
        pairs = demand.n_zones * (demand.n_zones - 1) * len(np.atleast_2d(known.true_trips))
        rmse, total = (squares / pairs) ** 0.5, known.true_trips.sum()
        return {
            "heldout_floor": _misfit(truth.flows, known.heldout),
            "heldout_flow_rmse": _rmse((flows - truth.flows)[..., known.heldout.sensors]),
            "observed_floor": _misfit(truth.flows, self._counts),
            "od_rmse": rmse,
            "od_nrmse": rmse * pairs / total,
            "total_demand_error": output.trips.sum() / total - 1,
        }


def _refused(error: InputError) -> Score:
    return Score({"feasible": 0.0}, "infeasible", error.cause)


def _rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def _misfit(flows: Floats, counts: Counts) -> float | None:
    return _rmse(flows[..., counts.sensors] - counts.values) if counts.sensors.size else None


def _numbers(values: object, shape: tuple[int, ...]) -> Floats:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"its estimate is not an array of numbers: {error}") from error
    if array.dtype.kind not in "fiu" or array.shape != shape:
        raise ModelError(
            f"its estimate has shape {array.shape} and type {array.dtype}, "
            f"expected numbers of shape {shape}."
        )
    return np.array(array, np.float64, order="C")
