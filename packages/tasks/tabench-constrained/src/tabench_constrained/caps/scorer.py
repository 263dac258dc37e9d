"""The certificate of `sc-ue`: that of `ue` under the tolls, plus slackness and overload."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tabench import (
    Certificate,
    Floats,
    FlowScorer,
    InputError,
    Metric,
    ModelError,
    Scenario,
    Score,
    Scorer,
    Solution,
    accept_flows,
    certify_equilibrium,
    content_hash,
    match_links,
    read_table,
    write_link_table,
)

from tabench_constrained.problems import CappedProblem, FlowsAndTolls

TOLLS = "tolls.csv"
OVERLOAD = 1e-6  # The share by which a flow may exceed its cap, and count as within it.
METRICS = (
    Metric("feasible", "1 if the flows serve the demand and the tolls are valid, else 0."),
    Metric("capped_gap", "The sum of `duality_gap` and `overload`.", headline=True),
    Metric("duality_gap", "The excess under the tolls, plus toll times |cap - flow|, over `tstt`."),
    Metric("overload", "The largest share by which a flow exceeds its cap.", headline=True),
    Metric("within_caps", f"1 if `overload` is at most {OVERLOAD:g}, else 0."),
    Metric("beckmann", "Beckmann's objective, without the tolls."),
    Metric("tstt", "Total generalised cost, without the tolls.", headline=True),
    Metric("toll_revenue", "The sum of flow times toll, in units of cost."),
)


@dataclass(frozen=True, eq=False)
class Accepted(FlowsAndTolls):
    """The scorer's own copy of an output."""

    flows: Solution
    tolls: Floats


class CapScorer(Scorer):
    """Scores flows and tolls together."""

    def __init__(self, problem: CappedProblem, solve_reference: bool) -> None:
        self._problem, self._solve_reference = problem, solve_reference
        self._network = problem.scenario.network
        self._flows = FlowScorer(Certificate(problem.scenario))

    def accept(self, output: object) -> Accepted:
        """Take `FlowsAndTolls`."""
        if not isinstance(output, FlowsAndTolls):
            raise ModelError(f"its output is a {type(output).__name__}, not FlowsAndTolls.")
        try:
            tolls = accept_flows(self._network, output.tolls).flows
        except ModelError:
            count = self._network.n_roads
            raise ModelError(f"its tolls are not {count} numbers, one for each link.") from None
        return Accepted(self._flows.accept(output.flows), tolls)

    def attach(self, output: Accepted, witness: object) -> Accepted:
        """Take per-origin or path flows as the proof of the link flows."""
        return replace(output, flows=self._flows.attach(output.flows, witness))

    def score(self, output: Accepted) -> Score:
        """Audit the output, and measure how far it is from the optimality conditions."""
        return self._score(output, final=False)

    def score_final(self, output: Accepted) -> Score:
        """Also hold the flows to the least objective that any routing has under their tolls."""
        return self._score(output, final=True)

    def write(self, output: Accepted, folder: Path) -> None:
        """Write the flows, and the tolls beside their caps."""
        self._flows.write(output.flows, folder)
        write_link_table(folder / TOLLS, self._network, toll=output.tolls, cap=self._problem.caps)

    def read(self, path: Path) -> Accepted:
        """Read a folder with both."""
        file, tolls = path / TOLLS, np.zeros(self._network.n_links)
        table = file.is_file() and read_table(file, lambda names: {"link_id", "toll"} <= names)
        if not table:
            remedy = f"Give a folder with link_flows.csv, and {TOLLS} with link_id and toll."
            raise InputError("this task needs the tolls as well.", remedy=remedy, file=path)
        with table.located():
            links = match_links(self._network, link_ids=table.columns["link_id"])
        tolls[links] = table.numbers("toll")
        return Accepted(self._flows.read(path), tolls)

    def provenance(self) -> Mapping[str, object]:
        """Identify the caps."""
        capped = self._problem.capped
        digest = content_hash("link-caps/1", [capped, self._problem.caps[capped]])
        return {"capped_links": capped.size, "caps_hash": digest}

    def _score(self, output: Accepted, *, final: bool) -> Score:
        problem, tolls = self._problem, output.tolls
        scenario, capped = problem.scenario, problem.capped
        valid = (tolls == 0) | ((tolls > 0) & (tolls < 1e100) & np.isfinite(problem.caps))
        if not valid.all():
            link = int(valid.argmin())
            lacks = "" if np.isfinite(problem.caps[link]) else ", but no cap"
            return _refusal(f"{self._network.link_name(link)} has the toll {tolls[link]:g}{lacks}.")
        routing = certify_equilibrium(
            _tolled(scenario, tolls),
            output.flows,
            search=final,
            solve_reference=final and self._solve_reference,
        )
        if (aec := routing.metrics["aec"]) is None:
            return _refusal(routing.reason or "its total cost overflows.")
        flows = np.maximum(output.flows.flows, 0.0)
        tstt = float((scenario.link_cost(flows) * flows).sum())
        # Within the caps this is t.v + tolls.caps - SPTT(t + tolls), which bounds B(v) - B*.
        slackness = float((tolls[capped] * np.abs(problem.caps[capped] - flows[capped])).sum())
        trips = scenario.demand.interzonal_total
        revenue = float((tolls * flows).sum())
        # A huge toll on a link that is always full could hide any excess in the rounding of sums.
        error = aec * trips + slackness + 2.0**-48 * revenue
        gap = error / (tstt or trips)  # Free trips count one unit of cost each.
        overload = float(problem.overloads(flows).max(initial=0.0))
        metrics = {
            "feasible": 1,
            "capped_gap": gap + overload,
            "duality_gap": gap,
            "overload": overload,
            "within_caps": int(overload <= OVERLOAD),
            "beckmann": scenario.objective(flows),
            "tstt": tstt,
            "toll_revenue": revenue,
        }
        return Score(metrics, routing.evidence)


def _tolled(scenario: Scenario, tolls: Floats) -> Scenario:
    network, costs = scenario.network, scenario.costs
    return replace(
        scenario,
        network=replace(network, toll=costs.toll_weight * network.toll + tolls),
        costs=costs.model_copy(update={"toll_weight": 1.0}),
    )


def _refusal(reason: str) -> Score:
    return Score({metric.name: None for metric in METRICS} | {"feasible": 0}, "infeasible", reason)
