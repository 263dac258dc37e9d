"""Equilibria with a band of indifference, or with caps on links."""

from tabench_constrained.problems import BandProblem, CappedProblem, FlowsAndTolls

__all__ = ["BandProblem", "CappedProblem", "FlowsAndTolls"]
