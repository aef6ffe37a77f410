"""QE Brain's target side (Fan et al.): a decoder in each direction.

Masked QE Brain (Cui et al., §2.2) is the same network with a mask rate above zero.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from qe.networks.seq2seq import Size, Source, Stack, TokenEmbedding
from qe.networks.sequences import reverse
from qe.networks.vocabulary import PAD


class BidirectionalDecoder(nn.Module):
    learns_every_token = True

    def __init__(self, size: Size, tokens: int) -> None:
        super().__init__()
        self.embedding = TokenEmbedding(tokens, size.hidden)
        self.rightward = Stack(size, reads_source=True)
        self.leftward = Stack(size, reads_source=True)
        self.join = nn.Linear(4 * size.hidden, size.hidden)
        self.norm = nn.LayerNorm(size.hidden)

    def forward(self, target: Tensor, source: Source) -> Tensor:
        """(batch, target) -> (batch, target, hidden)

        State k joins the rightward state at k-1, the leftward state at k+1, and the embeddings of
        those two neighbours. None of them has seen token k.
        """
        embedded, lengths = self.embedding(target), (target != PAD).sum(1)
        causal = target.new_ones(target.shape[1], target.shape[1], dtype=torch.bool).tril()
        rightward = self.rightward(embedded, causal, source)
        leftward = reverse(self.leftward(reverse(embedded, lengths), causal, source), lengths)
        before = torch.cat([rightward, embedded], dim=2)[:, :-2]
        after = torch.cat([leftward, embedded], dim=2)[:, 2:]
        states = self.norm(functional.gelu(self.join(torch.cat([before, after], dim=2))).float())
        return functional.pad(states, (0, 0, 1, 1))

    def blind_states(self, target: Tensor, source: Source) -> Tensor:
        """Each position's state, computed without its own token."""
        return self(target, source)
