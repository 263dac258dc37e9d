"""Tasks, scenarios and data levels that each break one rule, and some that only seem to."""

import os
import random
from dataclasses import replace

import numpy as np
from tabench import (
    Defect,
    ExcludedError,
    RemoteFile,
    ScenarioInfo,
    ScenarioSource,
    Score,
    fetch_files,
    load_scenario,
)
from toy import CITED, Distance, Exact, Mean, Noisy, Source, numbers


class Variant(Mean):
    paradigm = "variant"
    default_levels = ("exact",)


class Unranked(Variant):
    ranking = None


class NoExamples(Variant):
    def examples(self):
        return []


class Biased(Variant):
    def scorer(self, mean):
        return Distance(mean + 0.5)


class _Lenient(Distance):
    def score(self, output):
        return Score({"error": max(0.0, output - self.mean)}, "exact")


class Lenient(Variant):
    def scorer(self, mean):
        return _Lenient(mean)


class _Extra(Distance):
    def score(self, output):
        score = super().score(output)
        return replace(score, metrics={**score.metrics, "bias": 0.0})


class Extra(Variant):
    def scorer(self, mean):
        return _Extra(mean)


class Jittery(Variant):
    def scorer(self, mean):
        return Distance(mean + random.random() / 1000)


class _Lossy(Distance):
    def write(self, output, folder):
        super().write(output + 1, folder)


class Lossy(Variant):
    def scorer(self, mean):
        return _Lossy(mean)


class Tells(Variant):
    def prepare(self, scenario, context):
        instance = super().prepare(scenario, context)
        scorer = instance.scorer
        return replace(instance, problem=instance.problem | {"hint": lambda x: scorer.score(x)})


class Unbuildable(Source):
    def build(self):
        return numbers([1 / 0])


class SetOrder(ScenarioSource):
    def build(self):
        return numbers([float(name) for name in {str(number) for number in range(30)}])


class Writable(Source):
    def build(self):
        return replace(numbers(), values=np.array([1.0, 2.0, 6.0]))


class Unitless(Source):
    def build(self):
        return numbers(unit="unknown")


class Uncited(Source):
    def build(self):
        return numbers(info=ScenarioInfo())


class Misquoted(Source):
    def published(self, scenario, task):
        return 4.0 if task == "mean" else None


class LooseRoads(ScenarioSource):
    def build(self):
        return replace(load_scenario("tworoute"), info=CITED)

    def published(self, scenario, task):
        return [2.5001, 2.5001, 1.4999, 1.4999] if task == "ue" else None


class LightRoads(LooseRoads):
    light = True

    def published(self, scenario, task):
        return None


class Excused(Source):
    def build(self):
        defects = (Defect("undocumented-units", "The source gives none."),)
        return numbers(unit="unknown", info=replace(CITED, defects=defects))


class Excluded(Source):
    def build(self):
        raise ExcludedError("its numbers are not numbers.")


class Remote(Source):
    def build(self):
        checksum = f"sha256:{os.environ['TOY_CHECKSUM']}"
        fetch_files([RemoteFile("http://127.0.0.1:9/numbers", "toy/numbers", checksum)])
        return numbers()


class Unversioned(Noisy):
    version = "1.0"


class Misnamed(Noisy):
    provides = ("numbers", "counts")


class GlobalNoise(Noisy):
    def observe(self, truth, rng):
        return {"numbers": truth.scenario.values + random.random()}


class SaysExact(Noisy):
    stochastic = False


class SameNoise(Noisy):
    def observe(self, truth, rng):
        return {"numbers": truth.scenario.values + 0.25}


class Unannounced(Exact):
    reveals = ()


class View(Unannounced):
    def observe(self, truth, rng):
        return {"numbers": truth.scenario.values[:1]}


class Copies(Noisy):
    def observe(self, truth, rng):
        noisy = super().observe(truth, rng)["numbers"]
        return {"numbers": {"noisy": noisy, "clean": truth.scenario.values.copy()}}


class Closure(Noisy):
    def observe(self, truth, rng):
        return {"numbers": (super().observe(truth, rng)["numbers"], lambda: truth)}


class Replayable(Noisy):
    def observe(self, truth, rng):
        return {"numbers": (super().observe(truth, rng)["numbers"], rng.key)}
