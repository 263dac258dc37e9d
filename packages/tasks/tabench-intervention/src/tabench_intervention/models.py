"""Baselines of the task `intervention`: an estimator, followed by an assignment model."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator
from tabench import (
    Budget,
    Capabilities,
    Demand,
    Engine,
    InputError,
    ModelError,
    ResultBundle,
    RngBundle,
    Scenario,
    Task,
    TaskContext,
    Trace,
    TrafficAssignmentModel,
    TrainingCard,
    accept_flows,
    load_model,
    load_task,
    task_for,
)
from tabench_estimation import EstimationProblem, OdDraws, OdEstimate

from tabench_intervention.change import Change
from tabench_intervention.problem import InterventionProblem
from tabench_intervention.stages import Stage

_STRICTEST_FIRST = ("unseen_families", "unseen_topologies", "unseen_demands")


class EstimateAssign(TrafficAssignmentModel):
    """Estimate the demand from the earlier data, apply the change, and assign the result."""

    capabilities = Capabilities(paradigm="intervention", converges=False, inputs=("prior_od",))

    estimator: str = Field(default="prior", description="A model of the task estimation.")
    assignment: str = Field(default="bfw", description="A model that assigns a trip table.")
    assignment_task: str | None = Field(
        default=None,
        description="The task that the assignment model solves, such as sue-logit[theta=0.2]. "
        "By default its own.",
    )
    estimation_share: float = Field(
        default=0.5, gt=0, lt=1, description="The most of each limit that the estimator may spend."
    )
    gap: float = Field(
        default=1e-5, gt=0, description="The assignment ends when it reports a gap this low."
    )

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        estimator, assignment = (model.declaration() for model in self._stages())
        if "estimation" not in (estimator.paradigm, *estimator.also_solves):
            raise InputError(
                f"'{self.estimator}' is no estimator of a static trip table.",
                remedy="See: tabench list models --task estimation",
            )
        task = self._task()
        if not (
            task.paradigm in (assignment.paradigm, *assignment.also_solves)
            and task.scenario_type is Scenario
            and "link_flows" in task.outputs
            and set(assignment.inputs) <= {"od_matrix"}
        ):
            of_task = f" in the task '{self.assignment_task}'" if self.assignment_task else ""
            raise InputError(
                f"'{self.assignment}' does not assign a trip table to road links{of_task}.",
                remedy="See: tabench list models --task ue",
            )
        return self

    def declaration(self) -> Capabilities:
        """Return what both stages declare together."""
        first, second = (model.declaration() for model in self._stages())
        return Capabilities(
            paradigm="intervention",
            converges=False,
            inputs=first.inputs,
            deterministic=first.deterministic and second.deterministic,
            seedable=all(x.seedable or x.deterministic for x in (first, second)),
            trained_on=_both(first.trained_on, second.trained_on),
        )

    def unavailable(self) -> str | None:
        """Say what either stage lacks."""
        estimator, assignment = self._stages()
        return estimator.unavailable() or assignment.unavailable()

    def obstacle(self, scenario: InterventionProblem) -> str | None:
        """Say why either stage declines. The assignment model is asked about the prior."""
        estimator, assignment = self._stages()
        try:
            second = self._problem(self._believed(scenario).apply(scenario.before.scenario))
        except InputError as error:
            return error.cause
        return estimator.obstacle(scenario.before) or assignment.obstacle(second)

    def engine(self) -> Engine | None:
        """Return the outside programs of both stages, as one."""
        if not (engines := [engine for model in self._stages() if (engine := model.engine())]):
            return None
        names, versions, pinned = zip(
            *((e.name, e.version, e.pinned) for e in engines), strict=True
        )
        return Engine(" + ".join(names), " + ".join(versions), all(pinned))

    def solve(
        self, scenario: InterventionProblem, budget: Budget, rng: RngBundle, trace: Trace
    ) -> ResultBundle:
        """Record each state of the assignment, on the links of the network before the change."""
        (estimator, assignment), before = self._stages(), scenario.before
        allowed = {axis: most * self.estimation_share for axis, most in budget.limits().items()}
        first = Stage(trace, _budget(allowed), lambda output: _trip_table(before, output))
        if (demand := first.run(estimator, before, rng.child("estimator"))) is None:
            raise ModelError(
                f"its estimator '{self.estimator}' recorded nothing within its share of the budget."
            )
        change, spent, old = self._believed(scenario), trace.work(), before.scenario.network
        left = {axis: most - spent[axis] for axis, most in budget.limits().items()}
        if not demand.interzonal_total:
            trace.record(np.zeros(old.n_roads))
        elif left.get("iterations", 1) > 0:
            after = change.apply(replace(before.scenario, demand=demand))
            Stage(
                trace,
                _budget(left, self.gap),
                lambda output: accept_flows(after.network, output).flows,
                lambda flows: trace.record(change.on_old_links(old, flows)),
            ).run(assignment, self._problem(after), rng.child("assignment"))
        return trace.result(estimation_work=spent)

    def _believed(self, problem: InterventionProblem) -> Change:
        return problem.change

    def _stages(self) -> tuple[TrafficAssignmentModel, TrafficAssignmentModel]:
        return load_model(self.estimator), load_model(self.assignment)

    def _task(self) -> Task:
        named = self.assignment_task
        return load_task(named) if named else task_for(load_model(self.assignment))

    def _problem(self, scenario: Scenario) -> Any:
        return self._task().prepare(scenario, TaskContext(solve_reference=False)).problem


class NoChange(EstimateAssign):
    """Predict that flows stay as they were: assign the estimated demand, and ignore the change."""

    def _believed(self, problem: InterventionProblem) -> Change:
        return Change()


def _budget(limits: dict[str, float], target: float | None = None) -> Budget:
    """Round counts down, but not to 0, which is no budget. The run's own limits still hold."""
    least = {
        axis: max(1, math.floor(most))
        if axis in ("iterations", "engine_evals")
        else max(1e-9, most)
        for axis, most in limits.items()
    }
    return Budget.model_validate(least | {"target_gap": target})


def _trip_table(problem: EstimationProblem, output: object) -> Demand:
    if isinstance(output, OdDraws):
        output = np.asarray(output.trips).mean(axis=0)
    trips = output.trips if isinstance(output, OdEstimate) else output
    if isinstance(trips, Demand):
        return trips
    try:
        values = np.asarray(trips, np.float64)
        rounding = (values < 0) & (values >= -1e-9 * problem.prior.sum())
        return replace(problem.scenario.demand, trips=np.where(rounding, 0.0, values))
    except (InputError, TypeError, ValueError) as error:
        raise ModelError(f"its estimator recorded no valid trip table: {error}") from error


def _both(first: TrainingCard | None, second: TrainingCard | None) -> TrainingCard | None:
    """Return a card that refuses every scenario that either refuses."""
    if first is None or second is None:
        return first or second
    costs = {name: [getattr(x, name) for x in (first, second)] for name in ("seconds", "sp_calls")}
    return TrainingCard(
        families=tuple(dict.fromkeys(first.families + second.families)),
        fingerprints=first.fingerprints + second.fingerprints,
        split=min(first.split, second.split, key=_STRICTEST_FIRST.index),
        **{name: None if None in parts else sum(parts) for name, parts in costs.items()},
    )
