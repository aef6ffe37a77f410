"""Ways to ruin a good translation, and ways to reword one that do no harm.

Raters seldom see either, so models learn them from these. Each function returns the new row with
the tags and HTER that follow from the change, or None if there is nothing of the kind to change.
"""

import functools
import random
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from qe.data.flags import same_text
from qe.data.segments import Segment
from qe.data.words import split_words, word_texts

Rewrite = Callable[[Segment, Sequence[Segment], random.Random], Segment | None]
"""Takes the row, other rows to borrow text from, and the source of chance."""

_NUMBER_WORDS = {  # From two to twelve; "one" is often an article or inflected.
    "en": "two three four five six seven eight nine ten eleven twelve",
    "de": "zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
    "zh": "两 三 四 五 六 七 八 九 十 十一 十二",
}
_PUNCTUATION = (
    (r'"\s?([^"]+?)\s?"', r"“\1”"),
    (r"[„“«]\s?([^„“”«»]+?)\s?[“”»]", r'"\1"'),
    (r"(?<=\w)'(?=\w)", "’"),
    (r"(?<= )-(?= )|(?<=\d)-(?=\d)", "–"),
    (r"(?<=[一-鿿]) ?, ?", "，"),
    (r"(?<=[一-鿿]) ?\.$", "。"),
    (r" ?[.。]$", ""),
)
_NOT_COUNTED = re.compile(r"[年月日号世级]|[AaPp]\.?[Mm]\b")  # After a date, a rank or a time.
_CODE = (  # Letters are words and n is a number.
    "https://www.{a}.org/{b}/{c}?id={n}",
    "{a}.{b}@{c}.com",
    "/{a}/{b}/{c}_{n}.txt",
    "{a} {b} --{c} {n}",
    '{a} {b} -m "{c}"',
    "{a} install {b}=={n}",
    "{a}.{b}({c}, {n});",
    "{a} = {b}[{n}] + {c}",
    "if ({a} > {n}) {{ return {b}; }}",
    "for {a} in {b}: print({c})",
    "SELECT {a} FROM {b} WHERE {c} = {n};",
    '<{a} class="{b}">{{{c}}}</{a}>',
)
_ATTEMPTS = 200


def copied_source(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """Names, citations and numbers are rightly copied, so only prose is."""
    words = row.source.split()
    ordinary = sum(word[0].isalpha() and not word[0].isupper() for word in words)
    return _all_bad(row, row.source) if ordinary >= max(3, 0.7 * len(words)) else None


def another_sentence(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    other = _other(row, others, rng, lambda other: other.pair == row.pair)
    return other and _all_bad(row, other.translation)


def wrong_language(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """Another row's text, in a language that is not the target."""
    target = _languages(row)[1]
    side = rng.randrange(2)
    other = _other(row, others, rng, lambda other: _languages(other)[side] not in (target, ""))
    return other and _all_bad(row, (other.source, other.translation)[side])


def half_missing(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    count = len(row.words)
    if count < 6:
        return None
    lost = round(count * rng.uniform(0.4, 0.6))
    first = rng.choice([0, count - lost, count - lost - 1])  # The last keeps the full stop.
    return _with_error(row, first, first + lost, "")


def sentence_added(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    other = _other(row, others, rng, lambda other: other.pair == row.pair)
    place = rng.choice([0, len(row.words), len(row.words)])
    return other and _with_error(row, place, place, other.translation.strip())


def phrase_looping(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    if len(row.words) < 4:
        return None
    size = rng.randint(2, 4)
    stop = rng.randint(size, len(row.words))
    phrase = row.translation[row.words[stop - size][0] : row.words[stop - 1][1]]
    return _with_error(row, stop, stop, _space(row).join([phrase] * rng.randint(2, 5)))


def number_changed(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """One of the source's numbers gets another digit. A small one may be spelt out too."""
    ours = {str(int(number)) for number in re.findall(r"\d{1,20}", row.source)}  # In any script.
    words = word_texts(row.translation, row.words)
    if not (places := [place for place, word in enumerate(words) if word in ours]):
        return None
    place = rng.choice(places)
    digits = list(words[place])
    digits[rng.randrange(len(digits))] = rng.choice("123456789")
    number = "".join(digits)
    if number in ours:
        return None
    return _with_error(row, place, place + 1, rng.choice([number, _spelt(row, number) or number]))


def name_changed(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """Where no name is spelt as in the source, a German noun may be taken for one."""
    if not (names := _names(row)):
        return None
    place = rng.choice([place for place in names if names[place] in row.source] or list(names))

    def new_names(other: Segment) -> list[str]:
        return [
            name
            for name in _names(other).values()
            if name.istitle() == names[place].istitle() and name not in row.source + row.translation
        ]

    other = _other(row, others, rng, lambda o: o.pair == row.pair and bool(new_names(o)))
    return other and _with_error(row, place, place + 1, rng.choice(new_names(other)))


def number_reworded(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """A small number is spelt out, and a large one gains or loses its thousands separator."""
    separator = {"en": ",", "de": ".", "zh": ","}.get(_languages(row)[1])
    if separator is None:
        return None
    words = word_texts(row.translation, row.words)
    options = [(place, spelt) for place in _counts(row) if (spelt := _spelt(row, words[place]))]
    for place, word in enumerate(words):
        if re.fullmatch(rf"[1-9]\d{{0,2}}(\{separator}\d{{3}})+", word):
            options.append((place, word.replace(separator, "")))
        elif re.fullmatch(r"[1-9]\d{3,11}", word) and int(word) > 2100:  # Unlike a year.
            options.append((place, f"{int(word):,}".replace(",", separator)))
    if not options:
        return None
    place, number = rng.choice(options)
    return _spliced(row, place, place + 1, number, bad=False)


def recounted(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """A count becomes another on both sides. Few rows have one that is small enough to spell."""
    words = word_texts(row.translation, row.words)
    shared = [
        (place, match)
        for place in _counts(row)
        for match in re.finditer(r"(?<![\d.,])\d{1,3}(?![.,]?\d)", row.source)
        if int(match[0]) == int(words[place]) and words.count(words[place]) == 1
    ]
    if len(shared) != 1:
        return None
    ((place, match),) = shared
    number = str(rng.randint(2, 12))
    zero = ord(match[0][0]) - unicodedata.decimal(match[0][0])  # In the source's script.
    digits = "".join(chr(zero + int(digit)) for digit in number)
    source = row.source[: match.start()] + digits + row.source[match.end() :]
    return replace(_spliced(row, place, place + 1, number, bad=False), source=source)


def other_punctuation(
    row: Segment, others: Sequence[Segment], rng: random.Random
) -> Segment | None:
    texts = [re.sub(old, new, row.translation) for old, new in _PUNCTUATION]
    if not (changed := [text for text in texts if text != row.translation]):
        return None
    return Segment(row.source, rng.choice(changed), pair=row.pair)


def post_edit(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    text = _edited_text(row) if row.hter else None
    return None if text is None else _all_right(row.source, text, row.pair)


def copied_name(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """A name or number that both sides share, alone: it is rightly its own translation."""
    runs = re.findall(r"(?:[A-Z][a-z]+|\d+)(?:[ ,.-]+(?:[A-Z][a-z]*|\d+))+", row.source)
    shared = [run for run in runs if run in row.translation]
    return _all_right(shared[0], shared[0], row.pair) if shared else None


def copied_code(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """An address, a command or a line of code, made of the row's words, as its own translation."""
    words = re.findall(r"\b[a-z]{3,9}\b", f"{row.source} {row.translation}")
    if len(words) < 3:
        return None
    a, b, c = rng.sample(words, 3)
    code = rng.choice(_CODE).format(a=a, b=b, c=c, n=rng.randrange(100))
    return _all_right(code, code, row.pair)


def turned_round(row: Segment, others: Sequence[Segment], rng: random.Random) -> Segment | None:
    """The source as a translation of the post-edit, so that no language seems wrong in itself."""
    text, pair = _edited_text(row), row.pair and "-".join(reversed(_languages(row)))
    return None if text is None else _all_right(text, row.source, pair)


def _edited_text(row: Segment) -> str | None:
    return row.post_edit and _detokenizer(_languages(row)[1]).detokenize(row.post_edit.split())


def _all_right(source: str, translation: str, pair: str | None) -> Segment:
    words, source_words = split_words(translation), split_words(source)
    return Segment(
        source,
        translation,
        pair=pair,
        hter=0.0,
        tags=(False,) * len(words),
        gap_tags=(False,) * (len(words) + 1),
        source_tags=(False,) * len(source_words),
        tokens=words,
        source_tokens=source_words,
    )


def _all_bad(row: Segment, translation: str) -> Segment:
    words = split_words(translation)
    tags = (True,) * len(words)
    return Segment(row.source, translation, pair=row.pair, hter=1.0, tags=tags, tokens=words)


def _with_error(row: Segment, first: int, stop: int, text: str) -> Segment:
    changed = _spliced(row, first, stop, text, bad=True)
    edits = max(stop - first, len(split_words(text))) / max(1, len(row.words))
    return replace(changed, hter=None if row.hter is None else min(1.0, row.hter + edits))


def _spliced(row: Segment, first: int, stop: int, text: str, bad: bool) -> Segment:
    """The row with `text` in place of its words from `first` up to `stop`, which may be none."""
    old, spans = row.translation, row.words
    if first < stop:
        head, tail = old[: spans[first][0]], old[spans[stop - 1][1] :]
    elif first:
        head, tail = old[: spans[first - 1][1]] + _space(row), old[spans[first - 1][1] :]
    else:
        head, tail = "", _space(row) + old
    if not text:
        head, tail = head.rstrip(), tail if head else tail.lstrip()
    shift = len(head) + len(text) + len(tail) - len(old)
    new = [(start + len(head), end + len(head)) for start, end in split_words(text)]
    tags = row.tags or (False,) * len(spans)
    gaps = row.gap_tags or (False,) * (len(spans) + 1)
    inner = (False,) * (len(new) + 1) if text else (bad,)
    return Segment(
        row.source,
        head + text + tail,
        pair=row.pair,
        hter=row.hter,
        tags=(*tags[:first], *[bad] * len(new), *tags[stop:]),
        gap_tags=(*gaps[:first], *inner, *gaps[stop + 1 :]),
        tokens=(*spans[:first], *new, *((a + shift, b + shift) for a, b in spans[stop:])),
    )


def _other(
    row: Segment, others: Sequence[Segment], rng: random.Random, fits: Callable[[Segment], bool]
) -> Segment | None:
    drawn = (rng.choice(others) for _ in range(_ATTEMPTS))
    return next((o for o in drawn if fits(o) and not same_text(o.source, row.source)), None)


def _names(row: Segment) -> dict[int, str]:
    """By place: capitalised words inside the sentence, and those that Chinese joins with a dot."""
    words = word_texts(row.translation, row.words)
    return {
        place: word
        for place, word in enumerate(words)
        if word.isalpha()
        and len(word) > 1
        and ((place and word.istitle()) or "·" in words[max(0, place - 1) : place + 2])
    }


def _counts(row: Segment) -> list[int]:
    """The places of small whole numbers that count something, unlike dates, labels and prices."""
    words = word_texts(row.translation, row.words)
    nouns_are_capitalised = _languages(row)[1] == "de"
    return [
        place
        for place, (before, word, after) in enumerate(
            zip(words, words[1:], words[2:], strict=False), 1
        )
        if re.fullmatch(r"[1-9][0-9]{0,2}", word)
        and (before == "," or (before.isalpha() and not before.istitle()))
        and after.isalpha()
        and (nouns_are_capitalised or not after.istitle())
        and not _NOT_COUNTED.match(after)
    ]


def _spelt(row: Segment, number: str) -> str | None:
    words = _NUMBER_WORDS.get(_languages(row)[1], "").split()
    return {str(value): word for value, word in enumerate(words, 2)}.get(number)


def _languages(row: Segment) -> tuple[str, str]:
    source, _, target = (row.pair or "").partition("-")
    return source, target


def _space(row: Segment) -> str:
    return "" if _languages(row)[1] in ("zh", "ja") else " "


@functools.cache
def _detokenizer(language: str) -> Any:
    from sacremoses import MosesDetokenizer  # Slow to import.

    return MosesDetokenizer(language or "en")
