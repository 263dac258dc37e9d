"""Moving flow from a dear segment to a cheap one with the same ends: the step of every
path-based and origin-based solver."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Floats, Ints
from tabench.compiled.kernel import bare_kernel, inline_kernel
from tabench.road.costs import price, prices
from tabench.road.scenario import Scenario


class LinkState(NamedTuple):
    """Link flows with the costs and slopes that go with them, for kernels to update together."""

    table: Floats  # `Scenario.cost_table`
    flow: Floats  # [link]
    cost: Floats  # [link]
    slope: Floats  # [link]


def link_state(scenario: Scenario, flows: ArrayLike) -> LinkState:
    """Return a state with its own copy of the flows."""
    table = scenario.cost_table
    return LinkState(table, np.array(flows, np.float64), *prices(table, flows))


@inline_kernel
def add_flow(state: LinkState, link: int, amount: float) -> None:
    """Change one link's flow, and reprice it."""
    state.flow[link] += amount
    state.cost[link], state.slope[link] = price(state.table, link, state.flow[link])


@bare_kernel
def shift(state: LinkState, dear: Ints, cheap: Ints, most: float) -> float:
    """Move up to `most` vehicles between two lists of links by a Newton step, and return how many.

    Nothing moves unless `dear` costs more. A step that reverses the difference by more than half is
    cut back, since on steep or flat costs plain Newton steps can cycle.
    """
    excess = curvature = 0.0
    for link in dear:
        excess += state.cost[link]
        curvature += state.slope[link]
    noise = excess * 2.0**-50
    for link in cheap:
        excess -= state.cost[link]
        curvature += state.slope[link]
    if excess <= noise or most <= 0.0:
        return 0.0
    amount, moved = min(excess / curvature, most), 0.0
    while True:
        left = 0.0
        for link in dear:
            add_flow(state, link, moved - amount)
            left += state.cost[link]
        for link in cheap:
            add_flow(state, link, amount - moved)
            left -= state.cost[link]
        moved = amount
        if left >= -0.5 * excess - 4.0 * noise or amount < 1e-30 * most:
            return moved
        amount *= max(0.25, excess / (excess - left))
