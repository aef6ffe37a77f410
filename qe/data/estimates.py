"""The estimate: what a model says of a segment, and its form in JSON and in a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from qe.data.columns import is_known_column
from qe.data.segments import OUTPUTS, Segment, format_tags
from qe.data.words import Span, split_at_spaces, word_texts

Tag = Literal["OK", "BAD"]
_OWN_COLUMNS = (*OUTPUTS, "interval", "score_low", "score_high", "p_bad", "flags", "signature")


class Word(NamedTuple):
    """`text` is `translation[start:end]`, or for a source word `source[start:end]`."""

    text: str
    start: int
    end: int
    p_bad: float
    tag: Tag


class Gap(NamedTuple):
    """The place before word number `position`, or after the last. BAD means words are missing."""

    position: int
    p_bad: float
    tag: Tag


@dataclass(frozen=True)
class Estimate:
    """What the model doesn't predict is None."""

    segment: Segment
    score: float | None = None
    interval: tuple[float, float] | None = None
    """Where the raters' score lies, nine times in ten."""
    hter: float | None = None
    words: tuple[Word, ...] | None = None
    gaps: tuple[Gap, ...] | None = None
    source_words: tuple[Word, ...] | None = None
    flags: tuple[str, ...] = ()
    signature: str = ""

    @property
    def id(self) -> str:
        return self.segment.id

    @property
    def source(self) -> str:
        return self.segment.source

    @property
    def translation(self) -> str:
        return self.segment.translation

    def as_labels(self) -> Segment:
        """The segment, with these predictions in place of its labels."""
        tags, gap_tags, source_tags = (
            None if parts is None else tuple(part.tag == "BAD" for part in parts)
            for parts in (self.words, self.gaps, self.source_words)
        )
        return Segment(
            self.source,
            self.translation,
            score=self.score,
            hter=self.hter,
            tags=tags,
            gap_tags=gap_tags,
            source_tags=source_tags,
            tokens=None if tags is None and gap_tags is None else self.segment.words,
            source_tokens=None if source_tags is None else self.segment.source_words,
            extras={"interval": self.interval, "p_bad": [word.p_bad for word in self.words or ()]},
        )

    def to_json(self) -> dict[str, Any]:
        predicted: dict[str, Any] = {}
        for name in OUTPUTS:
            value = getattr(self, name)
            if value is not None:
                predicted[name] = (
                    [part._asdict() for part in value] if isinstance(value, tuple) else value
                )
            if name == "score" and self.interval:
                predicted["interval"] = list(self.interval)
        return self._record(predicted | {"flags": list(self.flags)})

    def to_cells(self) -> dict[str, Any]:
        """A table's row, in the columns that the reader takes."""
        predicted = label_cells(self.as_labels())
        if self.interval:
            predicted["score_low"], predicted["score_high"] = self.interval
        if self.words is not None:
            predicted["p_bad"] = " ".join(str(word.p_bad) for word in self.words)
        return self._record(predicted | {"flags": " ".join(self.flags)})

    def _record(self, predicted: dict[str, Any]) -> dict[str, Any]:
        return (
            text_cells(self.segment)
            | predicted
            | {"signature": self.signature}
            | kept_cells(self.segment)
        )


def text_cells(segment: Segment) -> dict[str, Any]:
    names = ("id", "pair", "system", "source", "translation")
    return {name: getattr(segment, name) for name in names if getattr(segment, name) is not None}


def label_cells(segment: Segment) -> dict[str, Any]:
    """The labels that a segment has, and the words that its tags belong to."""
    cells: dict[str, Any] = {"score": segment.score, "hter": segment.hter}
    if segment.tokens is not None:
        cells["tokens"] = " ".join(word_texts(segment.translation, segment.tokens))
    if segment.source_tokens is not None:
        cells["source_tokens"] = " ".join(word_texts(segment.source, segment.source_tokens))
    for name in ("tags", "gap_tags", "source_tags"):
        if (tags := getattr(segment, name)) is not None:
            cells[name] = format_tags(tags)
    return {name: cell for name, cell in cells.items() if cell is not None}


def other_cells(segment: Segment) -> Iterator[tuple[str, Any]]:
    """The columns that are neither the texts nor labels."""
    if segment.post_edit is not None:
        yield "post_edit", segment.post_edit
    if segment.log_probs is not None:
        yield "log_probs", " ".join(map(str, segment.log_probs))
    if segment.pieces is not None:
        yield "pieces", segment.pieces
    for name, cell in segment.extras.items():
        taken = name in _OWN_COLUMNS or is_known_column(name)
        yield (f"gold_{name}" if taken else name), cell


def kept_cells(segment: Segment) -> dict[str, Any]:
    """The input's columns that pass through to an estimate, renamed where a name is taken."""
    # Tokens that are just the space-separated words were no column of the input.
    given = replace(
        segment,
        tokens=_unless_at_spaces(segment.tokens, segment.translation),
        source_tokens=_unless_at_spaces(segment.source_tokens, segment.source),
    )
    cells = {f"gold_{name}": cell for name, cell in label_cells(given).items()}
    renamed: dict[str, Any] = {}
    for name, cell in [*other_cells(segment), *cells.items()]:
        while name in renamed:
            name += "_"
        renamed[name] = cell
    return renamed


def _unless_at_spaces(tokens: tuple[Span, ...] | None, text: str) -> tuple[Span, ...] | None:
    return None if tokens is None or tokens == split_at_spaces(text) else tokens
