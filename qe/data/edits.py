"""Edit alignments of words, and the number of edits that TER counts (Snover et al., 2006)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

# Tercom's limits, which MLQE-PE's labels have.
_SHIFT_WORDS, _SHIFT_DISTANCE, _SHIFTS_TRIED = 10, 50, 1000


class Alignment(NamedTuple):
    partners: list[int | None]
    """For each of our words, the word of theirs that matches or replaces it."""
    places: list[int]
    """For each of their words, how many of ours there are up to its partner or its gap."""


def align(ours: Sequence[object], theirs: Sequence[object]) -> Alignment:
    """With the fewest edits. Ties are broken from the end, preferring a match or substitution,
    then a surplus word, then a missing word."""
    # Myers's bit-parallel table: bit j of a row's masks says whether the cost rises, or falls,
    # from their first j words to their first j + 1.
    where: dict[object, int] = defaultdict(int)
    for place, word in enumerate(theirs):
        where[word] |= 1 << place
    every = (1 << len(theirs)) - 1
    rows = [(every, 0)]
    for word in ours:
        (rises, falls), same = rows[-1], where.get(word, 0)
        level = (((same & rises) + rises) ^ rises) | same | falls
        more, less = (falls | ~(level | rises)) << 1 | 1, (rises & level) << 1
        rows.append(((less | ~(level | more)) & every, more & level & every))

    def cost(i: int, j: int) -> int:
        first = (1 << j) - 1
        return i + (rows[i][0] & first).bit_count() - (rows[i][1] & first).bit_count()

    i, j = len(ours), len(theirs)
    found = Alignment([None] * i, [0] * j)
    while i and j:
        if ours[i - 1] == theirs[j - 1] or cost(i, j) > cost(i - 1, j - 1):
            found.partners[i - 1], found.places[j - 1] = j - 1, i
            i, j = i - 1, j - 1
        elif cost(i, j) > cost(i - 1, j):
            i -= 1
        else:
            j -= 1
            found.places[j] = i
    return found


def count_edits(words: Sequence[str], edited: Sequence[str]) -> int:
    """Insertions, deletions, substitutions, and shifts of phrases, of which the best goes first."""
    codes: dict[str, str] = {}  # A character for each word, so that phrases are substrings.
    ours, theirs = (
        "".join(codes.setdefault(word, chr(len(codes))) for word in side)
        for side in (words, edited)
    )
    shifts = tried = 0
    while (distance := Levenshtein.distance(ours, theirs)) > 1:
        moves = list(_shifts(ours, theirs, _SHIFTS_TRIED - tried))
        tried += len(moves)
        ranked = ((-Levenshtein.distance(moved, theirs), rank, moved) for rank, moved in moves)
        best = max(ranked, default=None)
        if best is None or -best[0] >= distance or tried >= _SHIFTS_TRIED:
            break
        ours, shifts = best[2], shifts + 1
    return shifts + distance


def _shifts(ours: str, theirs: str, limit: int) -> Iterator[tuple[tuple[int, int, int], str]]:
    """Each move of a misplaced phrase to where they have it. Long and early ones rank first."""
    partners, places = align(ours, theirs)
    right = {i: j for i, j in enumerate(partners) if j is not None and ours[i] == theirs[j]}
    theirs_right = set(right.values())
    for start in range(len(ours)):
        for stop in range(start + 1, min(start + _SHIFT_WORDS, len(ours)) + 1):
            phrase, size = ours[start:stop], stop - start
            if phrase not in theirs:
                break
            if all(i in right for i in range(start, stop)):
                continue
            rest = ours[:start] + ours[stop:]
            for at in _occurrences(phrase, theirs, start):
                if theirs_right.issuperset(range(at, at + size)) or start < places[at] <= stop:
                    continue
                for target in dict.fromkeys([places[at - 1] if at else 0, *places[at : at + size]]):
                    cut = target - size if target > stop else target
                    yield (size, -start, -target), rest[:cut] + phrase + rest[cut:]
                    if (limit := limit - 1) == 0:
                        return


def _occurrences(phrase: str, text: str, near: int) -> Iterator[int]:
    at, end = max(0, near - _SHIFT_DISTANCE) - 1, near + _SHIFT_DISTANCE + len(phrase)
    while (at := text.find(phrase, at + 1, end)) >= 0:
        yield at
