"""The estimator: damped Gauss-Newton steps on the graph's loss."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr
from tabench import (
    Budget,
    Capabilities,
    ResultBundle,
    RngBundle,
    Trace,
    TrafficAssignmentModel,
)
from tabench_estimation import EstimationProblem, InnerAssignment, OdEstimate

from tabench_compgraph.graph import Graph, Pass
from tabench_compgraph.sensitivity import DifferentiableEquilibrium, FlowJacobian

_USUAL_CV = 0.3
_LONGEST_STEP = 4.0  # In standard deviations of the prior.
_MOST_TRIALS = 6


class CompGraph(DifferentiableEquilibrium, TrafficAssignmentModel):
    """Fit productions and OD shares to every data source, by gradients through the equilibrium.

    It follows Wu et al. and Ma, Pi & Qian, and does not reproduce their experiments.
    """

    capabilities = Capabilities(
        paradigm="estimation", inputs=("prior_od", "link_counts"), outputs=("od_estimate",)
    )
    citations = (
        "Wu, X., Guo, J., Xian, K. & Zhou, X. (2018). Hierarchical travel demand estimation using "
        "multiple data sources. Transportation Research Part C 96, 321-346.",
        "Ma, W., Pi, X. & Qian, S. (2020). Estimating multi-class dynamic origin-destination "
        "demand through a forward-backward algorithm on computational graphs. Transportation "
        "Research Part C 119, 102747.",
        "Tobin, R. L. & Friesz, T. L. (1988). Sensitivity analysis for equilibrium network flow. "
        "Transportation Science 22(4), 242-250.",
    )

    cv: float | None = Field(
        default=None,
        ge=0,
        le=10,
        description="The prior's coefficient of variation; by default the problem's, else 0.3.",
    )
    production_cv: float = Field(
        default=0.0, ge=0, le=10, description="That of an error shared by all cells of an origin."
    )
    error: float = Field(
        default=0.0, ge=0, le=1, description="The standard deviation of a sensor's relative bias."
    )
    exact: bool = Field(
        default=True, description="Differentiate through the equilibrium; else freeze route shares."
    )
    passes: int = Field(
        default=30, ge=1, description="The most pairs of forward and backward passes in a step."
    )
    tolerance: float = Field(
        default=1e-3, ge=0, description="Stop when a step lowers the loss by less than this share."
    )
    gap: float = Field(default=1e-6, gt=0, le=0.1, description="Of the inner assignments.")

    def solve(
        self, scenario: EstimationProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the prior, and then each step that lowers the loss."""
        inner = InnerAssignment(scenario.scenario, trace, self.gap)
        cv = next(cv for cv in (self.cv, scenario.prior_cv, _USUAL_CV) if cv is not None)
        graph = Graph(scenario, inner.assign, cv, self.production_cv, self.error)
        now, counts = graph.forward(np.zeros(graph.size)), scenario.counts
        # A step's passes take about a quarter of a budget, so that some steps fit within it.
        passes, damping = int(min(self.passes, (budget.sp_calls or np.inf) / 8 + 1)), 0.0
        for k in trace.iterations():
            before = now
            if k > 1:
                now, damping = self._descend(graph, now, damping, passes, trace)
            misfit = now.assigned.flows[counts.sensors] - counts.mean
            rmse = float(np.sqrt(np.mean(misfit**2))) if misfit.size else None
            trace.record(OdEstimate(now.trips, rmse))
            if k > 1 and now.loss >= (1 - self.tolerance) * before.loss:
                break
        losses = {name: float(np.square(part).sum() / 2) for name, part in now.misfits.items()}
        return trace.result(losses=losses)

    def _descend(
        self, graph: Graph, at: Pass, damping: float, passes: int, trace: Trace
    ) -> tuple[Pass, float]:
        """Minimise the linearised loss, damped until the true loss falls (Levenberg-Marquardt)."""
        if self.exact:
            flows = self.flow_jacobian(at.assigned, trace)
        else:
            flows = FlowJacobian(at.assigned, csr_array((at.assigned.flows.size,) * 2), trace=trace)
        jacobian = graph.jacobian(at, flows)
        for _ in range(_MOST_TRIALS):
            step = lsqr(jacobian, -at.residuals, damping, 1e-3, 0, iter_lim=passes)[0]
            step /= max(1, np.abs(step).max() / _LONGEST_STEP)
            trial = graph.forward(at.parameters + step)
            if trial.loss < at.loss:
                return trial, damping / 2
            damping = 4 * max(damping, 1)
        return at, damping
