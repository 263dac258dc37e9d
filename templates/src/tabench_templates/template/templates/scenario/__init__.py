"""The scenario family {{ cookiecutter.name }}."""

import numpy as np
from pydantic import Field
from tabench import BaseScenario, Demand, Network, Scenario, ScenarioInfo, ScenarioSource, Units


class Family(ScenarioSource):
    """Parallel roads between two towns, equally fast when empty, each wider than the last."""

    light = True  # It needs no download, and solves in moments.
    citations = (
        "Wardrop, J. G. (1952). Some theoretical aspects of road traffic research. "
        "Proceedings of the Institution of Civil Engineers, Part II, 1, 325-362.",
    )

    roads: int = Field(default=3, ge=1, le=1000, description="The number of roads.")
    trips: float = Field(default=9000.0, gt=0, description="Trips in an hour.")

    def build(self) -> Scenario:
        """Return the scenario. The same factors must always give the same numbers."""
        network = Network.from_links(
            [1] * self.roads,
            [2] * self.roads,
            zones=[1, 2],
            free_flow_time=10.0,
            capacity=1000.0 * np.arange(1, self.roads + 1),
            alpha=0.15,
            beta=4.0,
            length=12.0,
        )
        return Scenario(
            network=network,
            demand=Demand.from_pairs(network.zone_ids, [1], [2], [self.trips]),
            units=Units(time="min", length="km", toll="none"),
            info=ScenarioInfo(
                family="{{ cookiecutter.name }}",
                tier="toy",
                citations=self.citations,
            ),
        )

    def published(self, scenario: BaseScenario, task: str) -> object | None:
        """Return the analytic flows: costs are equal where flow over capacity is."""
        assert isinstance(scenario, Scenario)
        capacity = scenario.network.capacity
        return self.trips * capacity / capacity.sum() if task in ("ue", "so") else None
