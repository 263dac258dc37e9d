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
from tabench_sue.problems import LogitProblem
from tabench_sue.scorer import METRICS, LogitScorer

MAX_ORIGIN_LINKS = 10**9  # About half of them are efficient, and each of those takes 4 bytes.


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
