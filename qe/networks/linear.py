"""The linear layer that nearly all of an encoder's time is spent in."""

import math
from typing import Any

import torch
from torch import Tensor, nn

_TYPICAL_TOKENS = 1024  # A hint for the layout of packed weights; any number of tokens works.


class AdaptableLinear(nn.Linear):
    """A linear layer that can be frozen, and then learn a low-rank update (LoRA) instead.

    Frozen bf16 weights on a CPU are rearranged once into oneDNN's layout, which a plain product
    does on every call. That saves a quarter of the time.
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(in_features, out_features)
        self.down: nn.Parameter | None = None
        self.up: nn.Parameter | None = None
        self._packed: dict[bool, Tensor] = {}

    def add_adapter(self, rank: int) -> None:
        self.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, self.in_features) / math.sqrt(self.in_features))
        self.up = nn.Parameter(torch.zeros(self.out_features, rank))

    def merge_adapter(self) -> None:
        if self.down is not None and self.up is not None:
            self.weight.data = torch.addmm(self.weight.data, self.up.data, self.down.data)
            self.down = self.up = None

    def forward(self, inputs: Tensor) -> Tensor:  # (tokens, in) -> (tokens, out)
        if torch.is_autocast_enabled(inputs.device.type):  # Cast once for both products.
            inputs = inputs.to(torch.get_autocast_dtype(inputs.device.type))
        if self._can_pack(inputs):
            outputs = _PackedProduct.apply(inputs, self)
        else:
            outputs = super().forward(inputs)
        if self.down is None or self.up is None:
            return outputs
        return torch.addmm(outputs, inputs @ self.down.T, self.up.T)

    def _can_pack(self, inputs: Tensor) -> bool:
        return (
            inputs.is_cpu
            and inputs.dtype == self.weight.dtype == torch.bfloat16
            and not self.weight.requires_grad
            and torch.backends.mkldnn.is_available()
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )

    def packed_product(self, inputs: Tensor, backward: bool) -> Tensor:
        if backward not in self._packed:
            weight = self.weight.T.contiguous() if backward else self.weight
            self._packed[backward] = torch.ops.mkldnn._reorder_linear_weight(
                weight, _TYPICAL_TOKENS
            )
        bias = None if backward else self.bias.to(inputs.dtype)
        return torch.ops.mkldnn._linear_pointwise(
            inputs, self._packed[backward], bias, "none", [], ""
        )


class _PackedProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, layer: AdaptableLinear) -> Tensor:
        context.layer = layer
        return layer.packed_product(inputs, backward=False)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.layer.packed_product(gradients[0].contiguous(), backward=True), None
