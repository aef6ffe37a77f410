"""`validate`, `test` and `predict`: a saved model folder's own scorer, on each process."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule

from qe.data.estimates import Estimate
from qe.evaluation.results import RESAMPLES
from qe.inference.scorer import Scorer
from qe.training.assessment import Assessment
from qe.training.data import SegmentData
from qe.training.gathering import GatheredPredictions
from qe.training.segment_set import Batch


class ScoringModule(LightningModule):
    scorer: Scorer
    assessment: Assessment
    """The result of `validate` or `test`, on the first process."""

    def __init__(self, folder: Path, data: SegmentData, **options: Any) -> None:
        """The options are those of `qe.load`."""
        super().__init__()
        self.folder, self.data, self.options = folder, data, options
        self.gathered = GatheredPredictions()

    def setup(self, stage: str) -> None:
        device = str(self.trainer.strategy.root_device)
        self.scorer = Scorer.load(self.folder, device=device, **self.options)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.gathered.update(batch.positions, self.scorer.predict(batch.segments, self.data.tables))

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        self.test_step(batch, batch_idx)

    def on_test_epoch_end(self) -> None:
        self._assess("test")

    def on_validation_epoch_end(self) -> None:
        self._assess("validation")

    def _assess(self, split: str) -> None:
        gathered = self.gathered.compute()
        if self.trainer.is_global_zero:
            segments = self.data.split(split)[list(gathered)].segments
            calibration = self.scorer.calibration
            self.assessment = Assessment.of(
                segments, list(gathered.values()), calibration, RESAMPLES
            )

    def on_predict_start(self) -> None:
        self._waiting = tempfile.TemporaryFile()  # noqa: SIM115 (`estimates` closes it)
        self._blocks = 0

    def predict_step(self, batch: Batch, batch_idx: int) -> int:
        """Gather a block from all processes, and keep it on disk so that memory stays constant."""
        estimates = self.scorer.stream(batch.segments, self.data.tables)
        shares: list[Any] = [list(zip(batch.positions, estimates, strict=True))]
        if self.trainer.world_size > 1:
            own, shares = shares[0], [None] * self.trainer.world_size
            torch.distributed.all_gather_object(shares, own)
        if self.trainer.is_global_zero:
            block = dict(row for share in shares for row in share)
            pickle.dump([block[position] for position in sorted(block)], self._waiting)
            self._blocks += 1
        return len(batch.positions)

    def estimates(self) -> Iterator[Estimate]:
        """The result of `predict`, in the input's order, on the first process."""
        with self._waiting as waiting:
            waiting.seek(0)
            for _ in range(self._blocks):
                yield from pickle.load(waiting)
