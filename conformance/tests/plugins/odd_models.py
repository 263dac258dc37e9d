"""Models that each break one rule, and some that only seem to."""

import ctypes
import os
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import toy
from pydantic import ConfigDict, Field, field_validator
from tabench import Capabilities, ShortestPaths, TrafficAssignmentModel, TrainingCard
from toy import Halving, Median, OneShot, RandomStart, declares


class Abstract(TrafficAssignmentModel):
    capabilities = declares()


class Undescribed(OneShot):
    step: float = 1.0


class BadDefault(OneShot):
    step: float = Field(default=2.0, le=1.0, description="A step.")


class Thawed(OneShot):
    model_config = ConfigDict(frozen=False)


class Drifting(OneShot):
    share: float = Field(default=50.0, description="A percentage.")

    @field_validator("share")
    @classmethod
    def _to_fraction(cls, value):
        return value / 100


class Undeclared(TrafficAssignmentModel):
    solve = OneShot.solve


class Misspelt(OneShot):
    capabilities = declares(paradigm="meen")


class Greedy(OneShot):
    capabilities = declares(inputs=("numbers", "oracle"))


class OtherOutput(OneShot):
    capabilities = declares(outputs=("mode",))


class Raises(OneShot):
    def answer(self, scenario):
        return scenario["flows"]


class Malformed(OneShot):
    def answer(self, scenario):
        return "three"


class Mute(OneShot):
    def solve(self, scenario, budget, rng, trace):
        return trace.result()


class Quits(OneShot):
    def answer(self, scenario):
        sys.exit(3)


class Exits(OneShot):
    def answer(self, scenario):
        os._exit(7)


class Segfaults(OneShot):
    def answer(self, scenario):
        return ctypes.string_at(0)


class Hangs(OneShot):
    def answer(self, scenario):
        engine = [sys.executable, "-c", "import time; time.sleep(100)"]
        Path("engine.pid").write_text(str(subprocess.Popen(engine, start_new_session=True).pid))
        while True:
            ctypes.PyDLL(None).sleep(1000)  # It holds Python's lock, as compiled code may.


class Wrong(Median):
    capabilities = declares()


class NoResult(OneShot):
    def solve(self, scenario, budget, rng, trace):
        trace.record(self.answer(scenario))


class Sorts(OneShot):
    def answer(self, scenario):
        scenario["numbers"][:] = np.sort(scenario["numbers"])[::-1]
        return super().answer(scenario)


class Boasts(Halving):
    def claim(self, error):
        return 1e-15


class Secretive(OneShot):
    capabilities = declares(provides_gap=True)


class NoCard(OneShot):
    def answer(self, scenario):
        Path(os.environ["TOY_WEIGHTS"]).read_bytes()
        return super().answer(scenario)


class EmptyCard(OneShot):
    capabilities = declares(trained_on=TrainingCard(seconds=1.0))


class Unseeded(RandomStart):
    def first(self, rng):
        return random.random()


class HiddenDraw(RandomStart):
    capabilities = declares()


class FixedSeed(RandomStart):
    def first(self, rng):
        return random.Random(0).random()


class FirstNumber(Median):
    def answer(self, scenario):
        return float(scenario["numbers"][0])


class OwnLoop(OneShot):
    def solve(self, scenario, budget, rng, trace):
        for _ in range(10):
            trace.record(self.answer(scenario))
        return trace.result()


class Swallows(OneShot):
    def solve(self, scenario, budget, rng, trace):
        for _ in range(10):
            with suppress(BaseException):
                trace.record(self.answer(scenario))
        return trace.result()


class NeedsIterations(OneShot):
    def solve(self, scenario, budget, rng, trace):
        for _ in range(budget.iterations):
            trace.record(self.answer(scenario))
        return trace.result()


class Road(TrafficAssignmentModel):
    capabilities = Capabilities(paradigm="static_ue", converges=False)

    def meddle(self, scenario):
        pass

    def solve(self, scenario, budget, rng, trace):
        costs = scenario.link_cost(np.zeros(scenario.network.n_links))
        flows = ShortestPaths(scenario, trace).all_or_nothing(costs)
        self.meddle(scenario)
        trace.record(flows)
        return trace.result()


class NoPaths(Road):
    capabilities = Capabilities(paradigm="static_ue", converges=False, outputs=("path_flows",))


class ScalesDemand(Road):
    def meddle(self, scenario):
        scenario.demand.trips[:] *= 0.5


class SwapsCosts(Road):
    def meddle(self, scenario):
        vars(scenario)["link_cost"] = lambda flows: flows


class IdsAsIndices(Road):
    def meddle(self, scenario):
        _ = scenario.network.node_ids - 1


class NoEngine(Raises):
    def unavailable(self):
        return "set TOY_ENGINE to the program."


class Declines(Raises):
    def obstacle(self, scenario):
        return "it takes only pairs."


class DeclinesSome(Road):
    def obstacle(self, scenario):
        return "it has too many links." if scenario.network.n_links > 5 else None


class NeedsFactor(OneShot):
    size: int = Field(description="It has no default.")


class Unseedable(Unseeded):
    capabilities = declares(deterministic=False, seedable=False)


class Chatters(OneShot):
    def answer(self, scenario):
        print('{"end": true}', sys.stdin.read(), flush=True)
        os.write(1, b"\xff")
        return super().answer(scenario)


class Carded(NoCard):
    capabilities = declares(trained_on=TrainingCard(families=("other",), seconds=1.0))


class KnowsExample(OneShot):
    capabilities = declares(trained_on=TrainingCard.of([toy.numbers()], seconds=1.0))
