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
from qe.evaluation.metrics import Array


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

    @classmethod
    def of(cls, gold: Iterable[Segment], predicted: Iterable[Segment], name: str = "") -> Self:
        """Match the rows by position. `predicted` holds the predictions as its labels."""
        pairs, systems = [], []
        values = {output: array("d") for output in OUTPUTS}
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
        for output in offered & lacking.keys():
            raise InputError(
                f"{lacking[output] or name}: no prediction of {output}, though other rows have "
                "one. A system must predict every row that has the label."
            )
        columns = {
            output: np.reshape(column, (-1, 2 if output in SENTENCE_OUTPUTS else 4))
            for output, column in values.items()
        }
        return cls(pairs, systems, {k: v for k, v in columns.items() if not np.isnan(v).all()})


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
