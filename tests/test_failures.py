"""Long commands that are killed at random moments, run out of disk, or run twice at once."""

import csv
import random
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from safetensors.torch import load_file

import qe
from tests import child, toy


class Job(NamedTuple):
    line: object  # Gives the arguments for an output's name.
    result: object  # Gives the numbers in that output, or None while there is none.


def scored(name):
    path = Path(f"{name}.jsonl")
    return pd.read_json(path, lines=True)["score"].tolist() if path.exists() else None


def computed(name):
    path = Path(f"{name}.parquet")
    return pd.read_parquet(path)["mlm_p_mask_pe.mean"].tolist() if path.exists() else None


def trained(name):
    folder = Path("checkpoints", name, "model")
    if not folder.exists():
        return None
    qe.load(folder)
    with Path("logs", name, "metrics.csv").open() as file:
        values = [float(v) for row in csv.DictReader(file) if (v := row.get("val/objective"))]
    return values + load_file(folder / "weights.safetensors")["output.sentence.weight"][0].tolist()


@pytest.fixture(params=["score", "features", "fit"])
def job(request, toy_model, toy_recipe, tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QE_CACHE_DIR", str(tmp_path / "cache"))
    toy.write_tsv(tmp_path / "a.tsv", toy.rows(4000 if request.param == "score" else 600, seed=3))
    score = ["score", "a.tsv", "--model", toy_model, "--resume", "--output"]
    features = ["features", "a.tsv", "--groups", "mlm_p_mask_pe", "--mlm", tiny_encoder, "--output"]
    return {
        "score": Job(lambda name: [*score, f"{name}.jsonl"], scored),
        "features": Job(lambda name: [*features, f"{name}.parquet"], computed),
        "fit": Job(
            lambda name: ["fit", "--config", toy_recipe, "--resume", "--name", name], trained
        ),
    }[request.param]


def finish(process):
    process.join(300)
    return process.exitcode


@pytest.fixture
def undisturbed(job):
    """The result of a run that nothing hinders, and its seconds. It leaves no cache."""
    process = child.start(job.line("whole"))
    start = time.monotonic()
    assert finish(process) == 0
    shutil.rmtree("cache", ignore_errors=True)
    return pytest.approx(job.result("whole"), abs=1e-3), time.monotonic() - start


def test_kills_damage_nothing_and_the_run_ends_the_same(job, undisturbed):
    expected, seconds = undisturbed
    rng = random.Random(0)
    for _ in range(4):
        process = child.start(job.line("hit"))
        process.join(rng.uniform(0.1, 0.6) * seconds)
        process.kill()
        assert finish(process) in (0, -9)
        assert job.result is trained or job.result("hit") in (None, expected)
    assert finish(child.start(job.line("hit"))) == 0
    assert job.result("hit") == expected
    assert not list(Path().glob(".hit*"))


def test_a_full_disk_is_a_plain_error_and_the_run_ends_the_same(job, undisturbed):
    expected, _ = undisturbed
    for size in (300, 4_000, 30_000):
        assert finish(child.start(job.line("hit"), largest_file=size)) == 2
        assert job.result("hit") is None
    assert finish(child.start(job.line("hit"))) == 0
    assert job.result("hit") == expected
    assert finish(child.start(job.line("hit"), largest_file=300)) in (0, 2)
    assert job.result("hit") == expected


def test_two_runs_share_one_cache_at_once(job, undisturbed):
    expected, _ = undisturbed
    processes = [child.start(job.line(name)) for name in ("a", "b")]
    assert [finish(process) for process in processes] == [0, 0]
    assert job.result("a") == expected == job.result("b")
