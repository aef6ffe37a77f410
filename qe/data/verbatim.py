"""Numbers and capitalised words, and whether the other side of a pair has them too."""

import unicodedata
from collections.abc import Iterator
from enum import IntEnum

import regex

from qe.data.words import Span

_NUMBER = regex.compile(r"\d+(?:[.,]\d+)*")
_CAPITALISED = regex.compile(r"\p{Lu}[\p{L}\p{M}]+")


class Verbatim(IntEnum):
    NEITHER = 0
    SHARED_NUMBER = 1
    LONE_NUMBER = 2
    SHARED_NAME = 3
    LONE_NAME = 4


def verbatim_spans(text: str, other: str) -> Iterator[tuple[Span, Verbatim]]:
    """Numbers are compared in any script and with any separators, and words in any case."""
    theirs = {form for number in _NUMBER.findall(other) for form in _forms(number)}
    for match in _NUMBER.finditer(text):
        whole, *parts = _forms(match[0])
        shared = whole in theirs or theirs.issuperset(parts)
        yield match.span(), Verbatim.SHARED_NUMBER if shared else Verbatim.LONE_NUMBER
    folded = _folded(other)
    for match in _CAPITALISED.finditer(text):
        shared = _folded(match[0]) in folded
        yield match.span(), Verbatim.SHARED_NAME if shared else Verbatim.LONE_NAME


def _forms(number: str) -> list[str]:
    """Its digits together, and then each part between separators."""
    parts = "".join(str(unicodedata.decimal(c, " ")) for c in number).split()
    return [part.lstrip("0") for part in ("".join(parts), *parts)]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
