"""`ds_gram` and `ds_neighbors` for 1,000 rows on a generated corpus of a million sentence pairs.

It times the whole command, and checks some rows against a search of one pair at a time.
From the repository's root, on Linux: python -m benchmarks.features_corpus
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from qe.data.feature_tables import FeatureTables
from qe.data.reader import Data
from qe.features.meteor import meteor

SENTENCES, ROWS, VOCABULARY, CHECKED = 1_000_000, 1_000, 300_000, 3


def generate(path: Path, count: int, generator: np.random.Generator) -> str:
    """Sentences of 21 words on average, whose words follow Zipf's law."""
    words = np.array([f"w{rank:x}" for rank in range(VOCABULARY)], object)
    cumulative = np.cumsum(1 / np.arange(1, VOCABULARY + 1))
    with path.open("w") as file:
        for _ in range(count // ROWS):
            lengths = 3 + generator.gamma(4, 4.6, ROWS).astype(int)
            drawn = words[cumulative.searchsorted(generator.random(lengths.sum()) * cumulative[-1])]
            file.writelines(" ".join(row) + "\n" for row in np.split(drawn, lengths.cumsum()[:-1]))
    return str(path)


def main(folder: Path) -> None:
    generator = np.random.default_rng(0)
    corpus, rows = (
        ",".join(generate(folder / f"{name}.{side}", count, generator) for side in "xy")
        for name, count in (("corpus", SENTENCES), ("rows", ROWS))
    )
    table = str(folder / "table.parquet")
    options = ["--groups", "ds", "--corpus", corpus, "--output", table]
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "qe", "features", rows, *options],
        env=os.environ | {"QE_CACHE_DIR": str(folder)},
        check=True,
    )
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"{seconds:.0f} s, {gigabytes:.2f} GB at the peak")

    sentences = (folder / "corpus.x").read_text().splitlines()
    checked = list(Data(rows))[:CHECKED]
    for row in FeatureTables([table]).attach(checked, ["ds_neighbors.x30"]):
        own = row.source.split()
        nearest = sorted(sentences, key=lambda line: Levenshtein.distance(own, line.split()))[:30]
        expected = statistics.fmean(meteor(own, line.split()) for line in nearest)
        print(f"ds_neighbors.x30 is {row.features[0]:.9f}; one pair at a time, {expected:.9f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
