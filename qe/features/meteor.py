"""Meteor on exact words, which suits any language: the paper's `Sim`.

The parameters and the alignment are those of NLTK's Meteor without its stems and synonyms.
"""

import functools
import itertools
import unicodedata
from collections.abc import Hashable, Sequence

from qe.data.words import split_words

ALPHA, BETA, GAMMA = 0.9, 3, 0.5


def terms(text: str) -> list[str]:
    """The text's words and punctuation marks, in lower case."""
    return list(itertools.chain.from_iterable(map(_terms_between_spaces, text.split())))


def meteor(reference: Sequence[Hashable], hypothesis: Sequence[Hashable]) -> float:
    """The recall-weighted F-mean of the matched words, less a penalty for their disorder."""
    unmatched: dict[Hashable, list[int]] = {}
    for position, word in enumerate(reference):
        unmatched.setdefault(word, []).append(position)
    matches = chunks = 0
    following = None  # Where the next word of the hypothesis was matched, if it was.
    for word in reversed(hypothesis):
        if positions := unmatched.get(word):
            position = positions.pop()
            matches += 1
            chunks += position + 1 != following
            following = position
        else:
            following = None
    if not matches:
        return 0.0
    f_mean = matches / (ALPHA * len(reference) + (1 - ALPHA) * len(hypothesis))
    return f_mean * (1 - GAMMA * (chunks / matches) ** BETA)


@functools.lru_cache(maxsize=2**19)  # A corpus repeats its words, and splitting them is slow.
def _terms_between_spaces(text: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", text.lower())
    if text.isascii() and text.isalnum():
        return (text,)
    return tuple(text[start:end] for start, end in split_words(text))
