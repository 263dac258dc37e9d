"""What a static model may record."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tabench.arrays import Floats, Ints
from tabench.errors import ModelError
from tabench.paths.origin_flows import OriginFlows
from tabench.road.network import Network


@dataclass(frozen=True, eq=False)
class LinkFlows:
    """Flows [link], in the network's order. A bare array means the same."""

    flows: ArrayLike


@dataclass(frozen=True, eq=False)
class PathFlows:
    """Routes and their flows: route r has the links `link[start[r]:start[r + 1]]`, in order."""

    start: Ints  # [route + 1]
    link: Ints
    flow: Floats  # [route]

    @classmethod
    def from_routes(cls, routes: Sequence[Sequence[int]], flows: ArrayLike) -> "PathFlows":
        """Take a list of link numbers for each route."""
        start = np.cumsum([0, *map(len, routes)])
        links = np.array([link for route in routes for link in route], np.int64)
        return cls(start, links, np.asarray(flows, np.float64))


@dataclass(frozen=True, eq=False)
class Solution:
    """An accepted output: the harness's own copy of the flows, and of their witness."""

    flows: Floats
    origins: OriginFlows | None = None
    fitted: bool = False  # Only the user's links were given; the scorer fits turn flows to them.

    def with_witness(self, network: Network, origins: OriginFlows) -> "Solution":
        """Return the flows with their proof, which also gives any turn flows that they lack."""
        if not self.fitted:
            return Solution(self.flows, origins)
        turns = origins.link_flows(network.n_links)[network.n_roads :]
        return Solution(np.append(self.flows[: network.n_roads], turns), origins)


def accept_flows(network: Network, output: object) -> Solution:
    """Copy a model's output, or raise `ModelError` if it has the wrong type or shape."""
    if isinstance(output, Solution):
        witness = None if output.origins is None else accept_witness(network, output.origins)
        copy = accept_flows(network, output.flows)
        copy = Solution(
            copy.flows, fitted=(copy.fitted or output.fitted) and bool(network.junctions)
        )
        return copy if witness is None else copy.with_witness(network, witness)
    if isinstance(output, OriginFlows | PathFlows):
        origins = accept_witness(network, output)
        return Solution(origins.link_flows(network.n_links), origins)
    flows = _numbers(output.flows if isinstance(output, LinkFlows) else output, "flows")
    if network.junctions is not None and flows.shape == (network.n_roads,):
        return Solution(np.pad(flows, (0, network.n_links - flows.size)), fitted=True)
    if flows.shape != (network.n_links,):
        turns = f", or ({network.n_links},) with the turns" if network.junctions else ""
        raise ModelError(
            f"its flows have shape {flows.shape}, expected ({network.n_roads},){turns}."
        )
    return Solution(flows)


def accept_witness(network: Network, witness: object) -> OriginFlows:
    """Copy per-origin or path flows, with every index checked, since kernels check none."""
    if not isinstance(witness, OriginFlows | PathFlows):
        raise ModelError(
            f"its witness is a {type(witness).__name__}, not OriginFlows or PathFlows."
        )
    start, link = np.asarray(witness.start), np.asarray(witness.link)
    copy = not (isinstance(witness, OriginFlows) and witness.handed_over)
    flow = _numbers(witness.flow, "witness flows", copy=copy)
    by_origin = isinstance(witness, OriginFlows)
    rows, entries = (network.n_zones, link.size) if by_origin else (flow.size, flow.size)
    if (start.shape, link.ndim, flow.shape) != ((rows + 1,), 1, (entries,)):
        raise ModelError(
            f"its witness has the shapes {start.shape}, {link.shape} and {flow.shape}, "
            f"expected ({rows + 1},), ({link.size},) and ({entries},)."
        )
    if start.dtype.kind not in "iu" or (link.size and link.dtype.kind not in "iu"):
        raise ModelError("its witness must have integers in `start` and `link`.")
    start = start.astype(np.int64)
    if start[0] != 0 or start[-1] != link.size or (np.diff(start) < 0).any():
        raise ModelError(f"its witness's `start` must rise from 0 to {link.size}.")
    if link.size and not 0 <= link.min() <= link.max() < network.n_links:
        raise ModelError(f"its witness names links outside 0 to {network.n_links - 1}.")
    link = link.astype(np.int32, order="C", copy=copy)
    return OriginFlows(start, link, flow) if by_origin else _by_origin(network, start, link, flow)


def _by_origin(network: Network, start: Ints, link: Ints, flow: Floats) -> OriginFlows:
    """Add up routes by the zone at which they start."""
    from scipy.sparse import csr_array

    if (np.diff(start) == 0).any():
        raise ModelError("one of its routes has no links.")
    zone_at = np.full(network.n_nodes, -1)
    zone_at[network.zone_nodes] = np.arange(network.n_zones)
    origin = zone_at[network.tail[link[start[:-1]]]]
    if (origin < 0).any():
        raise ModelError(f"its route {int(origin.argmin())} does not start at a zone.")
    joined = network.head.astype(np.int32)[link[:-1]] == network.tail.astype(np.int32)[link[1:]]
    joined[start[1:-1] - 1] = True
    if not joined.all():
        route = int(np.searchsorted(start, joined.argmin(), side="right")) - 1
        raise ModelError(f"the links of its route {route} do not join.")
    routes = csr_array((np.ones(link.size), link, start), (flow.size, network.n_links))
    owners = csr_array((flow, (origin, np.arange(flow.size))), (network.n_zones, flow.size))
    sums = csr_array(owners @ routes)
    return OriginFlows(sums.indptr.astype(np.int64), sums.indices.astype(np.int32), sums.data)


def _numbers(values: object, name: str, *, copy: bool = True) -> Floats:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"its {name} are not an array of numbers: {error}") from error
    if array.dtype.kind not in "fiu":
        raise ModelError(f"its {name} are not an array of numbers, but {type(values).__name__}.")
    return np.array(array, np.float64, order="C", copy=copy or None)
