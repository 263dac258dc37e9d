"""What the generated networks share: their factors, demand and metadata."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field
from tabench import Budget, InputError, Scenario, ScenarioInfo, ScenarioSource, Units

from tabench_synthetic.draws import Draws
from tabench_synthetic.gravity import gravity_demand
from tabench_synthetic.layout import Layout

MAX_LINKS = 4_000_000
MAX_ZONES = 20_000
MAX_PAIRS = 50_000_000

_TIERS = (  # By the most links.
    (600, "toy", Budget(iterations=200, seconds=60)),
    (2_000, "small", Budget(iterations=1000, seconds=60)),
    (10_000, "medium", Budget(iterations=500, seconds=120)),
    (100_000, "large", Budget(iterations=200, seconds=600)),
    (math.inf, "huge", Budget(iterations=200, seconds=3600)),
)


class Family(ScenarioSource):
    """A street plan with BPR costs and gravity demand."""

    family: ClassVar[str]
    citations = (
        "Bureau of Public Roads (1964). Traffic Assignment Manual. U.S. Department of Commerce.",
        "Voorhees, A. M. (1955). A general theory of traffic movement. "
        "Proceedings of the Institute of Traffic Engineers, 46-56.",
    )

    seed: int = Field(default=0, ge=0, description="Chooses the instance.")
    zones: int | None = Field(
        default=None, ge=2, le=MAX_ZONES, description="By default, in proportion to the size."
    )
    congestion: float = Field(
        default=0.4,
        ge=0.001,
        le=10,
        description="Vehicle-km of all trips in straight lines, over the roads' capacity-km.",
    )
    destinations: int = Field(
        default=1000,
        ge=1,
        le=MAX_ZONES,
        description="With more zones than this, an origin has on average at most so many.",
    )

    @abstractmethod
    def zone_counts(self) -> tuple[int, int]:
        """Return the usual number of zones at this size, and the most that fit."""

    @abstractmethod
    def layout(self, zones: int, draws: Draws) -> Layout:
        """Return the street plan, with its centre at (0, 0)."""

    def build(self) -> Scenario:
        """Return the scenario."""
        draws = Draws(self.family, self.seed)
        layout = self.layout(self._zones(), draws)
        network = layout.network(draws)
        capacity_km = np.cumsum(network.capacity * network.length * (network.alpha > 0))[-1]
        places, vehicle_km = layout.places[layout.zones], self.congestion * capacity_km
        _, tier, budget = next(row for row in _TIERS if network.n_links <= row[0])
        return Scenario(
            network=network,
            demand=gravity_demand(network.zone_ids, places, draws, self.destinations, vehicle_km),
            units=Units(time="min", length="km"),
            info=ScenarioInfo(
                name=self.family,
                family=self.family,
                tier=tier,
                citations=self.citations,
                default_budget=budget,
            ),
        )

    def _zones(self) -> int:
        usual, most = self.zone_counts()
        zones = self.zones or min(usual, MAX_ZONES)
        if zones > most:
            raise InputError(
                f"a {self.family} of this size has room for {most:,} zones, not {zones:,}.",
                remedy="Ask for fewer zones or a larger network.",
            )
        if zones * min(zones, self.destinations) > MAX_PAIRS:
            raise InputError(
                f"{zones:,} zones with {self.destinations:,} destinations each would exceed "
                f"{MAX_PAIRS:,} OD pairs.",
                remedy=f"Set destinations to {MAX_PAIRS // zones} or less.",
            )
        return zones
