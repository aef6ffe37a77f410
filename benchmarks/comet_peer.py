"""COMET's side of comet.py. It runs in COMET's own virtual environment, and imports nothing of qe.

The model is CometKiwi's architecture with an untrained head, which costs the same as a trained one.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
import torch
from comet.models import UnifiedMetric

FROZEN_STEPS, STEPS = 15, 50


def build(**settings: Any) -> UnifiedMetric:
    return UnifiedMetric(
        pretrained_model="FacebookAI/xlm-roberta-large", input_segments=["mt", "src"], **settings
    )


def score(path: str, layers: int | None = None) -> None:
    """At its defaults; or, with `layers`, cut to that depth and with bf16 products."""
    rows = map(json.loads, Path(path).read_text(encoding="utf-8").splitlines())
    samples = [{"src": row["source"], "mt": row["translation"]} for row in rows]
    model = build(sent_layer=layers, word_layer=layers) if layers else build()
    if layers:
        del model.encoder.model.encoder.layer[layers:]
    with torch.autocast("cpu", torch.bfloat16, enabled=bool(layers)):
        print(len(model.predict(samples, progress_bar=False).scores))


class StepTimes(pl.Callback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_train_batch_end(self, *_: Any) -> None:
        self.ends.append(time.perf_counter())


def train(path: str) -> None:
    """Print a row's seconds while the encoder is frozen, as for 0.9 epochs, and afterwards."""
    model = build(
        train_data=[path], validation_data=[path], nr_frozen_epochs=FROZEN_STEPS / STEPS - 0.01
    )
    times = StepTimes()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = pl.Trainer(
        accelerator="cpu", max_steps=STEPS, limit_val_batches=0, callbacks=[times], **quiet
    )
    trainer.fit(model)
    # The first steps of each kind allocate memory, and are left out.
    spans = ((1, FROZEN_STEPS - 1), (FROZEN_STEPS + 2, STEPS - 1))
    size = model.hparams.batch_size
    print(json.dumps([(times.ends[b] - times.ends[a]) / (b - a) / size for a, b in spans]))


if __name__ == "__main__":
    {"score": score, "train": train}[sys.argv[1]](sys.argv[2], *map(int, sys.argv[3:]))
