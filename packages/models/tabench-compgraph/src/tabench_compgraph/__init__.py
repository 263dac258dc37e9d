"""Demand estimation on a computational graph, with exact gradients through the equilibrium."""

from tabench_compgraph.model import CompGraph
from tabench_compgraph.sensitivity import DifferentiableEquilibrium, FlowJacobian

__all__ = ["CompGraph", "DifferentiableEquilibrium", "FlowJacobian"]
