"""Scenarios that need no download, with their analytic solutions."""

import numpy as np
from numpy.typing import ArrayLike

from tabench.contracts.scenario import BaseScenario, ScenarioInfo, ScenarioSource
from tabench.road.demand import Demand
from tabench.road.network import Network
from tabench.road.scenario import Scenario, Units

# BPR has no cost of the form slope * flow. A power of two this small stands in for t0 = 0: it keeps
# the slope exact, and is lost in rounding beside any other cost.
_NEARLY_ZERO = 2.0**-50


def affine_scenario(
    links: list[tuple[int, int, float, float]],
    trips: dict[tuple[int, int], float],
    *,
    centroids: ArrayLike = (),
    info: ScenarioInfo | None = None,
) -> Scenario:
    """Build a small scenario from links (from, to, a, b) that cost a + b * flow."""
    tails, heads, constant, slope = map(np.array, zip(*links, strict=True))
    origins, destinations = zip(*trips, strict=True)
    time = np.where((constant == 0) & (slope > 0), _NEARLY_ZERO, constant)
    network = Network.from_links(
        tails,
        heads,
        zones=np.unique([*origins, *destinations, *np.ravel(centroids)]),
        centroids=centroids,
        free_flow_time=time,
        capacity=1.0,
        alpha=np.divide(slope, time, out=np.zeros(len(links)), where=slope > 0),
        beta=1.0,
    )
    return Scenario(
        network=network,
        demand=Demand.from_pairs(network.zone_ids, origins, destinations, list(trips.values())),
        units=Units(time="none", length="none", toll="none"),
        info=info or ScenarioInfo(),
    )


class Braess(ScenarioSource):
    """Six trips on the five links of Braess's paradox."""

    light = True
    citations = (
        "Braess, D. (1968). Über ein Paradoxon aus der Verkehrsplanung. "
        "Unternehmensforschung 12, 258-268.",
    )

    def build(self) -> Scenario:
        """Return the scenario."""
        links = [(1, 3, 0, 10), (1, 4, 50, 1), (3, 4, 10, 1), (3, 2, 50, 1), (4, 2, 0, 10.0)]
        info = ScenarioInfo("braess", family="braess", tier="toy", citations=self.citations)
        return affine_scenario(links, {(1, 2): 6}, info=info)  # type: ignore[arg-type]

    def published(self, scenario: BaseScenario, task: str) -> object | None:
        """Return the analytic flows."""
        return {"ue": [4, 2, 2, 2, 4], "so": [3, 3, 0, 3, 3]}.get(task)


class TwoRoute(ScenarioSource):
    """Four trips on two routes that cost 2 + f and 1.5 + 2g."""

    light = True
    citations = (
        "Wardrop, J. G. (1952). Some theoretical aspects of road traffic research. "
        "Proceedings of the Institution of Civil Engineers, Part II, 1, 325-362.",
    )

    def build(self) -> Scenario:
        """Return the scenario."""
        links = [(1, 3, 1, 0), (3, 2, 1, 1), (1, 4, 1, 0), (4, 2, 0.5, 2)]
        info = ScenarioInfo("tworoute", family="tworoute", tier="toy", citations=self.citations)
        return affine_scenario(links, {(1, 2): 4}, info=info)  # type: ignore[arg-type]

    def published(self, scenario: BaseScenario, task: str) -> object | None:
        """Return the analytic flows: 2 + f = 1.5 + 2g at equilibrium, 2 + 2f = 1.5 + 4g at best."""
        first = {"ue": 2.5, "so": 31 / 12}.get(task)
        return None if first is None else [first, first, 4 - first, 4 - first]
