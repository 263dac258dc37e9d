"""Flows on a network's internal links, when only those on the user's links are known.

At each junction, and in each zone with several nodes, the vehicles that arrive must be matched to
those that leave by permitted turns. That is a small transportation problem.
"""

import numpy as np

from tabench.arrays import Floats, Ints
from tabench.compiled.kernel import kernel
from tabench.static.audit import BALANCE, LinkAudit


class TurnFit:
    """Fits turn flows to the link flows of one scenario."""

    def __init__(self, audit: LinkAudit) -> None:
        self._audit, network = audit, audit.scenario.network
        assert network.junctions is not None
        self._own = own = network.n_roads
        owner, zone = network.junctions.node, network.junctions.zone[network.junctions.node]
        self._place = np.where(zone < 0, owner, network.zone_nodes[zone])  # [node] -> user's node
        self._inside = np.isin(self._place, self._place[network.junctions.through.size :])
        self._order = own + np.argsort(self._place[network.tail[own:]], kind="stable")
        places = self._place[network.tail[self._order]]
        self._start = np.flatnonzero(np.diff(places, prepend=-1, append=-1))
        self._costs = audit.scenario.link_cost(np.zeros(network.n_links))[self._order]

    def fitted(self, flows: Floats, *, dearest: bool = False) -> Floats:
        """Return flows [link] in which as many vehicles as can turn do, at the least cost."""
        network, fit = self._audit.scenario.network, flows.copy()
        fit[self._own :] = 0.0
        if np.isfinite(fit).all() and self._order.size:
            ends = (network.tail[self._order], network.head[self._order])
            costs = (-1.0 if dearest else 1.0) * self._costs
            fit[self._order] = _match(self._start, *ends, costs, *self._at_nodes(fit))
        return fit

    def fault(self, flows: Floats, slack: Floats) -> str | None:
        """Say where fitted flows leave vehicles over, beyond the `slack` [link] of the user's."""
        scenario, own = self._audit.scenario, self._own
        network, turning = scenario.network, flows[own:]
        arriving, leaving = self._at_nodes(flows)
        stuck = arriving - np.bincount(network.tail[own:], turning, network.n_nodes)
        unfed = leaving - np.bincount(network.head[own:], turning, network.n_nodes)
        over, short = (np.bincount(self._place, left * self._inside) for left in (stuck, unfed))
        tolerance = BALANCE * scenario.demand.interzonal_total + sum(
            np.bincount(self._place[ends[:own]], slack[:own], over.size)
            for ends in (network.tail, network.head)
        )
        excess = np.maximum(over, short) - tolerance
        if excess[place := int(excess.argmax())] <= 0:
            return None
        assert network.junctions is not None
        zone, here = network.junctions.zone[place], self._place == place
        name = f"node {network.node_ids[place]}" if zone < 0 else f"zone {network.zone_ids[zone]}"
        if (imbalance := abs(over[place] - short[place])) > 0.5 * max(over[place], short[place]):
            return f"{name} is unbalanced by {imbalance:.6g} vehicles."
        if not network.junctions.ruled[network.junctions.node[here]].any():
            return f"at the nodes of {name}, {over[place]:.6g} vehicles do not match its trips."
        link = int((stuck * here)[network.head[:own]].argmax())
        most = f", as from {network.link_name(link)}" if here[network.head[link]] else ""
        return f"at {name}, {over[place]:.6g} vehicles would need a banned turn{most}."

    def _at_nodes(self, flows: Floats) -> tuple[Floats, Floats]:
        """Return [node] the vehicles that arrive or start there, and those that leave or end."""
        audit, network = self._audit, self._audit.scenario.network
        own, usable = slice(self._own), np.maximum(flows[: self._own], 0.0)
        return (
            audit.starting + np.bincount(network.head[own], usable, network.n_nodes),
            audit.ending + np.bincount(network.tail[own], usable, network.n_nodes),
        )


@kernel
def _match(start: Ints, tail: Ints, head: Ints, cost: Floats, left: Floats, room: Floats) -> Floats:
    """Send `left` [node] to `room` [node] by successive shortest paths; return the flow [arc].

    The arcs of junction j are `start[j]:start[j + 1]`. Row 0 of the labels is for a node as a
    source, and row 1 as a sink.
    """
    flow = np.zeros(tail.size)
    label, via = np.empty((2, left.size)), np.empty((2, left.size), np.int64)
    for junction in range(start.size - 1):
        first, stop = start[junction], start[junction + 1]
        noise = 0.0
        for arc in range(first, stop):
            noise = max(noise, 1e-12 * abs(cost[arc]))
        moved = True
        while moved:
            for arc in range(first, stop):
                label[0, tail[arc]], via[0, tail[arc]] = 0.0 if left[tail[arc]] > 0 else np.inf, -1
                label[1, head[arc]] = np.inf
            changed = True
            while changed:  # Bellman-Ford, forwards on any arc and backwards on a used one.
                changed = False
                for arc in range(first, stop):
                    a, b = tail[arc], head[arc]
                    if label[0, a] + cost[arc] < label[1, b] - noise:
                        label[1, b], via[1, b], changed = label[0, a] + cost[arc], arc, True
                    if flow[arc] > 0 and label[1, b] - cost[arc] < label[0, a] - 2 * noise:
                        label[0, a], via[0, a], changed = label[1, b] - cost[arc], arc, True
            nearest, moved = np.inf, False
            for arc in range(first, stop):
                if room[head[arc]] > 0:
                    nearest = min(nearest, label[1, head[arc]])
            for arc in range(first, stop):
                if label[1, head[arc]] == nearest < np.inf and via[1, head[arc]] == arc:
                    moved |= _augment(arc, tail, head, via, flow, left, room)
    return flow


@kernel
def _augment(
    last: int, tail: Ints, head: Ints, via: Ints, flow: Floats, left: Floats, room: Floats
) -> bool:
    """Send as much as fits along the path that ends with the arc `last`."""
    amount, arc = room[head[last]], last
    while via[0, tail[arc]] >= 0:
        back = via[0, tail[arc]]
        amount = min(amount, flow[back])
        arc = via[1, head[back]]
    amount = min(amount, left[tail[arc]])
    if not amount > 0:
        return False
    left[tail[arc]] -= amount
    room[head[last]] -= amount
    flow[last] += amount
    while via[0, tail[last]] >= 0:
        back = via[0, tail[last]]
        last = via[1, head[back]]
        flow[back] -= amount
        flow[last] += amount
    return True
