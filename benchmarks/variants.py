"""How long the solvers of the other static tasks take to reach a certified target.

python benchmarks/variants.py [MODEL ...]
"""

import sys
from typing import NamedTuple

from common import print_heading, print_row
from tabench import Budget, TaskContext, load_scenario, load_task, run_experiment

SECONDS = 60


class Case(NamedTuple):
    """One row of the table."""

    task: str
    model: str
    target: float | None = 1e-4  # None for the certificate's noise floor.
    scenario: str = "chicagosketch"


CASES = (
    Case("elastic", "fw-elastic"),
    Case("combined", "evans"),
    Case("br-ue", "br-ue"),
    Case("sc-ue", "sc-tap"),
    Case("sue-logit", "sue-logit"),
    Case("sue-logit", "sue-logit-newton", 1e-8),
    Case("sue-probit", "sue-probit-msa", None),
    *(Case("ue", f"dtd-{name}") for name in ("swap", "link", "friesz", "cumlog", "unifying")),
    Case("sue-logit", "dtd-horowitz"),
    Case("sue-logit", "dtd-unifying"),
    Case("sue-logit", "dtd-stochastic", 1e-3),  # The error of a mean falls as 1 / sqrt(days).
    Case("sue-logit", "dtd-swap-sue", 0.8),  # It rests near this, on its own routes.
    Case("multiclass", "multiclass-diag"),
    Case("vi", "vi-diag"),
    Case("vi", "vi-extragradient"),
    *(
        Case("vi", model, scenario=f"{city}-asymmetric")
        for city in ("winnipeg", "terrassa", "hessen")
        for model in ("vi-diag", "vi-extragradient")
    ),
)


def measure(case: Case) -> None:
    """Print the checkpoint at which a run stopped."""
    scenario, task, target = load_scenario(case.scenario), load_task(case.task), case.target
    if target is None:
        target = task.prepare(scenario, TaskContext()).scorer.provenance()["noise_floor"]
    budget = Budget(seconds=SECONDS, target_gap=target)
    experiment = run_experiment(
        scenario, case.model, budget, tasks=task, macroreps=1, in_process=True
    )
    [run] = experiment.runs
    if run["reason"]:
        raise SystemExit(f"{case.model} on {case.scenario}: {run['reason']}")
    work = [run[axis] for axis in ("iterations", "sp_calls", "wall_seconds")]
    print_row(case.model, [case.task, case.scenario, target, run["metrics"][task.ranking], *work])


if __name__ == "__main__":
    print_heading(
        "model", "task", "scenario", "target", "reached", "iterations", "sp_calls", "seconds"
    )
    for chosen in CASES:
        if chosen.model in sys.argv[1:] or not sys.argv[1:]:
            measure(chosen)
