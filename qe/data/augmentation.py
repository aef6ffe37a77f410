"""Changes to training rows: one scale for all pairs, and gross errors that raters seldom see."""

import itertools
import math
import random
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qe.data import rewrites
from qe.data.columns import parse_number
from qe.data.segments import Segment
from qe.errors import InputError


def rescale(segments: Sequence[Segment], column: str) -> list[Segment]:
    """Map each pair's scores linearly onto another column's scale, within that column's range.

    MLQE-PE's `z_mean` is the cleaner label, but it is centred within each pair. Mapped onto
    `raw_score`, it runs from 0 to 100 and compares across pairs.
    """
    pairs: dict[str | None, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for segment in segments:
        if segment.score is not None:
            scores, targets = pairs[segment.pair]
            scores.append(segment.score)
            targets.append(_number(segment, column))
    try:
        lines = {pair: statistics.linear_regression(*values) for pair, values in pairs.items()}
        low = min(min(targets) for _, targets in pairs.values())
        high = max(max(targets) for _, targets in pairs.values())
    except ValueError:
        raise InputError("--data.rescale needs scores that vary in each language pair.") from None

    def mapped(segment: Segment) -> Segment:
        if segment.score is None:
            return segment
        slope, intercept = lines[segment.pair]
        return replace(segment, score=min(high, max(low, slope * segment.score + intercept)))

    return [mapped(segment) for segment in segments]


def on_scale(segment: Segment, column: str) -> float | None:
    """What a model that learnt rescaled scores should give for a row: that column's value."""
    return None if segment.score is None else _number(segment, column)


def _number(segment: Segment, column: str) -> float:
    return parse_number(segment.extras.get(column), f"{segment.origin}: {column}")


class Kind(NamedTuple):
    rewrite: rewrites.Rewrite
    weight: float
    """Its share of the new rows, relative to the other kinds'. Subtle ones need more."""
    kept: float | None
    """The share of its score, above the worst, that the row keeps. None makes it excellent."""


KINDS = (
    Kind(rewrites.copied_source, 0.7, 0.0),
    Kind(rewrites.another_sentence, 0.7, 0.0),
    Kind(rewrites.wrong_language, 0.4, 0.0),
    Kind(rewrites.half_missing, 2, 0.45),
    Kind(rewrites.sentence_added, 0.8, 0.5),
    Kind(rewrites.phrase_looping, 1, 0.45),
    Kind(rewrites.number_changed, 3.5, 0.5),
    Kind(rewrites.name_changed, 4, 0.55),
    Kind(rewrites.number_reworded, 3.5, 1.0),
    Kind(rewrites.other_punctuation, 1, 1.0),
    Kind(rewrites.post_edit, 3, None),
    Kind(rewrites.turned_round, 1, None),
    Kind(rewrites.copied_name, 0.4, None),
    Kind(rewrites.copied_code, 0.4, None),
)


def rewritten(segments: Sequence[Segment], share: float) -> list[Segment]:
    """New rows, made from the better half of each pair's: ruined, or harmlessly reworded.

    They are the same in every run, so that their encoder states stay cached.
    """
    scores = [segment.score for segment in segments if segment.score is not None]
    worst, excellent = (
        min(scores, default=None),
        float(np.quantile(scores, 0.85)) if scores else None,
    )
    pairs = defaultdict(list)
    for segment in sorted(segments, key=_quality, reverse=True):
        pairs[segment.pair].append(segment)
    good = [row for rows in pairs.values() for row in rows[: math.ceil(len(rows) / 2)]]
    rng = random.Random(0)
    turned = [rewrites.turned_round(row, good, rng) for row in rng.sample(good, len(good) // 8)]
    good += [replace(row, score=excellent) for row in turned if row]
    good += [
        replace(other, score=row.score)
        for row in good * 2
        if (other := rewrites.recounted(row, good, rng))
    ]
    new: list[Segment] = []
    for rewrite, weight, kept in KINDS:
        rng = random.Random(rewrite.__name__)
        wanted = round(share * len(segments) * weight / sum(kind.weight for kind in KINDS))
        made = ((row, rewrite(row, good, rng)) for row in rng.sample(good, len(good)))
        for row, changed in itertools.islice(((a, b) for a, b in made if b), wanted):
            score = None
            if row.score is not None and worst is not None and excellent is not None:
                score = max(row.score, excellent)
                score = score if kept is None else worst + kept * (row.score - worst)
            new.append(replace(changed, score=score))
    return new


def _quality(segment: Segment) -> tuple[float, float]:
    return -math.inf if segment.score is None else segment.score, -(segment.hter or 0.0)
