"""Gold labels beside one system's predictions, as the few numbers a row that metrics need."""

import itertools
import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from qe.data.segments import OUTPUTS, SENTENCE_OUTPUTS, Segment
from qe.data.words import word_texts
from qe.errors import InputError
from qe.evaluation.metrics import BINS, Array


@dataclass(frozen=True)
class Tally:
    pairs: list[str | None]
    """Each row's language pair."""
    systems: list[str | None]
    """Each row's translating system."""
    columns: dict[str, Array]
    """By output: gold and predicted values (rows, 2), or `tag_metrics` counts (rows, 4).

    A row without the gold label is NaN. Outputs with nothing to compare are left out.
    """
    confidence: dict[str, Array]
    """Likewise, for `score`: whether its interval holds the gold, and how wide it is (rows, 2).
    For `words`: the sums that `calibration_error` takes (rows, BINS + 1).
    """

    @classmethod
    def of(cls, gold: Iterable[Segment], predicted: Iterable[Segment], name: str = "") -> Self:
        """Match the rows by position. `predicted` holds the predictions as its labels."""
        pairs, systems = [], []
        values = {output: array("d") for output in OUTPUTS}
        confidence = {"score": array("d"), "words": array("d")}
        offered: set[str] = set()
        lacking: dict[str, str] = {}
        for ours, theirs in zip(gold, predicted, strict=True):
            pairs.append(ours.pair)
            systems.append(ours.system)
            for output, column in values.items():
                column.extend(_numbers(ours, theirs, output))
                if theirs.has_label(output):
                    offered.add(output)
                elif ours.has_label(output) and (
                    output in SENTENCE_OUTPUTS or ours.tags_of(output)
                ):
                    lacking.setdefault(output, theirs.origin)
            confidence["score"].extend(_interval_numbers(ours, theirs))
            confidence["words"].extend(_probability_numbers(ours, theirs))
        for output in offered & lacking.keys():
            raise InputError(
                f"{lacking[output] or name}: no prediction of {output}, though other rows have "
                "one. A system must predict every row that has the label."
            )
        columns = {
            output: np.reshape(column, (-1, 2 if output in SENTENCE_OUTPUTS else 4))
            for output, column in values.items()
        }
        sizes = {"score": 2, "words": BINS + 1}
        stated = {name: np.reshape(confidence[name], (-1, size)) for name, size in sizes.items()}
        return cls(pairs, systems, _not_empty(columns), _not_empty(stated))


def _not_empty(columns: dict[str, Array]) -> dict[str, Array]:
    return {name: column for name, column in columns.items() if not np.isnan(column).all()}


def _interval_numbers(gold: Segment, predicted: Segment) -> Iterable[float]:
    if gold.score is None or not predicted.extras.get("interval"):
        return (math.nan,) * 2
    low, high = predicted.extras["interval"]
    return low <= gold.score <= high, high - low


def _probability_numbers(gold: Segment, predicted: Segment) -> Iterable[float]:
    p_bad = predicted.extras.get("p_bad")
    if not gold.tags or not p_bad or len(p_bad) != len(gold.tags):
        return (math.nan,) * (BINS + 1)
    excess = [0.0] * BINS
    for probability, bad in zip(p_bad, gold.tags, strict=True):
        excess[min(max(int(probability * BINS), 0), BINS - 1)] += probability - bad
    return *excess, len(p_bad)


def _numbers(gold: Segment, predicted: Segment, output: str) -> Iterable[float]:
    if output in SENTENCE_OUTPUTS:
        values = getattr(gold, output), getattr(predicted, output)
        return (math.nan,) * 2 if None in values else values
    ours, theirs = gold.tags_of(output), predicted.tags_of(output)
    if ours is None or theirs is None:
        return (math.nan,) * 4
    _check_words(gold, predicted, output)
    tags: list[tuple[bool, ...]] = list(zip(ours, theirs, strict=True))
    return (tags.count(cell) for cell in itertools.product((False, True), repeat=2))


def _check_words(gold: Segment, predicted: Segment, output: str) -> None:
    text, words = (
        ("source", "source_words") if output == "source_words" else ("translation", "words")
    )
    if getattr(gold, words) == getattr(predicted, words):
        return
    ours, theirs = (word_texts(getattr(s, text), getattr(s, words)) for s in (gold, predicted))
    if ours != theirs:
        raise InputError(
            f"{predicted.origin}: the {text} is split into other words than in {gold.origin} "
            f"({len(theirs)} and {len(ours)} words). Score the gold file itself, so that the "
            "predictions are for its words."
        )
