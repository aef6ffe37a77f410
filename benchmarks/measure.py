"""Timing whole commands, and writing the rows to time them on."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from qe.data import writers

QE = [sys.executable, "-m", "qe"]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    own_gigabytes: float
    """Without mapped files, which the system can drop at any time."""
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB, {self.own_gigabytes:.2f} its own"


def cost_of(*command: object, folder: Path | None = None, **environment: str) -> Cost:
    """From the process's start to its end, with its peak resident memory. For Linux."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=errors,
            cwd=folder,
            env=os.environ | environment,
        )
        watched, peak, own = psutil.Process(process.pid), 0, 0
        while process.poll() is None:
            memory = watched.memory_info()
            peak, own = max(peak, memory.rss), max(own, memory.rss - memory.shared)
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Cost(seconds, peak / 1e9, own / 1e9, output.read())


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> Path:
    with writers.open_output(path) as stream:
        writers.write_rows(rows, stream, "jsonl")
    return path
