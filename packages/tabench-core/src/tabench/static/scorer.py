"""The scorers of the `ue` and `so` tasks: the certificate, and the files of a run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tabench.arrays import Floats
from tabench.contracts.diagnosis import Diagnosis, Selection
from tabench.contracts.task import Score, Scorer
from tabench.road.scenario import Scenario
from tabench.static.certificate import Certificate, Reference
from tabench.static.diagnosis import diagnose_flows
from tabench.static.flow_files import (
    read_flow_export,
    read_link_flows,
    write_link_flows,
    write_link_table,
)
from tabench.static.flow_tables import FlowExport
from tabench.static.origin_files import read_origin_flows, write_origin_flows
from tabench.static.outputs import Solution, accept_flows, accept_witness
from tabench.static.proportionality import route_metrics
from tabench.static.turn_files import read_turn_flows, write_turn_flows

LINK_FLOWS = "link_flows.csv"
ORIGIN_FLOWS = "origin_flows.parquet"
TURN_FLOWS = "turn_flows.csv"
TOLLS = "tolls.csv"


@dataclass(frozen=True, eq=False, kw_only=True)
class ExportedSolution(Solution):
    """Flows from a user's file, with all else that it says."""

    export: FlowExport


def read_solution(path: Path, scenario: Scenario) -> Solution:
    """Read a flow file, or a run folder with its witness. `accept_flows` checks the result."""
    flows = read_link_flows(path / LINK_FLOWS if path.is_dir() else path, scenario)
    if scenario.network.junctions and path.is_dir() and (path / TURN_FLOWS).exists():
        flows = np.append(flows, read_turn_flows(path / TURN_FLOWS, scenario.network))
    has_witness = path.is_dir() and (path / ORIGIN_FLOWS).exists()
    return Solution(flows, read_origin_flows(path / ORIGIN_FLOWS) if has_witness else None)


class FlowScorer(Scorer):
    """Scores link flows as a user equilibrium."""

    def __init__(self, certificate: Certificate, *, routes: bool = False) -> None:
        self.certificate = certificate
        self._routes = routes  # Whether a final state's witness is scored by `ROUTE_METRICS`.
        self.scenario = certificate.scenario  # With the costs that travellers experience.

    def accept(self, output: object) -> Solution:
        """Take link, per-origin or path flows."""
        return self.certificate.with_turns(accept_flows(self.scenario.network, output))

    def attach(self, output: Solution, witness: object) -> Solution:
        """Take per-origin or path flows as the proof of link flows."""
        network = self.scenario.network
        return output.with_witness(network, accept_witness(network, witness))

    def score(self, output: Solution) -> Score:
        """Certify the flows."""
        return self._extend(self.certificate.score(output), output)

    def score_final(self, output: Solution) -> Score:
        """Certify the flows, and on a small network search for a witness if there is none."""
        score = self._extend(self.certificate.score(output, search=True), output)
        if not self._routes or score.reason or output.origins is None:
            return score
        routes = route_metrics(self.certificate.scenario, output.flows, output.origins)
        return replace(score, metrics={**score.metrics, **routes})

    def write(self, output: Solution, folder: Path) -> None:
        """Write the link flows, and the per-origin flows if there are any."""
        costs = self.scenario.link_cost(output.flows)
        write_link_flows(folder / LINK_FLOWS, self.scenario.network, output.flows, costs)
        if self.scenario.network.junctions and not output.fitted:
            write_turn_flows(folder / TURN_FLOWS, self.scenario.network, output.flows, costs)
        if output.origins is not None:
            write_origin_flows(folder / ORIGIN_FLOWS, output.origins)

    def read(self, path: Path) -> Solution:
        """Read a flow file, or a run folder with its witness."""
        return self.accept(read_solution(path, self.scenario))

    def read_export(self, path: Path, selection: Selection) -> Solution:
        """Read flows as other software exports them. Links that are left out have no flow."""
        if path.is_dir():
            return self.accept(super().read_export(path, selection))
        export = read_flow_export(path, self.scenario, selection)
        accepted = self.accept(export.flows)
        return ExportedSolution(accepted.flows, fitted=accepted.fitted, export=export)

    def diagnose(self, output: Solution, score: Score) -> Diagnosis:
        """Grade the gap against its rounding, check a file's times, and list the worst places."""
        export = output.export if isinstance(output, ExportedSolution) else None
        return diagnose_flows(self.certificate, self.scenario, output, export, score)

    def provenance(self) -> Mapping[str, object]:
        """Say what the reference is."""
        reference = self.certificate.reference
        return {
            "reference": reference
            and {"source": reference.source, "objective": reference.objective}
        }

    def _extend(self, score: Score, output: Solution) -> Score:
        return score


class OptimumScorer(FlowScorer):
    """Scores link flows as a system optimum: the gap at marginal costs, the totals at true ones."""

    def __init__(
        self,
        certificate: Certificate,
        scenario: Scenario,
        equilibrium: Reference | None,
    ) -> None:
        super().__init__(certificate, routes=True)
        self.scenario = scenario
        self._equilibrium = equilibrium

    def write(self, output: Solution, folder: Path) -> None:
        """Write the flows, and beside them the first-best tolls."""
        super().write(output, folder)
        write_link_table(folder / TOLLS, self.scenario.network, toll=self.tolls(output.flows))

    def tolls(self, flows: Floats) -> Floats:
        """Return the first-best tolls [link], flow * slope, in units of cost."""
        return flows * self.scenario.link_cost_and_slope(flows)[1]

    def _extend(self, score: Score, output: Solution) -> Score:
        metrics = {**score.metrics, "price_of_anarchy": None, "toll_revenue": None}
        total = metrics["beckmann"]  # The integral of marginal costs is the total cost.
        if total is not None:
            metrics["tstt"], metrics["beckmann"] = total, self.scenario.objective(output.flows)
            metrics["toll_revenue"] = float((self.tolls(output.flows) * output.flows).sum())
            if self._equilibrium and total:
                metrics["price_of_anarchy"] = self._equilibrium.tstt / total
        return replace(score, metrics=metrics)
