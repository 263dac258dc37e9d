"""Where sensors stand, what they can identify, and which links are left to test on."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy import sparse
from tabench import Bools, DataLevel, Floats, InputError, Ints, Network, RngBundle, Truth, match_ids

from tabench_estimation.problems import Counts
from tabench_estimation.truth import CountedTruth

SINGULAR_FLOOR = 1e-6
_LARGEST_SVD = 4_000_000  # Entries.
_SAME = 1e-9  # Shares that differ by less are equal.


class SensorLevel(DataLevel):
    """The base of data levels that count vehicles on some links."""

    truth_type: ClassVar[type[Truth]] = CountedTruth

    coverage: float = Field(default=0.3, gt=0, le=1, description="The share of links with sensors.")
    placement: Literal["random", "busiest", "blind", "confounded"] = Field(
        default="random",
        description="On purpose, blind misses an OD pair and confounded cannot tell two apart.",
    )
    links: tuple[int | str, ...] = Field(
        default=(), description="The ids of the links with sensors, in place of the two above."
    )

    def sensors(self, truth: CountedTruth, rng: RngBundle) -> Ints:
        """Return the links with sensors, ascending."""
        roads = truth.scenario.network.roads
        if self.links:
            return np.unique(match_ids(roads.link_ids, [*map(str, self.links)], "link"))
        order = rng.stream("sensors").permutation(roads.n_links)
        if self.placement == "busiest":
            daily = np.atleast_2d(truth.flows).sum(axis=0)
            order = order[np.argsort(-daily[order], kind="stable")]
        elif self.placement != "random":
            order = order[np.abs(self._to_hide(truth))[order] < _SAME / 1000]
        if not order.size:
            raise InputError(
                f"no sensor on this network is {self.placement}.",
                remedy="Choose another placement, or a scenario with more OD pairs.",
            )
        return np.sort(order[: max(1, round(self.coverage * roads.n_links))])

    def counts(self, sensors: Ints, values: Floats, noise: str) -> Counts:
        """Return the dataset, flagged if its placement breaks identifiability on purpose."""
        broken = {"blind": "nonzero columns", "confounded": "distinct columns"}
        return Counts(sensors, values, noise, None if self.links else broken.get(self.placement))

    def _to_hide(self, truth: CountedTruth) -> Floats:
        """Return [link] one cell's shares; if confounded, less those of the most similar cell."""
        graph = truth.approaches
        cells, lengths = np.arange(graph.target.size), graph.mean_sums(np.ones(graph.n_links))
        one = int(lengths[graph.target].argmax())
        shares = graph.on_links(graph.load(cells == one))
        if self.placement == "blind":
            return shares
        if cells.size == 1:
            return np.ones(graph.n_links)
        distance = (lengths - 2 * graph.mean_sums(shares))[graph.target]
        distance[one] = np.inf
        return shares - graph.on_links(graph.load(cells == distance.argmin()))


def identifiability(incidence: sparse.csr_array) -> dict[str, float | bool | None]:
    """Test the map [count, unknown] by its columns (Vardi 1996) and by its rank.

    Both tests are local: other demand may take other routes, and give the same counts.
    """
    rows, unknowns = incidence.shape
    seen = abs(incidence).T @ np.ones(rows) > _SAME
    # Equal columns have equal projections on fixed random directions, and others almost never.
    first, second = (incidence.T @ np.random.default_rng(0).random((rows, 2)))[seen].T
    keys = np.rint(first / _SAME) + 1j * np.rint(second / _SAME)
    sizes = np.unique(keys, return_counts=True)[1]
    unseen, confounded = int((~seen).sum()), int(sizes[sizes > 1].sum())
    smallest: float | None = None
    if unseen or confounded or rows < unknowns:
        smallest = 0.0
    elif rows * unknowns <= _LARGEST_SVD:
        smallest = float(np.linalg.svd(incidence.toarray(), compute_uv=False)[-1])
    return {
        "unknowns": unknowns,
        "unseen": unseen,
        "confounded": confounded,
        "column_condition": not (unseen or confounded),
        "rank_condition": None if smallest is None else smallest > SINGULAR_FLOOR,
        "smallest_singular_value": smallest,
    }


def determined(network: Network, observed: Ints) -> Bools:
    """Return [link] whether conservation gives a link's flow from the `observed` links' flows.

    Flow is conserved except at zones. With all zones merged into one node, an unobserved link is
    free exactly if it lies on a cycle of unobserved links, in either direction.
    """
    node = np.arange(network.n_nodes)
    node[network.zone_nodes] = network.zone_nodes[0]
    free = np.setdiff1d(np.arange(network.n_links), observed)
    tails, heads = node[network.tail[free]].tolist(), node[network.head[free]].tolist()
    around: list[list[tuple[int, int]]] = [[] for _ in range(network.n_nodes)]
    for link, tail, head in zip(free.tolist(), tails, heads, strict=True):
        around[tail].append((head, link))
        around[head].append((tail, link))

    known = np.ones(network.n_links, np.bool_)
    known[free] = False
    depth, low = [-1] * network.n_nodes, [0] * network.n_nodes  # Bridges, by Tarjan's search.
    for root in range(network.n_nodes):
        stack = [(root, -1)] if depth[root] < 0 else []
        depth[root] = max(depth[root], 0)
        while stack:
            here, via = stack[-1]
            if not around[here]:
                stack.pop()
                if stack:
                    known[via] = low[here] == depth[here]
                    low[stack[-1][0]] = min(low[stack[-1][0]], low[here])
                continue
            there, link = around[here].pop()
            if depth[there] < 0:
                depth[there] = low[there] = len(stack)
                stack.append((there, link))
            elif link != via:
                low[here] = min(low[here], depth[there])
    return known


def worth_holding_out(network: Network, observed: Ints, candidates: Ints) -> tuple[Ints, bool]:
    """Return the candidates that conservation does not give away; if none, all of them and True."""
    free = candidates[~determined(network, observed)[candidates]]
    return (free, False) if free.size else (candidates, bool(candidates.size))
