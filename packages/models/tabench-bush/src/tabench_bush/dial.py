"""Algorithm B's pass over a bush: from the dearest used segment to the cheapest (Dial 2006)."""

import numpy as np
from tabench import Floats, Ints, LinkState, bare_kernel, shift
from tabench.simd import LANES

from tabench_bush.knots import Knots

# What a shift leaves on a link, below this share of its flow, is rounding.
_RESIDUE = 2.0**-44


@bare_kernel
def _label(k: Knots, lane: int, costs: Floats, floor: float, labels: Floats, lists: Ints) -> int:
    """Find each node's cheapest and dearest used arc. List and count those where they differ."""
    low, high, cheap, dear, uneven = labels[0], labels[1], lists[0], lists[1], lists[2]
    first, count = k.first[k.start[lane] : k.start[lane + 1] + 1], 0
    for node in range(first.size - 1):
        arc, end = first[node], first[node + 1]
        if arc == end:
            low[node] = high[node] = 0.0
            continue
        cost, tail = costs[k.link[arc]], k.tail[arc]
        least, most = low[tail] + cost, high[tail] + (cost if k.flow[arc] > 0.0 else -np.inf)
        cheap[node] = dear[node] = arc
        if arc + 1 < end:
            for other in range(arc + 1, end):
                cost, tail = costs[k.link[other]], k.tail[other]
                if low[tail] + cost < least:
                    least, cheap[node] = low[tail] + cost, other
                if k.flow[other] > 0.0 and high[tail] + cost > most:
                    most, dear[node] = high[tail] + cost, other
            uneven[count] = node
            count += (cheap[node] != dear[node]) & (most - least > floor)
        low[node], high[node] = least, most
    return count


@bare_kernel
def shift_segments(
    state: LinkState, k: Knots, floor: float, everyone: bool, labels: Floats, lists: Ints
) -> int:
    """Pass once over a batch's bushes, and return how many of them moved.

    Differences in cost up to `floor` are left alone, as are bushes at rest, unless `everyone`.
    """
    cheap, dear, uneven = lists[0], lists[1], lists[2]
    cheap_arcs, dear_arcs, cheap_links, dear_links = lists[3], lists[4], lists[5], lists[6]
    moving = 0
    for lane in range(LANES):
        if not (everyone or k.moving[lane]):
            continue
        k.moving[lane] = False
        for step in range(_label(k, lane, state.cost, floor, labels, lists) - 1, -1, -1):
            a = b = uneven[step]  # They go back along the two segments until these meet.
            n_cheap = n_dear = 0
            most = np.inf
            while a != b or not n_dear:
                if a >= b:
                    arc = dear[a]
                    dear_arcs[n_dear], dear_links[n_dear] = arc, k.link[arc]
                    a, most, n_dear = k.tail[arc], min(most, k.flow[arc]), n_dear + 1
                else:
                    arc = cheap[b]
                    cheap_arcs[n_cheap], cheap_links[n_cheap] = arc, k.link[arc]
                    b, n_cheap = k.tail[arc], n_cheap + 1
            moved = shift(state, dear_links[:n_dear], cheap_links[:n_cheap], most)
            if moved:
                k.moving[lane] = True
                for arc in dear_arcs[:n_dear]:
                    left = k.flow[arc] - moved
                    k.flow[arc] = left if left > _RESIDUE * moved else 0.0
                for arc in cheap_arcs[:n_cheap]:
                    k.flow[arc] += moved
        moving += k.moving[lane]
    return moving
