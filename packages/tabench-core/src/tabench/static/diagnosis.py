"""A static score in a modeller's words. docs/certify.md is the reader's guide."""

from dataclasses import dataclass, field

import numpy as np

from tabench.arrays import Floats
from tabench.contracts.diagnosis import Diagnosis, Listing
from tabench.contracts.task import Score
from tabench.road.scenario import Scenario
from tabench.static.audit import half_unit, rounding_slack
from tabench.static.certificate import Certificate
from tabench.static.flow_tables import FlowExport
from tabench.static.outputs import Solution
from tabench.static.rounding_floor import Floor, rounding_floor
from tabench.static.time_check import check_times
from tabench.static.worst import worst_links, worst_nodes, worst_pairs, worst_times

_EXACT = 1e-10  # No tighter gap is asked of a reference.
_CONVERGED = 1e-4
# The largest gap that earns each verdict.
_GRADES = (
    (_EXACT, "Fully converged"),
    (1e-6, "Tightly converged"),
    (_CONVERGED, "Converged"),
    (1e-2, "Loosely converged"),
    (np.inf, "Not converged"),
)
_EVIDENCE = {
    "witnessed": "Witnessed: every trip can be routed within these flows, so they are proven to "
    "serve the demand.",
    "bounded": "Bounded: the flows balance at every node, and the gap is checked against an exact "
    "solution. That does not prove who takes which link where costs are constant.",
    "audited": "Audited: the flows balance at every node, but there is no exact solution to check "
    "against. Flows that serve other trips could show this gap too.",
    "infeasible": "Infeasible: these flows cannot carry this scenario's trips, so a gap would mean "
    "nothing. Check the period, the classes, the trip table and the zones.",
}


def diagnose_flows(
    certificate: Certificate,
    experienced: Scenario,
    solution: Solution,
    export: FlowExport | None,
    score: Score,
) -> Diagnosis:
    """Explain the score of a solution. `experienced` has the costs that travellers meet."""
    report = _Report(certificate, score)
    report.notes["evidence"] = _EVIDENCE[score.evidence]
    if export is not None:
        report.describe_file(export)
    if report.gap is not None and (most := certificate.greatest_gap(solution)) is not None:
        report.bracket(report.gap, max(most, report.gap))
    with np.errstate(over="ignore", invalid="ignore"):
        usable = np.maximum(solution.flows, 0.0)
        priced = certificate.scenario.link_cost(usable) * np.maximum(usable, 1.0)
    if (priced < 1e200).all():  # Otherwise the reason names the link, and nothing can be ranked.
        slack = report.judge_rounding(usable)
        if export is not None:
            report.compare_times(experienced, usable, slack, export)
        report.list_worst(usable, slack)
    return Diagnosis(report.verdict(), report.warnings, report.notes, report.listings, report.facts)


def _grade(gap: float) -> str:
    return next(words for most, words in _GRADES if gap <= most)


@dataclass
class _Report:
    certificate: Certificate
    score: Score
    floor: Floor = field(default_factory=Floor)
    most: float | None = None  # The greatest gap, where unknown turns make `gap` a lower bound.
    warnings: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    listings: dict[str, Listing] = field(default_factory=dict)
    facts: dict[str, object] = field(default_factory=dict)

    @property
    def gap(self) -> float | None:
        return self.score.metrics["relative_gap"]

    @property
    def at_floor(self) -> bool:
        return self.gap is not None and _EXACT < self.gap <= self.floor.likely

    def verdict(self) -> str:
        gap = self.gap
        if gap is None:
            return f"Refused: {self.score.reason}"
        if self.most is not None and not (self.at_floor and self.most <= self.floor.likely):
            settled = self.most <= _CONVERGED or _grade(gap) == _grade(self.most)
            grade = _grade(self.most) if settled else "Convergence is unproven"
            return (
                f"{grade}: the relative gap is at least {gap:.2e} and at most {self.most:.2e}, "
                "since link flows do not show which turn penalties were paid."
            )
        if self.at_floor:
            return (
                f"As converged as this rounding can show: the relative gap is {gap:.2e}, and "
                f"rounding alone can cause up to {self.floor.likely:.1e}."
            )
        share = f" Of the total cost, {100 * gap:.3g}% is above that of the cheapest routes."
        return f"{_grade(gap)}: the relative gap is {gap:.2e}.{share * (gap > _CONVERGED)}"

    def bracket(self, least: float, most: float) -> None:
        self.most = most
        self.facts["turns"] = {"least_gap": least, "greatest_gap": most}
        self.notes["turns"] = (
            "Without turn flows, relative_gap is only a lower bound. Where there is an exact "
            "solution, flow_nrmse says how far the link flows themselves are from it."
        )

    def describe_file(self, export: FlowExport) -> None:
        absent, size = int(np.count_nonzero(~export.given)), export.given.size
        self.facts["file"] = {
            "column": export.column,
            "matched_by": export.matched_by,
            "links_given": size - absent,
            "links_taken_as_zero": absent,
        }
        note = f"Flows are from {export.column}, matched by {export.matched_by}."
        if absent:
            note += f" Links with no flow in the file, taken as zero: {absent:,} of {size:,}."
        if absent and self.score.reason:
            note += " Check that the file is whole, and includes the connectors."
        self.notes["file"] = note

    def judge_rounding(self, flows: Floats) -> Floats:
        """Find the floor, and return how far each flow [link] may be from the one computed."""
        scenario = self.certificate.scenario
        own = flows[: scenario.network.n_roads]
        slack = rounding_slack(own, scenario.demand.interzonal_total)
        step = 2 * float(half_unit(own).max())
        slack = np.pad(slack, (0, flows.size - own.size), "maximum")  # Turns are fitted to links.
        if self.gap is not None and slack.any():
            cheapest = self.certificate.paths.all_or_nothing(scenario.link_cost(flows))
            self.floor = rounding_floor(scenario, flows, slack, cheapest)
        self.facts["rounding"] = {
            "step": step,
            "floor": None if self.gap is None else self.floor.likely,
            "bound": None if self.gap is None else self.floor.bound,
            "at_floor": self.at_floor,
        }
        self.notes["rounding"] = self._rounding_note(step, float(slack.max()))
        return slack

    def _rounding_note(self, step: float, allowed: float) -> str:
        if not step:
            return "The flows show no rounding, so it sets no floor under the gap."
        note = f"The flows look rounded, in steps of up to {step:g}."
        if allowed < step / 2:
            note += f" With so few trips, only {allowed:.2g} on a link is put down to rounding."
        if self.gap is None or self.gap <= _EXACT:
            return note
        note += f" That sets a floor of {self.floor.likely:.1e} (at worst {self.floor.bound:.1e})."
        if self.at_floor:
            return f"{note} The gap is at the floor: export more digits to see the true one."
        if self.gap <= self.floor.bound:
            return f"{note} The gap is above the floor, so rounding is unlikely to be all of it."
        return f"{note} Rounding cannot explain the gap."

    def compare_times(
        self, scenario: Scenario, flows: Floats, slack: Floats, export: FlowExport
    ) -> None:
        checks = [
            check_times(scenario, flows, slack, column, times)
            for column, times in export.times.items()
            if np.isfinite(times).any()
        ]
        self.facts["times"] = [
            {"column": c.column, "finding": c.finding, "links_differing": int(c.differs.sum())}
            for c in checks
        ]
        self.warnings += [check.detail for check in checks if check.alarming]
        if not checks:
            self.notes["times"] = "The file has no readable times to check the cost function by."
        elif calm := [check.detail for check in checks if not check.alarming]:
            self.notes["times"] = " ".join(calm)
        if wrong := next((check for check in checks if check.finding == "different"), None):
            self.listings["times"] = worst_times(scenario.network.roads, flows, wrong)

    def list_worst(self, flows: Floats, slack: Floats) -> None:
        certificate, reference = self.certificate, self.certificate.reference
        self.listings["nodes"] = worst_nodes(certificate, flows, slack)
        if self.gap is not None and self.gap <= _EXACT:
            return
        links = self.listings["links"] = worst_links(certificate, flows, slack)
        if reference is None:
            self.notes["od_pairs"] = "They cannot be ranked without an exact solution."
        elif links.rows:  # Otherwise least costs differ by rounding alone.
            self.listings["od_pairs"] = worst_pairs(certificate, flows, reference.flows)
