from .change import Change as Change
from .problem import InterventionProblem as InterventionProblem
