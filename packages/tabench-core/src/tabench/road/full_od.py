"""The data level that hides nothing."""

from collections.abc import Mapping

from tabench.contracts.level import DataLevel, Truth
from tabench.contracts.rng import RngBundle
from tabench.road.scenario import Scenario


class FullOd(DataLevel):
    """The true trip table."""

    version = 1
    provides = ("od_matrix",)
    stochastic = False
    reveals = ("scenario.demand",)

    def observe(self, truth: Truth, rng: RngBundle) -> Mapping[str, object]:
        """Return the demand as it is."""
        assert isinstance(truth.scenario, Scenario)
        return {"od_matrix": truth.scenario.demand}
