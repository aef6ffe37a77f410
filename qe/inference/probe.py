"""How well a predictor predicts: as it is, with the wrong sources, and with a corrupted target."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch

from qe.data.segments import Segment
from qe.errors import InputError
from qe.networks.batching import by_length
from qe.networks.predictor import Predictor
from qe.networks.sequences import framed
from qe.networks.vocabulary import CONTROLS, SIDES, UNKNOWN, Vocabulary, flatten, words_of

SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
_BATCH_TOKENS = 2000


class Pair(NamedTuple):
    source: Sequence[int]
    target: Sequence[int]


class Curve(NamedTuple):
    tokens: int
    accuracy: dict[float, float]
    """For each share of target tokens that was replaced."""
    shuffled_accuracy: float


def measure(predictor: Predictor, segments: Sequence[Segment], seed: int) -> Curve:
    pairs = [encode_pair(segment, predictor.vocabularies) for segment in segments]
    right, tokens = hits(predictor, with_shuffled_sources(pairs), pairs)
    if not tokens:
        raise InputError("--data has no word that the predictor knows. Is it the other way round?")
    size = len(predictor.vocabularies["target"])
    accuracy = {
        share: hits(predictor, corrupted(pairs, share, size, seed), pairs)[0] / tokens
        for share in SHARES
    }
    return Curve(tokens, accuracy, right / tokens)


def encode_pair(segment: Segment, vocabularies: Mapping[str, Vocabulary]) -> Pair:
    return Pair(*(flatten(vocabularies[side].encode(words_of(segment, side))) for side in SIDES))


@torch.no_grad()
def hits(predictor: Predictor, shown: Sequence[Pair], truth: Sequence[Pair]) -> tuple[int, int]:
    """How many of the true target tokens are predicted from the pairs shown, and of how many.

    Unknown words don't count, since predicting that a word is unknown is no knowledge of it.
    """
    device = predictor.output_bias.device
    right = total = 0
    for rows in by_length([len(pair.target) + 2 for pair in shown], _BATCH_TOKENS):
        sides = (framed(side, device) for side in zip(*(shown[n] for n in rows), strict=True))
        predicted = predictor.top_tokens(predictor.token_states(*sides)).cpu()
        true = torch.tensor(flatten(truth[n].target for n in rows))
        right += int(((predicted == true) & (true != UNKNOWN)).sum())
        total += int((true != UNKNOWN).sum())
    return right, total


def with_shuffled_sources(pairs: Sequence[Pair]) -> list[Pair]:
    """Each target with the source that is half the corpus away."""
    return [Pair(pairs[n - len(pairs) // 2].source, pair.target) for n, pair in enumerate(pairs)]


def corrupted(pairs: Sequence[Pair], share: float, tokens: int, seed: int) -> list[Pair]:
    """With a share of the target tokens replaced at random. A larger share only adds to those."""
    rng = random.Random(seed)

    def replaced(token: int) -> int:
        draw, other = rng.random(), rng.randrange(CONTROLS, tokens)
        return other if draw < share else token

    return [Pair(pair.source, [replaced(token) for token in pair.target]) for pair in pairs]
