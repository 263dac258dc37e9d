"""The `sc-ue` task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator
from tabench import (
    BaseScenario,
    Example,
    Floats,
    FlowScorer,
    InputError,
    Instance,
    RngBundle,
    Scenario,
    ScenarioInfo,
    StaticTask,
    TaskContext,
    UnavailableError,
    affine_scenario,
    load_task,
    match_links,
    observed_scenario,
    read_only,
)

from tabench_constrained.caps.feasibility import bottleneck
from tabench_constrained.caps.scorer import METRICS, CapScorer
from tabench_constrained.problems import CappedProblem, FlowsAndTolls

_FACTOR = 1.05
_BUSY = 0.5  # Of the mean flow on rising links. Small optimal flows are poorly determined.
_DIGITS = 3  # Caps from the optimum are rounded up, so that a solver's last digits do not matter.

Positive = Annotated[float, Field(ge=1e-100, le=1e100)]


class SideConstrainedTask(StaticTask):
    """Find the user equilibrium within caps on link flows, and the tolls that bring it about."""

    paradigm = "static_sc_ue"
    metrics = METRICS
    ranking = "capped_gap"
    outputs = ("flows_and_tolls",)
    citations = (
        "Larsson, T. & Patriksson, M. (1995). An augmented Lagrangean dual algorithm for link "
        "capacity side constrained traffic assignment problems. Transportation Research Part B "
        "29(6), 433-455.",
    )

    basis: Literal["optimum", "capacity"] = Field(
        default="optimum",
        description="Caps are multiples of busy links' system-optimal flows, or of capacities.",
    )
    factor: Positive = Field(default=_FACTOR, description="The multiple.")
    caps: tuple[tuple[str, Positive], ...] = Field(
        default=(), description='Caps by link id, as in {"2":4}, in place of all others.'
    )

    @field_validator("caps", mode="before")
    @classmethod
    def _as_pairs(cls, caps: object) -> object:
        if not isinstance(caps, Mapping):
            return caps
        return sorted((str(link), cap) for link, cap in caps.items())

    def check(self, scenario: Scenario) -> None:
        """Refuse what `ue` does, and caps within which the trips do not fit."""
        super().check(scenario)
        if self.caps and (self.basis, self.factor) != ("optimum", _FACTOR):
            raise InputError("caps replaces basis and factor.", remedy="Give one or the other.")
        if not self.caps and self.basis == "optimum" and self.factor >= 1:
            return  # The optimum fits.
        problem = self._problem(scenario)
        if (link := bottleneck(problem)) is not None:
            name = "caps" if self.caps else "factor"
            given = "these caps" if self.caps else f"basis={self.basis} and factor={self.factor:g}"
            raise InputError(
                f"with {given}, no flows can serve the trips of '{scenario.name}'. One cap that "
                f"is too low is {problem.caps[link]:g} on {scenario.network.link_name(link)}.",
                remedy=f"Raise {name}. With basis=optimum, any factor from 1 is feasible.",
            )

    def prepare(self, scenario: Scenario, context: TaskContext) -> Instance:
        """Give the model the caps and the observed trips, and score it on the true ones."""
        truth = self._problem(scenario)
        seen = replace(truth, scenario=observed_scenario(scenario, context))
        return Instance(seen, CapScorer(truth, context.solve_reference))

    def outputs_in(self, recorded: object) -> tuple[str, ...]:
        """There is one kind of output."""
        return self.outputs

    def relabel(self, scenario: BaseScenario, rng: RngBundle) -> BaseScenario | None:
        """Caps that are given by link id depend on the ids."""
        return None if self.caps else super().relabel(scenario, rng)

    def examples(self) -> Sequence[Example]:
        """Return a fast road with the cap k, beside a slow one that has none."""
        link, k = self.caps[0] if self.caps else ("1", 1.0)
        if not self.caps and self.basis == "optimum":
            k = float(_rounded_up(np.array([self.factor]))[0])
        elif not self.caps:
            k = self.factor
        # The roads cost 1 + f and 3, so the optimum is f = 1 and the equilibrium f = 2.
        unit = k if self.caps or self.basis == "capacity" else 1.0
        others = [name for name, _ in self.caps[1:]]
        links = [(1, 2, 1.0, 1 / unit), (1, 2, 3.0, 0.0), *[(2, 1, 1.0, 0.0)] * len(others)]
        scenario = affine_scenario(links, {(1, 2): 4 * unit}, info=ScenarioInfo("two-roads"))
        ids = np.array([link, "/".join(["slow", link, *others]), *others])
        scenario = replace(scenario, network=replace(scenario.network, link_ids=ids))

        def output(f: float, toll: float, trips: float = 4) -> FlowsAndTolls:
            unused = [0.0] * len(others)
            return FlowsAndTolls([f * unit, (trips - f) * unit, *unused], [toll, 0, *unused])

        f = min(k / unit, 2.0)
        bad = {
            "within the cap, but no equilibrium": output(0, 0),
            "a toll on a link that is not full": output(f / 2, 2 - f / 2),
            "half of the trips": output(f, 2 - f, trips=2),
            "a negative toll": output(3, -1),
        }
        if f < 1.99:
            bad |= {"over the cap": output(2, 0), "no toll": output(f, 0)}
        return [Example("two-roads", scenario, output(f, 2 - f), bad, tolerance=1e-6)]

    def _problem(self, scenario: Scenario) -> CappedProblem:
        network = scenario.network
        caps = np.full(network.n_links, np.inf)
        # Connectors, turns and other links of constant cost get no cap unless they are named.
        rising = scenario.link_cost_and_slope(network.capacity)[1] > 0
        if self.caps:
            links, values = zip(*self.caps, strict=True)
            try:
                caps[match_links(network, link_ids=links)] = values
            except InputError as error:
                raise InputError(f"caps does not fit '{scenario.name}': {error.cause}") from None
        elif self.basis == "capacity":
            caps[rising] = self.factor * network.capacity[rising]
        elif rising.any():
            flows = _optimum(scenario)
            busy = rising & (flows > _BUSY * flows[rising].mean())
            caps[busy] = _rounded_up(self.factor * flows[busy])
        return CappedProblem(scenario=scenario, caps=read_only(caps))


def _optimum(scenario: Scenario) -> Floats:
    scorer = load_task("so").prepare(scenario, TaskContext()).scorer
    assert isinstance(scorer, FlowScorer)
    if scorer.certificate.reference is None:
        raise UnavailableError(
            f"basis=optimum needs the system optimum of '{scenario.name}', and none was found.",
            remedy="Use basis=capacity, or give caps.",
        )
    return scorer.certificate.reference.flows


def _rounded_up(values: Floats) -> Floats:
    """Round up to `_DIGITS` significant digits. What is round but for noise stays as it is."""
    place = 10.0 ** (np.floor(np.log10(values)) + 1 - _DIGITS)
    return np.ceil(values / place * (1 - 1e-9)) * place
