"""The certificate of both tasks: audit the flows, then compare them with their own loading."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
from tabench import Certificate, Floats, FlowScorer, Metric, Score, Scorer, Solution

from tabench_sue.logit import LogitLoading
from tabench_sue.problems import LogitProblem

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
