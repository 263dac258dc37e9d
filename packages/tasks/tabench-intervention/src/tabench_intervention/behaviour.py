"""How the true travellers choose their routes, before a change and after it."""

from dataclasses import dataclass, replace

import numpy as np
from tabench import (
    Budget,
    Cell,
    Floats,
    InputError,
    OriginFlows,
    Scenario,
    TaskContext,
    load_model,
    load_task,
    run_cell,
)
from tabench_estimation import (
    Approaches,
    lognormal,
    proportional_approaches,
    reference_equilibrium,
)
from tabench_sue import LogitLoading, LogitProblem

TARGET = 1e-10  # The relative gap, or the logit residual, at which a solve ends.
LOOSEST = 1e-8  # Above this, a solve is no truth.


@dataclass(frozen=True)
class Wardrop:
    """Everyone takes a cheapest route."""

    def flows(self, scenario: Scenario) -> Floats:
        """Return the equilibrium [link]."""
        assigned = reference_equilibrium(scenario)
        _require_tight(scenario, assigned.gap)
        return assigned.flows

    def approaches(self, scenario: Scenario) -> Approaches:
        """Return the equilibrium's route proportions."""
        return proportional_approaches(scenario)


@dataclass(frozen=True)
class Logit:
    """Routes are chosen as in the task `sue-logit`."""

    theta: float

    def flows(self, scenario: Scenario) -> Floats:
        """Return the equilibrium [link]."""
        task = load_task("sue-logit").model_copy(update={"theta": self.theta})
        budget = Budget(iterations=1000, target_gap=TARGET)
        cell = Cell(scenario, task, (), load_model("sue-logit-newton"), budget)
        outcome = run_cell(cell, task.prepare(scenario, TaskContext()))
        score = outcome.checkpoints[-1].score if outcome.checkpoints else None
        _require_tight(scenario, score.metrics["residual"] if score else None)
        return outcome.output.flows

    def approaches(self, scenario: Scenario) -> Approaches:
        """Return the equilibrium's route proportions, from one loading of each origin."""
        costs, demand = scenario.link_cost(self.flows(scenario)), scenario.demand
        links, flows, sizes = [], [], np.zeros(demand.n_zones, np.int64)
        for origin in np.flatnonzero(demand.productions):
            cells = slice(*demand.start[origin : origin + 2])
            columns = ("origin", "destination", "trips")
            own = replace(demand, **{name: getattr(demand, name)[cells] for name in columns})
            problem = LogitProblem.of(replace(scenario, demand=own), theta=self.theta)
            loaded = LogitLoading(problem).load(costs)
            links.append(np.flatnonzero(loaded).astype(np.int32))
            flows.append(loaded[links[-1]])
            sizes[origin] = links[-1].size
        start = np.append(0, np.cumsum(sizes))
        origins = OriginFlows(start, np.concatenate(links), np.concatenate(flows))
        return Approaches.of(scenario, origins)


def with_other_costs(scenario: Scenario, cv: float, stream: np.random.Generator) -> Scenario:
    """Multiply each of the user's links' free-flow time and capacity by lognormal factors."""
    network = scenario.network
    time, capacity = factors = np.ones((2, network.n_links))
    factors[:, : network.n_roads] = lognormal(stream.standard_normal((2, network.n_roads)), cv)
    network = replace(
        network, free_flow_time=network.free_flow_time * time, capacity=network.capacity * capacity
    )
    return replace(scenario, network=network)


def _require_tight(scenario: Scenario, reached: float | None) -> None:
    if reached is None or not reached <= LOOSEST:
        raise InputError(
            f"the true flows of scenario '{scenario.name}' could not be solved to {LOOSEST:g}.",
            remedy="Choose a milder change, or a lower theta.",
        )
