"""Known answers of the static tasks, from algebra."""

from tabench.contracts.scenario import ScenarioInfo
from tabench.contracts.task import Example
from tabench.road.builtin import Braess, TwoRoute, affine_scenario
from tabench.road.scenario import Scenario


def _two_towns() -> Scenario:
    """Two origins merge at node 5, and choose between parallel links to node 6.

    Centroid 3 offers a short cut that routes may not take, and nodes 6 and 7 form a free cycle.
    """
    links: list[tuple[int, int, float, float]] = [
        *((1, 5, 1, 0), (2, 5, 2, 0), (5, 6, 10, 1), (5, 6, 20, 0.5)),
        *((6, 7, 0, 0), (7, 6, 0, 0), (7, 4, 1, 0), (5, 3, 1, 0), (3, 4, 1, 0)),
    ]
    trips = {(1, 4): 18.0, (2, 4): 12.0, (1, 3): 3.0, (2, 2): 5.0}
    return affine_scenario(links, trips, centroids=[1, 2, 3, 4], info=ScenarioInfo("two-towns"))


def _split(first: float) -> list[float]:
    return [21, 12, first, 30 - first, 30, 0, 30, 3, 0]


def equilibrium_examples() -> list[Example]:
    """Return the examples of `ue`."""
    return [
        Example(
            "braess",
            Braess().build(),
            good=[4, 2, 2, 2, 4],
            bad={"all or nothing": [6, 0, 6, 0, 6], "no flow": [0] * 5, "half": [2, 1, 1, 1, 2]},
        ),
        Example(
            "tworoute",
            TwoRoute().build(),
            good=[2.5, 2.5, 1.5, 1.5],
            bad={"negative": [5, 5, -1, -1], "not a number": [float("nan")] * 4},
        ),
        Example(
            "two-towns",
            _two_towns(),
            good=_split(50 / 3),  # 10 + x = 20 + (30 - x) / 2
            bad={"one road": _split(30), "through a centroid": [21, 12, 0, 0, 0, 0, 0, 33, 30]},
        ),
    ]


def optimum_examples() -> list[Example]:
    """Return the examples of `so`."""
    return [
        Example("braess", Braess().build(), [3, 3, 0, 3, 3], {"equilibrium": [4, 2, 2, 2, 4]}),
        Example(
            "two-towns",
            _two_towns(),
            good=_split(40 / 3),  # 10 + 2x = 20 + (30 - x)
            bad={"equilibrium": _split(50 / 3)},
        ),
    ]
