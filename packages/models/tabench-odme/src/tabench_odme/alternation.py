"""Assign, read off the shares, re-estimate (Cascetta & Postorino 2001)."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from tabench import (
    Budget,
    Capabilities,
    Floats,
    ResultBundle,
    RngBundle,
    Trace,
    TrafficAssignmentModel,
)
from tabench_estimation import Counts, EstimationProblem, InnerAssignment, OdEstimate


def estimator(
    *inputs: str, paradigm: str = "estimation", deterministic: bool = True
) -> Capabilities:
    """Declare a point estimator. It need not reach the truth, which counts rarely identify."""
    return Capabilities(
        paradigm=paradigm,
        deterministic=deterministic,
        converges=False,
        inputs=("prior_od", *inputs),
        outputs=("od_estimate",),
    )


def rms(errors: Floats) -> float:
    """Return the root of the mean square, which is 0 for no errors."""
    return float(np.linalg.norm(errors)) / math.sqrt(max(errors.size, 1))


class Assigning(TrafficAssignmentModel):
    """An estimator that assigns its own trial demands."""

    capabilities = estimator("link_counts")
    inner_gap: float = Field(
        default=1e-5, gt=0, lt=1, description="The relative gap of each inner assignment."
    )


class Fit(NamedTuple):
    """One estimator's part of the alternation."""

    counts: Counts
    start: Floats  # [cell]
    update: Callable[[csr_array, Floats], Floats]  # Shares [sensor, cell] and trips, to new trips.


class Alternating(Assigning):
    """An estimator that is defined for fixed shares, and so alternates with assignment."""

    tolerance: float = Field(
        default=0.005,
        ge=0,
        lt=1,
        description="Stop when the count RMSE falls by less than this share of its first value.",
    )
    halvings: int = Field(
        default=3, ge=0, le=50, description="How often in a row a step that fits worse is halved."
    )

    @abstractmethod
    def fit(self, problem: EstimationProblem) -> Fit:
        """Return the counts to fit, where to start, and the update for fixed shares."""

    def solve(
        self, scenario: EstimationProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Make one assignment an iteration, and record each demand that fits better than before.

        Shares are not the derivative of the flows, so a step can fit worse once it is assigned.
        """
        counts, trial, update = self.fit(scenario)
        inner = InnerAssignment(scenario.scenario, trace, self.inner_gap)
        best, kept, least, enough, halved = trial, None, math.inf, 0.0, 0
        for k in trace.iterations():
            if kept and not halved:
                trial = update(kept.shares(counts.sensors), best)
            assigned = inner.assign(trial)
            misfit = rms(assigned.flows[counts.sensors] - counts.mean)
            gain = least - misfit
            if k == 1:
                enough = self.tolerance * misfit
            if gain > 0:
                best, kept, least, halved = trial, assigned, misfit, 0
                trace.record(OdEstimate(best, least if counts is scenario.counts else None))
            else:
                trial, inner.last, halved = (best + trial) / 2, kept, halved + 1
            if abs(gain) <= enough or not least or halved > self.halvings:
                break
        return trace.result()
