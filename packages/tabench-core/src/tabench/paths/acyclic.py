"""One origin's flows without their cycles, in the order in which its travellers meet the links."""

from typing import NamedTuple

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.compiled.kernel import bare_kernel
from tabench.paths.origin_flows import OriginFlows
from tabench.road.network import Network

_NEW, _OPEN, _DONE = range(3)
_END, _UNLISTED = -1, -2


class SortedOrigin(NamedTuple):
    """The network's ends, what `sort_origin` leaves for its caller, and its scratch space."""

    tail: Ints  # [link] -> node
    head: Ints  # [link] -> node
    link: Ints  # The used links. Those into a node stand together, before any link out of it.
    flow: Floats  # [link] 0 where unused.
    inflow: Floats  # [node] 0 at the root.
    first_in: Ints  # [node] -> link: the start of a list of the links into the node.
    next_in: Ints  # [link] -> link
    cursor: Ints  # [node] -> the link along which the search left the node, backwards.
    state: Ints  # [node]
    stack: Ints  # [depth] -> node


def empty_origin(network: Network) -> SortedOrigin:
    """Return the arrays that `sort_origin` fills."""
    link, next_in = np.empty((2, network.n_links), np.int32)
    first_in, cursor, state, stack = np.empty((4, network.n_nodes), np.int32)
    tail, head = network.tail.astype(np.uint32), network.head.astype(np.uint32)
    flow, inflow = np.empty(network.n_links), np.empty(network.n_nodes)
    return SortedOrigin(tail, head, link, flow, inflow, first_in, next_in, cursor, state, stack)


def acyclic(network: Network, origins: OriginFlows) -> OriginFlows:
    """Return checked per-origin flows without cycles, and without flow that no route leads to.

    Each origin's links appear once, with positive flow, in the order of `SortedOrigin.link`.
    """
    out, start = empty_origin(network), np.zeros(network.n_zones + 1, np.int64)
    link, flow = np.empty(origins.link.size, np.int32), np.empty(origins.link.size)
    for zone, root in enumerate(network.zone_nodes.tolist()):
        given = slice(origins.start[zone], origins.start[zone + 1])
        used = out.link[: sort_origin(root, origins.link[given], origins.flow[given], out)]
        start[zone + 1] = start[zone] + used.size
        link[start[zone] : start[zone + 1]] = used
        flow[start[zone] : start[zone + 1]] = out.flow[used]
    return OriginFlows(start, link[: start[-1]], flow[: start[-1]])


@bare_kernel
def sort_origin(root: int, links: Ints, flows: Floats, out: SortedOrigin) -> int:
    """Search backwards, depth first, cancelling each cycle met. Return the number of used links."""
    for link in range(out.flow.size):
        out.flow[link], out.next_in[link] = 0.0, _UNLISTED
    for node in range(out.state.size):
        out.first_in[node] = out.cursor[node] = _END
        out.state[node], out.inflow[node] = _NEW, 0.0
    for entry in range(links.size):
        link = links[entry]
        out.flow[link] += flows[entry]
        if out.next_in[link] == _UNLISTED:
            node = out.head[link]
            out.next_in[link] = out.first_in[node]
            out.first_in[node] = out.cursor[node] = link

    count = 0
    for entry in range(links.size):
        out.stack[0] = out.head[links[entry]]
        depth = 0 if out.state[out.stack[0]] == _NEW else -1
        while depth >= 0:
            node = out.stack[depth]
            out.state[node], link = _OPEN, out.cursor[node]
            while link != _END and (out.flow[link] <= 0 or out.state[out.tail[link]] == _DONE):
                link = out.next_in[link]
            out.cursor[node] = link
            if link == _END:
                out.state[node], link = _DONE, out.first_in[node]
                depth -= 1
                while link != _END:
                    tail = out.tail[link]
                    if out.flow[link] > 0 and (out.inflow[tail] > 0 or tail == root):
                        out.inflow[node] += out.flow[link]
                        out.link[count] = link
                        count += 1
                    else:
                        out.flow[link] = 0.0
                    link = out.next_in[link]
            elif out.state[out.tail[link]] == _NEW:
                depth += 1
                out.stack[depth] = out.tail[link]
            else:
                depth = _cancel(out, depth)
    return count


@bare_kernel
def _cancel(out: SortedOrigin, depth: int) -> int:
    """Empty a link of the cycle that the top of the stack closes. Return that link's depth."""
    closing = out.cursor[out.stack[depth]]
    first, emptied, least = depth, depth, out.flow[closing]
    while out.stack[first] != out.tail[closing]:
        first -= 1
        if out.flow[out.cursor[out.stack[first]]] <= least:
            emptied, least = first, out.flow[out.cursor[out.stack[first]]]
    for place in range(first, depth + 1):
        out.flow[out.cursor[out.stack[place]]] -= least
        if place > emptied:
            out.state[out.stack[place]] = _NEW
    return emptied
