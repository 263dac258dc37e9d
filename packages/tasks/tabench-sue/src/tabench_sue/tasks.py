"""The `sue-logit` and `sue-probit` tasks."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field
from tabench import (
    Budget,
    Example,
    InputError,
    Instance,
    Scenario,
    StaticTask,
    TaskContext,
    observed_scenario,
)

from tabench_sue.examples import examples
from tabench_sue.problems import LogitProblem, ProbitProblem
from tabench_sue.scorer import METRICS, PROBIT_METRICS, LogitScorer, ProbitScorer

MAX_ORIGIN_LINKS = 10**9  # About half of them are efficient, and each of those takes 4 bytes.
MAX_DRAW_LINKS = 10**8  # Scoring holds four arrays of as many floats.


class LogitTask(StaticTask):
    """Find link flows that equal the logit loading, over efficient routes, at their own costs."""

    paradigm = "static_sue_logit"
    metrics = METRICS
    ranking = "residual"
    citations = (
        "Dial, R. B. (1971). A probabilistic multipath traffic assignment model which obviates "
        "path enumeration. Transportation Research 5(2), 83-111.",
        "Leurent, F. M. (1997). Curbing the computational difficulty of the logit equilibrium "
        "assignment model. Transportation Research Part B 31(4), 315-326.",
    )

    theta: float = Field(
        default=0.5,
        gt=0,
        le=1e12,
        description="How sharply travellers tell costs apart, per unit of the scenario's cost.",
    )
    efficient: Literal["frozen", "moving"] = Field(
        default="frozen",
        description="Whether efficient links are those at free-flow costs, or move with the "
        "costs. The moving set may have no equilibrium.",
    )

    def check(self, scenario: Scenario) -> None:
        """Also refuse a scenario whose efficient links would not fit in memory."""
        origins, links = np.count_nonzero(scenario.demand.productions), scenario.network.n_links
        if int(origins) * links > MAX_ORIGIN_LINKS:
            raise InputError(
                f"scenario '{scenario.name}' has {origins:,} origins and {links:,} links; for "
                f"sue-logit their product must be at most {MAX_ORIGIN_LINKS:,}.",
                remedy="Merge zones.",
            )
        super().check(scenario)

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Give the model the observed demand, and score it on the true one."""
        seen, true = (
            LogitProblem.of(version, theta=self.theta, efficient=self.efficient)
            for version in (observed_scenario(scenario, context), scenario)
        )
        return Instance(seen, LogitScorer(true))

    def examples(self) -> Sequence[Example]:
        """Return equilibria of two routes."""

        def share(excess: float, time: float) -> float:
            return (1 - math.tanh(self.theta * excess / 2)) / 2

        return examples(share, 1e-2, Budget(iterations=1000))


class ProbitTask(StaticTask):
    """Find link flows that equal the probit loading at their own costs."""

    paradigm = "static_sue_probit"
    metrics = PROBIT_METRICS
    ranking = "residual"
    track = "stochastic"
    citations = (
        "Daganzo, C. F. & Sheffi, Y. (1977). On stochastic models of traffic assignment. "
        "Transportation Science 11(3), 253-274.",
    )

    beta: float = Field(
        default=0.1,
        gt=0,
        le=1e12,
        description="The variance of a link's perceived cost, per unit of its free-flow time.",
    )
    draws: int | None = Field(
        default=None,
        ge=2,
        description="The size of the certificate's sample. By default 65,536 / links, kept "
        "between 128 and 1,024.",
    )

    def check(self, scenario: Scenario) -> None:
        """Also refuse a scenario that has no errors of perception, or too large a sample."""
        links = scenario.network.n_links
        if not scenario.network.free_flow_time.any():
            raise InputError(
                f"scenario '{scenario.name}' has no free-flow times, so beta has no effect.",
                remedy="Use the task ue.",
            )
        if (draws := self._draws(links)) * links > MAX_DRAW_LINKS:
            raise InputError(
                f"draws is {draws:,}, and scenario '{scenario.name}' has {links:,} links; for "
                f"sue-probit their product must be at most {MAX_DRAW_LINKS:,}.",
                remedy=f"Use 'sue-probit[draws={MAX_DRAW_LINKS // links}]' or fewer.",
            )
        super().check(scenario)

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Pin one sample for every model, checkpoint and macroreplication."""
        seen, true = (
            ProbitProblem.of(version, beta=self.beta)
            for version in (observed_scenario(scenario, context), scenario)
        )
        draws, streams = self._draws(true.network.n_links), context.evaluation_streams(shared=True)
        return Instance(seen, ProbitScorer(true, draws, streams))

    def examples(self) -> Sequence[Example]:
        """Return equilibria of two routes."""

        def share(excess: float, time: float) -> float:
            return math.erfc(excess / math.sqrt(2 * self.beta * time)) / 2

        # One draw moves a residual by about 1. The first term allows for the solver's own noise.
        return examples(share, 0.3 + 4 / math.sqrt(self._draws(1)), Budget(iterations=2000))

    def _draws(self, links: int) -> int:
        return self.draws or min(max(2**16 // links, 128), 1024)
