"""Equalising the stored pairs one at a time, at exact costs."""

import numpy as np
from tabench import Floats, Ints, LinkState, bare_kernel, inline_kernel, shift

from tabench_tapas.origins import Origins, collect, hand_over
from tabench_tapas.pairs import Pairs, span


@inline_kernel
def difference(pairs: Pairs, pair: int, costs: Floats) -> float:
    """Return the cost of a pair's first segment less that of its second."""
    first = second = 0.0
    for link in pairs.link[span(pairs, 2 * pair)]:
        first += costs[link]
    for link in pairs.link[span(pairs, 2 * pair + 1)]:
        second += costs[link]
    return first - second


@inline_kernel
def curvature(pairs: Pairs, pair: int, slopes: Floats) -> float:
    """Return the sum of the slopes on both segments."""
    result = 0.0
    for link in pairs.link[pairs.first[2 * pair] : pairs.first[2 * pair + 2]]:
        result += slopes[link]
    return result


def balance(state: LinkState, o: Origins, pairs: Pairs, threshold: float, passes: int = 1) -> None:
    """In each pass, give one shift to each pair whose costs differ by more than `threshold`."""
    _balance(state, o, pairs, threshold, passes, np.empty(pairs.size[0], np.uint32))


@bare_kernel
def _balance(
    state: LinkState, o: Origins, pairs: Pairs, threshold: float, passes: int, active: Ints
) -> None:
    size = active.size
    for pair in range(size):
        active[pair] = pair
    for _ in range(passes):
        kept = 0
        for pair in active[:size]:
            active[kept] = pair
            kept += _equalise(state, o, pairs, pair, threshold)
        size = kept


@inline_kernel
def _equalise(state: LinkState, o: Origins, pairs: Pairs, pair: int, threshold: float) -> bool:
    """Shift on one pair. Return False once its dear segment is empty."""
    excess = difference(pairs, pair, state.cost)
    if abs(excess) <= threshold:
        return True
    side = 2 * pair + (excess < 0)
    dear, cheap = pairs.link[span(pairs, side)], pairs.link[span(pairs, side ^ 1)]
    enough = abs(excess) / curvature(pairs, pair, state.slope)
    most, donors = collect(o, dear, enough, pairs.donor[side])
    moved = shift(state, dear, cheap, most) if donors else 0.0
    if moved > 0:
        hand_over(o, dear, cheap, donors, moved, most)
        pairs.donor[side], pairs.idle[pair] = o.donor[donors - 1], 0
    return moved < most
