"""Confidence intervals and paired tests, by resampling rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qe.evaluation.metrics import Array

CONFIDENCE = 0.95
BOOTSTRAP_ROWS = 20_000
"""The most rows that are resampled. Beyond that, spread falls with the square root of the rows."""
_CELLS_AT_ONCE = 2_000_000


def resampled_weights(rows: int, resamples: int, rng: np.random.Generator) -> Iterator[Array]:
    """How often each row is drawn in each resample, in chunks of shape (some resamples, rows)."""
    step = max(1, _CELLS_AT_ONCE // rows)
    for start in range(0, resamples, step):
        draws = rng.integers(rows, size=(min(step, resamples - start), rows))
        yield np.stack([np.bincount(draw, minlength=rows) for draw in draws]).astype(float)


def interval(samples: Array) -> tuple[float, float] | None:
    """The central 95% of a metric's resampled values, of those that are defined."""
    defined = samples[~np.isnan(samples)]
    if not len(defined):
        return None
    low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def p_value(differences: Array) -> float | None:
    """The two-sided p of no difference, from two systems' differences on the same resamples."""
    defined = differences[~np.isnan(differences)]
    if not len(defined):
        return None
    rarer = min((defined <= 0).sum(), (defined >= 0).sum())
    return min(1.0, 2 * (int(rarer) + 1) / (len(defined) + 1))


def paired_test(differences: Array) -> dict[str, Any]:
    """The interval, p and verdict of two systems' differences on the same resamples."""
    p = p_value(differences)
    significant = p is not None and p < 1 - CONFIDENCE
    return {"interval": interval(differences), "p": p, "significant": significant}
