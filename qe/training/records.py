"""What a run always writes under logs/: its resolved config and its metrics."""

import csv
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import CSVLogger

from qe.data.storage import atomic
from qe.training.runs import Run


class MetricsFile(CSVLogger):
    """`metrics.csv`. Lightning's logger starts it anew, so a resumed run's rows are given back."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.logs, name="", version="", flush_logs_every_n_steps=1)
        self.earlier: list[dict[str, Any]] = []
        path = run.logs / "metrics.csv"
        if run.last.exists() and path.exists():
            steps = torch.load(run.last, "cpu", weights_only=True, mmap=True)["global_step"]
            with path.open(newline="") as file:  # Rows after the checkpoint will be trained again.
                rows = csv.DictReader(file)
                self.earlier = [row for row in rows if row["step"] and int(row["step"]) < steps]

    def log_hyperparams(self, params: Any = None) -> None:
        """`config.yaml` has them."""

    def restore(self) -> None:
        for row in self.earlier:
            self.experiment.log_metrics(row, int(row["step"]))
        self.save()


class StartRecords(Callback):
    """Writes nothing until the data has been read, so that a mistake doesn't use up the name."""

    def __init__(self, run: Run, config: str, metrics: MetricsFile) -> None:
        self.run, self.config, self.metrics = run, config, metrics

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self.run.logs.mkdir(parents=True, exist_ok=True)
            with atomic(self.run.config) as draft:
                draft.write_text(self.config, encoding="utf-8")
            self.metrics.restore()
