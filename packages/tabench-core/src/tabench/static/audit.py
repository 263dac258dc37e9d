"""Conditions that all feasible link flows meet. Each check returns why flows fail it, or None."""

from dataclasses import dataclass

import numpy as np

from tabench.arrays import Floats
from tabench.road.scenario import Scenario

# Tolerances are shares of the interzonal demand, with no absolute floor.
BALANCE = 1e-6  # At a node.
NEGATIVE = 1e-9  # On a link.
ROUNDING = 1e-3  # The most that rounding may excuse on a link.


def rounding_slack(flows: Floats, trips: float) -> float:
    """Return how far each flow may be from its true value, judging by its decimals."""
    sample = flows[:: max(1, flows.size // 64)]
    for decimals in range(7):
        if all((part.round(decimals) == part).all() for part in (sample, flows)):
            return min(0.5 * 10.0**-decimals, ROUNDING * trips)
    return 0.0


@dataclass(frozen=True, eq=False)
class LinkAudit:
    """The checks of one scenario's link flows."""

    scenario: Scenario
    starting: Floats  # [node] Interzonal trips.
    ending: Floats  # [node]
    degree: Floats  # [node] Links in and out.

    @classmethod
    def of(cls, scenario: Scenario) -> "LinkAudit":
        """Prepare the checks."""
        network, demand = scenario.network, scenario.demand
        starting, ending = np.zeros((2, network.n_nodes))
        starting[network.zone_nodes] = demand.productions
        ending[network.zone_nodes] = demand.attractions
        degree = np.bincount(np.append(network.tail, network.head), minlength=network.n_nodes)
        return cls(scenario, starting, ending, degree.astype(np.float64))

    def sign(self, flows: Floats) -> str | None:
        """Check that flows are finite and not negative."""
        valid = np.isfinite(flows)
        if not valid.all():
            link = int(valid.argmin())
        elif flows.min() < -NEGATIVE * self.scenario.demand.interzonal_total:
            link = int(flows.argmin())
        else:
            return None
        return f"{self.scenario.network.link_name(link)} has the flow {flows[link]:g}."

    def balance(self, flows: Floats, slack: float) -> str | None:
        """Check that every node passes on what it does not absorb, and that centroids pass nothing."""
        network = self.scenario.network
        arriving = np.bincount(network.head, flows, network.n_nodes) - self.ending
        leaving = np.bincount(network.tail, flows, network.n_nodes) - self.starting
        passing = np.minimum(arriving, leaving)
        tolerance = BALANCE * self.scenario.demand.interzonal_total + slack * self.degree
        faults = (
            (np.abs(arriving - leaving), "is unbalanced by {:.6g} vehicles"),
            (-passing, "has {:.6g} fewer vehicles than the trips that start or end there"),
            (passing * ~network.through, "is a centroid, but {:.6g} vehicles pass through it"),
        )
        for amount, fault in faults:
            node = int((amount - tolerance).argmax())
            if not amount[node] <= tolerance[node]:
                return f"node {network.node_ids[node]} {fault.format(amount[node])}."
        return None
