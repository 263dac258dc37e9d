"""One Newton step over all stored pairs: plan it, scale it to the exact costs, carry it out."""

import numpy as np
from tabench import Floats, LinkState, add_flow, bare_kernel, inline_kernel, price

from tabench_tapas.origins import Origins, collect, hand_over
from tabench_tapas.pairs import Pairs, span
from tabench_tapas.plan import plan_shifts, spread


def newton_step(state: LinkState, o: Origins, pairs: Pairs, trust: float, patience: float) -> float:
    """Take a step, and return the trust for the next.

    Two pairs may count on the same flow, and the second then finds too little. Where that spoils
    the step, as on grids, later plans count on a smaller share.
    """
    amounts = plan_shifts(state, o, pairs, trust, patience)
    achieved = _carry_out(state, o, pairs, amounts, np.zeros_like(state.flow))
    if achieved < 0.7:
        return max(trust / 2, 0.02)
    return min(trust * 1.5, 1.0) if achieved > 0.9 else trust


@inline_kernel
def _scale(state: LinkState, change: Floats) -> tuple[float, float]:
    """Return a share of the change that does not overshoot much, and about what it gains."""
    descent = 0.0
    for link in range(change.size):
        descent += state.cost[link] * change[link]
    scale = 1.0
    while descent < 0 and scale > 1e-12:
        ascent = descent
        for link in range(change.size):
            if change[link] != 0:
                cost = price(state.table, link, state.flow[link] + scale * change[link])[0]
                ascent += (cost - state.cost[link]) * change[link]
        if ascent <= -0.3 * descent:
            return scale, -0.5 * scale * (descent + ascent)
        scale *= max(0.25, descent / (descent - ascent))
    return 0.0, 0.0


@bare_kernel
def _carry_out(
    state: LinkState, o: Origins, pairs: Pairs, amounts: Floats, change: Floats
) -> float:
    """Move the origins' flows. Return the share of the planned gain that came about."""
    for pair in range(amounts.size):
        if amounts[pair] != 0:
            spread(pairs, pair, amounts[pair], change)
    scale, planned = _scale(state, change)
    if not planned > 0:
        return 1.0
    for link in range(change.size):
        change[link] = 0.0

    for attempt in range(
        2
    ):  # A pair that finds too little may find more once the others have moved.
        for pair in range(amounts.size):
            wanted = amounts[pair] * (scale if attempt == 0 else 1.0)
            if wanted != 0:
                side = 2 * pair + (wanted < 0)
                source, target = pairs.link[span(pairs, side)], pairs.link[span(pairs, side ^ 1)]
                most, donors = collect(o, source, abs(wanted), pairs.donor[side])
                moved = min(max(wanted, -most), most)
                amounts[pair], pairs.idle[pair] = wanted - moved, 0
                if donors:
                    hand_over(o, source, target, donors, abs(moved), most)
                    spread(pairs, pair, moved, change)
                    pairs.donor[side] = o.donor[donors - 1]

    gained = 0.0
    for link in range(change.size):
        if change[link] != 0:
            before = state.cost[link]
            add_flow(state, link, change[link])
            gained -= 0.5 * (before + state.cost[link]) * change[link]
    return gained / planned
