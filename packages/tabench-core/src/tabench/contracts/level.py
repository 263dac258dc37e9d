"""Data levels: what a model may see of the truth."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from tabench.contracts.component import Component
from tabench.contracts.rng import RngBundle
from tabench.contracts.scenario import BaseScenario


@dataclass(frozen=True, eq=False)
class Truth:
    """What is really the case. A task that knows more, such as route flows, extends this."""

    scenario: BaseScenario


class DataLevel(Component):
    """A seeded, versioned projection of the truth, chosen by a name in `tabench.levels`."""

    version: ClassVar[int]  # Raise it whenever the same truth and stream give other data.
    provides: ClassVar[tuple[str, ...]]  # The inputs that it gives to models.
    stochastic: ClassVar[bool] = True
    reveals: ClassVar[tuple[str, ...]] = ()  # Parts of the truth that it passes on as they are.
    truth_type: ClassVar[type[Truth]] = Truth

    @abstractmethod
    def observe(self, truth: Truth, rng: RngBundle) -> Mapping[str, object]:
        """Return the dataset: one value for each name in `provides`."""
