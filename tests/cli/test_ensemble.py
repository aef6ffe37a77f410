import contextlib
import random
import shutil

import pytest

import qe
from qe.cli import main
from tests import toy


@pytest.fixture(scope="module")
def members(toy_recipe, tiny_encoder, tmp_path_factory):
    """Three models that each know one of the three kinds of nonsense."""
    folder = tmp_path_factory.mktemp("members")
    for number, known in enumerate(toy.NONSENSE):
        rows = toy.only([], toy.rows(320, seed=number))
        for row in rows:
            bad = [word == known for word in row["translation"].split()]
            row["tags"] = " ".join("BAD" if b else "OK" for b in bad)
            row["hter"] = sum(bad) / len(bad)
            row["log_probs"] = f"-{random.Random(str(row)).random()} -1"
        toy.write_tsv(folder / f"{known}.tsv", rows)
    features = ["features", "zang.tsv", "--groups", "p_step", "--output", "p.parquet"]
    regressor = ["fit", "--config", str(toy_recipe), "--data.validation", "null"]
    quetch = ["fit", "--config", "quetch", "--model.aligner", str(tiny_encoder)]
    fits = [
        regressor,
        [*regressor, "--data.features", "p.parquet"],
        [*quetch, "--data.batch_size=8"],
    ]
    with contextlib.chdir(folder):
        assert main(features) == 0
        for known, fit in zip(toy.NONSENSE, fits, strict=True):
            assert main([*fit, "--name", known, "--data.train", f"{known}.tsv"]) == 0
    return [folder / "checkpoints" / known / "model" for known in toy.NONSENSE]


@pytest.mark.parametrize(
    ("method", "output", "metric"),
    [("neural", "hter", "pearson"), ("result", "score", "pearson"), ("vote", "words", "mcc")],
)
def test_an_ensemble_knows_what_its_members_know_together(
    cli, members, tmp_path, method, output, metric
):
    for name, seed in (("dev.tsv", 7), ("test.tsv", 8)):
        toy.write_tsv(tmp_path / name, [r | {"log_probs": "-0.5 -1"} for r in toy.rows(200, seed)])
    copies = [shutil.copytree(folder, tmp_path / str(n)) for n, folder in enumerate(members)]
    finished = cli("ensemble", *copies, "--method", method, "--data", "dev.tsv", "--output", "all")
    assert finished.status == 0, finished.err
    for copy in copies:
        shutil.rmtree(copy)
    together, alone = (
        cli("test", "--model", model, "--data.test", "test.tsv", "--json").rows[0]
        for model in ("all", members[0])
    )
    assert (
        together[output][metric] > 0.9 > 0.7 > max(alone["hter"]["pearson"], alone["words"]["mcc"])
    )
    assert together["hter"]["mae"] < 0.1
    (estimate,) = qe.load("all").score(["the cat"], [""], log_probs=[[-1, -2]])
    assert estimate.hter == 1


def test_an_existing_folder_is_never_replaced(cli, members, toy_data):
    options = ["--method", "vote", "--data", toy_data / "dev.tsv", "--output", members[0]]
    assert "exists" in cli("ensemble", *members, *options).err
