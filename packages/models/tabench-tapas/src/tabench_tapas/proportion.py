"""Giving every origin the same split between the segments of a pair (Bar-Gera 2010, section 6)."""

from tabench import Floats, Graph, Ints, bare_kernel, inline_kernel
from tabench.simd import load, minimum, select, splat, store, total, zero_rows

from tabench_tapas.origins import Origins, lanes_on, transfer
from tabench_tapas.pairs import Pairs, span


@inline_kernel
def _along(g: Graph, o: Origins, batch: int, links: Ints) -> Floats:
    """Return each origin's flow along a whole segment, by its approach proportions."""
    lanes = lanes_on(o, batch, links)
    if not lanes:
        return splat(0.0)
    flow = load(o.flow, o.row[batch, links[0]])
    for link in links[1:]:
        head, own = g.head[link], load(o.flow, o.row[batch, link])
        others = splat(0.0)
        merging = False
        for k in range(g.in_first[head], g.in_first[head + 1]):
            other = g.in_link[k]
            if other != link and o.used[batch, other] & lanes:
                others += load(o.flow, o.row[batch, other])
                merging = True
        if merging:
            flow = flow * (own / (own + others))
        flow = minimum(flow, own)  # Rounding must not ask a link for more than it has.
    return select(lanes, flow, 0.0)


def proportion(g: Graph, o: Origins, pairs: Pairs) -> float:
    """Visit each pair once, leaving link flows as they are. Return the flow that was misplaced."""
    return _proportion(g, o, pairs, zero_rows(2 * len(o.used)))


@bare_kernel
def _proportion(g: Graph, o: Origins, pairs: Pairs, along: Floats) -> float:
    residual = 0.0
    for pair in range(pairs.size[0]):
        first, second = pairs.link[span(pairs, 2 * pair)], pairs.link[span(pairs, 2 * pair + 1)]
        on_first = on_second = splat(0.0)
        for batch in range(len(o.used)):
            store(along, 2 * batch, _along(g, o, batch, first))
            on_first += load(along, 2 * batch)
        if not on_first > 0.0:
            continue
        for batch in range(len(o.used)):
            store(along, 2 * batch + 1, _along(g, o, batch, second))
            on_second += load(along, 2 * batch + 1)
        if not on_second > 0.0:
            continue
        pairs.idle[pair] = 0
        both = total(on_first) + total(on_second)
        share, rest = total(on_first) / both, total(on_second) / both
        for batch in range(len(o.used)):
            surplus = load(along, 2 * batch) * rest - load(along, 2 * batch + 1) * share
            out, back = (
                select(surplus > 0.0, surplus, 0.0),
                select(surplus < 0.0, 0.0 - surplus, 0.0),
            )
            if out > 0.0:
                transfer(o, batch, first, second, out)
            if back > 0.0:
                transfer(o, batch, second, first, back)
            residual += total(out + back)
    return residual
