"""The last linear layers: from a sentence vector and token states to a network's outputs."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from qe.data.segments import SENTENCE_OUTPUTS, TAG_OUTPUTS
from qe.networks.network import Outputs


@dataclass
class TokenPlaces:
    """Which of a batch's tokens belong to each word and gap, segment after segment."""

    words: list[list[int]] = field(default_factory=list)
    source_words: list[list[int]] = field(default_factory=list)
    before_gaps: list[int] = field(default_factory=list)
    after_gaps: list[int] = field(default_factory=list)

    def add_translation(self, words: list[list[int]], opening: int, closing: int) -> None:
        """Add a translation's words, which lie between the tokens `opening` and `closing`."""
        self.words += words
        self.before_gaps += [opening, *(word[-1] for word in words)]
        self.after_gaps += [*(word[0] for word in words), closing]


def word_means(states: Tensor, words: Sequence[Sequence[int]]) -> Tensor:
    """The mean of each word's tokens: (tokens, size) -> (words, size)"""
    tokens = [token for word in words for token in word]
    starts = list(itertools.accumulate(map(len, words), initial=0))[:-1]
    indices = (
        torch.tensor(each, dtype=torch.long, device=states.device) for each in (tokens, starts)
    )
    return functional.embedding_bag(next(indices), states, next(indices), mode="mean")


class OutputLayers(nn.Module):
    """The sentence vector, joined with the features, gives score and HTER; tokens give tags."""

    def __init__(self, outputs: Sequence[str], sentence_size: int, token_size: int) -> None:
        super().__init__()
        self.outputs = outputs
        self.sentence_outputs = [name for name in SENTENCE_OUTPUTS if name in outputs]
        self.sentence = self.tagger = None
        if self.sentence_outputs:
            self.sentence = nn.Linear(sentence_size, len(self.sentence_outputs))
        if set(outputs) & set(TAG_OUTPUTS):  # A word; a source word; the gap after; the gap before.
            self.tagger = nn.Linear(token_size, 4)

    def forward(
        self,
        vector: Tensor,  # (segments, size)
        features: Tensor,  # (segments, columns)
        states: Tensor,  # (tokens, token_size)
        places: TokenPlaces,
        long: Sequence[bool],
    ) -> Outputs:
        found: dict[str, Any] = {}
        with torch.autocast(features.device.type, enabled=False):  # bf16 has only 256 levels.
            if self.sentence is not None:
                values = self.sentence(torch.cat([vector, features], dim=1))
                for name, column in zip(self.sentence_outputs, values.T, strict=True):
                    found[name] = column.sigmoid() if name == "hter" else column
            if self.tagger is not None:
                logits = self.tagger(states)
                found["words"] = word_means(logits, places.words)[:, 0]
                found["source_words"] = word_means(logits, places.source_words)[:, 1]
                found["gaps"] = logits[places.before_gaps, 2] + logits[places.after_gaps, 3]
        return Outputs(vector, long=long, **{name: found[name] for name in self.outputs})
