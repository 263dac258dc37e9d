"""Equilibria in which the trip table answers to travel costs."""

from tabench_elastic.problems import (
    CombinedProblem,
    ElasticProblem,
    FlowsAndTrips,
    VariableDemandProblem,
)

__all__ = ["CombinedProblem", "ElasticProblem", "FlowsAndTrips", "VariableDemandProblem"]
