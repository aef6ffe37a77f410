"""Pre-training a predictor on parallel text."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from qe.errors import InputError
from qe.inference.calibration import Calibration
from qe.inference.probe import Pair, hits, with_shuffled_sources
from qe.networks.predictor import Predictor
from qe.networks.seq2seq import Size
from qe.networks.sequences import framed
from qe.training.network_module import OBJECTIVE, NetworkModule
from qe.training.parallel_data import ParallelData


class PredictorModule(NetworkModule):
    """QE Brain, Masked QE Brain or MTLM.

    Args:
        decoder: QE Brain's bidirectional decoder, or MTLM's masked_lm.
        mask_rate: The share of target tokens that is masked in the input.
        layers: Of the encoder, and of each decoder.
        hidden: The width of the states.
        heads: The number of attention heads.
        feed_forward: The width of each layer's feed-forward block.
        dropout: The dropout rate.
    """

    network: Predictor

    def __init__(
        self,
        decoder: Literal["bidirectional", "masked_lm"] = "bidirectional",
        mask_rate: float = 0.0,
        layers: int = 6,
        hidden: int = 512,
        heads: int = 8,
        feed_forward: int = 2048,
        dropout: float = 0.1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if hidden % (2 * heads) or not 0 <= mask_rate < 1:
            raise InputError("hidden must be a multiple of twice heads, and mask_rate from 0 to 1.")
        self.decoder, self.mask_rate = decoder, mask_rate
        self.size = Size(layers, hidden, heads, feed_forward, dropout)

    def build(self) -> None:
        data: ParallelData = self.trainer.datamodule  # type: ignore[attr-defined]
        self.network = Predictor(data.corpus.vocabularies, self.decoder, self.size)
        self.calibration = Calibration(primary="accuracy")

    def training_step(self, batch: Sequence[Pair], batch_idx: int) -> Tensor:
        pairs = batch or [Pair([], [])]  # Every process must take part in every step.
        source, target = (framed(side, self.device) for side in zip(*pairs, strict=True))
        (loss,) = self.batch_means([self.network.losses(source, target, self.mask_rate)])
        self.log("train/loss", loss, prog_bar=True, batch_size=1, sync_dist=True)
        return loss

    def validation_step(self, batch: Sequence[Pair], batch_idx: int) -> None:
        self.log(OBJECTIVE, self._measure("val", batch), prog_bar=True, batch_size=1)

    def test_step(self, batch: Sequence[Pair], batch_idx: int) -> None:
        self._measure("test", batch)

    def _measure(self, prefix: str, pairs: Sequence[Pair]) -> Tensor:
        """Log the accuracy, and that with the wrong sources, which shows whether it reads them."""
        own = slice(self.global_rank, None, self.trainer.world_size)
        shown = pairs, with_shuffled_sources(pairs)
        counts = [hits(self.network, each[own], pairs[own]) for each in shown]
        summed = self.trainer.strategy.reduce(
            torch.tensor(counts, device=self.device), reduce_op="sum"
        )
        accuracy, shuffled = summed[:, 0] / summed[:, 1]
        metrics = {f"{prefix}/accuracy": accuracy, f"{prefix}/shuffled_accuracy": shuffled}
        self.log_dict(metrics, batch_size=1)
        return accuracy
