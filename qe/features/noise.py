"""Masking a source, a token at a time or by Algorithm 1 (section 3.4)."""

import random
from collections.abc import Sequence

from qe.features.settings import Settings


def mask_in_turn(
    tokens: Sequence[int], mask: int, count: int, generator: random.Random
) -> list[list[int]]:
    """Copies that each have one token masked, in a random order, so any first few are a sample."""
    positions = list(range(len(tokens)))
    generator.shuffle(positions)
    return [[*tokens[:at], mask, *tokens[at + 1 :]] for at in positions[:count]]


def post_edit(
    tokens: Sequence[int], mask: int, settings: Settings, generator: random.Random
) -> list[int]:
    """Algorithm 1, lines 1 to 5. A mask may go before any token, and after the last."""
    edited = list(tokens)
    for _ in range(settings.rounds):
        kept = [token for token in edited if generator.random() >= settings.delete_rate]
        edited = []
        for position in range(len(kept) + 1):
            if generator.random() < settings.insert_rate:
                edited.append(mask)
            edited += kept[position : position + 1]
    return edited
