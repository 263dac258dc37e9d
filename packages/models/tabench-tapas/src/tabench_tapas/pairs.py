"""The stored pairs of alternative segments. A pair belongs to every origin with flow on it."""

from typing import NamedTuple

import numpy as np
from tabench import Ints, bare_kernel, inline_kernel

_MIX = np.uint64(0x9E3779B97F4A7C15)


class Pairs(NamedTuple):
    """Segment s of pair p, number 2p + s, has the links `link[first[2p + s]:first[2p + s + 1]]`,
    from the merge node backwards."""

    size: Ints  # [1] The number of pairs.
    first: Ints  # [segment + 1]
    link: Ints
    donor: Ints  # [segment] -> the batch that last had flow to move off it
    idle: Ints  # [pair] Rounds since it last moved flow.
    key: Ints  # [pair] A hash of its links.
    table: Ints  # Open addressing: 1 + pair, or 0.


def empty_pairs(pairs: int, links: int) -> Pairs:
    """Return room for this many pairs, a power of two, and for their links."""
    return Pairs(
        size=np.zeros(1, np.int64),
        first=np.zeros(2 * pairs + 1, np.int64),
        link=np.empty(links, np.uint32),
        donor=np.zeros(2 * pairs, np.int32),
        idle=np.zeros(pairs, np.int32),
        key=np.zeros(pairs, np.uint64),
        table=np.zeros(2 * pairs, np.int32),
    )


def enlarged(old: Pairs) -> Pairs:
    """Return the same pairs with twice the room."""
    new = empty_pairs(2 * old.key.size, 2 * old.link.size)
    for source, target in zip(old[:-1], new[:-1], strict=True):
        target[: source.size] = source
    drop_idle(new, 2**30)
    return new


@inline_kernel
def span(pairs: Pairs, segment: int) -> slice:
    """Return where a segment's links are in `pairs.link`."""
    return slice(pairs.first[segment], pairs.first[segment + 1])


@inline_kernel
def has_room(pairs: Pairs, links: int) -> bool:
    """Say whether one more pair with this many links fits."""
    count = pairs.size[0]
    return count < pairs.key.size and pairs.first[2 * count] + links <= pairs.link.size


@inline_kernel
def _key(links: Ints) -> np.uint64:
    key = np.uint64(0)
    for link in links:
        mixed = np.uint64(link + 1) * _MIX
        key += (mixed ^ (mixed >> np.uint64(29))) * _MIX
    return key


@inline_kernel
def _place(pairs: Pairs, key: np.uint64) -> int:
    place: int = np.int64(key >> np.uint64(32)).item() & (pairs.table.size - 1)
    while pairs.table[place] and pairs.key[pairs.table[place] - 1] != key:
        place = (place + 1) & (pairs.table.size - 1)
    return place


@inline_kernel
def _put(pairs: Pairs, number: int, links: Ints) -> None:
    start = pairs.first[number]
    for k in range(links.size):
        pairs.link[start + k] = links[k]
    pairs.first[number + 1] = start + links.size


@inline_kernel
def remember(pairs: Pairs, dear: Ints, cheap: Ints, batch: int) -> None:
    """Store a pair unless it is known. A clash of keys only means that one is not stored."""
    key = _key(dear) + _key(cheap)
    place = _place(pairs, key)
    if not pairs.table[place]:
        pair = pairs.size[0]
        pairs.table[place] = pairs.size[0] = pair + 1
        pairs.key[pair], pairs.donor[2 * pair], pairs.donor[2 * pair + 1] = key, batch, batch
        _put(pairs, 2 * pair, dear)
        _put(pairs, 2 * pair + 1, cheap)
    pairs.idle[pairs.table[place] - 1] = 0


@bare_kernel
def drop_idle(pairs: Pairs, most: int) -> None:
    """Forget the pairs that have been idle for more than `most` rounds, and age the others."""
    for place in range(pairs.table.size):
        pairs.table[place] = 0
    kept, end = 0, 0
    for pair in range(pairs.size[0]):
        start, middle, end = end, pairs.first[2 * pair + 1], pairs.first[2 * pair + 2]
        if pairs.idle[pair] <= most:
            _put(pairs, 2 * kept, pairs.link[start:middle])
            _put(pairs, 2 * kept + 1, pairs.link[middle:end])
            pairs.key[kept], pairs.idle[kept] = pairs.key[pair], pairs.idle[pair] + 1
            pairs.donor[2 * kept] = pairs.donor[2 * pair]
            pairs.donor[2 * kept + 1] = pairs.donor[2 * pair + 1]
            kept += 1
            pairs.table[_place(pairs, pairs.key[kept - 1])] = kept
    pairs.size[0] = kept
