"""Random numbers that are the same on every platform and with every NumPy.

NumPy keeps the raw output of Philox fixed, but not what `Generator` makes of it. So this package
uses raw bits, and then only operations that IEEE 754 defines to the last bit: + - * / and sqrt.
Sums are of whole numbers, or taken in order by `cumsum`, and sorts are stable.
"""

import numpy as np
from tabench import Floats, Ints, RngBundle, content_hash


class Draws:
    """The streams of one generated scenario. Each name starts its own."""

    def __init__(self, *address: str | int) -> None:
        self._bundle = RngBundle(content_hash("synthetic/1", address))

    def uniform(self, name: str, size: int, replication: int = 0) -> Floats:
        """Return numbers in [0, 1)."""
        bits = self._bundle.stream(name, replication).bit_generator.random_raw(size)
        return (bits >> np.uint64(11)) * (1 / (1 << 53))

    def signed(self, name: str, size: int) -> Floats:
        """Return numbers in [-1, 1)."""
        return 2 * self.uniform(name, size) - 1

    def factors(self, name: str, size: int, spread: float) -> Floats:
        """Return numbers within `spread` of 1."""
        return 1 + spread * self.signed(name, size) if spread else np.ones(size)

    def order(self, name: str, size: int) -> Ints:
        """Return a permutation."""
        return np.argsort(self.uniform(name, size), kind="stable")

    def spread_out(self, name: str, places: Ints, count: int) -> Ints:
        """Choose rows of `places` [row, 2]: one from each equal stretch of a Z-order curve."""
        x, y = (places - places.min(axis=0)).T
        curve = np.zeros_like(x)
        for bit in range(int(max(x.max(), y.max())).bit_length()):
            curve |= (x >> bit & 1) << 2 * bit | (y >> bit & 1) << 2 * bit + 1
        bounds = np.arange(count + 1) * x.size // count
        picks = bounds[:-1] + (self.uniform(name, count) * np.diff(bounds)).astype(np.int64)
        return np.argsort(curve, kind="stable")[picks]
