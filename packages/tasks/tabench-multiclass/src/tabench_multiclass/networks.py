"""The three public networks with junctions at which links give way."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from tabench import BaseScenario, Scenario
from tabench_tntp import TntpSource

from tabench_multiclass.interactions import AsymmetricScenario, GiveWay, equal_pairs

# Of every network, from the collection's AsymmetricCostFunctions_Codina.pdf.
_THETA, _STEEPNESS = 0.2, 4.0


def _entry(city: str, net: str, trips: str) -> dict[str, Any]:
    """Return what the catalogue of `tabench_tntp` would say of a network with these checksums."""
    stem = f"{city}-Asymmetric/{city}-Asym"
    return {
        "family": city.lower(),
        "tier": "medium",
        "units": {"time": "min"},
        "files": {
            "net": [f"{stem}_net.tntp", f"sha256:{net}"],
            "trips": [f"{stem}_trips.tntp", f"sha256:{trips}"],
        },
        "defects": {
            "uniform-times": "Every link has the free-flow time 0.75 min, whatever its length.",
            "give-way-capacity": "Links that give way get the one capacity that the description "
            "of the costs states, in place of the file's.",
        },
    }


class _JunctionSource(TntpSource):
    citations = (
        *TntpSource.citations,
        "Codina Sancho, E., Universitat Politècnica de Catalunya. The networks and their cost "
        "functions, AsymmetricCostFunctions_Codina.pdf in that collection.",
    )
    hours: ClassVar[float]  # The period that the trips cover.
    minor_capacity: ClassVar[float]  # An hour, of every link that gives way.

    def build(self) -> BaseScenario:
        """Let each link of type 0 give way to the links of type 1 that enter its junction."""
        road = super().build()
        assert isinstance(road, Scenario)
        network = road.network
        minor, major = (np.flatnonzero(network.attributes["link_type"] == kind) for kind in (0, 1))
        capacity = self.hours * network.capacity
        capacity[minor] = self.hours * self.minor_capacity
        rows, columns = equal_pairs(network.head[minor], network.head[major])
        link, other = minor[rows], major[columns]
        return AsymmetricScenario(
            road=replace(road, network=replace(network, capacity=capacity)),
            link=link,
            other=other,
            weight=capacity[link] / capacity[other],
            give_way=GiveWay(minor, _THETA, _STEEPNESS),
            info=road.info,
        )


class Winnipeg(_JunctionSource):
    """Winnipeg with 275 priority junctions, for the task `vi`: 154 zones, 2,535 links."""

    key, hours, minor_capacity = "winnipeg-asymmetric", 7.0, 400.0
    entry = _entry(
        "Winnipeg",
        "7c6442df6e47d0a18d2697260980b7fc0b9ea8a7aac70fe7adf5cc58b2c99d77",
        "99663de5d3434f8a746f9593c6276b6c0f62bf7b3e5aa2e3c90fdf4038ca6a3c",
    )


class Terrassa(_JunctionSource):
    """Terrassa with 177 priority junctions, for the task `vi`: 55 zones, 3,264 links."""

    key, hours, minor_capacity = "terrassa-asymmetric", 5.0, 4000.0
    entry = _entry(
        "Terrassa",
        "a8a68c6d3046c44f6562dc6c493ebcf09fbddcb6adee1c861881637704ee686e",
        "e5948352f4fc2dab6f99776ac71ad2042cc193b4aae24b2f25fd0b5a3ed4ae3b",
    )


class Hessen(_JunctionSource):
    """Hessen with 348 priority junctions, for the task `vi`: 245 zones, 6,674 links."""

    key, hours, minor_capacity = "hessen-asymmetric", 21.5, 25000.0
    entry = _entry(
        "Hessen",
        "ab691cf153ce6b49f21b075c9556bb0128d9fffc7a9c61ddf41140c152680ff8",
        "b159d33243c6142a8e401ee58bffcfb6bc428c350697619ab0805a10c22c1a9b",
    )
