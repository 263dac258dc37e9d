"""Dial's two passes over each origin's efficient links: shares forwards, and volumes backwards."""

import math
from typing import NamedTuple

import numpy as np
from tabench import Floats, Graph, Ints, bare_kernel, kernel
from tabench.simd import LANES

from tabench_sue.efficient import Bushes

# While all weights are between these, whatever underflowed was under 1e-28 of its vertex's weight.
_LIGHTEST, _HEAVIEST = 1e-200, 1e80


class Prices(NamedTuple):
    """Link costs as the logit formula takes them."""

    disutility: Floats  # [link] theta * cost
    odds: Floats  # [link] exp(-disutility)


class Scratch(NamedTuple):
    """One thread's arrays."""

    share: Floats  # [entry] Of the volume at the link's head, the part that comes by the link.
    weight: Floats  # [vertex] The sum of the odds of all routes to it, or its logarithm.
    volume: Floats  # [vertex]
    change: Floats  # [vertex] The derivative of the volume.


@bare_kernel
def _prepare(graph: Graph, bushes: Bushes, lane: int, prices: Prices, scratch: Scratch) -> None:
    """Fill `share`, and put the lane's trips in `volume`."""
    links = bushes.link[bushes.first[lane] : bushes.first[lane + 1]]
    share, weight = scratch.share, scratch.weight
    for vertex in range(weight.size):
        weight[vertex] = scratch.volume[vertex] = 0.0
    for row in range(bushes.target.size):
        scratch.volume[bushes.target[row]] = bushes.trips[row, lane]
    weight[bushes.root[lane]] = 1.0
    for k in range(links.size):
        share[k] = weight[graph.tail[links[k]]] * prices.odds[links[k]]
        weight[graph.head[links[k]]] += share[k]
    for k in range(links.size):
        whole = weight[graph.head[links[k]]]
        if not _LIGHTEST < whole < _HEAVIEST:
            weight[bushes.root[lane]] = 0.0
            _shares_in_logs(graph, links, prices.disutility, share, weight)
            break
        share[k] /= whole


@bare_kernel
def _shares_in_logs(
    graph: Graph, links: Ints, disutility: Floats, share: Floats, log: Floats
) -> None:
    start = 0
    while start < links.size:
        head, end, best, whole = graph.head[links[start]], start, -np.inf, 0.0
        while end < links.size and graph.head[links[end]] == head:
            share[end] = log[graph.tail[links[end]]] - disutility[links[end]]
            best = max(best, share[end])
            end += 1
        for k in range(start, end):
            share[k] = math.exp(share[k] - best) if share[k] < best else 1.0
            whole += share[k]
        for k in range(start, end):
            share[k] /= whole
        log[head], start = best + math.log(whole) if whole > 1 else best, end


@bare_kernel
def spread(graph: Graph, bushes: Bushes, prices: Prices, scratch: Scratch, flows: Floats) -> None:
    """Add a batch's expected flows to `flows` [link]."""
    for lane in range(LANES):
        if bushes.root[lane] >= 0:
            _prepare(graph, bushes, lane, prices, scratch)
            links = bushes.link[bushes.first[lane] : bushes.first[lane + 1]]
            for k in range(links.size - 1, -1, -1):
                flow = scratch.share[k] * scratch.volume[graph.head[links[k]]]
                scratch.volume[graph.tail[links[k]]] += flow
                flows[links[k]] += flow


@bare_kernel
def differentiate(
    graph: Graph, bushes: Bushes, prices: Prices, scratch: Scratch, changes: Floats, rise: Floats
) -> None:
    """Add to `changes` [link] the derivative of the flows as disutilities move along `rise`."""
    share, volume, change = scratch.share, scratch.volume, scratch.change
    mean = scratch.weight  # [vertex] The mean rise of the routes to it.
    for lane in range(LANES):
        if bushes.root[lane] >= 0:
            _prepare(graph, bushes, lane, prices, scratch)
            links = bushes.link[bushes.first[lane] : bushes.first[lane + 1]]
            for vertex in range(mean.size):
                mean[vertex] = change[vertex] = 0.0
            for k in range(links.size):
                link = links[k]
                mean[graph.head[link]] += share[k] * (mean[graph.tail[link]] + rise[link])
            for k in range(links.size - 1, -1, -1):
                link = links[k]
                tail, head = graph.tail[link], graph.head[link]
                flow = share[k] * volume[head]
                moved = share[k] * change[head] + flow * (mean[head] - mean[tail] - rise[link])
                volume[tail] += flow
                change[tail] += moved
                changes[link] += moved


@kernel
def draw(
    graph: Graph,
    bushes: Bushes,
    prices: Prices,
    scratch: Scratch,
    flows: Floats,
    rng: np.random.Generator,
    size: float,
) -> None:
    """Add flows in which travellers of `size` trips each choose at random, by binomial splits."""
    share, volume = scratch.share, scratch.volume
    for lane in range(LANES):
        if bushes.root[lane] < 0:
            break
        _prepare(graph, bushes, lane, prices, scratch)
        links = bushes.link[bushes.first[lane] : bushes.first[lane + 1]]
        before = 0.0
        for k in range(links.size):  # Make each share conditional on no later link being taken.
            same = k > 0 and graph.head[links[k]] == graph.head[links[k - 1]]
            before = before + share[k] if same else share[k]
            share[k] = share[k] / before if before > 0 else 1.0
        for k in range(links.size - 1, -1, -1):
            head = graph.head[links[k]]
            flow = volume[head]
            if flow > 0 and share[k] < 1:
                whole = int(flow / size)
                rest = max(flow - whole * size, 0.0)  # Travels as one smaller traveller.
                flow = size * rng.binomial(whole, share[k]) if whole else 0.0
                flow = min(flow + (rest if rng.random() < share[k] else 0.0), volume[head])
            volume[head] -= flow
            volume[graph.tail[links[k]]] += flow
            flows[links[k]] += flow
