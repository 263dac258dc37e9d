"""Planning shifts for all stored pairs at once, on linearised costs.

Pairs that share links undo each other's shifts, so they need many passes. These touch no origin:
each pair only notes how much it means to move. After every pass the plan is carried further, to the
least objective in the plane of that pass and the last move, as conjugate gradients would.
"""

from typing import NamedTuple

import numpy as np
from tabench import Floats, Ints, LinkState, bare_kernel, inline_kernel

from tabench_tapas.balance import curvature, difference
from tabench_tapas.origins import Origins, collect
from tabench_tapas.pairs import Pairs, span

_PASSES = 20
_WAKE_EVERY = 10  # Passes skip the pairs at rest, but for every so many.
_AT_REST = 0.3  # A pair rests if its gain is below this share of the last pass's mean.
_DONE = 1e-4  # Planning ends when a pass gains this share of the best one.
_REACH = 3.0  # The plan is carried on by at most this many times the last moves.
_TINY = 1e-300


class Plan(NamedTuple):
    """Amounts move from a pair's first segment to its second; negative ones the other way."""

    patience: float  # 1, or more after a stall: planning then goes on longer and leaves out less.
    trust: float  # The share of the flow on a segment that its pair may count on.
    amount: Floats  # [pair] The plan so far.
    passed: Floats  # [pair] The part of it from the latest pass.
    heading: Floats  # [pair] The move before that pass.
    step: Floats  # [pair] 1 / curvature
    active: Ints  # [k] -> pair
    known: Floats  # [segment] Flow that may move off it; looked up only as far as needed.
    complete: Ints  # [segment] Whether that is all there is.
    touched: Ints  # [k] -> a link of any pair
    cost: Floats  # [link] Linearised, after the plan.
    link_passed: Floats  # [link] What `passed` does to the links.
    link_heading: Floats  # [link] What `heading` does.


def plan_shifts(
    state: LinkState, o: Origins, pairs: Pairs, trust: float, patience: float
) -> Floats:
    """Return the amounts [pair] that bring the pairs near to equilibrium together."""
    count, links = int(pairs.size[0]), state.flow.size
    plan = Plan(
        patience,
        trust,
        amount=np.zeros(count),
        passed=np.zeros(count),
        heading=np.zeros(count),
        step=np.empty(count),
        active=np.empty(count, np.uint32),
        known=np.zeros(2 * count),
        complete=np.zeros(2 * count, np.uint8),
        touched=np.zeros(links, np.uint32),
        cost=state.cost.copy(),
        link_passed=np.zeros(links),
        link_heading=np.zeros(links),
    )
    _plan(state.slope, o, pairs, plan)
    return plan.amount


@inline_kernel
def spread(pairs: Pairs, pair: int, amount: float, flows: Floats) -> None:
    """Add to `flows` [link] what a pair's move does."""
    for link in pairs.link[span(pairs, 2 * pair)]:
        flows[link] -= amount
    for link in pairs.link[span(pairs, 2 * pair + 1)]:
        flows[link] += amount


@inline_kernel
def _allowed(o: Origins, pairs: Pairs, p: Plan, pair: int, more: float) -> float:
    """Return as much of a further move as there is flow for."""
    wanted = p.amount[pair] + more
    side = 2 * pair + (wanted < 0)
    if abs(wanted) <= p.known[side]:
        return more
    if not p.complete[side]:
        enough = 4 * abs(wanted) / p.trust
        found, donors = collect(o, pairs.link[span(pairs, side)], enough, pairs.donor[side])
        p.known[side], p.complete[side] = found * p.trust, found < enough
        if donors:
            pairs.donor[side] = o.donor[0]
    return min(max(wanted, -p.known[2 * pair + 1]), p.known[2 * pair]) - p.amount[pair]


@inline_kernel
def _pass(
    slope: Floats, o: Origins, pairs: Pairs, p: Plan, size: int, least: float
) -> tuple[int, float]:
    """Equalise each active pair in turn. Return how many stay active, and what was gained."""
    kept, gain = 0, 0.0
    for pair in p.active[:size]:
        excess = difference(pairs, pair, p.cost)
        amount = _allowed(o, pairs, p, pair, excess * p.step[pair])
        if amount * excess > least:
            gain += amount * excess
            p.amount[pair] += amount
            p.passed[pair] = amount
            middle = pairs.first[2 * pair + 1]
            for k in range(pairs.first[2 * pair], pairs.first[2 * pair + 2]):
                link, change = pairs.link[k], -amount if k < middle else amount
                p.cost[link] += slope[link] * change
                p.link_passed[link] += change
        p.active[kept] = pair
        kept += p.passed[pair] != 0 or p.heading[pair] != 0
    return kept, gain


@inline_kernel
def _best_mix(slope: Floats, p: Plan, links: Ints) -> tuple[float, float]:
    """Return the a and b at which a * passed + b * heading lowers the objective most."""
    pp = ph = hh = cp = ch = 0.0
    for link in links:
        passed, heading = p.link_passed[link], p.link_heading[link]
        pp += slope[link] * passed * passed
        ph += slope[link] * passed * heading
        hh += slope[link] * heading * heading
        cp += p.cost[link] * passed
        ch += p.cost[link] * heading
    pp, hh = pp * (1 + 1e-6) + _TINY, hh * (1 + 1e-6)  # The two moves may be parallel.
    b = (ph * cp / pp - ch) / (hh - ph * ph / pp) if hh > _TINY else 0.0
    a = -(cp + ph * b) / pp
    if not abs(a) + abs(b) < np.inf:
        return 0.0, 0.0
    reach = _REACH * p.patience
    scale = reach / max(abs(a), abs(b), reach)
    return a * scale, b * scale


@inline_kernel
def _carry_on(slope: Floats, o: Origins, pairs: Pairs, p: Plan, size: int, links: Ints) -> None:
    a, b = _best_mix(slope, p, links)
    for link in links:
        p.link_heading[link] = a * p.link_passed[link] + b * p.link_heading[link]
    for pair in p.active[:size]:
        wanted = a * p.passed[pair] + b * p.heading[pair]
        p.heading[pair] = _allowed(o, pairs, p, pair, wanted)
        if p.heading[pair] != wanted:
            spread(pairs, pair, p.heading[pair] - wanted, p.link_heading)

    # Pairs that ran out of flow have bent the direction, so search along it again.
    bend = descent = 0.0
    for link in links:
        bend += slope[link] * p.link_heading[link] * p.link_heading[link]
        descent += p.cost[link] * p.link_heading[link]
    share = min(-descent / bend, 1.0) if descent < 0 else 0.0
    for link in links:
        p.cost[link] += slope[link] * share * p.link_heading[link]
        p.link_heading[link] = share * p.link_heading[link] + p.link_passed[link]
        p.link_passed[link] = 0.0
    for pair in p.active[:size]:
        p.amount[pair] += share * p.heading[pair]
        p.heading[pair] = share * p.heading[pair] + p.passed[pair]
        p.passed[pair] = 0.0


@bare_kernel
def _plan(slope: Floats, o: Origins, pairs: Pairs, p: Plan) -> None:
    count = pairs.size[0]
    for pair in range(count):
        p.step[pair] = 1 / max(curvature(pairs, pair, slope), _TINY)
    for link in pairs.link[: pairs.first[2 * count]]:
        p.touched[link] = 1
    links = 0
    for link in range(p.touched.size):
        wanted = p.touched[link]
        p.touched[links] = link
        links += wanted

    size, best, least = count, 0.0, 0.0
    for turn in range(int(_PASSES * p.patience)):
        if turn % _WAKE_EVERY == 0:
            size = count
            for pair in range(count):
                p.active[pair] = pair
        size, gain = _pass(slope, o, pairs, p, size, least)
        _carry_on(slope, o, pairs, p, size, p.touched[:links])
        best, least = max(best, gain), _AT_REST / p.patience**2 * gain / max(size, 1)
        if gain <= _DONE / p.patience**4 * best:
            break
