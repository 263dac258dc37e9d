"""The first bushes: shortest-path trees, or the links of a warm start with trees for the rest."""

from tabench import Batches, Floats, Forest, Graph, Ints, bare_kernel
from tabench.simd import LANES

from tabench_bush.bushes import Bushes, Draft, append_sorted


@bare_kernel
def _reach(g: Graph, root: int, given: Floats, reached: Ints, stack: Ints) -> None:
    """Mark the vertices that routes can leave, along links with a given flow."""
    for vertex in range(reached.size):
        reached[vertex] = vertex == root
    stack[0], depth = root, 1
    while depth:
        depth -= 1
        vertex = stack[depth]
        for k in range(g.out_first[vertex], g.out_first[vertex + 1]):
            link = g.out_link[k]
            head = g.head[link]
            if given[link] > 0.0 and head >= g.n_ends and not reached[head]:
                reached[head], stack[depth] = True, head
                depth += 1


@bare_kernel
def _draft(g: Graph, forest: Forest, lane: int, given: Floats, d: Draft) -> int:
    """Enter each vertex by its links with given flow, or else by the tree. Count the vertices."""
    _reach(g, forest.root[lane], given, d.placed, d.stack)
    count = size = 0
    for vertex in range(d.first.size):
        first, tree_link = size, -1
        for k in range(g.in_first[vertex], g.in_first[vertex + 1]):
            link = g.in_link[k]
            if forest.on_tree[link] >> lane & 1:
                tree_link = link
            if given[link] > 0.0 and d.placed[g.tail[link]]:
                d.link[size], d.flow[size] = link, given[link]
                size += 1
        if tree_link < 0:
            continue
        if size == first:
            d.link[size], d.flow[size] = tree_link, 1.0
            size += 1
        d.first[vertex], d.end[vertex], d.extra[vertex] = first, size, -1
        d.vertices[count] = vertex
        count += 1
    return count


@bare_kernel
def _load(g: Graph, out: Bushes, lane: int, mass: Floats) -> None:
    """Carry `mass` [vertex] back to the root, split in proportion to the flows of the entries."""
    start, end = out.start[lane], out.start[lane + 1]
    while end > start:
        vertex, first, weight = g.head[out.link[end - 1]], end, 0.0
        while first > start and g.head[out.link[first - 1]] == vertex:
            first -= 1
            weight += out.flow[first]
        for entry in range(first, end):
            out.flow[entry] = out.flow[entry] / weight * mass[vertex]
            mass[g.tail[out.link[entry]]] += out.flow[entry]
        end = first


@bare_kernel
def plant(
    g: Graph,
    forest: Forest,
    batches: Batches,
    batch: int,
    warm: tuple[Ints, Ints, Floats],
    d: Draft,
    given: Floats,
    mass: Floats,
    out: Bushes,
) -> None:
    """Fill `out` with a batch's bushes. `warm` holds the arrays of acyclic `OriginFlows`.

    They give only proportions, so that their rounding errors are not inherited. `given` [link] and
    `mass` [vertex] are scratch; the first comes in as zeros.
    """
    start, links, flows = warm
    for lane in range(LANES):
        zone, size = batches.zone[batch, lane], out.start[lane]
        out.start[lane + 1] = size
        if zone < 0:
            continue
        for entry in range(start[zone], start[zone + 1]):
            given[links[entry]] += flows[entry]
        count = _draft(g, forest, lane, given, d)
        for entry in range(start[zone], start[zone + 1]):
            given[links[entry]] = 0.0
        out.start[lane + 1] = append_sorted(g, d, count, forest.root[lane], out, size)
        for vertex in range(mass.size):
            mass[vertex] = 0.0
        for row in range(batches.first[batch], batches.first[batch + 1]):
            mass[batches.target[row]] = batches.trips[row, lane]
        _load(g, out, lane, mass)
