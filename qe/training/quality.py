"""Training any network that estimates quality, from whichever labels its rows have."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from qe.data.segments import OUTPUTS, TAG_OUTPUTS, Segment
from qe.errors import InputError
from qe.evaluation.results import headline
from qe.evaluation.thresholds import best_threshold
from qe.inference.calibration import FEATURE_TRIM, Calibration, Scale
from qe.inference.predictions import decode
from qe.networks.network import Network, Outputs
from qe.training.assessment import Assessment
from qe.training.data import SegmentData, run_seed
from qe.training.gathering import GatheredPredictions
from qe.training.losses import losses_of
from qe.training.segment_set import Batch

OBJECTIVE = "val/objective"
"""The logged value that chooses the best epoch. Higher is better."""

LOSS_WEIGHTS = {"score": 1.0, "hter": 0.5, "words": 1.0, "gaps": 1.0, "source_words": 0.5}
_SAMPLE_ROWS = 256


class QualityModule(LightningModule):
    """The losses, optimiser, validation and calibration. A subclass defines `build_network`.

    Args:
        features: The groups or columns of --data.features to use. By default, all of them.
        loss_weights: The outputs to learn, of score, hter, words, gaps and source_words, with
            their weights. By default, all that the data has labels for.
        learning_rate: AdamW's peak rate, which then falls linearly to zero.
        warmup: The share of steps over which the rate rises to its peak.
        weight_decay: AdamW's, for matrices alone.
    """

    network: Network
    calibration: Calibration
    starts_trained = False
    """Whether the weights that training starts from compete with those of its epochs."""

    def __init__(
        self,
        features: str | list[str] | None = None,
        loss_weights: dict[str, float] | None = None,
        learning_rate: float = 5e-4,
        warmup: float = 0.06,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__()
        self.wanted_features = features.split(",") if isinstance(features, str) else features
        self.loss_weights = {k: v for k, v in (loss_weights or LOSS_WEIGHTS).items() if v > 0}
        if unknown := self.loss_weights.keys() - OUTPUTS:
            raise InputError(
                f"loss_weights names {min(unknown)}. Choose from {', '.join(OUTPUTS)}."
            )
        self.learning_rate, self.warmup, self.weight_decay = learning_rate, warmup, weight_decay
        self.gathered = GatheredPredictions()
        self.assessment: Assessment | None = None
        """The latest validation's."""
        self._resumed = False

    def build_network(self, outputs: Sequence[str], features: int) -> Network:
        """A network that predicts `outputs` and reads that many feature columns."""
        raise NotImplementedError

    def parameter_groups(self) -> list[tuple[list[torch.nn.Parameter], float]]:
        """The parameters, with each group's peak learning rate."""
        return [(list(self.network.parameters()), self.learning_rate)]

    @property
    def data(self) -> SegmentData:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def setup(self, stage: str) -> None:
        if not hasattr(self, "network"):
            self.build()
            self.network.train()

    def build(self) -> None:
        """Make the network and its calibration, both of which depend on the training rows."""
        columns, provenance = self.choose_features(self.wanted_features)
        train = list(self.data.split("train"))
        outputs = self.learnable_outputs(train)
        self.calibration = Calibration(
            primary=self.primary_output(outputs),
            score=score_scale(train) if "score" in outputs else Scale(),
            features={
                name: Scale.of([segment.features[place] for segment in train], FEATURE_TRIM)
                for place, name in enumerate(columns)
            },
            provenance=provenance,
        )
        self.network = self.build_network(outputs, len(columns))

    def choose_features(self, wanted: list[str] | None) -> tuple[Sequence[str], Mapping[str, Any]]:
        """Have the data join these groups or columns; return the columns and how they were made."""
        tables = self.data.tables
        if tables is None and wanted:
            raise InputError(
                f"The model reads the features {', '.join(wanted)}. Compute them with "
                "`qe features`, and name the table with --data.features."
            )
        if tables is None:
            return (), {}
        self.data.feature_columns = tables.select(wanted)
        return self.data.feature_columns, tables.provenance(self.data.feature_columns)

    def learnable_outputs(self, train: Sequence[Segment]) -> list[str]:
        wanted = [name for name in OUTPUTS if name in self.loss_weights]
        if outputs := [name for name in wanted if _varies(train, name)]:
            return outputs
        raise InputError(
            f"The training data has no labels that vary for {', '.join(wanted)}. Add a score, "
            "hter, tags or post_edit column, or name yours: --data.columns score=NAME."
        )

    def primary_output(self, outputs: Sequence[str]) -> str:
        validation = list(self.data.split("validation"))
        for name in outputs:
            if _varies(validation, name):
                return name
        raise InputError(
            f"The {len(validation)} validation rows have no labels that vary for "
            f"{', '.join(outputs)}, so no epoch can be chosen. Give more with --data.validation."
        )

    def on_fit_start(self) -> None:
        if self._resumed:
            return
        train = self.data.split("train")
        positions = random.Random(0).sample(range(len(train)), min(len(train), _SAMPLE_ROWS))
        self.network.eval()
        with torch.no_grad(), self.trainer.precision_plugin.forward_context():
            self.observe(train[positions].segments)
        self.network.train()

    def observe(self, sample: Sequence[Segment]) -> None:
        """Look at a sample of the training rows, before the first step."""
        self.network.observe(sample)

    def forward(self, segments: Sequence[Segment]) -> Outputs:
        return self.network(segments, self.calibration.normalised_features(segments, self.device))

    def on_train_epoch_start(self) -> None:
        # Checkpoints hold no random state, so this is what makes a resumed run the same run.
        place = f"{run_seed()} {self.current_epoch} {self.global_rank}"
        torch.manual_seed(random.Random(place).getrandbits(63))

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        unlabelled = Segment("a", "a", features=(0.0,) * len(self.calibration.features))
        segments = batch.segments or [unlabelled]  # Every process must take part in every step.
        outputs = self(segments)
        names = self.network.outputs
        losses = [losses_of(name, outputs, segments, self.calibration.score) for name in names]
        # DDP averages gradients, so dividing by the mean count gives the whole batch's mean loss.
        counts = torch.tensor([float(len(each)) for each in losses], device=self.device)
        counts = self.trainer.strategy.reduce(counts, reduce_op="mean").clamp(min=1e-6)
        means = torch.stack([each.sum() for each in losses]) / counts
        loss = (means * means.new_tensor([self.loss_weights.get(name, 0) for name in names])).sum()
        self.log("train/loss", loss, prog_bar=True, batch_size=1, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        segments = batch.segments
        predictions = decode(self(segments), segments, self.calibration.score) if segments else []
        self.gathered.update(batch.positions, predictions)

    def on_validation_epoch_end(self) -> None:
        gathered = self.gathered.compute()
        self.gathered.reset()
        segments = self.data.split("validation")[list(gathered)].segments
        predictions = list(gathered.values())
        self.assessment, objective = None, math.nan
        if all(math.isfinite(sum(v)) for p in predictions for v in p.values.values()):
            thresholds = dict(self.calibration.thresholds)
            for name in (name for name in self.network.outputs if name in TAG_OUTPUTS):
                p_bad = [prediction.values[name] for prediction in predictions]
                thresholds[name] = best_threshold(name, segments, p_bad) or thresholds.get(
                    name, 0.5
                )
            self.calibration = replace(self.calibration, thresholds=thresholds)
            self.assessment = Assessment.of(segments, predictions, thresholds, resamples=0)
            metrics = self.assessment.result.flat("val")
            objective = metrics.get(
                "/".join(["val", *headline(self.calibration.primary)]), math.nan
            )
            self.log_dict(metrics)  # Every process has the same values.
        self.log(OBJECTIVE, objective, prog_bar=True)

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
        self._resumed = True


def score_scale(segments: Sequence[Segment]) -> Scale:
    return Scale.of([segment.score for segment in segments if segment.score is not None])


def _varies(segments: Sequence[Segment], output: str) -> bool:
    if output in TAG_OUTPUTS:
        return len({tag for segment in segments for tag in segment.tags_of(output) or ()}) > 1
    return len({getattr(segment, output) for segment in segments} - {None}) > 1
