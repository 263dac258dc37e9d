"""The percentile bootstrap over whole runs (Efron 1981). Problems are never resampled."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from tabench import Floats, Ints, RngBundle

from tabench_report.curves import order_index, quantile

CONFIDENCE = 0.95
FOR_SCALARS, FOR_BANDS = 10_000, 1_000  # Resamples.


def interval(replicates: ArrayLike, confidence: float = CONFIDENCE) -> tuple[Floats, Floats]:
    """Return the percentile interval along the last axis, by order statistics."""
    ordered = np.sort(np.asarray(replicates, float))
    low, high = (order_index((1 + sign * confidence) / 2, ordered.shape[-1]) for sign in (-1, 1))
    return ordered[..., low].copy(), ordered[..., high].copy()  # A view would keep every replicate.


class Bootstrap:
    """Draws from the reserved stream of a seed.

    Runs with the same macroreplication numbers are drawn together, whatever their model or
    problem. So whatever shares streams or data stays paired.
    """

    def __init__(self, seed: int = 0, resamples: int = FOR_SCALARS) -> None:
        self._streams = RngBundle.from_seed(seed, purpose="bootstrap")
        self._resamples = resamples
        self._drawn: dict[tuple[int, ...], tuple[Ints, Floats]] = {}

    def means(self, values: ArrayLike, macroreps: Sequence[int]) -> Floats:
        """Return means [..., resample] of values [..., run], infinite if a drawn value is."""
        values, counts = np.asarray(values, float), self._draw(macroreps)[1]
        censored = np.isinf(values)
        means = np.where(censored, 0.0, values) @ counts / len(macroreps)
        if censored.any():
            means[censored.astype(float) @ counts > 0] = math.inf
        return means

    def quantiles(self, values: ArrayLike, macroreps: Sequence[int], beta: float) -> Floats:
        """Return quantiles [resample] of values [run]."""
        return quantile(np.asarray(values, float)[self._draw(macroreps)[0]], beta)

    def _draw(self, macroreps: Sequence[int]) -> tuple[Ints, Floats]:
        """Return the drawn runs [resample, run], and how often each is drawn [run, resample]."""
        key, size = tuple(macroreps), len(macroreps)
        if key not in self._drawn:
            stream = self._streams.stream(",".join(map(str, key)))
            drawn = stream.integers(size, size=(self._resamples, size))
            cells = drawn * self._resamples + np.arange(self._resamples)[:, None]
            counts = np.bincount(cells.ravel(), minlength=drawn.size).reshape(size, -1)
            self._drawn[key] = drawn, counts.astype(float)
        return self._drawn[key]
