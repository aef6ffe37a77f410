"""The segment: one source, its translation, and whatever is known about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from qe.data.words import Span, split_words
from qe.errors import InputError

MAX_CHARACTERS = 20_000

Tags = tuple[bool, ...]
"""One tag for each word or gap; True is BAD."""

SENTENCE_OUTPUTS = ("score", "hter")
TAG_OUTPUTS = ("words", "gaps", "source_words")
OUTPUTS = SENTENCE_OUTPUTS + TAG_OUTPUTS
"""What a model can predict, under the names that estimates and metrics use."""


class OverlongError(InputError):
    """A text is over `MAX_CHARACTERS`."""


@dataclass(frozen=True)
class Segment:
    """Raw text with its labels. A label that the row doesn't have is None."""

    source: str
    translation: str
    id: str = "0"
    pair: str | None = None
    system: str | None = None
    score: float | None = None
    hter: float | None = None
    post_edit: str | None = None
    tags: Tags | None = None
    gap_tags: Tags | None = None
    source_tags: Tags | None = None
    tokens: tuple[Span, ...] | None = None
    """The translation's words, where the data settles them."""
    source_tokens: tuple[Span, ...] | None = None
    log_probs: tuple[float, ...] | None = None
    pieces: str | None = None
    """The translating model's tokens, which `log_probs` belong to, separated by spaces."""
    features: tuple[float, ...] = ()
    """Values of the feature columns that the model in use reads, in its order."""
    extras: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The row's other columns, which pass through to the output."""
    origin: str = field(default="", compare=False)
    """The file and line, for messages."""

    def __post_init__(self) -> None:
        for side, text in (("source", self.source), ("translation", self.translation)):
            if len(text) > MAX_CHARACTERS:
                raise OverlongError(
                    f"{self.origin}: the {side} has {len(text):,} characters, and the limit is "
                    f"{MAX_CHARACTERS:,}. Split it into paragraphs or sentences."
                )
            try:
                text.encode()
            except UnicodeEncodeError:
                raise InputError(
                    f"{self.origin}: the {side} holds half of a UTF-16 character, as happens when "
                    "text is cut inside an emoji. Remove it."
                ) from None

    @cached_property
    def words(self) -> tuple[Span, ...]:
        """The translation's words: those that the data gave, or else our own split."""
        return split_words(self.translation) if self.tokens is None else self.tokens

    @cached_property
    def source_words(self) -> tuple[Span, ...]:
        return split_words(self.source) if self.source_tokens is None else self.source_tokens

    @property
    def inputs(self) -> tuple[object, ...]:
        """All that an estimate can depend on."""
        texts = self.source, self.translation, self.tokens, self.source_tokens
        return *texts, self.log_probs, self.pieces, self.features

    def tags_of(self, output: str) -> Tags | None:
        """The gold tags for one of `TAG_OUTPUTS`."""
        return {"words": self.tags, "gaps": self.gap_tags, "source_words": self.source_tags}[output]

    def has_label(self, output: str) -> bool:
        label = self.tags_of(output) if output in TAG_OUTPUTS else getattr(self, output)
        return label is not None

    def count(self, output: str) -> int:
        """How many tags one of `TAG_OUTPUTS` has for this segment."""
        if output == "source_words":
            return len(self.source_words)
        return len(self.words) + (output == "gaps")


def format_tags(tags: Tags) -> str:
    return " ".join("BAD" if bad else "OK" for bad in tags)
