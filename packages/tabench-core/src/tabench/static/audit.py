"""Conditions that all feasible link flows meet. Each check returns why flows fail it, or None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabench.arrays import Floats
from tabench.road.scenario import Scenario

# Tolerances are shares of the interzonal demand, with no absolute floor.
BALANCE = 1e-6  # At a node.
NEGATIVE = 1e-9  # On a link.
ROUNDING = 1e-3  # The most that rounding may excuse on a link.
LARGEST = 1e3  # On a link. Larger flows could drown an imbalance in the rounding of their sums.


def rounding_slack(flows: Floats, trips: float) -> Floats:
    """Return how far each flow [link] may be from its true value, judging by the digits of all."""
    return np.minimum(half_unit(flows), ROUNDING * trips)


def half_unit(
    values: Floats, decimals: Sequence[int] = range(-1, 7), figures: Sequence[int] = (6, 7)
) -> Floats:
    """Return half the last digit of each value, if all have so few decimals or figures; else 0."""
    sample = values[:: max(1, values.size // 64)]
    half = np.zeros(values.size)
    for significant, choices in ((False, decimals), (True, figures)):
        for digits in choices:
            if all(_is_rounded(x, _last_place(x, digits, significant)) for x in (sample, values)):
                half = np.maximum(half, 0.5 * _last_place(values, digits, significant))
                break
    return half


def _last_place(flows: Floats, digits: int, significant: bool) -> Floats | float:
    """Return the value of the last of this many decimals or significant digits."""
    if significant:
        return 10.0 ** (np.floor(np.log10(np.maximum(flows, 1e-290))) + 1 - digits)
    return 10.0**-digits


def _is_rounded(flows: Floats, place: Floats | float) -> bool:
    rounded = (flows / place).round() * place
    # Rounded values may since have been stored in single precision.
    fits = (np.abs(rounded - flows) <= 1e-14 * flows) | (rounded.astype(np.float32) == flows)
    return bool(fits.all())


@dataclass(frozen=True, eq=False)
class LinkAudit:
    """The checks of one scenario's link flows."""

    scenario: Scenario
    starting: Floats  # [node] Interzonal trips.
    ending: Floats  # [node]

    @classmethod
    def of(cls, scenario: Scenario) -> "LinkAudit":
        """Prepare the checks."""
        network, demand = scenario.network, scenario.demand
        starting, ending = np.zeros((2, network.n_nodes))
        starting[network.zone_nodes] = demand.productions
        ending[network.zone_nodes] = demand.attractions
        return cls(scenario, starting, ending)

    def sign(self, flows: Floats) -> str | None:
        """Check that flows are finite, not negative, and not absurdly large."""
        valid, trips = np.isfinite(flows), self.scenario.demand.interzonal_total
        if not valid.all():
            link = int(valid.argmin())
        elif flows.min() < -NEGATIVE * trips:
            link = int(flows.argmin())
        elif flows.max() > LARGEST * trips:
            link = int(flows.argmax())
        else:
            return None
        name = self.scenario.network.link_name(link)
        return f"{name} has the flow {flows[link]:g}, where there are {trips:g} trips in all."

    def faults(self, flows: Floats) -> tuple[tuple[Floats, str], ...]:
        """Return each way in which a node can be wrong: the vehicles [node], and the words."""
        network = self.scenario.network
        arriving = np.bincount(network.head, flows, network.n_nodes) - self.ending
        leaving = np.bincount(network.tail, flows, network.n_nodes) - self.starting
        passing = np.minimum(arriving, leaving)
        return (
            (np.abs(arriving - leaving), "is unbalanced by {:.6g} vehicles"),
            (-passing, "has {:.6g} fewer vehicles than the trips that start or end there"),
            (passing * ~network.through, "is a centroid, but {:.6g} vehicles pass through it"),
        )

    def balance(self, flows: Floats, slack: Floats) -> str | None:
        """Check that every node passes on what it does not absorb, and centroids pass nothing."""
        network = self.scenario.network
        tolerance = np.full(network.n_nodes, BALANCE * self.scenario.demand.interzonal_total)
        if slack.any():
            for ends in (network.tail, network.head):
                tolerance += np.bincount(ends, slack, network.n_nodes)
        for amount, fault in self.faults(flows):
            node = int((amount - tolerance).argmax())
            if not amount[node] <= tolerance[node]:
                return f"node {network.node_id(node)} {fault.format(amount[node])}."
        return None
