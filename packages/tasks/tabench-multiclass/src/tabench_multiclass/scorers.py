"""What `vi` and `multiclass` accept from a model, and the files of their runs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tabench import (
    Certificate,
    FlowScorer,
    InputError,
    ModelError,
    Score,
    Scorer,
    Selection,
    Solution,
    write_link_table,
)

from tabench_multiclass.certificate import CLASS_METRICS, METRICS, Judge, at_prices
from tabench_multiclass.classes import ClassFlows, MulticlassScenario
from tabench_multiclass.interactions import AsymmetricScenario


class ViScorer(Scorer):
    """Scores link flows at the costs of an `AsymmetricScenario`."""

    def __init__(self, scenario: AsymmetricScenario) -> None:
        self._plain = FlowScorer(Certificate(scenario.road))
        self._judge = Judge([self._plain], lambda flows: scenario.link_cost(flows[0])[None])

    def accept(self, output: object) -> Solution:
        """Take link, per-origin or path flows."""
        return self._plain.accept(output)

    def attach(self, output: Solution, witness: object) -> Solution:
        """Take per-origin or path flows as the proof of link flows."""
        return self._plain.attach(output, witness)

    def score(self, output: Solution) -> Score:
        """Certify the flows."""
        return self._judge.score([output], METRICS, final=False)

    def score_final(self, output: Solution) -> Score:
        """Certify the flows, and on a small network search for a witness if there is none."""
        return self._judge.score([output], METRICS, final=True)

    def write(self, output: Solution, folder: Path) -> None:
        """Write the files of a `ue` run, with this problem's costs."""
        at_prices(self._plain, self._judge.costs([output.flows])[0]).write(output, folder)

    def read(self, path: Path) -> Solution:
        """Read a flow file, or a run folder with its witness."""
        return self._plain.read(path)

    def read_export(self, path: Path, selection: Selection) -> Solution:
        """Read flows as other software exports them."""
        return self._plain.read_export(path, selection)


class ClassScorer(Scorer):
    """Scores the flows of each class at its own costs, and audits each at its own scale."""

    def __init__(self, scenario: MulticlassScenario) -> None:
        self._scenario = scenario
        self._names = [each.name for each in scenario.classes]
        self._plain = [FlowScorer(Certificate(road)) for road in scenario.class_roads]
        self._judge = Judge(self._plain, scenario.link_costs, self._names, scenario.banned)

    def accept(self, output: object) -> list[Solution]:
        """Take one output for each class."""
        return [plain.accept(part) for plain, part in self._by_class(output, "flows")]

    def attach(self, output: list[Solution], witness: object) -> list[Solution]:
        """Take per-origin or path flows for each class."""
        pairs = zip(output, self._by_class(witness, "witness"), strict=True)
        return [plain.attach(solution, part) for solution, (plain, part) in pairs]

    def score(self, output: list[Solution]) -> Score:
        """Certify the flows."""
        return self._judge.score(output, CLASS_METRICS, final=False)

    def score_final(self, output: list[Solution]) -> Score:
        """Certify the flows, and on a small network search for each missing witness."""
        return self._judge.score(output, CLASS_METRICS, final=True)

    def write(self, output: list[Solution], folder: Path) -> None:
        """Write all classes in one table, and each as a `ue` run would in a folder of its own."""
        scenario, flows = self._scenario, np.array([solution.flows for solution in output])
        pce = np.einsum("i,ij", [each.pce for each in scenario.classes], flows)
        columns = {"flow": flows.sum(axis=0), "cost": scenario.road.link_cost(pce), "pce": pce}
        columns |= {f"flow_{name}": row for name, row in zip(self._names, flows, strict=True)}
        write_link_table(folder / "link_flows.csv", scenario.road.network, **columns)
        costs = np.where(scenario.banned, np.inf, self._judge.costs(flows))
        for index, name in enumerate(self._names):
            own = folder / f"class_{name}"
            own.mkdir(exist_ok=True)
            at_prices(self._plain[index], costs[index]).write(output[index], own)

    def read(self, path: Path) -> list[Solution]:
        """Read a run folder, or a table with a column `flow_NAME` for each class."""
        pairs = zip(self._plain, self._names, strict=True)
        if any(path.glob("class_*/link_flows.csv")):
            return [plain.read(path / f"class_{name}") for plain, name in pairs]
        return self.read_export(path / "link_flows.csv" if path.is_dir() else path, Selection())

    def read_export(self, path: Path, selection: Selection) -> list[Solution]:
        """Read the same, from the rows that `selection` keeps."""
        if path.is_dir():
            return super().read_export(path, selection)
        columns = [f"flow_{name}" for name in self._names]
        if selection.column is not None:
            raise InputError(f"this task reads the columns {', '.join(columns)}.", file=path)
        return [
            plain.read_export(path, replace(selection, column=column))
            for plain, column in zip(self._plain, columns, strict=True)
        ]

    def _by_class(self, given: object, what: str) -> list[tuple[FlowScorer, object]]:
        parts = given.classes if isinstance(given, ClassFlows) else given
        if isinstance(parts, np.ndarray) and parts.ndim == 2:
            parts = list(parts)
        if not isinstance(parts, Sequence) or len(parts) != len(self._names):
            raise ModelError(
                f"its {what} must come by class, for {', '.join(self._names)}; "
                "totals cannot be scored."
            )
        return list(zip(self._plain, parts, strict=True))
