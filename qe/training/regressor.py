"""Training the regressor: from a pre-trained encoder, or onward from a trained model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import torch

from qe.data.feature_tables import differences
from qe.data.segments import Segment
from qe.errors import InputError
from qe.inference.folder import load_model
from qe.inference.locate import locate_model
from qe.networks.network import Network
from qe.networks.pretrained import Pretrained
from qe.networks.regressor import Regressor
from qe.training.network_module import training_dtype
from qe.training.quality import QualityModule, feature_scales, score_scale
from qe.training.trunk_cache import TrunkCache


class _EncoderModule(QualityModule):
    """What training a regressor takes, however it was made.

    Args:
        encoder_learning_rate: The peak rate of the encoder's trained layers or adapters. By
            default, learning_rate.
        token_log_probs: Give the head each of the translating model's log-probabilities, on its
            token. The rows then need `log_probs` and `pieces`.
        cache_gigabytes: The most disk that frozen layers' states may take, for all runs together.
    """

    network: Regressor

    def __init__(
        self,
        encoder_learning_rate: float | None = None,
        token_log_probs: bool = False,
        cache_gigabytes: float = 40,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.encoder_learning_rate, self.cache_gigabytes = encoder_learning_rate, cache_gigabytes
        self.token_log_probs = token_log_probs
        self._cache: TrunkCache | None = None

    def prepare_data(self) -> None:
        """Runs on one process of each node, with no limit on how long the others wait."""
        self.setup("fit")
        if self._cache:
            device = self.trainer.strategy.root_device
            self.network.to(device)
            self._cache.fill([*self.data.split("train"), *self.data.split("validation")], device)

    def setup(self, stage: str) -> None:
        dtype = training_dtype(self.trainer)
        super().setup(stage)
        self.network.encoder.cast_frozen_weights(dtype)
        if self.network.frozen_layers and not self._cache:
            self._cache = TrunkCache(self.network, dtype, self.cache_gigabytes)
            self.network.cached_trunk = self._cache

    def parameter_groups(self) -> list[tuple[list[torch.nn.Parameter], float]]:
        return self.groups_with_own_rate("encoder", self.encoder_learning_rate)


class RegressorModule(_EncoderModule):
    """A pre-trained encoder whose sentence vector, joined with the features, gives the score.

    Args:
        encoder: An XLM-R-like encoder's name on the hub, or its folder.
        revision: The hub's branch, tag or commit. The model folder records the commit.
        layers: How many layers to use; the rest are never loaded. By default, all.
        frozen_layers: How many of those to freeze, with the embeddings, and cache on disk. With
            0, only the embeddings are frozen, and with null, nothing is.
        adapter_rank: The rank of the other layers' low-rank updates; 0 trains them whole.
        head: The paper's first_token, or pooled: a small transformer layer and each side's mean.
        mixed_layers: Layers that the pooled head mixes with the last one.
        head_width: The pooled head's width.
        head_dropout: The dropout rate of the head's input.
        encoder_dropout: The dropout rate of trained encoder layers. By default, the encoder's own.
    """

    def __init__(
        self,
        encoder: str = "FacebookAI/xlm-roberta-base",
        revision: str | None = None,
        layers: int | None = None,
        frozen_layers: int | None = None,
        adapter_rank: int = 0,
        head: Literal["pooled", "first_token"] = "pooled",
        mixed_layers: list[int] | None = None,
        head_width: int = 256,
        head_dropout: float = 0.2,
        encoder_dropout: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.encoder_name, self.revision = encoder, revision
        self.architecture: dict[str, Any] = {
            "layers": layers,
            "frozen_layers": frozen_layers,
            "adapter_rank": adapter_rank,
            "head": head,
            "mixed_layers": mixed_layers or [],
            "head_width": head_width,
            "head_dropout": head_dropout,
            "encoder_dropout": encoder_dropout,
            "token_log_probs": self.token_log_probs,
        }

    def build_network(self, outputs: Sequence[str], features: int) -> Network:
        encoder = Pretrained.find(self.encoder_name, self.revision)
        return Regressor(outputs, features, encoder=encoder, **self.architecture)


class AdaptModule(_EncoderModule):
    """A trained regressor, tuned further on the user's labels and moved onto their scale.

    One that reads text alone can be given features too.

    Args:
        start: A ready model's name, or a regressor's model folder.
    """

    starts_trained = True

    def __init__(self, start: str = "base", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start = start

    def build(self) -> None:
        folder = locate_model(self.start)
        self.data.data("train")  # A missing file is reported before the model loads.
        network, calibration = load_model(folder)
        if not isinstance(network, Regressor):
            raise InputError(f"{self.start} is not a regressor. Give --model.start one that is.")
        if calibration.features or network.settings["token_log_probs"]:
            unread = self.data.tables and not calibration.features
            if self.wanted_features or self.token_log_probs or unread:
                raise InputError(
                    f"{self.start} has its features already, and goes on reading those. To choose "
                    "others, start from a model that reads text alone."
                )
            columns, provenance = self.choose_features(list(calibration.features))
        else:
            columns, provenance = self.choose_features(self.wanted_features)
            if columns or self.token_log_probs:
                network = network.with_inputs(len(columns), self.token_log_probs)
        for group, made in calibration.provenance.items():
            if difference := differences(provenance.get(group, {}), made):
                raise InputError(f"{group} was made otherwise for {self.start}: {difference}.")
        train = list(self.data.split("train"))
        self.loss_weights = {k: v for k, v in self.loss_weights.items() if k in network.outputs}
        outputs = self.learnable_outputs(train)
        scale = calibration.score
        self.calibration = replace(
            calibration,
            primary=self.primary_output(outputs),
            score=scale.onto(score_scale(train)) if "score" in outputs else scale,
            features=calibration.features or feature_scales(train, columns),
            provenance=calibration.provenance or provenance,
        )
        self.network = network

    def observe(self, sample: Sequence[Segment]) -> None:
        """The network keeps the statistics that it was trained with."""
