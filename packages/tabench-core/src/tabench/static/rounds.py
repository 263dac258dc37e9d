"""The outer loop of solvers that shift flow in rounds, each as fine as the last gap asks for."""

from collections.abc import Callable

from tabench.contracts.trace import ResultBundle, Trace
from tabench.paths.origin_flows import OriginFlows
from tabench.paths.shortest_paths import ShortestPaths
from tabench.road.scenario import Scenario
from tabench.road.shifts import LinkState
from tabench.static.outputs import LinkFlows


def record_rounds(
    scenario: Scenario,
    trace: Trace,
    paths: ShortestPaths,
    state: LinkState,
    improve: Callable[[float], None],
    witness: Callable[[], OriginFlows],
) -> ResultBundle:
    """Record `state`, then again after each `improve`, which is given the average excess cost."""
    aec = 0.0
    for k in trace.iterations():
        if k > 1:
            improve(aec)
        total = float((state.flow * state.cost).sum())
        excess = total - paths.least_cost(state.cost)
        gap = excess / total if total else 0.0
        aec = excess / scenario.demand.interzonal_total if excess > 0 else 0.0
        trace.record(LinkFlows(state.flow), gap=gap, witness=witness)
    return trace.result()
