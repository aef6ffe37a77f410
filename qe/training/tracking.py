"""Weights & Biases, for runs that ask for it."""

import hashlib
import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import WandbLogger

from qe.data.estimates import Estimate
from qe.data.segments import SENTENCE_OUTPUTS, Segment
from qe.errors import InputError
from qe.training.assessment import Assessment
from qe.training.runs import Run

WORST_ROWS = 50


@dataclass
class WandbSettings:
    """Where runs are logged in Weights & Biases.

    Args:
        project: The project's name.
        entity: The user or team that owns it.
        group: By default, runs that differ only in their seed and name share a group.
        worst_rows: How many of the worst predictions to upload, with their texts.
    """

    project: str = "qe"
    entity: str | None = None
    group: str | None = None
    worst_rows: int = WORST_ROWS


class Tracking(Callback):
    """One W&B run for each of ours, through its resumes and tests."""

    def __init__(self, settings: WandbSettings, run: Run, config: Mapping[str, Any]) -> None:
        self.settings, self.run, self.config = settings, run, config
        self._id_file = run.logs / "wandb-id"
        self._id = self._id_file.read_text() if self._id_file.exists() else secrets.token_hex(6)

    @cached_property
    def logger(self) -> WandbLogger:
        return WandbLogger(
            name=self.run.name,
            save_dir=self.run.logs.resolve(),  # W&B's service may have started in another folder.
            id=self._id,
            project=self.settings.project,
            entity=self.settings.entity,
            group=self.settings.group or _group(self.config),
            config=dict(self.config),
            allow_val_change=True,
        )

    def start(self) -> None:
        import wandb  # Slow to import, and not wanted by most runs.

        self.run.logs.mkdir(parents=True, exist_ok=True)
        try:
            self._id_file.write_text(self.logger.experiment.id)
        except wandb.Error as error:
            raise InputError(
                f"W&B can't start: {error} Run `wandb login`, or set WANDB_MODE=offline."
            ) from None

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if trainer.is_global_zero:
            self.start()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero and (assessment := getattr(pl_module, "assessment", None)):
            self.log_worst("val", assessment)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if trainer.is_global_zero:
            self.logger.experiment.finish()

    def log_assessment(self, prefix: str, assessment: Assessment) -> None:
        """Add the result of `qe validate` or `qe test` to the run."""
        self.start()
        self.logger.log_metrics(assessment.result.flat(prefix))
        self.log_worst(prefix, assessment)
        self.logger.experiment.finish()

    def log_worst(self, prefix: str, assessment: Assessment) -> None:
        if rows := _worst(assessment.estimates)[: self.settings.worst_rows]:
            columns = ["id", "pair", "source", "translation", "output", "gold", "predicted"]
            self.logger.log_table(f"{prefix}/worst", columns, rows)


def _group(config: Mapping[str, Any]) -> str:
    shared = {name: config.get(name) for name in ("model", "data", "trainer")}
    digest = hashlib.sha256(json.dumps(shared, sort_keys=True).encode()).hexdigest()[:6]
    return f"{(config.get('recipes') or ['run'])[0][-40:]}-{digest}"


def _worst(estimates: Sequence[Estimate]) -> list[list[Any]]:
    """Rows by falling error in the first sentence output that has labels, or in their BAD words."""
    for output in (*SENTENCE_OUTPUTS, "words"):
        values = ((e, _value(e.segment, output), _value(e.as_labels(), output)) for e in estimates)
        rows = [
            [e.id, e.segment.pair, e.source, e.translation, output, gold, predicted]
            for e, gold, predicted in values
            if gold is not None and predicted is not None
        ]
        if rows:
            return sorted(rows, key=lambda row: -abs(row[-1] - row[-2]))
    return []


def _value(segment: Segment, output: str) -> float | None:
    if output in SENTENCE_OUTPUTS:
        return getattr(segment, output)
    return None if segment.tags is None else sum(segment.tags)
