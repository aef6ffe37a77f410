"""Words as character spans: splitting raw text, and finding given words in it."""

import functools
import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import regex
from rapidfuzz.distance import Levenshtein

from qe.data.storage import cache_folder

Span = tuple[int, int]
"""A word's start and end, so that the word is `text[start:end]`."""

PLACEHOLDER = regex.compile(
    r"""
      \{\{\s?[\w.]+\s?\}\} | \$?\{[\w.]*(?:[:!][^{}\s]*)?\}           # {{name}} {0} ${name}
    | (?<!\d)%(?:\d+\$|\(\w+\))?[-+0]?\d*(?:\.\d+)?l{0,2}[sdifux@](?![a-z])  # %s %1$d %(name)s
    | </?[A-Za-z][\w:.-]*(?:\s+[\w:.-]+=(?:"[^"<>]*"|'[^'<>]*'|\w+))*\s*/?>  # <g id="1"> </g>
    """,
    regex.VERBOSE,
)
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[\w--[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}{_UNSPACED}]]"
_WORD = regex.compile(
    rf"""
      {PLACEHOLDER.pattern}
    | {_LETTER}+(?:(?:['’\xad-]|(?<=\d)[.,:](?=\d)){_LETTER}+)*       # don't  e-mail  3.14
    | (?P<chinese>\p{{Han}}+)
    | [\p{{Katakana}}ー\u3099\u309a]+ | (?:(?=\p{{Hiragana}})\X){{1,3}}
    | (?:[เ-ไເ-ໄ]?(?={_UNSPACED})\X[ะาๅະາ]?){{1,2}}                    # about a syllable
    | \p{{Regional_Indicator}}{{2}}
    | \S(?:\u200d\p{{Extended_Pictographic}}|[\p{{M}}\p{{Emoji_Modifier}}])*
    """,
    regex.VERBOSE | regex.VERSION1,
)
_SPACE_SEPARATED = regex.compile(r"[^\s\x1c-\x1f]+")  # The same spaces as str.split's.
_CONTROL_SPACES = dict.fromkeys(range(0x1C, 0x20), " ")


def split_words(text: str) -> tuple[Span, ...]:
    """Split at spaces and punctuation, and by jieba in Chinese. A placeholder is one word."""
    spans: list[Span] = []
    for match in _WORD.finditer(text.translate(_CONTROL_SPACES)):
        if match.lastgroup == "chinese":
            spans.extend(_split_chinese(match.group(), match.start()))
        else:
            spans.append(match.span())
    return tuple(spans)


def split_at_spaces(text: str) -> tuple[Span, ...]:
    """The words of a text that is tokenised already."""
    return tuple(match.span() for match in _SPACE_SEPARATED.finditer(text))


def word_texts(text: str, spans: Sequence[Span]) -> list[str]:
    """The words themselves, less any spaces inside them, so that spaces can separate them."""
    return ["".join(text[start:end].split()) for start, end in spans]


def locate_words(text: str, words: Sequence[str]) -> tuple[Span, ...] | None:
    """Find a tokeniser's words in the raw text, or return None if they are another text's."""
    raw, joined = "".join(text.split()), "".join(words)
    if raw != joined and Levenshtein.distance(joined, raw) > max(2, len(raw) // 4):
        return None
    spans = tuple(span for span in align_words(text, words) if span)
    return spans if len(spans) == len(words) else None


def align_words(text: str, words: Sequence[str]) -> list[Span | None]:
    """Each word's span in the text, if any of it is there.

    Tokenisers drop joiners and straighten quotes, so the characters are aligned, not searched for.
    """
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    raw, joined = "".join(text.split()), "".join(words)
    bounds = itertools.pairwise(itertools.accumulate(map(len, words), initial=0))
    if raw == joined:
        return [(offsets[a], offsets[b - 1] + 1) if a < b else None for a, b in bounds]
    # Where each character of `joined` is in `text`.
    places: list[int | None] = [None] * len(joined)
    for block in Levenshtein.opcodes(joined, raw):
        if block.tag in ("equal", "replace"):
            places[block.src_start : block.src_end] = offsets[block.dest_start : block.dest_end]
    found = ([place for place in places[a:b] if place is not None] for a, b in bounds)
    return [(word[0], word[-1] + 1) if word else None for word in found]


def _split_chinese(run: str, offset: int) -> Iterator[Span]:
    for _, start, end in _jieba().tokenize(run):
        yield offset + start, offset + end


@functools.cache
def _jieba() -> Any:
    import jieba  # Takes a second to load, which only Chinese should pay.

    jieba.setLogLevel(logging.ERROR)
    tokenizer = jieba.Tokenizer()
    tokenizer.tmp_dir = str(cache_folder("jieba"))
    return tokenizer
