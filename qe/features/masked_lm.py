"""Family V: the masked LM's confidence (section 3.5), from the pass that also noises the source."""

import random
import time
from collections.abc import Sequence
from typing import NamedTuple

from qe.data.segments import Segment
from qe.features.batches import seed_from
from qe.features.groups import Group
from qe.features.mask_filler import Cloze, Guess, MaskFiller
from qe.features.noise import mask_in_turn, post_edit
from qe.features.settings import Settings
from qe.features.statistics import Measured, summarise


class Noised(NamedTuple):
    """One variant of noise on a block of rows."""

    sources: list[list[str]]  # (rows, samples)
    guesses: list[list[Guess]]  # (rows, masks)
    seconds: float


def add_noise(
    rows: Sequence[Segment], variant: str, filler: MaskFiller, settings: Settings
) -> Noised:
    """A row's masks depend on its source and the seed alone, and are the same with `_y`."""
    start = time.perf_counter()
    simple = variant.startswith("simple")
    originals = [filler.tokens(row.source) for row in rows]
    clozes = []
    for row, tokens in zip(rows, originals, strict=True):
        seen = tokens[: filler.window]
        context = filler.tokens(row.translation)[: filler.window] if "_y" in variant else None
        generator = random.Random(seed_from(settings.seed, simple, seen))
        if simple:
            count = max(settings.masks or len(seen), settings.samples)
            copies = mask_in_turn(seen, filler.mask, count, generator)
            clozes.append([Cloze(copy, context, seen[copy.index(filler.mask)]) for copy in copies])
        else:
            copies = [
                post_edit(seen, filler.mask, settings, generator)[: filler.window]
                for _ in range(settings.samples if seen else 0)
            ]
            clozes.append([Cloze(copy, context) for copy in copies])

    filled = iter(filler.fill([cloze for own in clozes for cloze in own]))
    sources, guesses = [], []
    for row, tokens, own in zip(rows, originals, clozes, strict=True):
        answers = [next(filled) for _ in own]
        noised = [
            _filled_in(cloze.source, filler.mask, answer) + tokens[filler.window :]
            for cloze, answer in zip(own[: settings.samples], answers, strict=False)
        ]
        texts = [row.source if ids == tokens else filler.text(ids) for ids in noised]
        sources.append(texts or [row.source])
        counted = answers[: settings.masks] if simple and settings.masks else answers
        guesses.append([guess for answer in counted for guess in answer])
    return Noised(sources, guesses, time.perf_counter() - start)


def confidence(group: Group, noised: Noised) -> Measured:
    """The top token's log-probability (equations 13 to 16), or the true one's (17 and 18)."""
    forced = group.measure == "fp_mask"
    values = [
        summarise([guess.hidden_log_prob if forced else guess.log_prob for guess in guesses])
        for guesses in noised.guesses
    ]
    return Measured(values, noised.seconds)


def _filled_in(tokens: Sequence[int], mask: int, guesses: Sequence[Guess]) -> list[int]:
    remaining = iter(guesses)
    return [next(remaining).token if token == mask else token for token in tokens]
