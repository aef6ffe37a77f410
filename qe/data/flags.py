"""What a user should know about a row, whatever the model makes of it."""

from collections import Counter
from unicodedata import normalize

import regex

from qe.data.segments import Segment
from qe.data.words import PLACEHOLDER

_VISIBLE = regex.compile(r"[^\s\p{Cf}\p{Cc}]")
_LETTERS = regex.compile(r"[A-Za-z]{2}")
_CODE = regex.compile(r"://|^www\.|^[~.]*/\w|\w(?:[@_=]|:?\\)\w|\w\((?!e?s\))")  # Not "file(s)".


def is_blank(text: str) -> bool:
    return not _VISIBLE.search(text)


def is_untranslated(segment: Segment) -> bool:
    """Whether there is a source, and no translation of it."""
    return is_blank(segment.translation) and not is_blank(segment.source)


def is_copied_code(segment: Segment) -> bool:
    """Whether both sides are the same URL, address, path or code, with no word to translate."""
    if not segment.source.isascii() or not same_text(segment.source, segment.translation):
        return False
    parts = segment.source.split()
    plain = [part for part in parts if not _CODE.search(part)]
    return len(plain) < len(parts) and not any(map(_LETTERS.search, plain))


def same_text(first: str, second: str) -> bool:
    """Equal, but for spacing and for how accents are encoded."""
    return first == second or normalize("NFC", first).split() == normalize("NFC", second).split()


def flags_of(segment: Segment) -> list[str]:
    source, translation = segment.source, segment.translation
    holds = {
        "empty_source": is_blank(source),
        "empty_translation": is_blank(translation),
        "copied_source": same_text(source, translation) and not is_blank(source),
        "placeholder_mismatch": _placeholders(source) != _placeholders(translation),
    }
    return [flag for flag, true in holds.items() if true]


def _placeholders(text: str) -> Counter[str]:
    return Counter(PLACEHOLDER.findall(text))
