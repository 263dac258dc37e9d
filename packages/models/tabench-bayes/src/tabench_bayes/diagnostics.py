"""How far chains can be trusted (Gelman et al., Bayesian Data Analysis, 3rd edition, ch. 11)."""

import numpy as np
from tabench import Floats


def diagnose(draws: Floats) -> tuple[Floats, Floats]:
    """Return the effective sample size and split R-hat [quantity] of [chain, sweep, quantity].

    R-hat is near 1 if the halves of all chains agree.
    """
    n = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :n], draws[:, -n:]])
    centres = halves.mean(axis=1, keepdims=True)
    power = (np.abs(np.fft.rfft(halves - centres, 2 * n, axis=1)) ** 2).mean(axis=0)
    covariance = np.fft.irfft(power, axis=0)[:n] / n  # [lag, quantity]
    within = np.maximum(covariance[0] * n / (n - 1), 1e-200)
    pooled = within * (n - 1) / n + centres[:, 0].var(axis=0, ddof=1)
    correlation = 1 - (within - covariance) / pooled
    # Geyer's initial monotone sequence: sums of two lags, while they are positive and fall.
    pairs = correlation[0 : n - 1 : 2] + correlation[1:n:2]
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum(axis=0) - 1
    return len(halves) * n / np.maximum(time, 1), np.sqrt(pooled / within)
