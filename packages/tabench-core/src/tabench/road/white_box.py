"""What a model can show of its inside, for estimators that differentiate through it."""

from typing import TYPE_CHECKING

from tabench.arrays import Floats
from tabench.road.scenario import Scenario

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class WhiteBoxMixin:
    """Exposes a model's costs, their Jacobian and its objective: by default the scenario's."""

    def link_costs(self, scenario: Scenario, flows: Floats) -> Floats:
        """Return the costs [link] that the model equalises."""
        return scenario.link_cost(flows)

    def cost_jacobian(self, scenario: Scenario, flows: Floats) -> "csr_array":
        """Return the derivatives [link, link] of those costs by the flows."""
        from scipy.sparse import diags_array

        return diags_array(scenario.link_cost_and_slope(flows)[1]).tocsr()

    def objective(self, scenario: Scenario, flows: Floats) -> float:
        """Return the value that the model minimises."""
        return scenario.objective(flows)
