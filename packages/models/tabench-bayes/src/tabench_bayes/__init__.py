"""Bayesian demand estimation, by sampling the route flows that fit the counts."""

from tabench_bayes.model import Hazelton

__all__ = ["Hazelton"]
