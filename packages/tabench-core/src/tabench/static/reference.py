"""Where a reference comes from: the scenario's source, the cache, or one witnessed solve."""

import copy
import logging
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from tabench import plugins
from tabench.arrays import Floats
from tabench.cache import atomic_path, cache_dir
from tabench.contracts.budget import Budget
from tabench.contracts.model import TrafficAssignmentModel
from tabench.contracts.rng import RngBundle
from tabench.contracts.scenario import BaseScenario
from tabench.contracts.trace import RunEnded, Trace
from tabench.loading import load_source
from tabench.static.certificate import Certificate
from tabench.static.outputs import Solution, accept_flows
from tabench.static.scorer import FlowScorer

TARGET = 1e-12
# A reference's objective exceeds the optimum by at most its gap, so a looser one could add to the
# gap of honest flows.
LOOSEST = 1e-10
_BUDGET = Budget(iterations=1000, target_gap=TARGET)

_log = logging.getLogger("tabench")


def published_flows(scenario: BaseScenario, task: str) -> object | None:
    """Return the solution that the scenario's source offers, unless the scenario was changed."""
    source, built = scenario.info.built_by or (None, None)
    return (
        load_source(source).published(scenario, task) if source and built == scenario.hash else None
    )


def install_reference(
    certificate: Certificate, published: object | None, *, solve: bool = True
) -> None:
    """Give the certificate a certified reference, if there is any way to get one."""
    scenario = certificate.scenario
    if published is not None:
        flows = accept_flows(scenario.network, published).flows
        if _is_tight(certificate, flows):
            certificate.set_reference(flows, "published")
            return
    if not solve:
        return
    if published is not None:
        _log.warning("The published flows of %s are too loose to be its reference.", scenario.name)
    path = cache_dir() / "references" / f"{scenario.hash}.npy"
    solved = _cached(certificate, path)
    if solved is None and (solver := plugins.hooks().hook.tabench_reference_solver()):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                solved = _cached(certificate, path)  # Another process may have got there first.
                if solved is None and (solved := _solve(certificate, solver)) is not None:
                    with atomic_path(path) as draft:
                        np.save(draft, solved)
        except OSError as error:
            _log.warning("The reference of %s cannot be cached: %s", scenario.name, error)
            solved = _solve(certificate, solver) if solved is None else solved
    if solved is not None:
        certificate.set_reference(solved, "solved")


def _is_tight(certificate: Certificate, flows: Floats) -> bool:
    gap = certificate.score(Solution(flows)).metrics["relative_gap"]
    return gap is not None and gap <= LOOSEST


def _cached(certificate: Certificate, path: Path) -> Floats | None:
    try:
        flows: Floats = np.load(path)
    except (OSError, ValueError, EOFError):
        return None
    fits = flows.shape == (certificate.scenario.network.n_links,) and flows.dtype.kind == "f"
    return flows if fits and _is_tight(certificate, flows) else None


def _solve(certificate: Certificate, solver: TrafficAssignmentModel) -> Floats | None:
    scenario = certificate.scenario
    if scenario.network.n_links > 10_000:
        _log.info("Solving %s to a gap of %g for its reference, once.", scenario.name, TARGET)
    trace = Trace(FlowScorer(certificate), "relative_gap", _BUDGET)
    try:
        with suppress(RunEnded):
            solver.solve(copy.deepcopy(scenario), _BUDGET, RngBundle.from_seed(), trace)
        solution: Solution = trace.finish()
    except Exception as error:  # A plugin's fault lowers the evidence, and ends no other run.
        _log.warning("The reference solver failed on %s: %r", scenario.name, error)
        return None
    score = trace.checkpoints[-1].score if trace.checkpoints else None
    if score and score.evidence == "witnessed" and _is_tight(certificate, solution.flows):
        return solution.flows
    _log.warning("The reference solver did not converge on %s; it has no reference.", scenario.name)
    return None
