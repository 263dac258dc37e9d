"""Stochastic user equilibrium: the problems that models receive, and their loading maps."""

from tabench_sue.logit import LogitLoading
from tabench_sue.problems import LogitProblem, ProbitProblem, SueProblem

__all__ = ["LogitLoading", "LogitProblem", "ProbitProblem", "SueProblem"]
