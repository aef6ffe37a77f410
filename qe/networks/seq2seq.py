"""The transformer parts that all three predictors are built from."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from qe.networks.transformer import attend


class Size(NamedTuple):
    layers: int
    hidden: int
    heads: int
    feed_forward: int
    dropout: float


class Source(NamedTuple):
    """An encoded source."""

    states: Tensor  # (batch, source, hidden)
    present: Tensor  # (batch, source) False at padding


class TokenEmbedding(nn.Embedding):
    def __init__(self, tokens: int, hidden: int) -> None:
        super().__init__(tokens, hidden)
        nn.init.normal_(self.weight, std=hidden**-0.5)  # The size that an output layer needs.

    def forward(self, ids: Tensor) -> Tensor:
        return super().forward(ids) * math.sqrt(self.embedding_dim)


class Attention(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.heads = size.heads
        self.query = nn.Linear(size.hidden, size.hidden)
        self.key_value = nn.Linear(size.hidden, 2 * size.hidden)
        self.output = nn.Linear(size.hidden, size.hidden)

    def forward(self, states: Tensor, memory: Tensor, visible: Tensor) -> Tensor:
        """`visible` broadcasts to (batch, heads, states, memory)."""
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(states), *self.key_value(memory).chunk(2, dim=2))
        )
        return self.output(attend(query, key, value, visible).transpose(1, 2).flatten(2))


class Block(nn.Module):
    """A pre-norm layer: self-attention, attention to the source if it reads one, feed-forward."""

    def __init__(self, size: Size, reads_source: bool) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(size.hidden) for _ in range(2 + reads_source))
        self.attention = Attention(size)
        self.source_attention = Attention(size) if reads_source else None
        self.expand = nn.Linear(size.hidden, size.feed_forward)
        self.contract = nn.Linear(size.feed_forward, size.hidden)
        self.dropout = nn.Dropout(size.dropout)

    def forward(self, states: Tensor, visible: Tensor, source: Source | None) -> Tensor:
        normed = self.norms[0](states)
        states = states + self.dropout(self.attention(normed, normed, visible))
        if self.source_attention is not None and source is not None:
            present = source.present[:, None, None, :]
            attended = self.source_attention(self.norms[2](states), source.states, present)
            states = states + self.dropout(attended)
        expanded = functional.relu(self.expand(self.norms[1](states)))
        return states + self.dropout(self.contract(expanded))


class Stack(nn.Module):
    """An encoder, or with `reads_source` a decoder. Positions are sinusoidal, so of any length."""

    def __init__(self, size: Size, reads_source: bool) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(size, reads_source) for _ in range(size.layers))
        self.norm = nn.LayerNorm(size.hidden)
        self.dropout = nn.Dropout(size.dropout)

    def forward(self, embedded: Tensor, visible: Tensor, source: Source | None = None) -> Tensor:
        """(batch, time, hidden) -> the same"""
        _, time, hidden = embedded.shape
        rates = 10_000 ** -(torch.arange(0, hidden, 2, device=embedded.device) / hidden)
        angles = torch.arange(time, device=embedded.device)[:, None] * rates
        states = self.dropout(embedded + torch.cat([angles.sin(), angles.cos()], dim=1))
        for block in self.blocks:
            states = block(states, visible, source)
        return self.norm(states)
