"""Padded sequences, and reading them from right to left."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from qe.networks.vocabulary import END, PAD, START


def framed(sentences: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    """Token ids between START and END, padded: (sentences, longest + 2)"""
    longest = max(map(len, sentences))
    rows = [[START, *ids, END, *[PAD] * (longest - len(ids))] for ids in sentences]
    return torch.tensor(rows, device=device)


def is_token(ids: Tensor) -> Tensor:
    """Where `framed` ids are the sentence's own."""
    return (ids != PAD) & (ids != START) & (ids != END)


def reverse(states: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each sequence within its length, so its padding stays last: (batch, time, size)"""
    steps = torch.arange(states.shape[1], device=states.device)
    order = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
    return states.gather(1, order[:, :, None].expand_as(states))


class Bidirectional(nn.Module):
    """An LSTM or GRU each way, which padding doesn't affect.

    On a CPU, two plain passes are several times as fast as one over a PackedSequence. They run in
    fp32, since a bf16 LSTM crashes on CPUs without bf16.
    """

    def __init__(self, kind: type[nn.LSTM] | type[nn.GRU], inputs: int, hidden: int) -> None:
        super().__init__()
        self.rightward = kind(inputs, hidden, batch_first=True)
        self.leftward = kind(inputs, hidden, batch_first=True)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """(batch, time, inputs) -> (batch, time, 2 * hidden)"""
        with torch.autocast(states.device.type, enabled=False):
            states = states.float()
            leftward = reverse(self.leftward(reverse(states, lengths))[0], lengths)
            return torch.cat([self.rightward(states)[0], leftward], dim=2)
