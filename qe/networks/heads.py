"""From token states to sentence vectors: the paper's way, and one for frozen layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from qe.data.verbatim import Verbatim
from qe.networks.matching import MATCH_FEATURES, match_features
from qe.networks.pairs import TRANSLATION, PairBatch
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
    """A learned mix of layers, one small transformer layer, and each side's mean and maximum.

    Each dimension is standardised first: a few of XLM-R's are a hundred times the others, and
    frozen layers can't learn to shrink them. The maximum lets one wrong word count in a long
    sentence.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, hidden: int, layers: int, features: int, log_probs: bool, width: int, dropout: float
    ) -> None:
        super().__init__()
        self.token_size, self.vector_size = width, 4 * width
        self.register_buffer("mean", torch.zeros(layers, hidden))
        self.register_buffer("deviation", torch.ones(layers, hidden))
        self.mix = nn.Parameter(torch.zeros(layers))
        self.dropout = nn.Dropout(dropout)
        self.project = nn.Linear(hidden, width)
        self.project_matches = nn.Linear(MATCH_FEATURES, width, bias=False)
        self.verbatim = nn.Parameter(torch.randn(len(Verbatim), width) / 2)
        self.verbatim.data[Verbatim.NEITHER] = 0
        self.side = nn.Parameter(torch.zeros(3, width))
        self.project_features = nn.Linear(features, width, bias=False) if features else None
        self.project_log_probs = nn.Linear(2, width, bias=False) if log_probs else None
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
        lowest = (layers[0] - self.mean[0]) / self.deviation[0]
        states = states + self.project_matches(match_features(lowest, batch))
        states = states + self.verbatim.index_select(0, batch.verbatim)
        if self.project_features is not None:
            token_segments = batch.window_segments[batch.token_windows]
            states = states + self.project_features(features).index_select(0, token_segments)
        if self.project_log_probs is not None and batch.log_probs is not None:
            doubt = torch.stack([3 - 3 * batch.log_probs.exp(), batch.log_probs.clamp(min=-6)], 1)
            typical = doubt.new_tensor([1.0, -0.5]) * (batch.sides == TRANSLATION)[:, None]
            states = states + self.project_log_probs(doubt - typical)
        states = self.layer(states, batch.packing)
        groups, count = 3 * batch.token_windows + batch.sides, 3 * len(batch.windows)
        means = group_means(states, groups, count)
        peaks = torch.zeros_like(means).scatter_reduce(
            0, groups[:, None].expand_as(states), states, "amax", include_self=False
        )
        pooled = torch.cat([means, peaks / 2], dim=1)
        return states, pooled.view(len(batch.windows), 3, -1)[:, :2].flatten(1)
