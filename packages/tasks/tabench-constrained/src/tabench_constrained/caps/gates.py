"""Caps as gates: a link after each capped link, which costs max(0, toll + rate * (flow - cap)).

That is the augmented Lagrangian's surcharge, so a plain equilibrium solver minimises it.
"""

from dataclasses import replace

import numpy as np
from tabench import (
    CostConfig,
    Demand,
    Floats,
    Ints,
    Network,
    OriginFlows,
    Scenario,
    ShortestPaths,
    Trace,
    read_only,
    reprice,
)
from tabench_gp import Assignment

from tabench_constrained.problems import CappedProblem


class GatedAssignment:
    """Routes on the network with gates. Without `real_costs`, only the gates cost anything."""

    def __init__(
        self, problem: CappedProblem, trace: Trace | None = None, *, real_costs: bool = True
    ) -> None:
        """Load the trips with all gates open."""
        scenario, capped = problem.scenario, problem.capped
        self._n, self._caps = scenario.network.n_links, problem.caps[capped]
        self._gated = _with_gates(scenario, capped)
        self._table = (scenario if real_costs else self._gated).cost_table[: self._n]
        self._paths = ShortestPaths(self._gated, trace)
        table = read_only(np.vstack([self._table, self._gated.cost_table[self._n :]]))
        self._assignment = Assignment(self._gated, self._paths, None, table)

    @property
    def flows(self) -> Floats:
        """The flows [link]."""
        return self._assignment.state.flow[: self._n]

    @property
    def surcharges(self) -> Floats:
        """The costs [capped link] of the gates."""
        return self._assignment.state.cost[self._n :]

    def set_gates(self, tolls: Floats, rates: Floats) -> None:
        """Set each gate's cost at its cap, and the slope."""
        # Without its delay term, Akçelik's law is 2 alpha max(0, flow + preload - cap) / cap.
        caps, ends = self._caps, np.zeros(self._caps.size, np.int64)
        if not caps.size:
            return
        law = {"alpha": rates * caps / 2, "beta": 1e-40 * caps, "preload": tolls / rates}
        gates = Network.from_links(ends, ends, zones=[0], free_flow_time=0.0, capacity=caps, **law)
        nobody = Demand.from_matrix(gates.zone_ids, [[0.0]])
        table = Scenario(network=gates, demand=nobody, costs=CostConfig(law="akcelik")).cost_table
        state = self._assignment.state._replace(table=read_only(np.vstack([self._table, table])))
        self._assignment.state = state
        reprice(*state)

    def improve(self, passes: int, floor: float) -> None:
        """Take a round of gradient projection."""
        self._assignment.improve(passes, floor)

    def least_cost(self) -> float:
        """Return the cost, surcharges included, if every trip took a cheapest route."""
        return self._paths.least_cost(self._assignment.state.cost)

    def total_cost(self) -> float:
        """Return the cost of the flows, surcharges included."""
        state = self._assignment.state
        return float((state.flow * state.cost).sum())

    def origin_flows(self) -> OriginFlows:
        """Return each origin's flows, without the gates."""
        origins = self._assignment.origin_flows()
        real = origins.link < self._n
        start = np.append(0, np.cumsum(real))[origins.start]
        return OriginFlows(start, origins.link[real], origins.flow[real])


def _with_gates(scenario: Scenario, capped: Ints) -> Scenario:
    """Return the same trips on links that cost nothing, with a new node before each gate."""
    network = scenario.network
    middle, head = network.n_nodes + np.arange(capped.size), network.head.copy()
    head[capped] = middle
    gated = Network.from_links(
        np.append(network.tail, middle),
        np.append(head, network.head[capped]),
        nodes=np.arange(network.n_nodes + capped.size),
        zones=network.zone_nodes,
        centroids=np.flatnonzero(~network.through),
        free_flow_time=0.0,
        capacity=1.0,
        alpha=0.0,
        beta=0.0,
    )
    return Scenario(network=gated, demand=replace(scenario.demand, zone_ids=gated.zone_ids))
