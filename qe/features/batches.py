"""Running a frozen model over many short sequences, quickly and repeatably."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from qe.networks.linear import AdaptableLinear


def seed_from(*parts: Any) -> int:
    """A seed that depends on these values alone, in any process."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:7])


def batch_scale(device: torch.device) -> int:
    """A CPU is fastest while a batch fits its caches, and a GPU needs far more to be busy."""
    return 1 if device.type == "cpu" else 4


def frozen_linear(weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> AdaptableLinear:
    """A layer that holds its weights in the type and layout of its products."""
    with torch.device("meta"):
        layer = AdaptableLinear(weight.shape[1], weight.shape[0]).requires_grad_(False)
    bias = torch.zeros(len(weight)) if bias is None else bias
    layer.load_state_dict({"weight": weight.to(dtype), "bias": bias.to(dtype)}, assign=True)
    return layer


def log_probs_of(logits: Tensor, tokens: Tensor) -> Tensor:
    """In fp32: (positions, vocabulary), (positions,) -> (positions,)"""
    parts = zip(_in_fp32(logits), tokens[:, None].split(_rows_in_cache(logits)), strict=True)
    return torch.cat([part.log_softmax(1).gather(1, ids) for part, ids in parts]).squeeze(1)


def top_tokens(logits: Tensor) -> Tensor:
    """(positions, vocabulary) -> (positions,)"""
    if not logits.is_cpu:
        return logits.argmax(1)
    # NumPy's argmax is vectorised, and twenty times as fast as torch's.
    return torch.cat([torch.from_numpy(part.numpy().argmax(1)) for part in _in_fp32(logits)])


def _in_fp32(logits: Tensor) -> Iterator[Tensor]:
    return (part.float() for part in logits.split(_rows_in_cache(logits)))


def _rows_in_cache(logits: Tensor) -> int:
    return max(1, 2**18 // logits.shape[1]) if logits.is_cpu else len(logits)
