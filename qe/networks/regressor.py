"""The feature-fusion regressor of Wang et al., §3.6, which also learns HTER and tags."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from qe.data.segments import Segment
from qe.errors import InputError
from qe.networks.encoder import Encoder
from qe.networks.heads import FirstTokenHead, PooledHead, group_means
from qe.networks.linear import AdaptableLinear
from qe.networks.memory import in_parts
from qe.networks.network import Network, Outputs
from qe.networks.output_layers import OutputLayers
from qe.networks.pairs import PairBatch, PairTokenizer
from qe.networks.pretrained import Pretrained
from qe.networks.subwords import plain_text_tokenizer
from qe.networks.transformer import Packing


class Regressor(Network):
    """A frozen trunk, a trainable top and a head. `RegressorModule` describes the settings.

    Layers count from 1, and layer 0 is the embeddings. With `frozen_layers` None, there is no
    trunk and all is trained.
    """

    def __init__(
        self,
        outputs: Sequence[str],
        features: int,
        *,
        encoder: Pretrained,
        layers: int | None = None,
        frozen_layers: int | None = None,
        adapter_rank: int = 0,
        head: str = "pooled",
        mixed_layers: Sequence[int] = (),
        head_width: int = 256,
        head_dropout: float = 0.2,
        encoder_dropout: float | None = None,
        token_log_probs: bool = False,
    ) -> None:
        super().__init__(
            outputs,
            features,
            layers=layers,
            frozen_layers=frozen_layers,
            adapter_rank=adapter_rank,
            head=head,
            mixed_layers=list(mixed_layers),
            head_width=head_width,
            head_dropout=head_dropout,
            encoder_dropout=encoder_dropout,
            token_log_probs=token_log_probs,
        )
        if token_log_probs and head != "pooled":
            raise InputError("Only the pooled head reads token_log_probs. Set head to pooled.")
        self.pretrained = encoder
        self.encoder = Encoder(encoder, layers, encoder_dropout)
        self.tokenizer = PairTokenizer(
            plain_text_tokenizer(encoder), self.encoder.max_tokens, token_log_probs
        )
        depth = len(self.encoder.layers)
        if not all(0 <= layer <= depth for layer in (frozen_layers or 0, *mixed_layers)):
            raise InputError(
                f"frozen_layers and mixed_layers must be from 0 to {depth}, the number of layers "
                "in use. Lower them, or raise layers."
            )
        self.frozen_layers = frozen_layers
        self.mixed_layers = sorted({*mixed_layers, depth})
        edge = frozen_layers or 0
        self.trunk_layers = [*(layer for layer in self.mixed_layers if layer < edge), edge]
        """The trunk's layers whose states the rest of the network reads."""
        self.cached_trunk: Callable[[PairBatch], Tensor] | None = None
        """While training, a quicker way to the result of `trunk`."""
        self._freeze(adapter_rank)

        hidden = self.encoder.hidden
        self.head = (
            FirstTokenHead(hidden, head_dropout)
            if head == "first_token"
            else PooledHead(
                hidden, len(self.mixed_layers), features, token_log_probs, head_width, head_dropout
            )
        )
        self.output = OutputLayers(outputs, self.head.vector_size + features, self.head.token_size)

    def _freeze(self, adapter_rank: int) -> None:
        top = self.encoder.layers[self.frozen_layers or 0 :]
        if self.frozen_layers is not None:
            self.encoder.requires_grad_(False)
            top.requires_grad_(True)
        for module in top.modules():
            if adapter_rank and isinstance(module, AdaptableLinear):
                module.add_adapter(adapter_rank)

    def with_inputs(self, features: int, token_log_probs: bool) -> Self:
        """A copy of a text-only regressor that reads these too, with weights of zero."""
        inputs = {"features": features, "token_log_probs": token_log_probs}
        wider = type(self)(**{**self.settings, **inputs}, encoder=self.pretrained)
        state = {name: torch.zeros_like(value) for name, value in wider.trained_state().items()}
        for name, value in self.trained_state().items():
            state[name][..., : value.shape[-1]] = value
        wider.load_trained_state(state)
        return wider

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.frozen_layers is not None:  # No dropout, so that its states can be cached.
            self.encoder.embeddings.eval()
            self.encoder.layers[: self.frozen_layers].eval()
        return self

    def trunk(self, ids: Tensor, type_ids: Tensor, packing: Packing) -> Tensor:
        """The states of `trunk_layers`: (layers, tokens, hidden)"""
        states = self.encoder.embeddings(ids, type_ids, packing)
        kept = []
        for below, layer in enumerate(self.encoder.layers[: self.frozen_layers or 0]):
            if below in self.trunk_layers:
                kept.append(states)
            states = layer(states, packing)
        return torch.stack([*kept, states])

    def _mixed_states(self, batch: PairBatch) -> list[Tensor]:
        if self.cached_trunk:
            trunk = self.cached_trunk(batch)
        else:
            trunk = self.trunk(batch.ids, batch.type_ids, batch.packing)
        found = dict(zip(self.trunk_layers, trunk, strict=True))
        edge = self.trunk_layers[-1]
        states = found[edge]
        for number, layer in enumerate(self.encoder.layers[edge:], edge + 1):
            states = layer(states, batch.packing)
            if number in self.mixed_layers:
                found[number] = states
        return [found[number] for number in self.mixed_layers]

    def forward(self, segments: Sequence[Segment], features: Tensor) -> Outputs:
        batch = self.tokenizer(segments, features.device)
        states, windows = self.head(self._mixed_states(batch), batch, features)
        # A paragraph's vector is the mean of its windows', weighted by their tokens.
        token_segments = batch.window_segments[batch.token_windows]
        vector = windows
        if len(windows) > len(segments):
            vector = group_means(windows[batch.token_windows], token_segments, len(segments))
        return self.output(vector, features, states, batch.places, batch.long)

    @torch.no_grad()
    def observe(self, segments: Sequence[Segment]) -> None:
        if isinstance(self.head, PooledHead):
            device = self.head.mean.device
            states = [
                found
                for start in range(0, len(segments), 16)
                for found in in_parts(
                    lambda rows: self._mixed_states(self.tokenizer(rows, device)),
                    segments[start : start + 16],
                )
            ]
            self.head.standardise_like([torch.cat(layer) for layer in zip(*states, strict=True)])

    def prepare_for_scoring(self, dtype: torch.dtype) -> None:
        self.requires_grad_(False)
        for module in self.encoder.modules():
            if isinstance(module, AdaptableLinear):
                module.merge_adapter()
        self.encoder.cast_frozen_weights(dtype)

    def frozen_names(self) -> set[str]:
        return {name for name, weight in self.named_parameters() if not weight.requires_grad}

    def export(self, folder: Path) -> dict[str, Any]:
        return {
            **self.settings,
            "encoder": self.pretrained.export(folder, len(self.encoder.layers)),
        }

    @classmethod
    def restore(cls, settings: Mapping[str, Any], folder: Path) -> Self:
        return cls(**{**settings, "encoder": Pretrained.restore(settings["encoder"], folder)})
