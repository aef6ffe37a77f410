"""The estimator: a BiLSTM over a predictor's view of each token (Cui et al., §2.1)."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from qe.data.segments import Segment
from qe.networks.heads import group_means
from qe.networks.network import Network, Outputs
from qe.networks.output_layers import OutputLayers, TokenPlaces
from qe.networks.predictor import Predictor
from qe.networks.sequences import Bidirectional, framed
from qe.networks.vocabulary import flatten, words_of

MAX_TOKENS = 256
"""A longer side is shown to the predictor in parts. The BiLSTM still reads the whole."""
_REMEMBERED_BYTES = 2 * 10**9

Pair = tuple[tuple[int, ...], tuple[int, ...]]


class Estimator(Network):
    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        outputs: Sequence[str],
        features: int,
        *,
        predictor: Predictor,
        hidden: int = 512,
        dropout: float = 0.3,
        tune_predictor: bool = False,
    ) -> None:
        super().__init__(
            outputs, features, hidden=hidden, dropout=dropout, tune_predictor=tune_predictor
        )
        self.predictor = predictor.requires_grad_(tune_predictor)
        self.tune_predictor = tune_predictor
        inputs = 2 * predictor.hidden + 4
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("deviation", torch.ones(inputs))
        self.dropout = nn.Dropout(dropout)
        self.lstm = Bidirectional(nn.LSTM, inputs, hidden)
        self.output = OutputLayers(outputs, 2 * hidden + features, 2 * hidden)
        self._remembered: dict[Pair, Tensor] | None = None if tune_predictor else {}
        self._room = _REMEMBERED_BYTES

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.predictor.train(mode and self.tune_predictor)
        return self

    def prepare_for_scoring(self, dtype: torch.dtype) -> None:
        self._remembered = None

    def _tokenize(self, segments: Sequence[Segment]) -> tuple[list[Pair], list[list[list[int]]]]:
        """Each segment's ids, and each of its translation's words' ids."""
        source, target = self.predictor.vocabularies.values()
        words = [target.encode(words_of(segment, "target")) for segment in segments]
        sources = (flatten(source.encode(words_of(segment, "source"))) for segment in segments)
        pairs = zip(sources, map(flatten, words), strict=True)
        return [(tuple(ours), tuple(theirs)) for ours, theirs in pairs], words

    def _token_features(self, pairs: Sequence[Pair]) -> list[Tensor]:
        """For each pair, (target tokens, inputs). A frozen predictor's are kept between epochs."""
        known = self._remembered or {}
        missing = [pair for pair in dict.fromkeys(pairs) if pair not in known]
        computed = {}
        if missing:
            parts = [part for pair in missing for part in _parts(pair)]
            sides = (framed(side, self.mean.device) for side in zip(*parts, strict=True))
            found = self.predictor.token_features(*sides).split([len(t) for _, t in missing])
            computed = dict(zip(missing, found, strict=True))
        if self._remembered is not None and self._room > 0:
            self._remembered |= computed
            self._room -= sum(tensor.nbytes for tensor in computed.values())
        return [computed[pair] if pair in computed else known[pair] for pair in pairs]

    @torch.no_grad()
    def observe(self, segments: Sequence[Segment]) -> None:
        """Logits are tens of times the size of the states, so each input is standardised."""
        pairs = self._tokenize(segments)[0]
        batches = (pairs[start : start + 32] for start in range(0, len(pairs), 32))
        tokens = torch.cat([tokens for batch in batches for tokens in self._token_features(batch)])
        self.mean.copy_(tokens.mean(0))
        self.deviation.copy_(tokens.std(0).clamp(min=0.05))

    def forward(self, segments: Sequence[Segment], features: Tensor) -> Outputs:
        pairs, words = self._tokenize(segments)
        # A blank step at each end gives the first and the last gap a state on both sides.
        steps = [
            functional.pad((tokens - self.mean) / self.deviation, (0, 0, 1, 1))
            for tokens in self._token_features(pairs)
        ]
        lengths = torch.tensor([len(step) for step in steps], device=features.device)
        padded = pad_sequence(steps, batch_first=True)
        # The four mismatch features carry the most, and are too few to drop.
        padded = torch.cat([self.dropout(padded[:, :, :-4]), padded[:, :, -4:]], dim=2)
        present = torch.arange(padded.shape[1], device=features.device) < lengths[:, None]
        states = self.dropout(self.lstm(padded, lengths)[present])  # (steps, 2 * hidden)
        vector = group_means(states, torch.repeat_interleave(lengths), len(segments))

        places, start = TokenPlaces(), 0
        for segment_words in words:
            bounds = list(itertools.accumulate(map(len, segment_words), initial=start + 1))
            spans = [list(range(first, last)) for first, last in itertools.pairwise(bounds)]
            places.add_translation(spans, start, bounds[-1])
            start = bounds[-1] + 1
        long = [max(map(len, pair)) > MAX_TOKENS for pair in pairs]
        return self.output(vector, features, states, places, long)

    def export(self, folder: Path) -> dict[str, Any]:
        return {**self.settings, "predictor": self.predictor.export(folder)}

    @classmethod
    def restore(cls, settings: Mapping[str, Any], folder: Path) -> Self:
        return cls(**{**settings, "predictor": Predictor.restore(settings["predictor"], folder)})


def _parts(pair: Pair) -> list[Pair]:
    """The pair, cut into equal shares of both sides that each fit."""
    count = max(1, math.ceil(max(map(len, pair)) / MAX_TOKENS))
    source, target = (
        [side[n * len(side) // count : (n + 1) * len(side) // count] for n in range(count)]
        for side in pair
    )
    return list(zip(source, target, strict=True))
