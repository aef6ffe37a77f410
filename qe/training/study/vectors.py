"""A frozen encoder's sentence vectors, through the cache that training uses."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from qe.data.segments import Segment
from qe.evaluation.metrics import Array
from qe.networks.batching import batches_by_length
from qe.networks.heads import group_means
from qe.networks.pretrained import Pretrained
from qe.networks.regressor import Regressor
from qe.training.trunk_cache import TrunkCache

CACHE_GIGABYTES = 40


def default_layer(encoder: Pretrained) -> int:
    """Three quarters up. The last layers serve the masked LM, and say less of a translation."""
    return max(1, encoder.config["num_hidden_layers"] * 3 // 4)


@torch.no_grad()
def sentence_vectors(
    splits: Mapping[str, Sequence[Segment]],
    encoder: Pretrained,
    layer: int,
    device: torch.device,
    dtype: torch.dtype,
) -> dict[str, Array]:
    """The mean state of the source's tokens, then of the translation's: (rows, 2 * hidden)"""
    network = Regressor(["score"], 0, encoder=encoder, layers=layer, frozen_layers=layer)
    network.encoder.cast_frozen_weights(dtype)
    cache = TrunkCache(network.to(device).eval(), dtype, CACHE_GIGABYTES)
    segments = [segment for rows in splits.values() for segment in rows]
    cache.fill(segments, device)
    vectors = np.empty((len(segments), 2 * network.encoder.hidden))
    for rows in batches_by_length(segments, device.type):
        batch = network.tokenizer([segments[row] for row in rows], device)
        sides = 3 * batch.window_segments[batch.token_windows] + batch.sides
        means = group_means(cache(batch)[-1], sides, 3 * len(rows)).view(len(rows), 3, -1)
        vectors[rows] = means[:, :2].flatten(1).cpu().numpy()
    ends = np.cumsum([len(rows) for rows in splits.values()])
    return dict(zip(splits, np.split(vectors, ends[:-1]), strict=True))
