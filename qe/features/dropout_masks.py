"""Dropout that repeats with its seed, and leaves the caller's random state alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16


@contextmanager
def seeded_dropout(seed: int, device: torch.device) -> Iterator[None]:
    if device.type == "cpu":
        with _QuickDropout(seed):
            yield
    else:
        with torch.random.fork_rng([device], device_type=device.type):
            torch.manual_seed(seed)
            yield


class _QuickDropout(TorchFunctionMode):
    """Masks from 16 random bits an element. Torch's own cost as much as the products on a CPU."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._bits = np.random.SFC64(seed)

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        chosen = self._dropout if function is functional.dropout else function
        return chosen(*args, **(kwargs or {}))

    def _dropout(self, states: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
        if not training or not p:
            return states
        draws = self._bits.random_raw(states.numel() // 4 + 1).view(np.uint16)[: states.numel()]
        kept = torch.from_numpy((draws >= round(p * _LEVELS)).view(np.uint8)).view(states.shape)
        return kept.to(states.dtype).mul_(states).div_(1 - p)
