"""Every metric's formula, once.

Rows carry weights of shape (resamples, rows): how often each row is drawn in each bootstrap
resample. A single row of ones gives the plain metric. An undefined metric is NaN.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
BINS = 10


def pearson(gold: Array, predicted: Array, weights: Array) -> Array:
    """Values are (rows,), or (resamples, rows) where they differ between resamples."""
    x, y = _standardised(gold), _standardised(predicted)
    mean_x, mean_y = _mean(x, weights), _mean(y, weights)
    variance_x = _mean(x * x, weights) - mean_x**2
    variance_y = _mean(y * y, weights) - mean_y**2
    varies = np.minimum(variance_x, variance_y) > 1e-12
    scale = np.sqrt(np.where(varies, variance_x * variance_y, np.nan))
    return ((_mean(x * y, weights) - mean_x * mean_y) / scale).clip(-1, 1)


def spearman(gold: Array, predicted: Array, weights: Array) -> Array:
    return pearson(_ranks(gold, weights), _ranks(predicted, weights), weights)


def mae(gold: Array, predicted: Array, weights: Array) -> Array:
    return _mean(np.abs(gold - predicted), weights)


def rmse(gold: Array, predicted: Array, weights: Array) -> Array:
    return np.sqrt(_mean((gold - predicted) ** 2, weights))


def tag_metrics(counts: Array) -> dict[str, Array]:
    """MCC and F1 from counts of true OK, false BAD, false OK and true BAD tags: (..., 4).

    As in WMT's scorers, 0/0 is 0.
    """
    true_ok, false_bad, false_ok, true_bad = np.moveaxis(counts, -1, 0)
    margins = (
        (true_bad + false_bad)
        * (true_bad + false_ok)
        * (true_ok + false_bad)
        * (true_ok + false_ok)
    )
    f1_bad = 2 * true_bad / np.maximum(2 * true_bad + false_bad + false_ok, 1)
    f1_ok = 2 * true_ok / np.maximum(2 * true_ok + false_bad + false_ok, 1)
    return {
        "mcc": (true_bad * true_ok - false_bad * false_ok) / np.sqrt(np.maximum(margins, 1)),
        "f1_bad": f1_bad,
        "f1_ok": f1_ok,
        "f1_mult": f1_bad * f1_ok,
    }


def calibration_error(sums: Array) -> Array:
    """Expected calibration error: how far `p_bad` is from the share of such words that are BAD.

    `sums` is (..., BINS + 1): for each tenth of the range of `p_bad`, the sum of `p_bad` less the
    number of BAD words; and then the number of words.
    """
    return np.abs(sums[..., :-1]).sum(-1) / np.maximum(sums[..., -1], 1)


def interval_metrics(rows: Array, weights: Array) -> dict[str, Array]:
    """From whether each row's interval holds the gold score, and its width: (rows, 2)"""
    return {"coverage": _mean(rows[:, 0], weights), "width": _mean(rows[:, 1], weights)}


def _mean(values: Array, weights: Array) -> Array:
    totals = weights.sum(-1)
    return np.vecdot(weights, values) / np.where(totals > 0, totals, np.nan)


def _standardised(values: Array) -> Array:
    """Centred and of size 1, so that sums of squares lose no precision on any scale."""
    centred = values - values[..., :1]
    centred = centred - centred.mean(-1, keepdims=True)
    return centred / (np.abs(centred).max() or 1.0)


def _ranks(values: Array, weights: Array) -> Array:
    """Each row's rank in each resample, with ties given their mean rank, less a constant."""
    order = np.argsort(values)
    is_first = np.diff(values[order], prepend=-np.inf) > 0
    drawn = np.add.reduceat(weights.take(order, axis=1), np.flatnonzero(is_first), axis=1)
    groups = np.empty(len(values), int)
    groups[order] = is_first.cumsum() - 1
    return (drawn.cumsum(1) - drawn / 2).take(groups, axis=1)
