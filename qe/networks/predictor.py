"""A predictor: a word-prediction model that is pre-trained on parallel text (Cui et al., §2)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from qe.networks.mtlm import MaskedDecoder
from qe.networks.network import Network
from qe.networks.qe_brain import BidirectionalDecoder
from qe.networks.seq2seq import Size, Source, Stack, TokenEmbedding
from qe.networks.sequences import is_token
from qe.networks.vocabulary import MASK, PAD, SIDES, Vocabulary, load_vocabulary

DECODERS: dict[str, Any] = {"bidirectional": BidirectionalDecoder, "masked_lm": MaskedDecoder}
_LOGIT_ROWS = 1024


class Predictor(Network):
    """It estimates no quality itself: an estimator reads its states. Ids are as `framed` gives."""

    def __init__(self, vocabularies: Sequence[Vocabulary], decoder: str, size: Size) -> None:
        super().__init__([], 0)
        self.settings = {"decoder": decoder, "size": size._asdict()}
        self.vocabularies = dict(zip(SIDES, vocabularies, strict=True))
        self.hidden = size.hidden
        self.source_embedding = TokenEmbedding(len(vocabularies[0]), size.hidden)
        self.encoder = Stack(size, reads_source=False)
        self.decoder = DECODERS[decoder](size, len(vocabularies[1]))
        self.output_bias = nn.Parameter(torch.zeros(len(vocabularies[1])))

    def encode(self, source: Tensor) -> Source:
        present = source != PAD
        return Source(self.encoder(self.source_embedding(source), present[:, None, None]), present)

    def logits(self, states: Tensor) -> Tensor:
        return functional.linear(states, self.decoder.embedding.weight, self.output_bias)

    def losses(self, source: Tensor, target: Tensor, mask_rate: float) -> Tensor:
        """The cross-entropy of each token that is predicted, with masks drawn anew."""
        tokens = is_token(target)
        draws = torch.rand(target.shape, device=target.device).masked_fill(~tokens, 1)
        masked = draws < mask_rate
        if not self.decoder.learns_every_token:  # A sentence with no mask would teach nothing.
            masked |= tokens & (draws == draws.amin(1, keepdim=True))
        states = self.decoder(target.masked_fill(masked, MASK), self.encode(source))
        predicted = tokens if self.decoder.learns_every_token else masked
        logits = self.logits(states[predicted])
        return functional.cross_entropy(logits, target[predicted], reduction="none")

    def token_states(self, source: Tensor, target: Tensor) -> Tensor:
        """The state from which each target token is predicted: (tokens, hidden), end to end."""
        return self.decoder.blind_states(target, self.encode(source))[is_token(target)]

    @torch.no_grad()
    def top_tokens(self, states: Tensor) -> Tensor:
        """(tokens, hidden) -> (tokens,)"""
        return torch.cat([self.logits(p).float().max(1).indices for p in states.split(_LOGIT_ROWS)])

    def token_features(self, source: Tensor, target: Tensor) -> Tensor:
        """What the estimator reads of each target token: (tokens, 2 * hidden + 4)

        That is its state, the state's product with its output embedding, and `mismatch_features`.
        """
        states, ids = self.token_states(source, target).float(), target[is_token(target)]
        product = states * self.decoder.embedding.weight[ids]
        return torch.cat([states, product, self.mismatch_features(states, ids)], dim=1)

    def mismatch_features(self, states: Tensor, ids: Tensor) -> Tensor:
        """The token's logit, the top logit, their difference, and whether the token is the top."""
        top_ids = self.top_tokens(states)
        own, top = (
            (states * self.decoder.embedding.weight[chosen]).sum(1) + self.output_bias[chosen]
            for chosen in (ids, top_ids)
        )
        return torch.stack([own, top, own - top, (ids == top_ids).float()], dim=1)

    def export(self, folder: Path) -> dict[str, Any]:
        for side, vocabulary in self.vocabularies.items():
            vocabulary.save(folder / f"{side}_vocabulary")
        return self.settings

    @classmethod
    def restore(cls, settings: Mapping[str, Any], folder: Path) -> Self:
        vocabularies = [load_vocabulary(folder / f"{side}_vocabulary") for side in SIDES]
        return cls(vocabularies, settings["decoder"], Size(**settings["size"]))
