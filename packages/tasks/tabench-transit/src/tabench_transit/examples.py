"""Known strategies, with wrong volumes that must not score well."""

from collections.abc import Mapping, Sequence

import numpy as np
from tabench import Example, Floats

from tabench_transit.builtin import FourLines, small_scenario
from tabench_transit.problem import ALIGHT, BOARD, STAY, TransitProblem
from tabench_transit.scenario import TransitScenario

Rides = Mapping[tuple[int, int], float]  # First and last segment -> passengers.


def riding(scenario: TransitScenario, *destinations: Rides) -> Floats:
    """Return the volumes [destination, arc] of these rides."""
    problem = TransitProblem.of(scenario)
    kind, row, volumes = problem.kind, problem.row, np.zeros((len(destinations), problem.row.size))
    for volume, rides in zip(volumes, destinations, strict=True):
        for (first, last), passengers in rides.items():
            ends = ((kind == BOARD) & (row == first)) | ((kind == ALIGHT) & (row == last))
            volume[ends | ((kind == STAY) & (first <= row) & (row < last))] += passengers
    return volumes


def examples(wait_factor: float) -> Sequence[Example]:
    """Return the examples, with headways that give the same waits under any factor."""

    def built(*lines: tuple[str, str, str, float, float], **trips: float) -> TransitScenario:
        return small_scenario([(*line[:4], line[4] / wait_factor) for line in lines], **trips)

    # (1 + 21/6 + 18/12) / (1/6 + 1/12) = 24, against 27 and 30 for either line alone.
    parallel = built(("slow", "A", "B", 21, 6), ("fast", "A", "B", 18, 12), B=3)
    rare = built(("usual", "A", "B", 10, 5), ("rare", "A", "B", 1, 1e8), B=1)
    share = 5 / (5 + 1e8)
    fork = built(("b", "A", "B", 5, 10), ("c", "A", "C", 5, 10), B=1, C=1)
    four = built(*FourLines.lines, B=12)
    cases: dict[str, tuple[TransitScenario, list[Rides], dict[str, list[Rides]]]] = {
        "parallel-lines": (
            parallel,
            [{(0, 0): 2, (1, 1): 1}],
            {
                "best single line": [{(0, 0): 3}],
                "fastest ride": [{(1, 1): 3}],
                "even split": [{(0, 0): 1.5, (1, 1): 1.5}],
                "lost passengers": [{(0, 0): 1.8, (1, 1): 0.9}],
                "negative volume": [{(0, 0): -1, (1, 1): 4}],
            },
        ),
        "four-lines": (
            four,
            [{(0, 0): 6, (1, 2): 6, (4, 4): 1, (5, 5): 5}],
            {"direct line": [{(0, 0): 12}], "nobody travels": [{}]},
        ),
        "rare-line": (
            rare,
            [{(0, 0): 1 - share, (1, 1): share}],
            {"a tiny volume skips its wait": [{(0, 0): 1 - 5e-7, (1, 1): 5e-7}]},
        ),
        "two-destinations": (
            fork,
            [{(0, 0): 1}, {(1, 1): 1}],
            {"pooled": [{(0, 0): 1, (1, 1): 1}, {}], "swapped": [{(1, 1): 1}, {(0, 0): 1}]},
        ),
    }
    return [
        Example(
            name,
            scenario,
            riding(scenario, *good),
            {fault: riding(scenario, *rides) for fault, rides in bad.items()},
            tolerance=1e-6,
        )
        for name, (scenario, good, bad) in cases.items()
    ]
