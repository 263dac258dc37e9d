"""How large a gap an exact equilibrium can show once its flows are rounded.

Let the flows be v = v* + e with |e| <= s, let t and t* be the costs at v and v*, and let y be the
all-or-nothing load at t. Since t*.(v* - y) <= 0 <= t.(v* - y),

    t.e  <=  excess  <=  t.e + (t - t*).(v* - y).

By convexity -t.e <= U - B(v) <= -t*.e. With d >= |t - t*|, the certificate's numerator is at most

    sum(max(t, d) s) + sum(d (|v - y| + s)).

That needs every link to be rounded the worst way. The floor takes the errors as uniform instead.
"""

from dataclasses import dataclass

import numpy as np

from tabench.arrays import Floats
from tabench.road.network import Network
from tabench.road.scenario import Scenario

_DEVIATIONS = 3.0


@dataclass(frozen=True)
class Floor:
    """Relative gaps that rounding alone can cause."""

    likely: float = 0.0  # Rarely exceeded.
    bound: float = 0.0  # Never exceeded.


def rounding_floor(scenario: Scenario, flows: Floats, slack: Floats, cheapest: Floats) -> Floor:
    """Return the floor of flows [link] known to within `slack`, given their all-or-nothing load."""
    costs = scenario.link_cost(flows)
    total = float((costs * flows).sum())
    if not (total and slack.any()):
        return Floor()
    higher, lower = scenario.link_cost(flows + slack), scenario.link_cost(flows - slack)
    change = np.maximum(higher - costs, costs - lower)
    miscounted = np.maximum(costs, change) * slack
    rerouted = change * (np.abs(flows - cheapest) + slack)
    bound = miscounted.sum() + rerouted.sum()
    # e / s has the variance 1/3. Routes turn every error to account, so `rerouted` goes with
    # |e| / s, of mean 1/2 and variance 1/12.
    together = np.bincount(_same_traffic(scenario.network, flows), miscounted)
    variance = np.square(together).sum() / 3 + np.square(rerouted).sum() / 12
    likely = rerouted.sum() / 2 + _DEVIATIONS * np.sqrt(variance)
    return Floor(float(min(likely, bound) / total), float(bound / total))


def _same_traffic(network: Network, flows: Floats) -> np.ndarray:
    """Return a group [link]. Used links that meet and have one flow tend to share an error."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = flows.size
    value = np.where(flows > 0, np.unique(flows, return_inverse=True)[1], size + np.arange(size))
    ends = np.append(network.tail, network.head) * 2 * size + np.tile(value, 2)
    ends = np.unique(ends, return_inverse=True)[1]
    graph = coo_array((np.ones(size), (ends[:size], ends[size:])), (2 * size, 2 * size))
    return connected_components(graph, directed=False)[1][ends[:size]]
