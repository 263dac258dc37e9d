"""The budgets, seeds and numbers of runs that a submission is held to."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tabench import Budget, Cell, InputError, installed, plan_suite

from tabench_report.boards import grouped
from tabench_report.leaderboard.manifest import Manifest
from tabench_report.runs import Run

MACROREPS = 10  # The fewest runs of anything random, where no suite says otherwise.


class Terms:
    """Those of an installed suite, or else each scenario's defaults."""

    def __init__(self, suite: str | None) -> None:
        if suite and suite not in installed("suites"):
            remedy = "See: tabench list suites"
            raise InputError(f"the suite '{suite}' is not installed.", remedy=remedy)
        self._suite = suite
        self._planned = grouped(plan_suite(suite) if suite else (), lambda c: c["scenario_hash"])

    def admit(self, manifest: Manifest) -> None:
        """Refuse a scenario that is not in the suite, before it is built."""
        if self._suite and manifest.scenario.hash not in self._planned:
            cause = f"its scenario is unknown: no scenario of {self._suite} has its hash."
            raise InputError(cause)

    def check(self, cell: Cell) -> None:
        """Refuse a budget or seed of the submitter's own choosing."""
        where = f"the suite {self._suite}" if self._suite else "the scenario's default"
        allowed = [(cell.scenario.info.default_budget or cell.task.default_budget, 0)]
        if self._suite:
            allowed = [
                (Budget(**planned["budget"]), planned["seed"])
                for planned in self._planned[cell.scenario.hash]
                if all(planned[part] == cell.labels[part] for part in ("task", "levels"))
            ]
        if not allowed:
            raise InputError(f"{where} has no such task and data levels on this scenario.")
        if all(cell.budget != budget for budget, _ in allowed):
            own, due = (b.model_dump(exclude_none=True) for b in (cell.budget, allowed[0][0]))
            raise InputError(f"its budget is {own}, but that of {where} is {due}.")
        if (cell.budget, cell.seed) not in allowed:
            raise InputError(f"its seed is {cell.seed}, but that of {where} is {allowed[0][1]}.")

    def incomplete(self, runs: Sequence[Run]) -> Iterator[str]:
        """Yield a reason for each set of macroreplications from which runs could be left out."""
        for (model, contest), same in grouped(
            runs, lambda r: (r.model, r.result["contest"])
        ).items():
            first = same[0].result
            planned = [
                cell["model"]
                for cell in self._planned.get(first["scenario_hash"], ())
                if cell["contest"] == contest and cell["status"] == "planned"
            ]
            least = min(Counter(planned).values(), default=MACROREPS)
            least = 1 if first["track"] == "deterministic" else least
            numbers = sorted(run.result["macrorep"] for run in same)
            if numbers != list(range(count := max(least, len(numbers)))):
                yield (
                    f"{model} on {first['scenario']} needs each macroreplication from 0 to "
                    f"{count - 1} once, and has {len(numbers)} runs, up to number {numbers[-1]}."
                )
