"""Where a task's data come from: levels that observe a truth, or a user's own files."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, model_validator
from tabench import (
    Bools,
    Budget,
    DataLevel,
    Demand,
    Floats,
    InputError,
    Ints,
    Network,
    RngBundle,
    Scenario,
    Task,
    TaskContext,
    load_task,
    located,
    read_bytes,
    validated,
)
from tabench_gmns import read_demand

from tabench_estimation.files import read_counts
from tabench_estimation.problems import Counts, OdDraws
from tabench_estimation.scorer import Evidence
from tabench_estimation.sensors import worth_holding_out
from tabench_estimation.truth import (
    CountedTruth,
    TruthFactors,
    between_zones,
    truth_streams,
    with_demand,
)

_OWN_HELDOUT = 0.2
_MOST_VALUES = 200_000_000  # Periods times cells, or links; each takes 8 bytes.


@dataclass(frozen=True, eq=False)
class Data:
    """What an estimator may see, and what it is tested on."""

    prior: Demand
    observed: Mapping[str, Counts]  # By input; never empty.
    heldout: Counts
    given_away: bool
    inputs: Mapping[str, Any]  # Everything that the levels gave.

    @property
    def counts(self) -> Counts:
        """The problem's counts."""
        return next(iter(self.observed.values()))


class _DefaultLevels:
    def __get__(self, task: "CountTask | None", owner: object) -> tuple[str, ...]:
        return () if task is not None and task.counts else ("stale-prior", "link-counts")


class CountTask(TruthFactors, Task):
    """The factors and data that both tasks share."""

    ranking = "heldout_rmse"
    scenario_type = Scenario
    default_levels: ClassVar[Any] = _DefaultLevels()
    needs = ("prior_od",)
    outputs = ("od_estimate", "od_draws")
    default_budget = Budget(iterations=30)
    within_day: ClassVar[bool]

    heldout: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The share held out: of eligible links (1), or of your own sensors (0.2).",
    )
    draws: int = Field(default=200, ge=2, le=10_000, description="How many draws are scored.")
    assigned_draws: int = Field(
        default=16, ge=1, le=10_000, description="How many of them are assigned, to score counts."
    )
    counts: str | None = Field(default=None, description="Your own counts, as CSV.")
    prior: str | None = Field(
        default=None, description="Your own prior, as CSV or OMX; otherwise the scenario's demand."
    )
    content: str | None = Field(
        default=None, description="The hash of those files; it is filled in."
    )

    @model_validator(mode="before")
    @classmethod
    def _hash_files(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        files = {k: str(values[k]) for k in ("counts", "prior") if values.get(k) is not None}
        if not files or not all(map(os.path.isfile, files.values())):
            return values | files  # `check` names a missing file.
        digests = b"".join(hashlib.sha256(read_bytes(Path(f))).digest() for f in files.values())
        content = f"sha256-{hashlib.sha256(digests).hexdigest()[:16]}"
        if values.get("content") not in (None, content):
            raise ValueError(f"the content of {' or '.join(files.values())} has changed")
        return values | files | {"content": content}

    def provides(self, levels: Sequence[DataLevel]) -> tuple[str, ...]:
        """A trip table serves as the prior, and daily counts as link counts."""
        if self.counts:
            return () if levels else ("prior_od", "link_counts")
        served = {"od_matrix": ("prior_od",), "daily_counts": ("daily_counts", "link_counts")}
        names = (x for name in super().provides(levels) for x in served.get(name, (name,)))
        return tuple(dict.fromkeys(names))

    def outputs_in(self, recorded: object) -> tuple[str, ...]:
        """Draws hold a point estimate too."""
        return self.outputs if isinstance(recorded, OdDraws) else self.outputs[:1]

    def check(self, scenario: Scenario) -> None:
        """Refuse faulty files, trips with no route, and a truth too large to store."""
        if self.counts:
            scenario = with_demand(scenario, self.own_data(scenario).prior)
        elif self.prior:
            raise InputError("your own prior needs your own counts.", remedy="Add counts=FILE.")
        elif self.heldout == 0:
            raise InputError("heldout=0 leaves nothing to rank on; it is for your own counts.")
        with located(Path(self.prior)) if self.prior else nullcontext():
            load_task("ue").check(scenario)
        size = self.realised_periods() * max(scenario.demand.trips.size, scenario.network.n_links)
        if size > _MOST_VALUES and not self.counts:
            cause = f"the truth would hold {size:,} values; the limit is {_MOST_VALUES:,}."
            raise InputError(cause, remedy="Ask for fewer periods.")

    def realised_periods(self) -> int:
        """Return how many times the trips of each cell are drawn."""
        return self.periods

    def observe(self, truth: CountedTruth, context: TaskContext) -> Data:
        """Ask the levels, and hold out links that they leave unobserved."""
        inputs, network = context.observe(truth), truth.scenario.network
        prior = inputs.get("prior_od", inputs.get("od_matrix"))
        if not isinstance(prior, Demand):
            raise InputError("no data level gives a prior.", remedy="Add the level stale-prior.")
        sets = {name: inputs.get(name) for name in ("link_counts", "daily_counts")}
        observed = {name: counts for name, counts in sets.items() if isinstance(counts, Counts)}
        observed = observed or {"link_counts": Counts(np.empty(0, int), truth.counts[..., :0])}
        seen = np.concatenate([counts.sensors for counts in observed.values()])
        rest = np.setdiff1d(np.arange(network.n_roads), seen)
        if not rest.size:
            cause = "every link has a sensor, so none can be held out."
            raise InputError(cause, remedy="Lower the level's coverage.")
        links, given_away = worth_holding_out(network, seen, rest)
        links = _some(links, self.heldout or 1, truth_streams(context))
        heldout = Counts(links, truth.counts[..., links], "routes")
        return Data(prior, observed, heldout, given_away, inputs)

    def own_data(self, scenario: Scenario) -> Data:
        """Read the user's files, and hold out the same sensors in every run."""
        validated(type(self), self.model_dump(), "the task")  # The files may have changed since.
        network, prior = scenario.network, scenario.demand
        counts = read_counts(Path(self.counts or ""), network, within_day=self.within_day)
        if self.prior:
            prior = read_demand(self.prior, network.zone_ids)
        share = _OWN_HELDOUT if self.heldout is None else self.heldout
        held, given_away = _split(network, counts.sensors, share)
        kept, heldout = (
            replace(counts, sensors=counts.sensors[mask], values=counts.values[..., mask])
            for mask in (~held, held)
        )
        return Data(prior, {"link_counts": kept}, heldout, given_away, {})

    def evidence(
        self,
        scenario: Scenario,
        data: Data,
        prior: Floats,
        truth: CountedTruth | None,
        true_trips: Floats | None,
    ) -> Evidence:
        """Return what the scorer holds."""
        return Evidence(
            scenario=with_demand(scenario, between_zones(data.prior)),
            prior=prior,
            observed=data.observed,
            heldout=data.heldout,
            given_away=data.given_away,
            truth=truth,
            true_trips=true_trips,
            overdispersion=self.overdispersion,
            n_draws=self.draws,
            n_assigned=self.assigned_draws,
        )


def _some(links: Ints, share: float, rng: RngBundle) -> Ints:
    return np.sort(rng.stream("held out").permutation(links)[: max(1, round(share * links.size))])


def _split(network: Network, sensors: Ints, share: float) -> tuple[Bools, bool]:
    """Return [sensor] whether it is held out. At least one is not."""
    links = _some(sensors, share, RngBundle.from_seed(0, 0, "observation"))
    links = links[: sensors.size - 1 if share else 0]
    links, given_away = worth_holding_out(network, np.setdiff1d(sensors, links), links)
    return np.isin(sensors, links), given_away
