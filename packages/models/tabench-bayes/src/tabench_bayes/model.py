"""The estimator: routes from an equilibrium, chains on their flows, and draws of the demand."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from tabench import (
    Budget,
    Capabilities,
    Floats,
    ModelError,
    ResultBundle,
    RngBundle,
    Trace,
    TrafficAssignmentModel,
)
from tabench_estimation import EstimationProblem, InnerAssignment, OdDraws, OdEstimate

from tabench_bayes.diagnostics import diagnose
from tabench_bayes.routes import CountedRoutes, counted_routes
from tabench_bayes.sampler import Chain, CountModel, tune

MAX_CELLS = 20_000
MAX_SENSORS = 1_000
MAX_COUNT = 1e7
_USUAL_CV = 0.3
_LEAST_CV = 1e-3
_NO_FIT = (
    "no whole route flows were found that give every count exactly. "
    "Allow for counting errors, as in hazelton[error=0.02]."
)


class Hazelton(TrafficAssignmentModel):
    """Sample whole route flows that fit each period's counts, and the demand behind them.

    It follows Tebaldi & West and Hazelton, and does not reproduce their experiments.
    """

    capabilities = Capabilities(
        paradigm="estimation",
        deterministic=False,
        converges=False,  # Routes are independent, so a count says nothing of a route beside it.
        inputs=("prior_od", "link_counts"),
        outputs=("od_draws",),
    )
    citations = (
        "Tebaldi, C. & West, M. (1998). Bayesian inference on network traffic using link count "
        "data. Journal of the American Statistical Association 93(442), 557-573.",
        "Hazelton, M. L. (2015). Network tomography for integer-valued traffic. The Annals of "
        "Applied Statistics 9(1), 474-506.",
    )

    cv: float | None = Field(
        default=None,
        ge=_LEAST_CV,
        le=2,
        description="The prior's coefficient of variation; by default the problem's, else 0.3.",
    )
    error: float = Field(
        default=0.02,
        ge=0,
        le=1,
        description="The standard deviation of a sensor's relative bias; 0 for exact counts.",
    )
    overdispersion: float = Field(
        default=0.0, ge=0, le=1000, description="A route's trips have variance (1 + this) x mean."
    )
    chains: int = Field(default=2, ge=1, le=64, description="Chains, each from its own start.")
    pilot: int = Field(
        default=100, ge=2, description="Sweeps of each chain that choose the split and are dropped."
    )
    sweeps: int = Field(default=300, ge=8, description="Sweeps of each chain that are kept.")
    reroutings: int = Field(
        default=1, ge=0, description="Times that routes are renewed at a pilot's mean demand."
    )

    def obstacle(self, scenario: EstimationProblem) -> str | None:
        """Refuse a problem that is too large, or whose exact counts no route flows fit."""
        counts = scenario.counts
        for name, size, most in (
            ("OD pairs", scenario.prior.size, MAX_CELLS),
            ("sensors", counts.sensors.size, MAX_SENSORS),
            ("vehicles in a count", np.abs(counts.values).max(initial=0), MAX_COUNT),
        ):
            if size > most:
                return f"it takes at most {most:,.0f} {name}, and this problem has {size:,.0f}."
        if self.error:
            return None
        assigned = InnerAssignment(scenario.scenario, None).assign(scenario.prior)
        model = self._count_model(scenario, counted_routes(assigned.approaches, counts.sensors))
        return _NO_FIT if model.start(np.random.default_rng(0)) is None else None

    def solve(
        self, scenario: EstimationProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record the mean of a pilot for each rerouting, and then the draws."""
        inner, trips = InnerAssignment(scenario.scenario, trace), scenario.prior
        # Exact counts keep the prior's routes, which `obstacle` has found to fit them.
        last = min(1 + self.reroutings if self.error else 1, budget.iterations or np.inf)
        for k in trace.iterations():
            routes = counted_routes(inner.assign(trips).approaches, scenario.counts.sensors)
            if k < last:
                trips = self._sample(scenario, routes, rng.child(str(k)), 1, self.pilot // 2)
                trips = trips.mean(axis=(0, 1))
                trace.record(OdEstimate(trips))
                continue
            sweeps = max(self.sweeps, -(-scenario.n_draws // self.chains))
            draws = self._sample(scenario, routes, rng, self.chains, sweeps)
            sizes, agreement = diagnose(draws)
            pooled = draws.reshape(-1, trips.size)
            chosen = np.linspace(0, len(pooled) - 1, scenario.n_draws).round().astype(np.int64)
            trace.record(OdDraws(pooled[chosen]))
            return trace.result(
                routes=routes.cell.size,
                least_effective_size=float(sizes.min()),
                median_effective_size=float(np.median(sizes)),
                largest_r_hat=float(agreement.max()),
                median_r_hat=float(np.median(agreement)),
            )
        return trace.result()

    def _count_model(self, problem: EstimationProblem, routes: CountedRoutes) -> CountModel:
        """A cell's routes share a rate, so that their means add up to one Gamma with this cv."""
        cv = self.cv or (_USUAL_CV if problem.prior_cv is None else problem.prior_cv)
        shape = max(cv, _LEAST_CV) ** -2
        model = CountModel(
            routes.incidence,
            problem.counts.values,
            shape * routes.share,
            shape / problem.prior[routes.cell],
            self.overdispersion,
        )
        return model.with_errors(self.error) if self.error else model

    def _sample(
        self,
        problem: EstimationProblem,
        routes: CountedRoutes,
        rng: RngBundle,
        n_chains: int,
        sweeps: int,
    ) -> Floats:
        """Return the demand [chain, sweep, cell]."""
        whole = self._count_model(problem, routes)
        # Counts say nothing of the other routes, whose means are drawn from the prior.
        seen = np.flatnonzero(np.diff(whole.incidence.indptr))
        model, chains = whole.only(seen), []
        for number in range(n_chains):
            stream = rng.stream("chain", number)
            if (flows := model.start(stream)) is None:
                raise ModelError(_NO_FIT)
            chains.append(Chain(model, flows, stream))
        moves, n = tune(model, chains, self.pilot), routes.cell.size
        cells = csr_array((np.ones(n), (np.arange(n), routes.cell)))
        draws = []
        for number, chain in enumerate(chains):
            size = (sweeps, whole.shape.size)
            means = rng.stream("unseen", number).gamma(whole.shape, 1 / whole.rate, size)
            means[:, seen] = chain.run(moves, sweeps)
            draws.append(means[:, :n] @ cells)  # The errors belong to no cell.
        return np.array(draws)
