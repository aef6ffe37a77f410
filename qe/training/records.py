"""What a run always writes under logs/: its resolved config and its metrics."""

import csv
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only

from qe.data.storage import atomic
from qe.training.runs import Run


class MetricsFile(Logger):
    """`metrics.csv`. Lightning's own logger deletes the file at the start of a resumed run, and
    rewrites it in place, so a kill or a full disk would lose it."""

    name, version = "", ""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self.path = run, run.logs / "metrics.csv"
        self.columns = ["epoch", "step"]

    @property
    def save_dir(self) -> str:
        return str(self.run.logs)

    def log_hyperparams(self, params: Any = None, *args: Any, **kwargs: Any) -> None:
        """`config.yaml` has them."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = {**metrics, "step": step}
        if row.keys() - self.columns:
            self._replace([*self._rows(), row])
            return
        with self.path.open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, self.columns).writerow(row)

    def start(self) -> None:
        """Keep the rows up to the last checkpoint. Those after it will be trained again."""
        last = self.run.last
        done = (
            last.exists() and torch.load(last, "cpu", weights_only=True, mmap=True)["global_step"]
        )
        self._replace([row for row in self._rows() if done and int(row["step"] or 0) < done])

    def _rows(self) -> list[dict[str, Any]]:
        text = self.path.read_text(encoding="utf-8") if self.path.exists() else ""
        return list(csv.DictReader(text.split("\n")[:-1]))  # Without a line that was cut short.

    def _replace(self, rows: Sequence[Mapping[str, Any]]) -> None:
        self.columns = sorted({*self.columns, *(name for row in rows for name in row)})
        with atomic(self.path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, self.columns)
            writer.writeheader()
            writer.writerows(rows)


class StartRecords(Callback):
    """Writes nothing until the data has been read, so that a mistake doesn't use up the name."""

    def __init__(self, run: Run, config: str, metrics: MetricsFile) -> None:
        self.run, self.config, self.metrics = run, config, metrics

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self.run.logs.mkdir(parents=True, exist_ok=True)
            with atomic(self.run.config) as draft:
                draft.write_text(self.config, encoding="utf-8")
            self.metrics.start()
