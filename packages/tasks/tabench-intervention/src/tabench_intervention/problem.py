"""What a model of the task `intervention` receives. Nothing here holds the truth."""

from dataclasses import dataclass

from tabench_estimation import EstimationProblem

from tabench_intervention.change import Change


@dataclass(frozen=True, eq=False)
class InterventionProblem:
    """Predict the mean flows after `change`, on the links of the network before it."""

    before: EstimationProblem  # The declared network and costs, the prior, and the earlier data.
    change: Change
