"""The default study of a whole pair, timed once its features and encoder states are cached.

Its time depends on the number of columns and not on their values, so all 81 are random here.
From the repository's root: python -m benchmarks.study_speed [OPTIONS OF qe study]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from qe.data.feature_tables import GroupRecord, RowKey, write_table
from qe.data.reader import Data
from qe.features.groups import GROUPS

SETS = {
    "train": "mlqe-pe:et-en:train",
    "validation": "mlqe-pe:et-en:dev",
    "test": "mlqe-pe:et-en:test",
}


def main(folder: Path) -> None:
    keys = [RowKey.of(row) for row in Data(list(SETS.values()))]
    generator = np.random.default_rng(0)
    columns = {
        name: generator.normal(size=len(keys)) for g in GROUPS.values() for name in g.columns
    }
    records = {name: GroupRecord(group.family, {"seed": 0}, 0.0) for name, group in GROUPS.items()}
    write_table(folder / "random.parquet", keys, columns, records)
    options = {**SETS, "features": folder / "random.parquet", "output": folder}
    command = [sys.executable, "-m", "qe", "study", *(f"--{k}={v}" for k, v in options.items())]
    command += sys.argv[1:]
    for run in ("first run", "with the states cached"):
        start = time.perf_counter()
        summary = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(f"{run}: {time.perf_counter() - start:.0f} s", flush=True)
    print(summary)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
