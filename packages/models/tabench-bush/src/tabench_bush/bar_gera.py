"""OBA's pass over a bush: change the approach proportions at all nodes at once (Bar-Gera 2002)."""

import numpy as np
from tabench import Floats, Ints, LinkState, add_flow, bare_kernel, inline_kernel
from tabench.simd import LANES

from tabench_bush.knots import Knots

# Rows of `values`. The first four are by node; the others by arc, counted from the lane's first.
_MEAN, _CURVATURE, _INFLOW, _GAIN, _WANTED, _CHANGE = range(6)
# Rows of `lists`, by node: its cheapest arc, and the last node that all its used routes share.
_BASIC, _COMMON = range(2)
_SMALLEST_STEP = 2.0**-128  # On a power below 1, the best flow can be tiny.


@inline_kernel
def _last_common(common: Ints, a: int, b: int) -> int:
    while a != b:
        a, b = min(a, b), common[max(a, b)]
    return a


@bare_kernel
def _plan(
    state: LinkState, k: Knots, first: Ints, floor: float, values: Floats, lists: Ints
) -> bool:
    """Find the flow that a Newton step would take off each arc. Say whether there is any."""
    mean, curvature, common = values[_MEAN], values[_CURVATURE], lists[_COMMON]
    uneven = False
    for node in range(first.size - 1):
        basic, end = first[node], first[node + 1]
        if basic == end:
            mean[node] = curvature[node] = 0.0
            continue
        least, inflow = mean[k.tail[basic]] + state.cost[k.link[basic]], k.flow[basic]
        for arc in range(basic + 1, end):
            cost = mean[k.tail[arc]] + state.cost[k.link[arc]]
            inflow += k.flow[arc]
            if cost < least:
                least, basic = cost, np.uint32(arc)
        shared = k.tail[basic]
        basic_bend = curvature[shared] + state.slope[k.link[basic]]
        mean[node], curvature[node], common[node] = least, basic_bend, shared
        lists[_BASIC, node], values[_INFLOW, node] = basic, inflow
        if first[node] + 1 == end or not inflow:
            continue
        root_sum = 0.0
        for arc in range(first[node], end):
            values[_WANTED, arc - first[0]] = 0.0
            if not k.flow[arc]:
                continue
            tail, link, share = k.tail[arc], k.link[arc], k.flow[arc] / inflow
            excess, bend = (
                mean[tail] + state.cost[link] - least,
                curvature[tail] + state.slope[link],
            )
            mean[node] += share * excess
            root_sum += share * np.sqrt(bend)
            fork = _last_common(common, tail, shared)
            common[node] = min(common[node], fork)
            if excess > max(floor, least * 2.0**-50):
                second = max(bend + basic_bend - 2.0 * curvature[fork], 0.0)
                # Without a bound, no halving would shorten a step on flat costs.
                values[_WANTED, arc - first[0]] = min(excess / second, 1024.0 * inflow)
                uneven = True
        curvature[node] = root_sum * root_sum  # An upper bound (Nie 2012).
    return uneven


@bare_kernel
def _spread(k: Knots, first: Ints, step: float, values: Floats, lists: Ints) -> None:
    """Find the change of flow on each arc. The step is scaled first, and cut to the flow second."""
    gain, change = values[_GAIN], values[_CHANGE]
    for node in range(first.size - 1):
        gain[node] = 0.0
    for node in range(first.size - 2, -1, -1):
        if first[node] == first[node + 1]:
            continue
        basic, inflow, rest = lists[_BASIC, node], values[_INFLOW, node], gain[node]
        for arc in range(first[node], first[node + 1]):
            if arc == basic:
                continue
            amount = 0.0
            if k.flow[arc]:
                taken = min(step * values[_WANTED, arc - first[0]], k.flow[arc])
                amount = (k.flow[arc] - taken) / inflow * gain[node] - taken
            change[arc - first[0]] = amount
            gain[k.tail[arc]] += amount
            rest -= amount
        change[basic - first[0]] = rest
        gain[k.tail[basic]] += rest


@bare_kernel
def _move(state: LinkState, links: Ints, change: Floats, sign: float) -> tuple[float, float]:
    """Change the link flows, and return the objective's derivative that way, before and after."""
    before = after = 0.0
    for arc in range(links.size):
        if change[arc]:
            before += change[arc] * state.cost[links[arc]]
            add_flow(state, links[arc], sign * change[arc])
            after += change[arc] * state.cost[links[arc]]
    return before, after


@bare_kernel
def shift_proportions(
    state: LinkState, k: Knots, floor: float, everyone: bool, values: Floats, lists: Ints
) -> int:
    """Pass once over a batch's bushes, and return how many of them moved.

    Differences in cost up to `floor` are left alone, as are bushes at rest, unless `everyone`.
    """
    change, moving = values[_CHANGE], 0
    for lane in range(LANES):
        first = k.first[k.start[lane] : k.start[lane + 1] + 1]
        if everyone or k.moving[lane]:
            k.moving[lane] = _plan(state, k, first, floor, values, lists)
        moving += k.moving[lane]
        links, flows = k.link[first[0] : first[-1]], k.flow[first[0] : first[-1]]
        step = 1.0
        while k.moving[lane] and step > _SMALLEST_STEP:
            _spread(k, first, step, values, lists)
            before, after = _move(state, links, change, 1.0)
            if after <= 0.5 * abs(before):
                for arc in range(flows.size):
                    left = flows[arc] + change[arc]
                    flows[arc] = left if left > 2.0**-44 * flows[arc] else 0.0
                break
            _move(state, links, change, -1.0)
            step *= 0.5
    return moving
