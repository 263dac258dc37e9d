"""Random streams that are addressed, so that results do not depend on the order of runs."""

from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from tabench.hashing import content_hash

Purpose = Literal["model", "observation", "evaluation", "bootstrap"]


@dataclass(frozen=True)
class RngBundle:
    """The Philox streams of one purpose in one macroreplication.

    It holds a one-way hash of the root seed, so other purposes' streams do not follow from it.
    """

    key: str = field(repr=False)

    @classmethod
    def from_seed(cls, seed: int = 0, macrorep: int = 0, purpose: Purpose = "model") -> Self:
        """Derive the bundle that the harness uses for this seed, macroreplication and purpose."""
        return cls(content_hash("streams/1", [purpose, seed, macrorep]))

    def child(self, name: str) -> Self:
        """Return an independent bundle, from which this one does not follow."""
        return type(self)(content_hash("streams/1/child", [self.key, name]))

    def stream(self, source: int | str = 0, replication: int = 0) -> np.random.Generator:
        """Return the stream at this address, from its start."""
        key = content_hash("streams/1/stream", [self.key, source, replication])
        return np.random.Generator(np.random.Philox(key=int(key[:32], 16)))

    def integer_seed(self, source: int | str = 0, replication: int = 0) -> int:
        """Return a positive 31-bit seed for an engine with its own generator."""
        return int(self.stream(source, replication).integers(1, 2**31))
