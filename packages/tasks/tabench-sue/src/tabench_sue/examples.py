"""Known answers, from the closed forms of a choice between two routes."""

from collections.abc import Callable

from tabench import Budget, Example, ScenarioInfo, affine_scenario, load_scenario

Share = Callable[
    [float, float], float
]  # Of route A, given c_A - c_B and their summed free-flow time.


def _fixed_point(trips: float, share: Callable[[float], float]) -> float:
    """Solve f = trips * share(f) by bisection; the share falls as f rises."""
    low, high = 0.0, trips
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if trips * share(middle) > middle else (low, middle)
    return low


def _two_towns(first: float) -> list[float]:
    return [21, 12, first, 30 - first, 30, 0, 30, 3, 0]


def examples(share: Share, tolerance: float, budget: Budget) -> list[Example]:
    """Return the examples of a choice model."""
    f = _fixed_point(4, lambda f: share(2 + f - 1.5 - 2 * (4 - f), 3.5))
    # Two origins merge at node 5 and choose between parallel links. Centroid 3 offers a short cut
    # that routes may not take, and nodes 6 and 7 form a free cycle.
    links: list[tuple[int, int, float, float]] = [
        *((1, 5, 0, 0), (2, 5, 2, 0), (5, 6, 10, 0.2), (5, 6, 12, 0.1)),
        *((6, 7, 0, 0), (7, 6, 0, 0), (7, 4, 0, 0), (5, 3, 1, 0), (3, 4, 1, 0)),
    ]
    trips = {(1, 4): 18.0, (2, 4): 12.0, (1, 3): 3.0, (2, 2): 5.0}
    towns = affine_scenario(links, trips, centroids=[1, 2, 3, 4], info=ScenarioInfo("two-towns"))
    x = _fixed_point(30, lambda x: share(10 + 0.2 * x - 12 - 0.1 * (30 - x), 22))
    return [
        Example(
            "tworoute",
            load_scenario("tworoute"),
            good=[f, f, 4 - f, 4 - f],
            bad={"one route": [4, 4, 0, 0], "no flow": [0] * 4, "negative": [5, 5, -1, -1]},
            tolerance=tolerance,
            budget=budget,
        ),
        Example(
            "two-towns",
            towns,
            good=_two_towns(x),
            bad={
                "one road": _two_towns(30),
                "through a centroid": [21, 12, 0, 0, 0, 0, 0, 33, 30],
                "round the free cycle": [21, 12, x, 30 - x, 45, 15, 30, 3, 0],
            },
            tolerance=tolerance,
            budget=budget,
        ),
    ]
