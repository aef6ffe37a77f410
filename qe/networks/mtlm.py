"""The Masked Target Language Model's target side (Cui et al., §2.2): one decoder that sees all."""

import torch
from torch import Tensor, nn

from qe.networks.seq2seq import Size, Source, Stack, TokenEmbedding
from qe.networks.sequences import is_token
from qe.networks.vocabulary import MASK, PAD

PASSES = 7
"""Each pass masks every seventh token, which is about the share that pre-training masks."""


class MaskedDecoder(nn.Module):
    learns_every_token = False

    def __init__(self, size: Size, tokens: int) -> None:
        super().__init__()
        self.embedding = TokenEmbedding(tokens, size.hidden)
        self.stack = Stack(size, reads_source=True)

    def forward(self, target: Tensor, source: Source) -> Tensor:
        """(batch, target) -> (batch, target, hidden)"""
        return self.stack(self.embedding(target), (target != PAD)[:, None, None, :], source)

    def blind_states(self, target: Tensor, source: Source) -> Tensor:
        """Each position's state from a pass in which its own token is masked."""
        turns = (torch.arange(target.shape[1], device=target.device) - 1) % PASSES
        inside = is_token(target)
        states = source.states.new_zeros(*target.shape, source.states.shape[2])
        for turn in range(min(PASSES, target.shape[1] - 2)):
            masked = inside & (turns == turn)
            states = states + self(target.masked_fill(masked, MASK), source) * masked[:, :, None]
        return states
