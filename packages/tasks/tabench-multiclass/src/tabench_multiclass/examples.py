"""Known answers, from algebra."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tabench import Example, Scenario, ScenarioInfo, affine_scenario

from tabench_multiclass.classes import MulticlassScenario, VehicleClass
from tabench_multiclass.interactions import AsymmetricScenario

_TOLERANCE = 1e-6


def _two_roads(name: str, first: tuple[float, float], second: float, trips: float) -> Scenario:
    """Parallel links from 1 to 2: one costs a + b * flow, the other `second` + flow."""
    links = [(1, 2, *first), (1, 2, second, 1.0)]
    return affine_scenario(links, {(1, 2): trips}, info=ScenarioInfo(name))


def _crossing(name: str) -> Scenario:
    """Two OD pairs, whose trips could exchange destinations unseen by node balance."""
    links: list[tuple[int, int, float, float]]
    links = [(1, 3, 1, 0), (2, 4, 1, 0), (1, 4, 1, 0), (2, 3, 1, 0)]
    trips = {(1, 3): 10.0, (2, 4): 10.0}
    return affine_scenario(links, trips, centroids=[1, 2, 3, 4], info=ScenarioInfo(name))


def _example(
    scenario: Scenario | AsymmetricScenario | MulticlassScenario, good: object, **bad: object
) -> Example:
    return Example(scenario.name, scenario, good, bad, _TOLERANCE)


def vi_examples(merging: float, *, own_types: bool) -> list[Example]:
    """Return the examples of `vi`. Those with `own_types` bring their interactions."""
    # 2 + 2 (f + m g) = 3 + g + m f, with g = 10 - f.
    first = max(0.0, (11 - 20 * merging) / (3 - 3 * merging)) if merging < 1 else 0.0
    merge = _two_roads("merge", (2, 2), 3, 10)
    examples = [
        _example(merge, [first, 10 - first], one_road=[10, 0], half=[first / 2, 5 - first / 2]),
        _example(_crossing("crossing"), [10, 10, 0, 0], swapped=[0, 0, 10, 10]),
    ]
    if not own_types:
        return examples
    # 2 + f + 0.5 g = 3 + g + 0.2 f
    road = _two_roads("wide", (2, 1), 3, 10)
    link, other, weight = np.array([0, 1]), np.array([1, 0]), np.array([0.5, 0.2])
    wide = AsymmetricScenario(road=road, link=link, other=other, weight=weight, info=road.info)
    wrong = {"symmetrised": [75 / 13, 55 / 13], "separable": [5.5, 4.5]}
    return [*examples, _example(wide, [60 / 13, 70 / 13], **wrong)]


def _split(first: Sequence[float], trips: Sequence[float] = (4, 2)) -> list[list[float]]:
    return [[flow, total - flow] for flow, total in zip(first, trips, strict=True)]


def _two_classes(name: str, interaction: list[list[float]] | None) -> MulticlassScenario:
    """Four and two trips on roads that cost 2 and 3.5, plus the load."""
    road = _two_roads(name, (2, 1), 3.5, 1)
    return MulticlassScenario(
        road=road,
        classes=(VehicleClass(name="car"), VehicleClass(name="van")),
        demands=(road.demand.scaled(4), road.demand.scaled(2)),
        interaction=interaction,
        info=road.info,
    )


def class_examples(shares: Sequence[float], *, at_defaults: bool) -> list[Example]:
    """Return the examples of `multiclass`. Only the first holds for any classes."""
    direct, swapped = (np.outer(shares, flows) for flows in ([10, 10, 0, 0], [0, 0, 10, 10]))
    crossing = _example(_crossing("crossing"), direct, swapped=swapped)
    if not at_defaults:
        return [crossing]
    ban = (VehicleClass(name="car"), VehicleClass(name="van", banned=("1",)))
    return [
        crossing,
        _example(
            _two_classes("symmetric", [[1, 0.5], [0.5, 1]]),
            _split([2.5, 1.5]),
            same_totals=_split([3, 1]),
            totals_alone=[4, 2],
        ),
        _example(
            _two_classes("one-way", [[1, 1], [0, 1]]),
            _split([2, 1.75]),
            transposed=_split([2.75, 1]),
            classes_exchanged=_split([2, 1.75])[::-1],
        ),
        # 2 + x = 3.5 + (4 - x) + 2
        _example(
            replace(_two_classes("ban", None), classes=ban),
            _split([3.75, 0]),
            on_the_banned_link=_split([2.75, 1]),
        ),
        # The truck is slower, so keeps to the shorter road: 2 + (x + 2) = 3 + (9 - x).
        _example(
            _two_roads("trucks", (2, 1), 3, 10),
            _split([4, 1], (9, 1)),
            without_pce=_split([4.5, 1], (9, 1)),
            same_load=_split([6, 0], (9, 1)),
        ),
    ]
