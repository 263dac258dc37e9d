"""How bushes are stored, and how a draft becomes one.

A bush is an acyclic set of links by which one origin reaches every vertex that it can reach. It is
stored as a list of *entries*, each a link with the origin's flow on it. The entries into one vertex
are adjacent, and come after all the entries into their tails.
"""

from typing import NamedTuple

import numpy as np
from tabench import Floats, Graph, Ints, bare_kernel
from tabench.simd import LANES


class Bushes(NamedTuple):
    """The bushes of one batch of origins."""

    start: Ints  # [lane + 1] -> entry
    link: Ints  # [entry]
    flow: Floats  # [entry]

    def trimmed(self) -> "Bushes":
        """Return a copy without the spare room."""
        size = self.start[-1]
        return Bushes(self.start.copy(), self.link[:size].copy(), self.flow[:size].copy())


class Draft(NamedTuple):
    """One bush whose vertices are not yet in order. All origins share one."""

    vertices: Ints  # All but the root. The nearer to a topological order, the less there is to do.
    first: Ints  # [vertex] The entries into v are first[v]:end[v].
    end: Ints  # [vertex]
    link: Ints  # [entry]
    flow: Floats  # [entry]
    extra: Ints  # [vertex] One more link into it, without flow, or -1.
    placed: Ints  # [vertex] Scratch.
    stack: Ints  # Scratch.


def empty_bushes(n_links: int) -> Bushes:
    """Return room for any batch. Memory is taken only as it is filled."""
    room = LANES * n_links
    return Bushes(np.zeros(LANES + 1, np.int64), np.empty(room, np.uint32), np.empty(room))


def empty_draft(n_vertices: int, n_links: int) -> Draft:
    """Return room for any bush."""
    vertices, first, end, stack = np.zeros((4, n_vertices), np.uint32)
    extra, placed = np.zeros(n_vertices, np.int32), np.zeros(n_vertices, np.uint8)
    link, flow = np.empty(n_links, np.uint32), np.empty(n_links)
    return Draft(vertices, first, end, link, flow, extra, placed, stack)


@bare_kernel
def append_sorted(g: Graph, d: Draft, count: int, root: int, out: Bushes, size: int) -> int:
    """Write an acyclic draft of `count` vertices from entry `size` on, and return the new size."""
    for vertex in range(d.placed.size):
        d.placed[vertex] = vertex == root
    for k in range(count):
        vertex, depth = d.vertices[k], 0
        while not d.placed[vertex]:
            extra, before = d.extra[vertex], vertex  # `before` is a tail that is not yet placed.
            if extra >= 0 and not d.placed[g.tail[extra]]:
                before = g.tail[extra]
            written = size
            for entry in range(d.first[vertex], d.end[vertex]):
                link = d.link[entry]
                out.link[written], out.flow[written] = link, d.flow[entry]
                written += 1
                if not d.placed[g.tail[link]]:
                    before = g.tail[link]
            if before != vertex:
                d.stack[depth], vertex = vertex, before
                depth += 1
                continue
            if extra >= 0:
                out.link[written], out.flow[written] = extra, 0.0
                written += 1
            size, d.placed[vertex] = written, True
            if depth:
                depth -= 1
                vertex = d.stack[depth]
    return size


@bare_kernel
def add_up(bushes: Bushes, flows: Floats) -> None:
    """Add the bushes' flows to `flows` [link]."""
    for entry in range(bushes.link.size):
        flows[bushes.link[entry]] += bushes.flow[entry]
