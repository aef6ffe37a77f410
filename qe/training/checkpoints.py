"""Keeping the best and the last state of a run, and stopping when more training is of no use."""

import logging
import math
import sys
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.plugins import TorchCheckpointIO

from qe.data.storage import atomic
from qe.errors import InputError
from qe.evaluation.results import headline
from qe.inference.folder import save_model
from qe.training.network_module import OBJECTIVE, NetworkModule
from qe.training.quality import QualityModule
from qe.training.runs import Run

_UNDEFINED_LIMIT = 3

log = logging.getLogger(__name__)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own moves the file from the temp folder, which isn't atomic across disks."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with atomic(Path(path)) as draft, draft.open("wb") as file:
            torch.save(checkpoint, file)


def keep_last(run: Run) -> ModelCheckpoint:
    return ModelCheckpoint(
        run.checkpoints, run.last.stem, save_on_train_epoch_end=True, enable_version_counter=False
    )


class KeepBest(Callback):
    """Saves `best.ckpt` and the model folder whenever the objective improves, and stops early."""

    def __init__(self, run: Run, patience: int) -> None:
        self.run, self.patience = run, patience
        self.best: float | None = None
        self.stale = self.undefined = 0

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "stale": self.stale, "undefined": self.undefined}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if getattr(pl_module, "starts_trained", False) and self.best is None:
            trainer.num_sanity_val_steps = sys.maxsize  # A whole validation, before the first step.

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.should_stop = self.stale >= self.patience  # A resumed run may have stopped already.

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        diverged = bool(outputs) and not math.isfinite(outputs["loss"])
        if trainer.strategy.reduce_boolean_decision(diverged, all=False):
            self._give_up(f"the loss is NaN or infinite at step {trainer.global_step}")
        if trainer.global_step == trainer.max_steps:
            trainer.should_stop = True  # Or Lightning would end without a last validation.

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        before_training = trainer.sanity_checking
        if OBJECTIVE not in trainer.callback_metrics or (
            before_training and not getattr(pl_module, "starts_trained", False)
        ):
            return
        if isinstance(pl_module, QualityModule) and pl_module.assessment is None:
            self._give_up("the predictions are NaN or infinite")
        value = trainer.strategy.broadcast(float(trainer.callback_metrics[OBJECTIVE]))
        self.undefined = self.undefined + 1 if math.isnan(value) else 0
        improved = self.best is None or value > self.best
        self.stale = 0 if improved else self.stale + 1
        if improved:
            self.best = -math.inf if math.isnan(value) else value
            self._save(trainer, pl_module)
        self._report(trainer, pl_module, value, improved)
        if self.undefined >= _UNDEFINED_LIMIT:
            self._give_up(f"the predictions were constant in {self.undefined} validations in a row")
        if self.stale >= self.patience:
            log.info(f"Stopping early: no better in {self.stale} validations.")
            trainer.should_stop = True

    def _save(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.save_checkpoint(self.run.best)
        if isinstance(module, NetworkModule) and trainer.is_global_zero:
            save_model(self.run.model, module.network, module.calibration)

    def _report(self, trainer: Trainer, module: LightningModule, value: float, best: bool) -> None:
        when = f"Epoch {trainer.current_epoch + 1}"
        if trainer.sanity_checking:  # Lightning sends these values to no logger.
            when = "Before training"
            metrics = {name: float(found) for name, found in trainer.callback_metrics.items()}
            for logger in trainer.loggers:
                logger.log_metrics({**metrics, "epoch": -1}, step=0)
        what = OBJECTIVE
        if isinstance(module, QualityModule):
            what = " ".join(["validation", *headline(module.calibration.primary)])
        shown = "undefined" if math.isnan(value) else f"{value:.4f}"
        log.info(f"{when}: {what} {shown}{' (best)' if best else ''}")

    def _give_up(self, reason: str) -> None:
        kept = "" if self.best is None else f" The best model so far is in {self.run.checkpoints}."
        raise InputError(f"Training stopped: {reason}. Try a lower --model.learning_rate.{kept}")
