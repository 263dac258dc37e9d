"""A declared change to a road scenario."""

from dataclasses import dataclass, field, fields, replace

import numpy as np
from numpy.typing import ArrayLike
from tabench import Bools, Floats, Frozen, Ints, Network, Scenario, content_hash, read_only


def _none() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True, eq=False, kw_only=True)
class Change(Frozen):
    """What happens to some links, and to the trips of some zones. The defaults change nothing."""

    links: Ints = field(default_factory=_none)  # Numbers of the user's links, before the change.
    closed: bool = False
    capacity_factor: float = 1.0
    toll: float = 0.0  # In units of cost, on top of any present toll.
    zones: Ints = field(default_factory=_none)  # Their trips, in either direction, are scaled.
    demand_factor: float = 1.0

    def __post_init__(self) -> None:
        for name in ("links", "zones"):
            self._set(**{name: read_only(np.unique(getattr(self, name)), np.int64)})

    @property
    def hash(self) -> str:
        """The SHA-256 of the content."""
        return content_hash("change/1", {f.name: getattr(self, f.name) for f in fields(self)})

    def apply(self, scenario: Scenario) -> Scenario:
        """Return the scenario after the change. Closed links are left out of its network."""
        changed = self.physical(scenario)
        network, costs = changed.network, changed.costs
        if self.toll:
            # With no weight, present tolls cost nothing, and must go on doing so.
            tolls = network.toll * (costs.toll_weight > 0)
            costs = costs.model_copy(update={"toll_weight": costs.toll_weight or 1.0})
            tolls[self.links] += self.toll / costs.toll_weight
            network = replace(network, toll=tolls)
        if self.closed:
            network = network.with_links(self.open_links(network))
        return replace(changed, network=network, costs=costs)

    def physical(self, scenario: Scenario) -> Scenario:
        """Return the scenario with the new capacities and trips, all its links and no new toll."""
        demand, capacity = scenario.demand, scenario.network.capacity.copy()
        capacity[self.links] *= self.capacity_factor
        shifted = np.isin(demand.origin, self.zones) | np.isin(demand.destination, self.zones)
        return replace(
            scenario,
            network=replace(scenario.network, capacity=capacity),
            demand=demand.scaled(np.where(shifted, self.demand_factor, 1.0)),
        )

    def open_links(self, before: Network) -> Bools:
        """Return [link before the change] whether the link is still there after it."""
        still = np.ones(before.n_links, np.bool_)
        still[self.links] = not self.closed
        return still

    def on_old_links(self, before: Network, flows: ArrayLike) -> Floats:
        """Return flows of the changed network as flows [user's link before the change]."""
        still, old = self.open_links(before)[: before.n_roads], np.zeros(before.n_roads)
        old[still] = np.asarray(flows)[: np.count_nonzero(still)]
        return old
