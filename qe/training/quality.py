"""Training any network that estimates quality, from whichever labels its rows have."""

import logging
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from qe.data.segments import OUTPUTS, TAG_OUTPUTS, Segment
from qe.errors import InputError
from qe.evaluation.results import headline
from qe.inference.calibration import FEATURE_TRIM, Calibration, Scale
from qe.inference.predictions import Prediction, decode
from qe.networks.memory import in_parts, is_out_of_memory
from qe.networks.network import Network, Outputs
from qe.training.assessment import Assessment
from qe.training.calibrating import calibrated
from qe.training.data import SegmentData
from qe.training.gathering import GatheredPredictions
from qe.training.losses import losses_of
from qe.training.network_module import OBJECTIVE, NetworkModule
from qe.training.segment_set import Batch

LOSS_WEIGHTS = {"score": 1.0, "hter": 0.5, "words": 1.0, "gaps": 1.0, "source_words": 0.5}
_SAMPLE_ROWS = 256
_INTERVAL_ROWS = 10_000  # The most validation rows whose sentence vectors are held.

log = logging.getLogger(__name__)


class QualityModule(NetworkModule):
    """The losses, validation and calibration. A subclass defines `build_network`.

    Args:
        features: The groups or columns of --data.features to use. By default, all of them.
        loss_weights: The outputs to learn, of score, hter, words, gaps and source_words, with
            their weights. By default, all that the data has labels for.
        bad_weight: How much more a BAD tag weighs in the loss than an OK one.
    """

    starts_trained = False
    """Whether the weights that training starts from compete with those of its epochs."""

    def __init__(
        self,
        features: str | list[str] | None = None,
        loss_weights: dict[str, float] | None = None,
        bad_weight: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.wanted_features = features.split(",") if isinstance(features, str) else features
        self.loss_weights = {k: v for k, v in (loss_weights or LOSS_WEIGHTS).items() if v > 0}
        if unknown := self.loss_weights.keys() - OUTPUTS:
            raise InputError(
                f"loss_weights names {min(unknown)}. Choose from {', '.join(OUTPUTS)}."
            )
        self.bad_weight = bad_weight
        self._parts = 1
        self.gathered = GatheredPredictions()
        self.assessment: Assessment | None = None
        """The latest validation's."""

    def build_network(self, outputs: Sequence[str], features: int) -> Network:
        """A network that predicts `outputs` and reads that many feature columns."""
        raise NotImplementedError

    @property
    def data(self) -> SegmentData:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def build(self) -> None:
        columns, provenance = self.choose_features(self.wanted_features)
        train = list(self.data.split("train"))
        outputs = self.learnable_outputs(train)
        self.calibration = Calibration(
            primary=self.primary_output(outputs),
            score=score_scale(train) if "score" in outputs else Scale(),
            features=feature_scales(train, columns),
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
            f"This recipe learns {', '.join(wanted)}, and the training data has no labels for that "
            "which vary. Add them or a post_edit column, or name yours with --data.columns."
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
        if self.resumed:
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

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        unlabelled = Segment("a", "a", features=(0.0,) * len(self.calibration.features))
        segments = batch.segments or [unlabelled]  # Every process must take part in every step.
        names = self.network.outputs
        means = self.batch_means(self._losses_within_memory(segments))
        loss = (means * means.new_tensor([self.loss_weights.get(name, 0) for name in names])).sum()
        self.log("train/loss", loss, prog_bar=True, batch_size=1, sync_dist=True)
        return loss

    def _losses_within_memory(self, segments: Sequence[Segment]) -> Sequence[Tensor]:
        """Each output's losses. Once a batch hasn't fitted, batches are taken in parts, whose
        activations are dropped and then computed again for the backward pass, a part at a time."""

        def losses(rows: Sequence[Segment]) -> list[Tensor]:
            outputs, scale = self(rows), self.calibration.score
            names = self.network.outputs
            return [losses_of(name, outputs, rows, scale, self.bad_weight) for name in names]

        if self._parts == 1:
            try:
                return losses(segments)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            self._parts = _parts_that_fit(losses, segments)
            log.info(f"A batch doesn't fit in memory, so each is now taken in {self._parts} parts.")
        size = math.ceil(len(segments) / self._parts)
        parts = [segments[start : start + size] for start in range(0, len(segments), size)]
        found = [checkpoint(losses, part, use_reentrant=False) for part in parts]
        return [torch.cat(each) for each in zip(*found, strict=True)]

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        step = math.ceil(len(self.data.split("validation")) / _INTERVAL_ROWS)
        uncalibrated = replace(self.calibration, intervals=None)

        def predict(rows: Sequence[tuple[int, Segment]]) -> list[Prediction]:
            segments = [segment for _, segment in rows]
            outputs = self(segments)
            found = zip(rows, decode(outputs, segments, uncalibrated), outputs.vector, strict=True)
            return [
                own if position % step else Prediction({**own.values, "vector": vector.tolist()})
                for (position, _), own, vector in found
            ]

        rows = list(zip(*batch, strict=True))
        parts = in_parts(predict, rows) if rows else []
        self.gathered.update(batch.positions, [each for part in parts for each in part])

    def on_validation_epoch_end(self) -> None:
        gathered = self.gathered.compute()
        self.gathered.reset()
        segments = self.data.split("validation")[list(gathered)].segments
        predictions = list(gathered.values())
        self.assessment, objective = None, math.nan
        if all(math.isfinite(sum(v)) for p in predictions for v in p.values.values()):
            scores = [self.data.validation_scores[position] for position in gathered]
            self.calibration = calibrated(self.calibration, segments, predictions, scores)
            predictions = [
                Prediction({name: p.values[name] for name in self.network.outputs})
                for p in predictions
            ]
            self.assessment = Assessment.of(segments, predictions, self.calibration, resamples=0)
            metrics = self.assessment.result.flat("val")
            objective = metrics.get(
                "/".join(["val", *headline(self.calibration.primary)]), math.nan
            )
            self.log_dict(metrics)  # Every process has the same values.
        self.log(OBJECTIVE, objective, prog_bar=True)


def _parts_that_fit(
    losses: Callable[[Sequence[Segment]], list[Tensor]], segments: Sequence[Segment]
) -> int:
    """Twice as many as the forward pass needs, to leave room for gradients and for longer rows."""
    return 2 * len(in_parts(lambda rows: len(losses(rows)), segments))


def feature_scales(segments: Sequence[Segment], columns: Sequence[str]) -> dict[str, Scale]:
    return {
        name: Scale.of([segment.features[place] for segment in segments], FEATURE_TRIM)
        for place, name in enumerate(columns)
    }


def score_scale(segments: Sequence[Segment]) -> Scale:
    return Scale.of([segment.score for segment in segments if segment.score is not None])


def _varies(segments: Sequence[Segment], output: str) -> bool:
    if output in TAG_OUTPUTS:
        return len({tag for segment in segments for tag in segment.tags_of(output) or ()}) > 1
    return len({getattr(segment, output) for segment in segments} - {None}) > 1
