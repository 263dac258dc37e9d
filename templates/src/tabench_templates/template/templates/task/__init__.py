"""The task {{ cookiecutter.name }}: its problem and its scorer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tabench import (
    Example,
    Floats,
    InputError,
    Instance,
    Metric,
    ModelError,
    Scenario,
    ScenarioInfo,
    Score,
    Scorer,
    ShortestPaths,
    Task,
    TaskContext,
    affine_scenario,
)

FILE = "travel_times.txt"


@dataclass(frozen=True)
class Problem:
    """All that a model sees."""

    scenario: Scenario


class TravelTimes(Task):
    """Find the least travel time of each OD pair on an empty network."""

    paradigm = "{{ cookiecutter.package }}"
    scenario_type = Scenario
    default_levels = ("full-od",)
    needs = ("od_matrix",)
    outputs = ("travel_times",)
    metrics = (Metric("error", "The absolute errors' sum over the true times'.", headline=True),)
    ranking = "error"

    def check(self, scenario: Scenario) -> None:
        """Refuse a scenario on which the error has no meaning."""
        if not 0 < _true_times(scenario).sum() < np.inf:
            raise InputError(f"scenario '{scenario.name}' has a pair with no route, or no times.")

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Keep the answer in the scorer, where no model can reach it."""
        seen = replace(scenario, info=ScenarioInfo(scenario.name))
        return Instance(Problem(seen), TimesScorer(_true_times(scenario)))

    def examples(self) -> Sequence[Example]:
        """Return answers from algebra, which `tabench validate` checks the scorer and models on."""
        links = [(1, 2, 3.0, 1.0), (2, 3, 4.0, 1.0), (1, 3, 9.0, 1.0)]
        triangle = affine_scenario(links, {(1, 2): 5, (1, 3): 5})
        bad = {"the direct link": [3, 9], "negative": [3, -7], "not a number": [3, np.nan]}
        return [Example("triangle", triangle, good=[3, 7], bad=bad)]


class TimesScorer(Scorer):
    """Compares times [cell of the trip table] with the true ones."""

    def __init__(self, truth: Floats) -> None:
        self._truth = truth

    def accept(self, output: object) -> Floats:
        """Copy the output, since the model may go on changing it."""
        try:
            return np.array(output, np.float64).reshape(self._truth.shape)
        except (TypeError, ValueError):
            raise ModelError(f"its output is not {self._truth.size} numbers.") from None

    def score(self, output: Floats) -> Score:
        """Refuse impossible times, and measure the others."""
        if not (np.isfinite(output) & (output >= 0)).all():
            return Score({"error": None}, "infeasible", "a time is negative or not finite.")
        error = np.abs(output - self._truth).sum() / self._truth.sum()
        return Score({"error": float(error)}, "witnessed")

    def write(self, output: Floats, folder: Path) -> None:
        """Store the times in a run folder."""
        np.savetxt(folder / FILE, output)

    def read(self, path: Path) -> Floats:
        """Read a run folder, or a file with one time on each line."""
        try:
            times = np.loadtxt(path / FILE if path.is_dir() else path, encoding="utf-8-sig")
            return self.accept(times)
        except (OSError, ValueError, ModelError) as error:
            raise InputError(str(error), file=path, remedy="Give one time on each line.") from None


def _true_times(scenario: Scenario) -> Floats:
    costs = scenario.link_cost(np.zeros(scenario.network.n_links))
    return ShortestPaths(scenario).skims(costs)[scenario.demand.origin, scenario.demand.destination]
