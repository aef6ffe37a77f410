"""Training the estimator on a pre-trained predictor."""

from collections.abc import Sequence
from typing import Any

import torch

from qe.errors import InputError
from qe.inference.folder import load_predictor
from qe.networks.estimator import Estimator
from qe.networks.network import Network
from qe.training.quality import QualityModule


class EstimatorModule(QualityModule):
    """A BiLSTM over a predictor's states and mismatch features.

    Args:
        predictor: A predictor's model folder.
        tune_predictor: Train the predictor along with the estimator.
        predictor_learning_rate: Its peak rate, if it is tuned.
        hidden: The BiLSTM's width in each direction.
        dropout: The dropout rate of the BiLSTM's input and output.
    """

    def __init__(
        self,
        predictor: str | None = None,
        tune_predictor: bool = False,
        predictor_learning_rate: float = 5e-5,
        hidden: int = 512,
        dropout: float = 0.3,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.predictor, self.predictor_learning_rate = predictor, predictor_learning_rate
        self.architecture: dict[str, Any] = {
            "tune_predictor": tune_predictor,
            "hidden": hidden,
            "dropout": dropout,
        }
        self.loss_weights.pop("source_words", None)  # It reads only the translation's tokens.

    def build_network(self, outputs: Sequence[str], features: int) -> Network:
        if self.predictor is None:
            raise InputError("Name a predictor's model folder, with --model.predictor.")
        predictor = load_predictor(self.predictor)
        return Estimator(outputs, features, predictor=predictor, **self.architecture)

    def parameter_groups(self) -> list[tuple[list[torch.nn.Parameter], float]]:
        return self.groups_with_own_rate("predictor", self.predictor_learning_rate)
