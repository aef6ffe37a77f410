"""Word alignments from a frozen multilingual encoder: mutual nearest neighbours, as in SimAlign."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from qe.data.segments import Segment
from qe.networks.encoder import Encoder
from qe.networks.output_layers import word_means
from qe.networks.pairs import PairTokenizer
from qe.networks.pretrained import Pretrained
from qe.networks.subwords import plain_text_tokenizer

UNALIGNED = -1


class Aligner(nn.Module):
    """`layer` is the one whose states are compared: by default, two thirds of the way up."""

    def __init__(self, pretrained: Pretrained, layer: int | None = None) -> None:
        super().__init__()
        self.pretrained = pretrained
        layers = layer or max(1, 2 * pretrained.config["num_hidden_layers"] // 3)
        self.encoder = Encoder(pretrained, layers, dropout=0.0).requires_grad_(False)
        self.tokenizer = PairTokenizer(plain_text_tokenizer(pretrained), self.encoder.max_tokens)

    @torch.no_grad()
    def forward(self, segments: Sequence[Segment], device: torch.device) -> list[list[int]]:
        """For each word of each translation, its source word's number, or UNALIGNED."""
        batch = self.tokenizer(segments, device)
        states = self.encoder(batch.ids, batch.type_ids, batch.packing)
        sources, targets = (
            word_means(states, getattr(batch.places, side)).split([s.count(side) for s in segments])
            for side in ("source_words", "words")
        )
        with torch.autocast(device.type, enabled=False):
            return [mutual_neighbours(*pair) for pair in zip(targets, sources, strict=True)]


def mutual_neighbours(target: Tensor, source: Tensor) -> list[int]:
    """Each target row's nearest source row by cosine, where it is that row's nearest too."""
    if not len(target) or not len(source):
        return [UNALIGNED] * len(target)
    # Each side's mean holds its language, and the few huge dimensions that all words share.
    target, source = (functional.normalize(side - side.mean(0)) for side in (target, source))
    similarity = target @ source.T
    nearest, back = similarity.argmax(1), similarity.argmax(0)
    mutual = back[nearest] == torch.arange(len(target), device=target.device)
    return nearest.where(mutual, UNALIGNED).tolist()
