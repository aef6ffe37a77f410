"""qe beside COMET 2.2.7, as whole commands on the same rows of MLQE-PE.

python -m venv comet-venv && comet-venv/bin/pip install unbabel-comet==2.2.7 'setuptools<81'
python -m benchmarks.comet comet-venv/bin/python [score] [train]
"""

import csv
import json
import random
import sys
import tempfile
from pathlib import Path

import torch

from benchmarks.measure import QE, Cost, cost_of, write_rows
from qe.data.estimates import label_cells, text_cells
from qe.data.reader import Data
from qe.inference.locate import locate_model

ROWS, TRAINING_ROWS, EPOCHS, FROZEN_EPOCHS = 1000, 2000, 3, 0.9


def peer(*arguments: object) -> Cost:
    # Without -P, this file would be imported in place of the package of the same name.
    return cost_of(sys.argv[1], "-P", Path(__file__).with_name("comet_peer.py"), *arguments)


def score(folder: Path) -> None:
    sample = random.Random(0).sample(list(Data("mlqe-pe:all:test")), ROWS)
    rows = [{"source": row.source, "translation": row.translation} for row in sample]
    one, many = write_rows(folder / "one.jsonl", rows[:1]), write_rows(folder / "many.jsonl", rows)

    def ours(path: Path, model: str) -> Cost:
        return cost_of(*QE, "score", path, "--model", model)

    layers = {
        model: json.loads((locate_model(model) / "model.json").read_text())["settings"]["layers"]
        for model in ("base", "large")
    }
    for warm in (lambda: peer("score", one), lambda: ours(one, "base"), lambda: ours(one, "large")):
        warm()  # Files are downloaded, and read into the system's cache.
    for path, count in ((one, 1), (many, ROWS)):
        theirs = peer("score", path)
        print(f"{count} rows, COMET, 24 layers in fp32: {theirs}", flush=True)
        for model in layers:
            found = ours(path, model)
            ratio = theirs.seconds / found.seconds
            print(
                f"{count} rows, {model}, {layers[model]} layers: {found}, {ratio:.1f}x", flush=True
            )
    equal = peer("score", many, layers["large"])
    print(
        f"COMET at large's depth, in bf16: {equal}; large is {equal.seconds / found.seconds:.1f}x"
    )


def train(folder: Path) -> None:
    """Ours is the whole command from an empty cache; theirs is its training steps alone."""
    rows = list(Data("mlqe-pe:et-en:train"))[:TRAINING_ROWS]
    dev = list(Data("mlqe-pe:et-en:dev"))[: TRAINING_ROWS // 7]
    with (folder / "train.csv").open("w", encoding="utf-8", newline="") as file:
        sample = ([s.source, s.translation, s.score] for s in random.Random(0).sample(rows, 200))
        csv.writer(file).writerows([["src", "mt", "score"], *sample])
    frozen, whole = json.loads(peer("train", folder / "train.csv").output.splitlines()[-1])
    theirs = len(rows) * (FROZEN_EPOCHS * frozen + (EPOCHS - FROZEN_EPOCHS) * whole)
    print(f"COMET, {EPOCHS} epochs, from 50 steps: {theirs / 60:.0f} min", flush=True)
    fit = ["fit", "--config", "regressor/cpu", "--trainer.max_epochs", EPOCHS]
    for split, segments in (("train", rows), ("validation", dev)):
        cells = (text_cells(segment) | label_cells(segment) for segment in segments)
        fit += [f"--data.{split}", write_rows(folder / f"{split}.jsonl", cells)]
    found = cost_of(*QE, *fit, folder=folder, QE_CACHE_DIR=str(folder / "cache"))
    print(f"regressor/cpu: {found}, {theirs / found.seconds:.1f}x", flush=True)


if __name__ == "__main__":
    units = [name for name, has in torch.cpu.get_capabilities().items() if has is True]
    print(f"{torch.get_num_threads()} threads;", *(u for u in units if "bf16" in u or "vnni" in u))
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[2:] or ("score", "train"):
            {"score": score, "train": train}[part](Path(scratch))
