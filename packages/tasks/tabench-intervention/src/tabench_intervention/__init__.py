"""Prediction under intervention: the problem that models receive."""

from tabench_intervention.change import Change
from tabench_intervention.problem import InterventionProblem

__all__ = ["Change", "InterventionProblem"]
