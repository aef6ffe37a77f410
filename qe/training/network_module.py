"""What training any of our networks takes: the optimiser, seeding, and checkpoints."""

import math
import random
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from torch import Tensor

from qe.errors import InputError
from qe.inference.calibration import Calibration
from qe.networks.network import Network
from qe.training.named_data import run_seed

OBJECTIVE = "val/objective"
"""The logged value that chooses the best epoch. Higher is better."""


class NetworkModule(LightningModule):
    """Trains a network that is saved as a model folder. A subclass defines `build`.

    Args:
        learning_rate: AdamW's peak rate, which then falls linearly to zero.
        warmup: The share of steps over which the rate rises to its peak.
        weight_decay: AdamW's, for matrices alone.
    """

    network: Network
    calibration: Calibration

    def __init__(
        self, learning_rate: float = 5e-4, warmup: float = 0.06, weight_decay: float = 0.01
    ) -> None:
        super().__init__()
        self.learning_rate, self.warmup, self.weight_decay = learning_rate, warmup, weight_decay
        self.resumed = False

    def build(self) -> None:
        """Make the network and its calibration, both of which depend on the training data."""
        raise NotImplementedError

    def setup(self, stage: str) -> None:
        if not hasattr(self, "network"):
            self.build()
            self.network.train()

    def parameter_groups(self) -> list[tuple[list[torch.nn.Parameter], float]]:
        """The parameters, with each group's peak learning rate."""
        return [(list(self.network.parameters()), self.learning_rate)]

    def groups_with_own_rate(
        self, part: str, rate: float | None
    ) -> list[tuple[list[torch.nn.Parameter], float]]:
        """`parameter_groups` for a network whose pre-trained `part` learns at another rate."""
        named = list(self.network.named_parameters())
        own_rate = self.learning_rate if rate is None else rate
        return [
            ([p for name, p in named if name.startswith(f"{part}.")], own_rate),
            ([p for name, p in named if not name.startswith(f"{part}.")], self.learning_rate),
        ]

    def batch_means(self, losses: Sequence[Tensor]) -> Tensor:
        """The mean of each kind of loss over the whole batch, once DDP averages the processes."""
        counts = torch.tensor([float(len(each)) for each in losses], device=self.device)
        counts = self.trainer.strategy.reduce(counts, reduce_op="mean").clamp(min=1e-6)
        return torch.stack([each.sum() for each in losses]) / counts

    def on_train_epoch_start(self) -> None:
        # Checkpoints hold no random state, so this is what makes a resumed run the same run.
        place = f"{run_seed()} {self.current_epoch} {self.global_rank}"
        torch.manual_seed(random.Random(place).getrandbits(63))

    def configure_optimizers(self) -> Any:
        groups = [
            {"params": chosen, "lr": rate, "weight_decay": self.weight_decay * is_matrix}
            for parameters, rate in self.parameter_groups()
            for is_matrix in (True, False)
            if (chosen := [p for p in parameters if p.requires_grad and (p.dim() > 1) == is_matrix])
        ]
        optimizer = torch.optim.AdamW(groups)  # Not fused: Lightning couldn't clip its gradients.
        steps = self.trainer.estimated_stepping_batches
        if not 0 < steps < math.inf:
            raise InputError(
                "The rate falls over a known number of steps: set --trainer.max_epochs."
            )
        rising = max(1.0, self.warmup * steps)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / rising, (steps - step) / (steps - rising + 1))
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for name in self.network.frozen_names():
            del checkpoint["state_dict"][f"network.{name}"]
        checkpoint["calibration"] = asdict(self.calibration)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for name, tensor in self.network.frozen_state().items():
            checkpoint["state_dict"][f"network.{name}"] = tensor
        self.calibration = Calibration.from_json(checkpoint["calibration"])
        self.resumed = True


def training_dtype(trainer: Trainer) -> torch.dtype:
    """The type of the trainer's matrix products."""
    types = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}
    if trainer.precision not in types:
        raise InputError(f"--trainer.precision must be one of {', '.join(types)}.")
    return types[trainer.precision]
