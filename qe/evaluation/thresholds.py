"""Choosing the probability from which a word or gap is tagged BAD."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from qe.data.segments import Segment
from qe.evaluation.metrics import tag_metrics

CANDIDATES = np.arange(1, 200) / 200


def best_threshold(
    output: str, segments: Sequence[Segment], p_bad: Sequence[Sequence[float]]
) -> float | None:
    """The threshold with the best mean MCC over language pairs; None if the tags don't vary.

    Of equally good ones, it is the middle one.
    """
    pairs: dict[str | None, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for segment, probabilities in zip(segments, p_bad, strict=True):
        for tag, probability in zip(segment.tags_of(output) or (), probabilities, strict=False):
            pairs[segment.pair][tag].append(probability)
    if not any(ok and bad for ok, bad in pairs.values()):
        return None
    total = np.zeros(len(CANDIDATES))
    for ok, bad in pairs.values():
        true_ok, false_ok = (np.searchsorted(np.sort(values), CANDIDATES) for values in (ok, bad))
        counts = np.stack([true_ok, len(ok) - true_ok, false_ok, len(bad) - false_ok], axis=1)
        total += tag_metrics(counts.astype(float))["mcc"]
    best = CANDIDATES[total == total.max()]
    return float(best[len(best) // 2])
