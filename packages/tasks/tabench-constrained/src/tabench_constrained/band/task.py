"""The `br-ue` task."""

from collections.abc import Sequence

from pydantic import Field
from tabench import (
    Example,
    FlowScorer,
    InputError,
    Instance,
    Scenario,
    ScenarioInfo,
    StaticTask,
    TaskContext,
    affine_scenario,
    load_task,
    mean_free_flow_cost,
)

from tabench_constrained.band.scorer import METRICS, BandScorer
from tabench_constrained.problems import BandProblem

MAX_ZONES = 10_000  # Costs between zones are held as a dense matrix.
_USUAL = 0.05  # Of the mean trip's cost at free flow.


class BoundedRationalityTask(StaticTask):
    """Find flows at which no traveller could save more than epsilon on another route."""

    paradigm = "static_br_ue"
    metrics = METRICS
    ranking = "band_gap"
    citations = (
        "Mahmassani, H. S. & Chang, G.-L. (1987). On boundedly rational user equilibrium in "
        "transportation systems. Transportation Science 21(2), 89-99.",
    )

    epsilon: float | None = Field(
        default=None,
        ge=0,
        le=1e100,
        description="The band, in units of cost. By default 5% of the mean trip's free-flow cost.",
    )

    def check(self, scenario: Scenario) -> None:
        """Refuse what `ue` does, and too many zones."""
        super().check(scenario)
        if (zones := scenario.network.n_zones) > MAX_ZONES:
            raise InputError(f"'{scenario.name}' has {zones:,} zones; the limit is {MAX_ZONES:,}.")

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Add the band to the problem and the certificate of `ue`."""
        epsilon = _USUAL * mean_free_flow_cost(scenario) if self.epsilon is None else self.epsilon
        plain = load_task("ue").prepare(scenario, context)
        assert isinstance(plain.scorer, FlowScorer)
        problem = BandProblem(scenario=plain.problem, epsilon=epsilon)
        return Instance(problem, BandScorer(plain.scorer.certificate, epsilon))

    def examples(self) -> Sequence[Example]:
        """Return two routes that cost 2 + f and 3 + g, in a unit in which the band is 0.1."""
        unit = 10 * self.epsilon if self.epsilon else 1.0
        links = [(1, 3, unit, 0.0), (3, 2, unit, unit), (1, 4, unit, 0.0), (4, 2, 2 * unit, unit)]
        scenario = affine_scenario(links, {(1, 2): 10}, info=ScenarioInfo("wide"))

        def split(f: float) -> list[float]:
            return [f, f, 10 - f, 10 - f]

        # The first route costs 2f - 11 more than the second.
        bad = {
            "outside the band, though within it on average": split(5.57),
            "one route": split(10),
            "half of the trips": [3, 3, 2, 2],
        }
        return [Example("wide", scenario, split(5.5 if self.epsilon == 0 else 5.54), bad, 1e-6)]
