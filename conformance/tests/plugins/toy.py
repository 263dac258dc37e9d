"""Sound plugins of a task that has nothing to do with roads: find the mean of some numbers."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field
from tabench import (
    BaseScenario,
    Budget,
    Capabilities,
    DataLevel,
    Example,
    Instance,
    Metric,
    ModelError,
    ScenarioInfo,
    ScenarioSource,
    Score,
    Scorer,
    Task,
    TrafficAssignmentModel,
    Truth,
    read_only,
)

CITED = ScenarioInfo("numbers", citations=("Made up for this test.",))


def declares(**changes):
    return Capabilities(
        **{"paradigm": "mean", "inputs": ("numbers",), "outputs": ("mean",)} | changes
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbers(BaseScenario):
    hash_domain = "numbers/1"

    values: np.ndarray
    unit: str = "none"

    def content(self):
        return {"values": self.values}

    def facts(self):
        return {"units": {"value": self.unit}}

    def relabelled(self, rng):
        return replace(self, values=read_only(self.values[::-1]))


def numbers(values=(1.0, 2.0, 6.0), **fields):
    return Numbers(**{"values": read_only(values), "info": CITED} | fields)


class Source(ScenarioSource):
    def build(self):
        return numbers()

    def published(self, scenario, task):
        return 3.0 if task == "mean" else None


class Exact(DataLevel):
    version = 1
    provides = ("numbers",)
    stochastic = False
    reveals = ("scenario.values",)

    def observe(self, truth, rng):
        return {"numbers": truth.scenario.values}


class Noisy(DataLevel):
    version = 1
    provides = ("numbers",)

    def observe(self, truth, rng):
        return {"numbers": truth.scenario.values + rng.stream().normal(size=3)}


class Distance(Scorer):
    def __init__(self, mean):
        self.mean = mean

    def accept(self, output):
        if not isinstance(output, float):
            raise ModelError("its output is not a number.")
        return float(output)

    def score(self, output):
        reason = "it is negative." if output < 0 else None
        return Score({"error": abs(output - self.mean)}, "exact", reason)

    def write(self, output, folder):
        (folder / "mean").write_text(repr(output))

    def read(self, path):
        return float((path / "mean").read_text())


class Mean(Task):
    paradigm = "mean"
    metrics = (Metric("error", "The distance from the mean."),)
    ranking = "error"
    scenario_type = Numbers
    default_levels = ("exact",)
    needs = ("numbers",)
    outputs = ("mean",)

    def scorer(self, mean):
        return Distance(mean)

    def prepare(self, scenario, context):
        seen = context.observe(Truth(scenario))["numbers"]
        return Instance({"numbers": np.array(seen)}, self.scorer(float(scenario.values.mean())))

    def examples(self):
        bad = {"median": 2.0, "negative": -3.0, "text": "three"}
        return [Example("three", numbers(), 3.0, bad, budget=Budget(iterations=20))]


class Halving(TrafficAssignmentModel):
    capabilities = declares(provides_gap=True)
    start: float = Field(default=0.0, ge=0, description="The first guess.")

    def first(self, rng):
        return self.start

    def claim(self, error):
        return error

    def solve(self, scenario, budget, rng, trace):
        guess, mean = self.first(rng), float(scenario["numbers"].mean())
        for _ in trace.iterations():
            guess = (guess + mean) / 2
            trace.record(guess, gap=self.claim(abs(guess - mean)))
        return trace.result()


class RandomStart(Halving):
    capabilities = declares(deterministic=False)

    def first(self, rng):
        return rng.stream().random()


class OneShot(TrafficAssignmentModel):
    capabilities = declares()

    def answer(self, scenario):
        return float(scenario["numbers"].mean())

    def solve(self, scenario, budget, rng, trace):
        trace.record(self.answer(scenario))
        return trace.result()


class Median(OneShot):
    capabilities = declares(converges=False)

    def answer(self, scenario):
        return float(np.median(scenario["numbers"]))
