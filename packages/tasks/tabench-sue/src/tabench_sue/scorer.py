"""The certificate of both tasks: audit the flows, then compare them with their own loading."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from tabench import Certificate, Floats, FlowScorer, Metric, RngBundle, Score, Scorer, Solution

from tabench_sue.logit import LogitLoading
from tabench_sue.probit import DrawLoading
from tabench_sue.problems import LogitProblem, ProbitProblem

METRICS = (
    Metric("feasible", "1 if the flows passed the audit, else 0."),
    Metric(
        "residual",
        "The summed difference between the link flows and the loading at their costs, per trip.",
        headline=True,
    ),
    Metric("tstt", "Total generalised cost.", headline=True),
    Metric("relative_gap", "The gap of user equilibrium. It stays positive, and does not rank."),
)
PROBIT_METRICS = (
    *METRICS,
    Metric("standard_error", "The jackknife standard error of the residual."),
    Metric("noise_floor", "The residual that an exact equilibrium would expect.", headline=True),
)

_PILOT_STEPS = 200


class SueScorer(FlowScorer):
    """Scores link flows as a fixed point of a loading map."""

    metrics: tuple[Metric, ...] = METRICS

    @abstractmethod
    def measure(self, flows: Floats) -> dict[str, float]:
        """Return the residual of audited flows [link], and whatever else the loading tells."""

    def score(self, output: Solution) -> Score:
        """Certify the flows."""
        audit = self.certificate.score(output)
        metrics = {metric.name: audit.metrics.get(metric.name) for metric in self.metrics}
        if audit.reason is not None:
            return Score(metrics, audit.evidence, audit.reason)
        # A loading serves every trip, so the residual bounds the distance to feasible flows.
        evidence = "bounded" if audit.evidence == "audited" else audit.evidence
        return Score(metrics | self.measure(np.maximum(output.flows, 0.0)), evidence)

    # The search for a witness, the diagnosis and the reference are those of user equilibrium.
    score_final = Scorer.score_final
    diagnose = Scorer.diagnose  # type: ignore[assignment]

    def provenance(self) -> Mapping[str, object]:
        """Say nothing: the certificate needs no reference."""
        return {}


class LogitScorer(SueScorer):
    """Compares flows with Dial's loading."""

    def __init__(self, problem: LogitProblem) -> None:
        super().__init__(Certificate(problem))
        self._problem, self._loading = problem, LogitLoading(problem)

    def measure(self, flows: Floats) -> dict[str, float]:
        """Load the trips once."""
        loaded = self._loading.load(self._problem.link_cost(flows))
        return {"residual": self._problem.residual(flows, loaded)}


class ProbitScorer(SueScorer):
    """Compares flows with the mean loading of one pinned sample of errors."""

    metrics = PROBIT_METRICS

    def __init__(self, problem: ProbitProblem, draws: int, streams: RngBundle) -> None:
        super().__init__(Certificate(problem))
        self._problem, self._loading, self._streams = problem, DrawLoading(problem), streams
        self._errors = problem.errors(streams.stream("errors"), draws)

    def measure(self, flows: Floats) -> dict[str, float]:
        """Load the trips once for each draw."""
        problem, draws = self._problem, len(self._errors)
        own, trips = problem.network.n_roads, problem.demand.interzonal_total
        loads = self._loads(flows, self._errors)[:, :own]
        mean = loads.mean(axis=0)
        loads -= mean
        left_out = np.abs(flows[:own] - mean + loads / (draws - 1)).sum(axis=1) / trips  # [draw]
        deviations = np.sqrt(np.einsum("ij,ij->j", loads, loads) / (draws - 1))
        return {
            "residual": problem.residual(flows[:own], mean),
            "standard_error": math.sqrt((draws - 1) * left_out.var()),
            # A normal error's mean size is sqrt(2 / pi) of its standard deviation.
            "noise_floor": math.sqrt(2 / (math.pi * draws)) * float(deviations.sum()) / trips,
        }

    def provenance(self) -> Mapping[str, object]:
        """Give the report the residual below which runs tie, which depends on no run."""
        floor, error = self._pilot["noise_floor"], self._pilot["standard_error"]
        # An exact equilibrium scores above the bare floor half of the time.
        return {
            "draws": len(self._errors),
            "noise_floor": floor + 2 * error,
            "standard_error": error,
        }

    @cached_property
    def _pilot(self) -> dict[str, float]:
        """The measures of a rough equilibrium, found by averaging on other draws."""
        rng, flows = self._streams.stream("pilot"), np.zeros(self._problem.network.n_links)
        for k in range(1, _PILOT_STEPS + 1):
            errors = self._problem.errors(rng, self._loading.copies)
            flows += (self._loads(flows, errors).mean(axis=0) - flows) / k
        return self.measure(flows)

    def _loads(self, flows: Floats, errors: Floats) -> Floats:
        return self._loading.load(self._problem.perceived(self._problem.link_cost(flows), errors))
