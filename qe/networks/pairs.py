"""Sources and translations as an encoder's input, with the tokens that belong to each word."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor

from qe.data.pieces import located_log_probs
from qe.data.segments import Segment
from qe.data.verbatim import Verbatim, verbatim_spans
from qe.data.words import Span
from qe.networks.output_layers import TokenPlaces
from qe.networks.transformer import Packing

T = TypeVar("T")

SOURCE, TRANSLATION, CONTROL = range(3)
PARAGRAPH_TOKENS = 128
"""A longer pair is read sentence by sentence if it can be: models learn from single sentences, and
score a paragraph lower the longer it is."""

_SENTENCE_END = re.compile(r"[.!?।؟][\"'”“»)]*(?=\s)|[。！？][”」）]*")

Window = tuple[range, range]
"""The source tokens and translation tokens that the encoder reads together."""


class PairBatch(NamedTuple):
    """Segments as packed windows. A paragraph may be several windows."""

    windows: list[list[int]]  # each window's token ids
    ids: Tensor  # (tokens,)
    type_ids: Tensor  # (tokens,)
    sides: Tensor  # (tokens,) SOURCE, TRANSLATION or CONTROL
    verbatim: Tensor  # (tokens,) each token's `Verbatim`
    token_windows: Tensor  # (tokens,) each token's window
    window_segments: Tensor  # (windows,) each window's segment
    packing: Packing
    places: TokenPlaces
    long: list[bool]  # for each segment, whether it is too long for one window
    log_probs: Tensor | None  # (tokens,) the translating model's lowest on each token; or 0


class PairTokenizer:
    def __init__(self, tokenizer: Tokenizer, max_tokens: int, log_probs: bool = False) -> None:
        self.tokenizer, self.reads_log_probs = tokenizer, log_probs
        # The tokenizer's own layout for a pair, as (side, control token, type id).
        example = tokenizer.encode("a", "a")
        layout = zip(example.sequence_ids, example.ids, example.type_ids, strict=True)
        steps = [(CONTROL, i, t) if side is None else (side, 0, t) for side, i, t in layout]
        self.layout = [
            step for n, step in enumerate(steps) if step[0] == CONTROL or step not in steps[:n]
        ]
        self.room = max_tokens - sum(side == CONTROL for side, _, _ in self.layout)

    def __call__(self, segments: Sequence[Segment], device: torch.device) -> PairBatch:
        texts = [text for segment in segments for text in (segment.source, segment.translation)]
        encodings = self.tokenizer.encode_batch(texts, add_special_tokens=False)
        windows: list[list[int]] = []
        type_ids: list[int] = []
        sides: list[int] = []
        owners: list[int] = []
        found = TokenPlaces()
        long = []
        verbatim: list[int] = []
        log_probs: list[float] = []
        for number, segment in enumerate(segments):
            pair = encodings[2 * number : 2 * number + 2]
            first = len(sides)
            places: tuple[list[int], list[int]] = ([], [])  # Where each side's tokens are packed.
            parts = self._windows(segment, pair)
            ids = [encoding.ids for encoding in pair]
            for part in parts:
                windows.append([])
                for side, control, type_id in self.layout:
                    if side == CONTROL:
                        piece = [control]
                    else:
                        piece = ids[side][part[side].start : part[side].stop]
                        places[side].extend(range(len(sides), len(sides) + len(piece)))
                    windows[-1] += piece
                    type_ids += [type_id] * len(piece)
                    sides += [side] * len(piece)
            owners += [number] * len(parts)
            long.append(sum(map(len, pair)) > self.room)
            last = len(sides) - 1
            own = _word_tokens(segment.words, pair[TRANSLATION], places[TRANSLATION] or [last])
            opening = max(first, (places[TRANSLATION] or [last])[0] - 1)
            found.add_translation(own, opening, last)
            found.source_words += _word_tokens(
                segment.source_words, pair[SOURCE], places[SOURCE] or [first]
            )
            verbatim += [Verbatim.NEITHER] * (len(sides) - first)
            for side in (SOURCE, TRANSLATION):
                marks = verbatim_spans(texts[2 * number + side], texts[2 * number + 1 - side])
                for token, kind in _on_tokens(list(marks), pair[side], places[side]):
                    verbatim[token] = kind
            if self.reads_log_probs:
                log_probs += [0.0] * (len(sides) - first)
                pieces = located_log_probs(segment)
                for token, value in _on_tokens(pieces, pair[TRANSLATION], places[TRANSLATION]):
                    log_probs[token] = min(log_probs[token], value)

        def tensor(values: Sequence[object]) -> Tensor:
            return torch.tensor(values, dtype=torch.long, device=device)

        lengths = [len(window) for window in windows]
        return PairBatch(
            windows=windows,
            ids=tensor([token for window in windows for token in window]),
            type_ids=tensor(type_ids),
            sides=tensor(sides),
            verbatim=tensor(verbatim),
            token_windows=torch.repeat_interleave(tensor(lengths)),
            window_segments=tensor(owners),
            packing=Packing.of(lengths, device),
            places=found,
            long=long,
            log_probs=torch.tensor(log_probs, device=device) if self.reads_log_probs else None,
        )

    def _windows(self, segment: Segment, pair: Sequence[Encoding]) -> list[Window]:
        whole = range(len(pair[SOURCE])), range(len(pair[TRANSLATION]))
        if sum(map(len, whole)) <= min(self.room, PARAGRAPH_TOKENS):
            return [whole]
        breaks = (
            _sentence_breaks(segment.source, pair[SOURCE]),
            _sentence_breaks(segment.translation, pair[TRANSLATION]),
        )
        return list(self._halve(whole, breaks))

    def _halve(self, window: Window, breaks: tuple[list[int], list[int]]) -> Iterator[Window]:
        """Cut between sentences where both sides have the same; elsewhere, only until parts fit."""
        source, translation = window
        ours, theirs = (
            [cut for cut in breaks[side] if cut in window[side][1:]]
            for side in (SOURCE, TRANSLATION)
        )
        left, right = (cuts[len(cuts) // 2] if cuts else 0 for cuts in (ours, theirs))
        if not (ours and len(ours) == len(theirs) and _in_proportion(window, left, right)):
            if len(source) + len(translation) <= self.room:
                yield window
                return
            left = _cut_near(source, ours, 0.5)
            share = (left - source.start) / len(source) if len(source) > 1 else 0.5
            right = _cut_near(translation, theirs, share)
        yield from self._halve((range(source.start, left), range(translation.start, right)), breaks)
        yield from self._halve((range(left, source.stop), range(right, translation.stop)), breaks)


def _in_proportion(window: Window, left: int, right: int) -> bool:
    """Whether two cuts are about equally far along, and so not just an abbreviation's stop."""
    source, translation = window
    return abs(source.index(left) / len(source) - translation.index(right) / len(translation)) < 0.2


def _cut_near(tokens: range, breaks: Sequence[int], share: float) -> int:
    """The break nearest to that share of the tokens; with none near, that very place."""
    ideal = tokens.start + int(share * len(tokens))
    near = [cut for cut in breaks if abs(cut - ideal) <= len(tokens) / 4]
    return min(near, key=lambda cut: abs(cut - ideal), default=ideal)


def _sentence_breaks(text: str, encoding: Encoding) -> list[int]:
    """The tokens that start a sentence."""
    ends = [end for _, end in encoding.offsets]
    return sorted({bisect_right(ends, match.end()) for match in _SENTENCE_END.finditer(text)})


def _on_tokens(
    values: Sequence[tuple[Span, T]], encoding: Encoding, places: list[int]
) -> Iterator[tuple[int, T]]:
    """Each span's value, with each of the tokens that overlap the span."""
    covered = _word_tokens([span for span, _ in values], encoding, places)
    for tokens, (_, value) in zip(covered, values, strict=True):
        yield from ((token, value) for token in tokens)


def _word_tokens(words: Sequence[Span], encoding: Encoding, places: list[int]) -> list[list[int]]:
    """The tokens that overlap each word. A word that the tokenizer dropped gets the next token."""
    offsets = encoding.offsets
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    tokens = []
    for start, end in words:
        first = min(bisect_right(ends, start), len(places) - 1)
        tokens.append(places[first : max(bisect_left(starts, end), first + 1)])
    return tokens
