"""How commands' time and memory grow with their rows. The rows are MLQE-PE's, repeated as needed.

python -m benchmarks.scale [score] [python] [avx2] [label] [evaluate] [report] [p_step] [predictors]
"""

import itertools
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import QE, cost_of, write_rows
from qe.data.estimates import label_cells, text_cells
from qe.data.reader import Data
from qe.data.segments import Segment

SEGMENTS = list(Data("mlqe-pe:all:dev")) + list(Data("mlqe-pe:all:test"))
random.Random(0).shuffle(SEGMENTS)
_IN_PYTHON = """
import json, sys, time
import qe
rows = [json.loads(line) for line in open(sys.argv[1], encoding="utf-8")]
model = qe.load()
for count in (1, 1, len(rows)):  # The first call also arranges the weights.
    start = time.perf_counter()
    model.score(*([row[side] for row in rows[:count]] for side in ("source", "translation")))
    print(f"model.score, {count} rows: {time.perf_counter() - start:.2f} s")
"""


def rows(count: int, cells: Callable[[Segment], dict[str, Any]]) -> Iterator[dict[str, Any]]:
    return itertools.islice(itertools.cycle(map(cells, SEGMENTS)), count)


def score(folder: Path) -> None:
    for count in (500, 5_000):
        path = write_rows(folder / "rows.jsonl", rows(count, text_cells))
        print(f"score, {count:,} rows: {cost_of(*QE, 'score', path)}")


def python(folder: Path) -> None:
    path = write_rows(folder / "rows.jsonl", rows(500, text_cells))
    print(cost_of(sys.executable, "-c", _IN_PYTHON, path).output, end="")


def avx2(folder: Path) -> None:
    path = write_rows(folder / "rows.jsonl", rows(100, text_cells))
    limits = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    for precision in ("auto", "fp32"):
        cost = cost_of(*QE, "score", path, "--precision", precision, **limits)
        used = "bf16" if "bf16" in cost.output else "fp32"
        print(f"score on AVX2, 100 rows, --precision {precision} ({used}): {cost}")


def label(folder: Path) -> None:
    for count in (1_000, 1_000_000):
        edited = rows(count, lambda s: text_cells(s) | {"post_edit": s.post_edit})
        path = write_rows(folder / "rows.jsonl", edited)
        cost = cost_of(*QE, "label", path, "--output", folder / "out.jsonl")
        print(f"label, {count:,} rows: {cost}")


def evaluate(folder: Path) -> None:
    for count in (1_000, 1_000_000):
        gold = rows(count, lambda s: text_cells(s) | {"score": s.score})
        numbers = rows(count, lambda s: {"score": 1 - (s.hter or 0)})
        (folder / "numbers.txt").write_text("".join(f"{row['score']}\n" for row in numbers))
        command = ["evaluate", write_rows(folder / "gold.jsonl", gold), folder / "numbers.txt"]
        print(f"evaluate scores, {count:,} rows: {cost_of(*QE, *command)}")
    for count in (1_000, 100_000):
        path = write_rows(folder / "all.jsonl", rows(count, _labelled))
        print(f"evaluate all outputs, {count:,} rows: {cost_of(*QE, 'evaluate', path, path)}")


def report(folder: Path) -> None:
    for count in (1_000, 100_000):
        path = write_rows(folder / "all.jsonl", rows(count, _labelled))
        print(
            f"report, {count:,} rows: {cost_of(*QE, 'report', path, '--output', folder / 'a.html')}"
        )


def p_step(folder: Path) -> None:
    for count in (1_000, 100_000):
        cells = rows(count, lambda s: text_cells(s) | {"log_probs": s.log_probs})
        options = ["--groups", "p_step", "--output", folder / f"{count}.parquet"]
        cost = cost_of(*QE, "features", write_rows(folder / "rows.jsonl", cells), *options)
        print(f"p_step, {count:,} rows: {cost}")


def predictors(folder: Path) -> None:
    """An estimator on each small predictor. Their training is cut short, which changes no cost."""
    labelled = write_rows(folder / "labelled.jsonl", rows(2_000, _labelled))
    brief = ["--data.train", labelled, "--trainer.max_steps", 2, "--trainer.limit_val_batches", 2]
    for name in ("qe-brain", "masked-qe-brain", "mtlm"):
        recipes = ["--config", f"predictor/{name}", "--config", "predictor/small"]
        cost_of(*QE, "fit", *recipes, "--name", name, *brief, folder=folder)
        predictor = ["--config", "estimator", "--model.predictor", f"checkpoints/{name}/model"]
        cost_of(*QE, "fit", *predictor, "--name", f"on-{name}", *brief, folder=folder)
        for count in (1, 1_000):
            path = write_rows(folder / "rows.jsonl", rows(count, text_cells))
            cost = cost_of(*QE, "score", path, "--model", folder / f"checkpoints/on-{name}/model")
            print(f"estimator on {name}, {count:,} rows: {cost}")


def _labelled(segment: Segment) -> dict[str, Any]:
    return text_cells(segment) | label_cells(segment)


if __name__ == "__main__":
    every = (score, python, avx2, label, evaluate, report, p_step, predictors)
    parts = {part.__name__: part for part in every}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
