"""The projection step, on the pairs that have a choice of routes."""

from typing import NamedTuple

import numpy as np
from tabench import Floats, Ints, LinkState, bare_kernel, shift

from tabench_gp.routes import Routes, empty_routes, route_cost


class Choices(NamedTuple):
    """The pairs with several routes, less the links that all of a pair's routes share."""

    routes: Routes
    source: Ints  # [route] -> the whole route
    moving: Ints  # [pair] Whether the last pass shifted anything.


def find_choices(routes: Routes, room: Ints, marks: Ints) -> Choices:
    """Return a batch's choices. `room` (as long as its links) and `marks` (zeros) are scratch."""
    counts = np.diff(routes.first)
    source = np.flatnonzero(np.repeat(counts > 1, counts))
    counts = counts[counts > 1]
    parts = empty_routes(counts.size, source.size, room)
    parts.first[1:], parts.flow[:] = np.cumsum(counts), routes.flow[source]
    _strip(routes, source, marks, parts)
    return Choices(parts.trimmed(), source, np.ones(counts.size, np.uint8))


@bare_kernel
def _strip(routes: Routes, source: Ints, marks: Ints, out: Routes) -> None:
    size = 0
    for pair in range(out.first.size - 1):
        first, end = out.first[pair], out.first[pair + 1]
        links = routes.link[routes.start[source[first]] : routes.start[source[end - 1] + 1]]
        for link in links:
            marks[link] += 1
        for route in range(first, end):
            for link in routes.link[routes.start[source[route]] : routes.start[source[route] + 1]]:
                out.link[size] = link
                size += marks[link] < end - first
            out.start[route + 1] = size
        for link in links:
            marks[link] = 0


@bare_kernel
def _without(links: Ints, others: Ints, marks: Ints, room: Ints) -> int:
    """Put in `room` the links that are not among the others, and count them."""
    for link in others:
        marks[link] = 1
    size = 0
    for link in links:
        room[size] = link
        size += marks[link] == 0
    for link in others:
        marks[link] = 0
    return size


@bare_kernel
def project(
    state: LinkState,
    choices: Choices,
    floor: float,
    band: float,
    everyone: bool,
    costs: Floats,
    marks: Ints,
    room: Ints,
) -> int:
    """Shift each pair's flow towards its cheapest route, and return how many pairs moved.

    Differences up to `band + floor` are left alone, as are pairs at rest, unless `everyone`.
    `costs` [route], `marks` [link] (zeros) and `room` [2, vertex] are scratch.
    """
    routes, moving = choices.routes, 0
    links, start = routes.link, routes.start
    for pair in range(choices.moving.size):
        if not (everyone or choices.moving[pair]):
            continue
        first, end = routes.first[pair], routes.first[pair + 1]
        best, least = first, np.inf
        for route in range(first, end):
            cost = costs[route - first] = route_cost(
                state.cost, links[start[route] : start[route + 1]]
            )
            if cost < least:
                best, least = route, cost
        gained = 0.0
        for route in range(first, end):
            if costs[route - first] - least <= band + floor or not routes.flow[route]:
                continue
            dear, cheap = (
                links[start[route] : start[route + 1]],
                links[start[best] : start[best + 1]],
            )
            if end - first > 2:
                n_dear = _without(dear, cheap, marks, room[0])
                n_cheap = _without(cheap, dear, marks, room[1])
                dear, cheap = room[0][:n_dear], room[1][:n_cheap]
            most = routes.flow[route]
            if band:
                beyond = route_cost(state.cost, dear) - route_cost(state.cost, cheap) - band
                curvature = route_cost(state.slope, dear) + route_cost(state.slope, cheap)
                most = min(most, beyond / curvature) if beyond > 0.0 else 0.0
            moved = shift(state, dear, cheap, most)
            routes.flow[route] -= moved
            gained += moved
        routes.flow[best] += gained
        choices.moving[pair] = gained > 0.0
        moving += gained > 0.0
    return moving
