"""Route flows from per-origin flows: every route, or as few as carry the same link flows."""

from dataclasses import dataclass

import numpy as np
from tabench import Bools, Floats, InputError, Ints, OriginFlows, PathFlows, Scenario, kernel

from tabench_analysis.approaches import Approaches, each_origin

MAX_ROUTE_LINKS = 200_000_000  # In all routes of one list together; each takes 4 bytes.
_ROUNDING = 1e-13  # A pair's last route also takes a remainder below this share of its trips.


@dataclass(frozen=True, eq=False)
class Routes(PathFlows):
    """Routes without loops, in the order of the demand's cells."""

    cell: Ints  # [route] -> cell of the demand


def route_flows(
    scenario: Scenario, origins: OriginFlows, *, compact: bool = False, wanted: Bools | None = None
) -> Routes:
    """Return the routes of the `wanted` cells, from flows that `tabench.acyclic` has sorted.

    They follow each origin's approach proportions. With `compact` they give the same link flows,
    but an origin has at most one route for each pair and one for each of its used links.
    """
    none = Routes(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0), np.empty(0, np.int64))
    sizes = [(0.0, 0.0)]
    for origin in each_origin(scenario, origins, wanted):
        sizes.append(_peel(origin, *_arrays(none, 0)) if compact else _count(origin))
    n_routes, n_links = np.sum(sizes, axis=0)
    if not n_links <= MAX_ROUTE_LINKS:
        raise InputError(
            f"there are {n_routes:.3g} routes with {n_links:.3g} links in all, "
            f"and a list may hold {MAX_ROUTE_LINKS:,} links.",
            remedy=f"Ask for chosen OD pairs{'' if compact else ', or for the compact routes'}.",
        )
    start, cell = np.zeros(int(n_routes) + 1, np.int64), np.empty(int(n_routes), np.int64)
    routes = Routes(start, np.empty(int(n_links), np.int32), np.empty(cell.size), cell)
    first = 0
    for origin, (count, _) in zip(each_origin(scenario, origins, wanted), sizes[1:], strict=True):
        (_peel if compact else _enumerate)(origin, *_arrays(routes, first))
        first += int(count)
    return routes


def _arrays(routes: Routes, first: int) -> tuple[Ints, Ints, Floats, Ints]:
    return routes.start[first:], routes.link, routes.flow[first:], routes.cell[first:]


@kernel
def _count(origin: Approaches) -> tuple[float, float]:
    """Return the number of routes, and of their links. Either can pass any integer's range."""
    routes, links = np.zeros(origin.n_nodes), np.zeros(origin.n_nodes)
    routes[origin.root] = 1.0
    for entry in range(origin.link.size):
        tail, head = origin.tail[entry], origin.head[entry]
        routes[head] += routes[tail]
        links[head] += links[tail] + routes[tail]
    return routes[origin.target].sum(), links[origin.target].sum()


@kernel
def _last_entries(origin: Approaches) -> Ints:
    """Return [node] the last of the entries into the node."""
    last = np.zeros(origin.n_nodes, np.int64)
    for entry in range(origin.link.size):
        last[origin.head[entry]] = entry
    return last


@kernel
def _store(origin: Approaches, backwards: Ints, route: int, start: Ints, link: Ints) -> None:
    start[route + 1] = start[route] + backwards.size
    for place in range(backwards.size):
        link[start[route + 1] - 1 - place] = origin.link[backwards[place]]


@kernel
def _enumerate(origin: Approaches, start: Ints, link: Ints, flow: Floats, cell: Ints) -> None:
    """Write every route, by a depth-first search back from each destination."""
    last, route = _last_entries(origin), 0
    path, carried = np.empty(origin.n_nodes, np.int64), np.empty(origin.n_nodes + 1)
    for pair in range(origin.target.size):
        depth, path[0], carried[0] = 0, last[origin.target[pair]], origin.trips[pair]
        while depth >= 0:
            entry = path[depth]
            carried[depth + 1] = carried[depth] * origin.share[entry]
            if origin.tail[entry] != origin.root:
                depth += 1
                path[depth] = last[origin.tail[entry]]
                continue
            _store(origin, path[: depth + 1], route, start, link)
            flow[route], cell[route] = carried[depth + 1], origin.cell[pair]
            route += 1
            while depth >= 0 and (
                path[depth] == 0 or origin.head[path[depth] - 1] != origin.head[path[depth]]
            ):
                depth -= 1
            if depth >= 0:
                path[depth] -= 1


@kernel
def _peel(
    origin: Approaches, start: Ints, link: Ints, flow: Floats, cell: Ints
) -> tuple[float, float]:
    """Take off one route after another, each of which empties a link or serves its pair.

    Return the number of routes and of their links. With empty arrays, only count.
    """
    arriving, left = np.zeros(origin.n_nodes), np.empty(origin.link.size)
    for pair in range(origin.target.size):
        arriving[origin.target[pair]] = origin.trips[pair]
    for entry in range(origin.link.size - 1, -1, -1):
        left[entry] = origin.share[entry] * arriving[origin.head[entry]]
        arriving[origin.tail[entry]] += left[entry]

    last, path = _last_entries(origin), np.empty(origin.n_nodes, np.int64)
    routes = links = 0
    for pair in range(origin.target.size):
        unserved = origin.trips[pair]
        while unserved > 0:
            node, length, amount = origin.target[pair], 0, unserved
            while node != origin.root:
                entry = widest = last[node]
                while entry > 0 and origin.head[entry - 1] == node:
                    entry -= 1
                    widest = entry if left[entry] > left[widest] else widest
                path[length], node, amount = widest, origin.tail[widest], min(amount, left[widest])
                length += 1
            if amount <= 0 or unserved - amount <= _ROUNDING * origin.trips[pair]:
                amount = unserved
            for place in range(length):
                left[path[place]] -= amount
            unserved -= amount
            if flow.size:
                _store(origin, path[:length], routes, start, link)
                flow[routes], cell[routes] = amount, origin.cell[pair]
            routes, links = routes + 1, links + length
    return float(routes), float(links)
