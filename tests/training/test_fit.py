import csv
import json
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import qe
from tests import toy


@pytest.fixture
def fit(cli, toy_recipe):
    return lambda *options: cli("fit", "--config", toy_recipe, *options)


def validations(name="toy"):
    with Path("logs", name, "metrics.csv").open() as file:
        return [row for row in csv.DictReader(file) if row.get("val/objective")]


def description(name="toy"):
    return json.loads(Path("checkpoints", name, "model", "model.json").read_text())


def weights(name):
    return load_file(Path("checkpoints", name, "model", "weights.safetensors"))


def test_it_learns_and_test_measures_what_score_gives(cli, toy_model, toy_data, tmp_path):
    shutil.copytree(toy_model.parents[2], tmp_path, dirs_exist_ok=True)
    (tested,) = cli("test", "--name", "toy", "--json").rows
    assert min(tested["score"]["pearson"], tested["hter"]["pearson"], tested["words"]["mcc"]) > 0.9
    assert tested["score"]["mae"] < 10
    assert json.loads(Path("logs/toy/test.json").read_text()) == tested

    cli("score", toy_data / "test.tsv", "--model", toy_model, "--output", "a.jsonl")
    (evaluated,) = cli("evaluate", toy_data / "test.tsv", "a.jsonl", "--json").rows
    assert (evaluated["pairs"], evaluated["intervals"]) == (tested["pairs"], tested["intervals"])

    (validated,) = cli("validate", "--name", "toy", "--json", "--precision", "fp32").rows
    best = max(validations(), key=lambda row: float(row["val/objective"]))
    assert validated["score"]["pearson"] == pytest.approx(float(best["val/objective"]), abs=1e-5)
    assert validated["pairs"]["en-xx"]["words"]["mcc"] == pytest.approx(
        float(best["val/en-xx/words/mcc"])
    )

    (other,) = cli("test", "--name", "toy", "--data.test", toy_data / "dev.tsv", "--json").rows
    assert other["n"] == 61
    assert json.loads(Path("logs/toy/test.json").read_text()) == tested
    assert len(list(Path("logs/toy").glob("test-dev-tsv-*.json"))) == 1


def test_it_learns_nothing_from_shuffled_labels(fit, cli, tmp_path):
    rows = toy.only(["score"], toy.rows(400, seed=0))
    for row, other in zip(rows, random.Random(0).sample(toy.rows(400, seed=0), 400), strict=True):
        row["score"] = other["score"]
    toy.write_tsv(tmp_path / "train.tsv", rows)
    assert fit("--data.train", "train.tsv", "--data.validation", "null").status == 0
    (tested,) = cli("test", "--name", "toy", "--json").rows
    assert tested["score"]["mae"] > 15
    assert "words" not in tested


def test_each_row_teaches_the_labels_that_it_has(fit, cli, tmp_path):
    rows = toy.rows(480, seed=0)
    toy.write_tsv(tmp_path / "a.tsv", toy.only(["score"], rows[:240]))
    toy.write_tsv(tmp_path / "b.tsv", toy.only(["tags"], rows[240:]))
    assert fit("--data.train", "[a.tsv, b.tsv]").status == 0
    (tested,) = cli("test", "--name", "toy", "--json").rows
    assert min(tested["score"]["pearson"], tested["words"]["mcc"]) > 0.85
    assert not {"hter", "gaps", "source_words"} & tested.keys()


def test_post_edits_are_all_that_it_needs(fit, cli, tmp_path):
    rows = toy.only([], toy.rows(400, seed=0))
    for row in rows:
        row["post_edit"] = " ".join(toy.LEXICON[word] for word in row["source"].split())
    toy.write_tsv(tmp_path / "edits.tsv", rows)
    assert fit("--data.train", "edits.tsv", "--data.validation", "null").status == 0
    assert description()["primary"] == "hter"
    assert cli("test", "--name", "toy", "--json").rows[0]["hter"]["pearson"] > 0.85


@pytest.mark.parametrize("head", ["pooled", "first_token"])
def test_a_feature_gives_what_the_text_cannot(fit, cli, tmp_path, head):
    rng = random.Random(0)
    rows = toy.only([], toy.rows(400, seed=0))
    for number, row in enumerate(rows):
        row["source"] += f" {number}"
        row["score"] = rng.uniform(0, 100)
        row["log_probs"] = f"{row['score'] / 50 - 2} {row['score'] / 50 - 2.1}"
    rows[0]["log_probs"] = "-1e6 -1e6"  # One outlier must not flatten the others.
    toy.write_tsv(tmp_path / "train.tsv", rows[:340])
    toy.write_tsv(tmp_path / "test.tsv", rows[340:])
    cli("features", "train.tsv", "--groups", "p_step", "--output", "p.parquet")
    options = ["--data.train", "train.tsv", "--data.validation", "null", "--model.head", head]
    options += ["--model.features", "p_step.mean", "--model.learning_rate", 0.03]
    assert "--data.features" in fit(*options).err
    assert fit(*options, "--data.features", "p.parquet").status == 0
    assert list(description()["features"]) == ["p_step.mean"]
    tested = cli("test", "--model", "checkpoints/toy", "--data.test", "test.tsv", "--json").rows
    assert tested[0]["score"]["pearson"] > 0.9
    with pytest.raises(qe.InputError, match=r"row 0.*qe features"):
        qe.load("checkpoints/toy").score(["a"], ["b"])


@pytest.mark.parametrize(
    ("frozen", "trained"), [("null", "embeddings 0 1"), ("0", "0 1"), ("1", "1"), ("2", "")]
)
def test_what_is_frozen_stays_out_of_checkpoints(fit, frozen, trained):
    options = ("--model.layers", 2, "--model.frozen_layers", frozen, "--model.adapter_rank", 0)
    assert fit(*options, "--trainer.max_steps", 2).status == 0
    for name in ("best", "last"):
        state = torch.load(f"checkpoints/toy/{name}.ckpt", weights_only=True)["state_dict"]
        parts = {key.replace("layers.", "").split(".")[2] for key in state if ".encoder." in key}
        assert parts == set(trained.split())
    assert qe.load("checkpoints/toy").score(["cat"], ["Katze"])[0].words


def test_mixed_precision_learns_too(fit):
    assert fit("--trainer.precision", "bf16-mixed", "--model.mixed_layers", "[1]").status == 0
    assert float(validations()[-1]["val/objective"]) > 0.9


def test_progress_goes_to_standard_error(fit):
    finished = fit("--trainer.enable_progress_bar", "true", "--trainer.max_steps", 2)
    assert finished.out == ""
    assert "train/loss" in finished.err


def test_an_existing_run_is_refused_untouched(fit, cli, toy_model, tmp_path):
    shutil.copytree(toy_model.parents[2], tmp_path, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "--resume" in fit().err
    assert "can't change model.head_width" in fit("--resume", "--model.head_width", 64).err
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--data.train", "missing.tsv"], "no such file"),
        (["--data.train", "null"], "--data.train"),
        (["--data.train", "bare.tsv"], "no labels"),
        (["--data.validation", "bare.tsv"], "no epoch can be chosen"),
        (["--model.layers", "9"], "has 3"),
        (["--model.frozen_layers", "9"], "from 0 to 3"),
        (["--model.lyers", "2"], "lyers"),
        (["--trainer.accelerator", "abacus"], "abacus"),
        (["--config", "regresor/cpu"], "regressor/cpu"),
        (["--name", "../up"], "can't name a folder"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_run(fit, tmp_path, options, message):
    toy.write_tsv(tmp_path / "bare.tsv", toy.only([], toy.rows(9, seed=0)))
    finished = fit(*options)
    assert finished.status == 2
    assert message in finished.err
    assert [path.name for path in tmp_path.iterdir()] == ["bare.tsv"]


def test_a_killed_run_resumes_to_the_same_weights_and_metrics(fit, cli, command, toy_recipe):
    options = ["--trainer.max_epochs", "6", "--patience", "9"]
    with subprocess.Popen([*command, "fit", "--config", toy_recipe, *options]) as process:
        while process.poll() is None and not Path("checkpoints/toy/last.ckpt").exists():
            time.sleep(0.02)
        time.sleep(0.2)
        process.kill()
    assert len(validations()) < 6
    assert cli("fit", "--name", "toy", "--resume").status == 0
    assert fit(*options, "--name", "whole").status == 0
    assert [row["epoch"] for row in validations()] == list("012345")
    torch.testing.assert_close(weights("toy"), weights("whole"), atol=1e-4, rtol=0)


def test_it_stops_early_and_stays_stopped(fit):
    finished = fit("--model.learning_rate", 0, "--patience", 2, "--trainer.max_epochs", 9)
    assert "Stopping early" in finished.err
    assert fit("--resume").status == 0
    assert len(validations()) == 3


def test_a_loss_that_turns_nan_stops_it_and_keeps_the_best_model(fit):
    finished = fit("--trainer.callbacks", "tests.training.sabotage.NanWeights")
    assert finished.status == 2
    assert "loss is NaN" in finished.err
    assert 0 <= qe.load("checkpoints/toy").score(["cat"], ["Katze"])[0].score <= 100


def test_constant_predictions_stop_it(fit, tmp_path):
    rows = [{"source": "cat", "translation": "Katze", "score": n} for n in range(8)]
    toy.write_tsv(tmp_path / "same.tsv", rows)
    options = ("--trainer.max_epochs", 9, "--trainer.limit_train_batches", 1)
    finished = fit("--data.validation", "same.tsv", *options)
    assert "undefined" in finished.err
    assert "constant in 3 validations" in finished.err
