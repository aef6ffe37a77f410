"""From token states to sentence vectors: the paper's way, and one for frozen layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from qe.networks.pairs import PairBatch
from qe.networks.transformer import TransformerLayer


def group_means(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """The mean row of each group, or zeros for an empty one: (rows, size) -> (count, size)"""
    sums = values.new_zeros(count, values.shape[1]).index_add(0, groups, values)
    return sums / torch.bincount(groups, minlength=count).clamp(min=1)[:, None]


class FirstTokenHead(nn.Module):
    """Wang et al., §3.6: the sentence vector is the last layer's first token."""

    def __init__(self, hidden: int, dropout: float) -> None:
        super().__init__()
        self.token_size = self.vector_size = hidden
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, layers: Sequence[Tensor], batch: PairBatch, features: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Token states (tokens, token_size) and window vectors (windows, vector_size)."""
        states = self.dropout(layers[-1])
        return states, states[batch.packing.positions == 0]


class PooledHead(nn.Module):
    """A learned mix of layers, one small transformer layer, and the mean of each side.

    Each dimension is standardised first: a few of XLM-R's are a hundred times the others, and
    frozen layers can't learn to shrink them.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, hidden: int, layers: int, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.token_size, self.vector_size = width, 2 * width
        self.register_buffer("mean", torch.zeros(layers, hidden))
        self.register_buffer("deviation", torch.ones(layers, hidden))
        self.mix = nn.Parameter(torch.zeros(layers))
        self.dropout = nn.Dropout(dropout)
        self.project = nn.Linear(hidden, width)
        self.side = nn.Parameter(torch.zeros(3, width))
        self.project_features = nn.Linear(features, width, bias=False) if features else None
        self.layer = TransformerLayer(width, max(1, width // 64), 2 * width, dropout=dropout / 2)

    def standardise_like(self, layers: Sequence[Tensor]) -> None:
        self.mean.copy_(torch.stack([states.mean(0) for states in layers]))
        self.deviation.copy_(torch.stack([states.std(0) for states in layers]).clamp(min=1e-3))

    def forward(
        self, layers: Sequence[Tensor], batch: PairBatch, features: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Token states (tokens, token_size) and window vectors (windows, vector_size)."""
        weights = self.mix.softmax(0)[:, None] / self.deviation
        mixed = -(weights * self.mean).sum(0)
        for states, weight in zip(layers, weights, strict=True):
            mixed = torch.addcmul(mixed, states, weight)
        states = self.project(self.dropout(mixed)) + self.side.index_select(0, batch.sides)
        if self.project_features is not None:
            token_segments = batch.window_segments[batch.token_windows]
            states = states + self.project_features(features).index_select(0, token_segments)
        states = self.layer(states, batch.packing)
        windows = len(batch.windows)
        means = group_means(states, 3 * batch.token_windows + batch.sides, 3 * windows)
        return states, means.view(windows, 3, -1)[:, :2].flatten(1)
