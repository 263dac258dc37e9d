"""The derivative of equilibrium link flows by OD demand (Tobin & Friesz 1988).

With P the shares [link, cell], D the slopes of the costs, and B [link, detour] the differences
between used routes, a change of demand moves flows by dv = P dg + B y. The shifts y keep the used
routes equally dear: (B'DB + C / theta) y = -B'DP dg. C is the curvature of the logit model's
entropy, and theta is infinite at user equilibrium.
"""

import math

import numpy as np
from scipy.sparse import csc_array, csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, splu
from tabench import Floats, Ints, Scenario, Trace, WhiteBoxMixin
from tabench_estimation import Approaches, Assigned, InnerAssignment

# Detours can depend on each other, or cost the same at any flow. This share of each diagonal
# entry, and its square of the largest, picks one solution.
_RIDGE = 1e-8
_UNUSED = 1e-9  # A smaller share of the flow into a node is what rounding left behind.


class FlowJacobian(LinearOperator):
    """J [link, cell] at one equilibrium. `J @ trips` is a forward pass, `J.T @ weights` a backward.

    It is exact while the set of used routes stays the same. With a `trace`, each pass is declared
    as one shortest-path call, since it too sweeps over the links of all origins.
    """

    def __init__(
        self,
        assigned: Assigned,
        slopes: csr_array,
        *,
        theta: float = math.inf,
        trace: Trace | None = None,
    ) -> None:
        """Take the costs' symmetric `slopes` [link, link]; zeros freeze the route shares.

        Give a finite `theta` if `assigned` is the logit equilibrium on each origin's used links.
        """
        graph = self._graph = assigned.approaches
        super().__init__(np.float64, (graph.n_links, graph.target.size))  # type: ignore[call-arg]
        self._slopes, self._trace = slopes, trace
        self._charge()  # For finding the detours.
        by_entry = _detours(graph, _UNUSED if math.isinf(theta) else 0.0)
        detours = csc_array(_grouping(graph.link, graph.n_links) @ by_entry)
        if math.isinf(theta):
            detours = _distinct(detours)
        system = detours.T @ slopes @ detours
        if not math.isinf(theta):
            flows = graph.load(assigned.scenario.demand.trips)
            heads = _grouping(graph.head - 1, graph.first.size - 2)
            by_head = heads @ by_entry
            system += by_entry.T @ diags_array(1 / (theta * flows)) @ by_entry
            system -= by_head.T @ diags_array(1 / (theta * (heads @ flows))) @ by_head
        diagonal = system.diagonal()
        ridge = _RIDGE * (diagonal + _RIDGE * (diagonal.max(initial=0) or 1))
        self._detours, self._gather = detours, detours.T
        self._solve = splu(csc_array(system + diags_array(ridge)), "MMD_AT_PLUS_A", 0.0).solve

    def _matvec(self, trips: Floats) -> Floats:
        self._charge()
        loaded = self._graph.on_links(self._graph.load(trips.ravel()))
        return loaded - self._detours @ self._solve(self._gather @ (self._slopes @ loaded))

    def _rmatvec(self, weights: Floats) -> Floats:
        self._charge()
        shifted = self._detours @ self._solve(self._gather @ weights.ravel())
        return self._graph.mean_sums(weights.ravel() - shifted @ self._slopes)[self._graph.target]

    def _charge(self) -> None:
        if self._trace is not None:
            self._trace.declare(sp_calls=1)


class DifferentiableEquilibrium(WhiteBoxMixin):
    """A white box that also shows how the user equilibrium answers a change of demand."""

    def flow_jacobian(self, at: Scenario | Assigned, trace: Trace | None = None) -> FlowJacobian:
        """Return d flows [link] / d trips [cell]. A scenario is first solved to a gap of 1e-12."""
        if isinstance(at, Scenario):
            at = InnerAssignment(at, trace, 1e-12).assign(at.demand.trips)
        return FlowJacobian(at, self.cost_jacobian(at.scenario, at.flows), trace=trace)


def _grouping(group: Ints, n_groups: int) -> csr_array:
    return csr_array((np.ones(group.size), (group, np.arange(group.size))), (n_groups, group.size))


def _detours(graph: Approaches, least_share: float) -> csc_array:
    """Return [entry, detour]: each lesser way into a vertex, less the main way, from their fork."""
    main = np.append(0, np.lexsort((-graph.share, graph.head))[graph.first[1:-1]])  # [vertex]
    lesser = main[graph.head] != np.arange(graph.head.size)
    entry = np.flatnonzero(lesser & (graph.share > least_share))
    detour = np.arange(entry.size)
    shape, parts = (graph.head.size, entry.size), [(np.ones(entry.size), entry, detour)]
    one, other = graph.tail[entry], graph.head[entry]
    while detour.size:  # Tails are below heads, so the higher of the two steps back.
        ahead, entry = one > other, main[np.maximum(one, other)]
        parts.append((np.where(ahead, 1.0, -1.0), entry, detour))
        one, other = (
            np.where(ahead, graph.tail[entry], one),
            np.where(ahead, other, graph.tail[entry]),
        )
        apart = one != other
        one, other, detour = one[apart], other[apart], detour[apart]
    signs, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    return csc_array((signs, (rows, columns)), shape)


def _distinct(detours: csc_array) -> csc_array:
    """Keep one of the detours that are equal or opposite; many origins share each."""
    marks = np.random.default_rng(0).integers(2**62, size=detours.shape[0])
    return detours[:, np.unique(np.abs(detours.T.astype(np.int64) @ marks), return_index=True)[1]]
