"""Changes to training rows: one scale for all pairs, and gross errors that raters seldom see."""

import random
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from qe.data.columns import parse_number
from qe.data.flags import same_text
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
            targets.append(parse_number(segment.extras.get(column), f"{segment.origin}: {column}"))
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


def ruined(segments: Sequence[Segment], share: float) -> list[Segment]:
    """New rows with the worst labels: prose left untranslated, or another row's translation.

    Names, citations and numbers are rightly copied, so only prose is. The rows are the same in
    every run, so that their encoder states stay cached.
    """
    rng = random.Random(0)
    worst = min((s.score for s in segments if s.score is not None), default=None)
    pairs = defaultdict(list)
    for segment in segments:
        pairs[segment.pair].append(segment)
    rows = []
    for segment in rng.sample(segments, round(share * len(segments))):
        other = rng.choice(pairs[segment.pair])
        if _is_prose(segment.source) and rng.random() < 0.5:
            row = Segment(segment.source, segment.source, pair=segment.pair)
        elif not same_text(other.source, segment.source):
            row = Segment(segment.source, other.translation, pair=segment.pair)
        else:
            continue
        tags = (True,) * len(row.words)
        rows.append(replace(row, score=worst, hter=1.0, tags=tags, tokens=row.words))
    return rows


def _is_prose(text: str) -> bool:
    words = text.split()
    ordinary = sum(word[0].isalpha() and not word[0].isupper() for word in words)
    return ordinary >= max(3, 0.7 * len(words))
