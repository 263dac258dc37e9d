"""One day's change in route flows. Pair p has the routes `first[p]:first[p + 1]`."""

import math

from tabench import Floats, Ints, bare_kernel
from tabench_gp import Routes, route_cost

# A route with less than this share of its pair's trips is abandoned, which keeps the lists short.
_NEGLIGIBLE = 2.0**-50


@bare_kernel
def excess_costs(routes: Routes, link_costs: Floats, costs: Floats) -> None:
    """Add the links' costs to `costs` [route], and take off each pair's least."""
    for pair in range(routes.first.size - 1):
        least = math.inf
        for r in range(routes.first[pair], routes.first[pair + 1]):
            costs[r] += route_cost(link_costs, routes.link[routes.start[r] : routes.start[r + 1]])
            least = min(least, costs[r])
        for r in range(routes.first[pair], routes.first[pair + 1]):
            costs[r] -= least


@bare_kernel
def swap(first: Ints, flow: Floats, push: Floats, most: float, out: Floats) -> None:
    """Move flow[p] * (push[p] - push[q]) from p to each cheaper q, in `out`, a copy of `flow`.

    A route loses at most the share `most`.
    """
    for pair in range(first.size - 1):
        routes, trips = range(first[pair], first[pair + 1]), 0.0
        for p in routes:
            trips += flow[p]
        for p in routes:
            leaving = 0.0
            for q in routes:
                leaving += max(push[p] - push[q], 0.0)
            if leaving > 0.0:
                moved = flow[p] * (min(leaving, most) if flow[p] > _NEGLIGIBLE * trips else most)
                out[p] -= moved
                for q in routes:
                    out[q] += moved * (max(push[p] - push[q], 0.0) / leaving)


@bare_kernel
def project(first: Ints, flow: Floats, push: Floats, out: Floats) -> None:
    """Project flow - push on each pair's simplex (Michelot 1986). `out` is a copy of `flow`."""
    for pair in range(first.size - 1):
        routes, level = range(first[pair], first[pair + 1]), math.inf
        while True:  # The level falls until the routes that it leaves in use carry all the trips.
            missing, used = 0.0, 0
            for r in routes:
                kept = push[r] - flow[r] <= level
                missing, used = missing + (push[r] if kept else flow[r]), used + kept
            if missing / used >= level:
                break
            level = missing / used
        for r in routes:
            out[r] = max(flow[r] + (level - push[r]), 0.0)


@bare_kernel
def logit(first: Ints, flow: Floats, push: Floats, out: Floats) -> None:
    """Split each pair's trips in proportion to exp(-push). Each pair's least push is 0."""
    for pair in range(first.size - 1):
        routes, trips, whole = range(first[pair], first[pair + 1]), 0.0, 0.0
        for r in routes:
            odds = math.exp(-push[r])
            out[r] = odds if odds > _NEGLIGIBLE else 0.0
            trips, whole = trips + flow[r], whole + out[r]
        for r in routes:
            out[r] *= trips / whole


@bare_kernel
def approach(routes: Routes, pull: Floats, marks: Floats) -> float:
    """Make one pass that moves the routes' link flows y towards a point x, and return its gain.

    `pull` [link] is y - x, and is kept so; it may be negative. The gain is the fall in |y - x|^2.
    `marks` [link] (zeros) is scratch.
    """
    link, start, gain = routes.link, routes.start, 0.0
    for pair in range(routes.first.size - 1):
        choices, best, least = range(routes.first[pair], routes.first[pair + 1]), 0, math.inf
        for r in choices:
            cost = route_cost(pull, link[start[r] : start[r + 1]])
            if cost < least:
                best, least = r, cost
        cheap = link[start[best] : start[best + 1]]
        for a in cheap:
            marks[a] = 2.0
        for r in choices:
            if r == best or not routes.flow[r]:
                continue
            dear = link[start[r] : start[r + 1]]
            excess = route_cost(pull, dear) - route_cost(pull, cheap)
            if excess > 0.0:
                unshared = dear.size + cheap.size - route_cost(marks, dear)
                moved = min(excess / unshared, routes.flow[r])
                for a in dear:
                    pull[a] -= moved
                for a in cheap:
                    pull[a] += moved
                routes.flow[r] -= moved
                routes.flow[best] += moved
                gain += moved * (2.0 * excess - moved * unshared)
        for a in cheap:
            marks[a] = 0.0
    return gain
