"""Fitting a model's probabilities, thresholds and intervals to its validation rows."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from qe.data.segments import TAG_OUTPUTS, Segment
from qe.evaluation.thresholds import best_threshold
from qe.inference.calibration import Calibration
from qe.inference.intervals import Intervals
from qe.inference.predictions import Prediction

_MIN_TAGS = 50  # Of each of OK and BAD.


def calibrated(
    calibration: Calibration,
    segments: Sequence[Segment],
    predictions: Sequence[Prediction],
    scores: Sequence[float | None],
) -> Calibration:
    """`scores` are the gold ones, on the model's scale. Tags with few labels stay as they are."""
    for name in (name for name in TAG_OUTPUTS if name in predictions[0].values):
        raw = [prediction.values[name] for prediction in predictions]
        if line := _platt_line([segment.tags_of(name) for segment in segments], raw):
            calibration = replace(calibration, odds={**calibration.odds, name: line})
        p_bad = [calibration.p_bad(name, values) for values in raw]
        threshold = best_threshold(name, segments, p_bad) or calibration.thresholds.get(name, 0.5)
        calibration = replace(calibration, thresholds={**calibration.thresholds, name: threshold})
    rows = [
        (prediction.values["vector"], score - prediction.values["score"][0])
        for prediction, score in zip(predictions, scores, strict=True)
        if score is not None and {"vector", "score"} <= prediction.values.keys()
    ]
    intervals = Intervals.fit(*map(np.array, zip(*rows, strict=True))) if rows else None
    return replace(calibration, intervals=intervals)


def _platt_line(
    tags: Sequence[Sequence[bool] | None], p_bad: Sequence[Sequence[float]]
) -> tuple[float, float] | None:
    gold = np.fromiter(itertools.chain.from_iterable(row or () for row in tags), bool)
    if min(gold.sum(), (~gold).sum()) < _MIN_TAGS:
        return None
    raw = np.concatenate([values for row, values in zip(tags, p_bad, strict=True) if row])
    fitted = LogisticRegression().fit(logit(raw.clip(1e-6, 1 - 1e-6))[:, None], gold)
    slope, bias = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    return (slope, bias) if slope > 0 else None
