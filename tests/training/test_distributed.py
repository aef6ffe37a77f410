"""Two real processes against one, on row counts that don't divide evenly."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from tests import toy

TWO = ["--config", "ddp", "--trainer.accelerator", "cpu", "--trainer.devices", "2"]


@pytest.fixture
def two(command, tmp_path):
    def run(*arguments):
        line = [*command, *map(str, arguments), *TWO]
        finished = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert finished.returncode == 0, finished.stderr
        return [json.loads(row) for row in finished.stdout.splitlines()]

    return run


def assert_close(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_close(one, other)
    else:
        assert found == pytest.approx(expected, abs=1e-3)


def test_fit_gives_the_same_model(cli, two, toy_recipe, tmp_path):
    rows = toy.rows(49, seed=0)  # The last batch has one row, so one process has none.
    for row in rows[::3]:
        row["tags"] = row["score"] = ""
    toy.write_tsv(tmp_path / "train.tsv", rows)
    toy.write_tsv(tmp_path / "dev.tsv", toy.rows(33, seed=1))
    fit = [
        "fit",
        "--config",
        toy_recipe,
        "--data.train",
        "train.tsv",
        "--data.validation",
        "dev.tsv",
    ]
    fit += ["--model.head_dropout", 0, "--model.encoder_dropout", 0, "--model.learning_rate", 1e-3]
    assert cli(*fit, "--name", "one").status == 0
    assert two(*fit, "--name", "two") == []
    one, other = (load_file(f"checkpoints/{n}/model/weights.safetensors") for n in ("one", "two"))
    for name in (
        name for name in one if "query_key_value.bias" not in name
    ):  # A key's has no effect.
        torch.testing.assert_close(other[name], one[name], atol=1e-4, rtol=0)
    first, second = (Path("logs", n, "metrics.csv").read_text().split() for n in ("one", "two"))
    assert first[0] == second[0]
    assert_close(*([float(cell or 0) for cell in rows[-1].split(",")] for rows in (first, second)))


def test_test_gives_the_same_metrics(cli, two, toy_model, toy_data):
    test = ["test", "--model", toy_model, "--data.test", toy_data / "test.tsv", "--json"]
    assert_close(two(*test, "--precision", "fp32"), cli(*test, "--precision", "fp32").rows)


def test_predict_gives_the_rows_of_score_in_order(cli, two, toy_model, tmp_path):
    toy.write_tsv(tmp_path / "a.tsv", [row | {"id": "x"} for row in toy.rows(2049, seed=4)])
    options = ["--model", toy_model, "--precision", "fp32"]
    scored = cli("score", "a.tsv", *options).rows
    assert cli("predict", "--data.predict", "a.tsv", *options).rows == scored
    assert_close(two("predict", "--data.predict", "a.tsv", *options), scored)


def test_two_launchers_train_as_two_nodes_sharing_a_cache(cli, toy_recipe, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes",
        "2",
        "--nproc-per-node",
        "1",
    ]
    launch += ["--master-addr", "127.0.0.1", "--master-port", str(port)]
    fit = ["fit", "--config", str(toy_recipe), "--trainer.max_steps", "5"]
    fit += ["--model.head_dropout", "0", "--model.encoder_dropout", "0"]
    fit += ["--model.learning_rate", "1e-3"]
    many = ["--config", "ddp", "--trainer.num_nodes", "2", "--name", "nodes"]
    environment = os.environ | {"QE_CACHE_DIR": str(tmp_path / "empty")}
    nodes = [
        subprocess.Popen([*launch, "--node-rank", rank, "-m", "qe", *fit, *many], env=environment)
        for rank in "01"
    ]
    assert [node.wait(timeout=300) for node in nodes] == [0, 0]
    assert cli(*fit, "--name", "one").status == 0
    one, other = (load_file(f"checkpoints/{n}/model/weights.safetensors") for n in ("one", "nodes"))
    name = "output.sentence.weight"
    torch.testing.assert_close(other[name], one[name], atol=1e-4, rtol=0)
