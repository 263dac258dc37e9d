"""Which runs may share a table, and on which problems, axes and targets."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from tabench import Floats

from tabench_report.options import AXES, Options
from tabench_report.runs import ROUNDING, Run

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

TARGETS = (1e-2, 1e-4, 1e-6)
ANCHORED_TARGETS = (0.5, 0.2, 0.1)  # Shares of the way from the best score to the starting one.


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items by key, in order of first occurrence."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def budget_text(run: Run) -> str:
    """Return a run's budget in words."""
    limits = run.result["budget"].items()
    return ", ".join(f"{axis} {limit:g}" for axis, limit in limits if limit).replace("_", " ")


@dataclass(frozen=True, eq=False)
class Problem:
    """One scenario under one set of terms."""

    name: str
    runs: dict[str, list[Run]]  # model -> runs, by macroreplication

    @cached_property
    def sample(self) -> Run:
        """Any run, for the terms that all share."""
        return next(iter(self.runs.values()))[0]

    @cached_property
    def certified(self) -> tuple[str, ...]:
        """The models whose runs all have a score or are censored."""
        return tuple(m for m, runs in self.runs.items() if all(r.certifiable for r in runs))

    @cached_property
    def scalable(self) -> bool:
        """Whether every run's scores can be normalised."""
        return all(run.scale for runs in self.runs.values() for run in runs)

    def macroreps(self, model: str) -> list[int]:
        """Return the numbers of a model's runs."""
        return [run.result["macrorep"] for run in self.runs[model]]

    def solve_times(self, model: str, axis: str, target: float) -> Floats:
        """Return the work [run] until the score is first below the target."""
        return np.array([run.curve(axis).solve_time(target) for run in self.runs[model]])


class Board:
    """The runs of one task, data level and track that may be compared."""

    def __init__(self, runs: Sequence[Run], terms: Sequence[str], options: Options) -> None:
        self.runs, self.options = runs, options
        first = runs[0].result
        self.task, self.track, self.metric = first["task"], first["track"], first["ranking"]
        self.seed: int = first["seed"]
        self.terms = [f"{self.track} track", *filter(None, [first["levels"], *terms])]
        self.title = f"{self.task}: {', '.join(self.terms)}"
        self.models = sorted({run.model for run in runs})
        self.problems = [
            Problem(same[0].result["scenario"], grouped(same, lambda run: run.model))
            for same in grouped(runs, lambda run: run.result["contest"]).values()
        ]
        self.shared, self.ranked = self._common_ground()
        self.repeated = any(len(same) > 1 for p in self.problems for same in p.runs.values())
        self.anchored = any(run.scoring.get("anchors") for run in runs)
        self.noise = max(run.scoring.get("noise_floor") or ROUNDING for run in runs)
        least = min(run.values.min(initial=0.0) for run in runs)
        # A score that can be clearly negative has no zero to approach, and no logarithm.
        self.logarithmic = self.anchored or least > -100 * self.noise
        self.machines = len({str(run.manifest.get("hardware")) for run in runs})
        self.measured = self._measured()
        self.axis = max(self.measured, key=lambda a: (a == options.axis, len(self.measured[a])))
        self.targets, self.target = self._targets()

    @property
    def score_label(self) -> str:
        """The name of what is profiled."""
        return self.metric.replace("_", " ") + ", normalised" * self.anchored

    @cached_property
    def fit(self) -> str | None:
        """The metric that is shown beside the ranking one, as the distance from the answer."""
        first = self.runs[0]
        name = first.scoring.get("fit", "flow_nrmse")
        return name if name in first.result["metrics"] and name != self.metric else None

    def floor(self, run: Run) -> float:
        """Return the score below which runs tie: noise, or the target at which they stopped."""
        if not self.logarithmic:
            return -math.inf
        stop = run.result["budget"]["target_gap"]
        own = ROUNDING if self.anchored else run.scoring.get("noise_floor") or ROUNDING
        return max(own, run.normalised(stop)) if stop else own

    def finals(self, problem: Problem, model: str) -> Floats:
        """Return the final scores [run], with ties at the floor."""
        return np.array([max(r.normalised(r.final), self.floor(r)) for r in problem.runs[model]])

    @cached_property
    def least_work(self) -> dict[str, float]:
        """By axis, the least positive work. A state solved before any work counts as this."""
        seen = {axis: np.concatenate([run.work[axis] for run in self.runs]) for axis in AXES}
        return {axis: work[work > 0].min(initial=math.inf) for axis, work in seen.items()}

    def rankable(self, axis: str) -> list[str]:
        """Return the models that ran every shared problem, and are measured on the axis."""
        return [model for model in self.ranked if model in self.measured[axis]]

    def has_intervals(self, model: str) -> bool:
        """Say whether a model has several runs to resample on every shared problem."""
        return all(len(problem.runs[model]) > 1 for problem in self.shared)

    def _common_ground(self) -> tuple[list[Problem], list[str]]:
        """Return the largest full block of problems and models; no model gains by skipping."""
        usable = [p for p in self.problems if p.scalable]
        done = {
            m: frozenset(i for i, p in enumerate(usable) if m in p.certified) for m in self.models
        }
        sets = {own for own in done.values() if own}
        if not sets:
            return [], []
        sets |= {a & b for a in sets for b in sets} | {frozenset.intersection(*sets)}
        blocks = [(sorted(s), [m for m in self.models if s <= done[m]]) for s in sets if s]
        chosen, models = max(
            blocks, key=lambda b: (len(b[1]) > 1, len(b[0]) * len(b[1]), len(b[0]), b[0])
        )
        return [usable[i] for i in chosen], models

    def _measured(self) -> dict[str, list[str]]:
        """Return the models that are measured on each axis that has any work."""
        measured = {}
        for axis in AXES:
            lacking = {run.model for run in self.runs if run.unmeasured(axis)}
            worked = (r for r in self.runs if r.model not in lacking and (r.work[axis] > 0).any())
            if any(axis not in run.result["unmeasured"] for run in worked):
                measured[axis] = [model for model in self.models if model not in lacking]
        if self.machines > 1:
            measured.pop("wall_seconds", None)
        return measured or {"iterations": self.models}

    def _targets(self) -> tuple[list[float], float]:
        usual = ANCHORED_TARGETS if self.anchored else TARGETS
        usual = self.runs[0].scoring.get("targets") or usual
        lowest = max(self.floor(run) for run in self.runs)
        asked = [target for target in [self.options.target] if target and target >= lowest]
        valid = sorted((target for target in usual if target >= lowest), reverse=True) or [lowest]
        # The middle target, or a looser one if nothing reaches it: its profiles would be empty.
        best = min(run.normalised(run.values).min(initial=math.inf) for run in self.runs)
        reached = [target for target in valid[len(valid) // 2 :: -1] if best < target]
        return sorted({*valid, *asked}, reverse=True), (asked or reached or valid)[0]


def make_boards(runs: Iterable[Run], options: Options) -> list[Board]:
    """Split runs into boards, whatever order they come in. Skipped runs are left out."""
    made = sorted(
        (run for run in runs if run.result["status"] != "skipped"),
        key=lambda r: (r.result["scenario"], r.result["contest"], r.model, r.result["macrorep"]),
    )
    several_seeds = len({run.result["seed"] for run in made}) > 1

    def terms(run: Run) -> tuple[str, ...]:
        result, draws = run.result, run.manifest.get("post_evaluations")
        return (
            *(result[key] for key in ("task", "track", "levels", "ranking")),
            "warm start" * bool(result["warm_start"]),
            f"seed {result['seed']}" * several_seeds,
            "independent streams" * (not result["common_random_numbers"]),
            f"{draws} post-evaluations" * bool(draws),
        )

    return [
        Board(part, [*key[4:], *more], options)
        for key, same in sorted(grouped(made, terms).items())
        for more, part in _split(same, [budget_text, lambda r: f"terms {r.result['contest']}"])
    ]


def _split(
    runs: list[Run], keys: Sequence[Callable[[Run], str]]
) -> list[tuple[list[str], list[Run]]]:
    """Split by each key in turn, for as long as one scenario comes under several sets of terms."""
    contests = {(run.result["scenario"], run.result["contest"]) for run in runs}
    if len(contests) == len({scenario for scenario, _ in contests}):
        return [([], runs)]
    return [
        ([label, *more], part)
        for label, same in sorted(grouped(runs, keys[0]).items())
        for more, part in _split(same, keys[1:])
    ]
