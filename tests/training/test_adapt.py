import json
import random
from pathlib import Path

import pytest

import qe
from tests import toy


@pytest.fixture
def adapt(cli, toy_model, tmp_path):
    def adapt(train, validation, *options):
        toy.write_tsv(tmp_path / "train.tsv", train)
        toy.write_tsv(tmp_path / "dev.tsv", validation)
        data = ("--data.train", "train.tsv", "--data.validation", "dev.tsv")
        finished = cli("fit", "--config", "adapt", "--model.start", toy_model, *data, *options)
        assert finished.status == 0, finished.err
        return cli("validate", "--name", "adapt", "--json").rows[0]

    return adapt


def relabelled(count, seed, label):
    return [row | {"score": label(row)} for row in toy.only(["score"], toy.rows(count, seed))]


def test_it_learns_the_users_judgement_on_their_scale(adapt, cli, toy_model):
    def stars(row):  # This user doesn't mind one kind of nonsense.
        words = row["translation"].split()
        return 5 - 4 * sum(word in ("zang", "quux") for word in words) / len(words)

    after = adapt(
        relabelled(200, 1, stars), relabelled(80, 2, stars), "--model.learning_rate", 0.005
    )
    (before,) = cli("test", "--model", toy_model, "--data.test", "dev.tsv", "--json").rows
    assert after["score"]["pearson"] > before["score"]["pearson"] + 0.05
    assert after["score"]["mae"] < 0.4
    assert qe.load("checkpoints/adapt").score(["cat"], ["zang"])[0].words[0].tag == "BAD"


def test_it_never_ends_worse_than_it_began(adapt, cli, toy_model):
    misleading = relabelled(200, 1, lambda row: (100 - row["score"]) / 100)
    true = relabelled(80, 2, lambda row: row["score"] / 100)
    after = adapt(misleading, true, "--model.learning_rate", 0.01)
    (before,) = cli("test", "--model", toy_model, "--data.test", "dev.tsv", "--json").rows
    assert after["score"]["pearson"] >= before["score"]["pearson"] - 1e-4


def test_thresholds_are_refitted_and_the_primary_output_follows_the_labels(adapt, toy_model):
    rows = toy.only(["hter", "tags"], toy.rows(60, seed=1))
    for row in rows:  # A stricter user, for whom one more word is wrong.
        tags = zip(row["translation"].split(), row["tags"].split(), strict=True)
        row["tags"] = " ".join("BAD" if word == "die" else tag for word, tag in tags)
    adapt(rows, rows, "--trainer.max_epochs", 1)
    before, after = (
        json.loads((folder / "model.json").read_text())
        for folder in (toy_model, Path("checkpoints/adapt/model"))
    )
    assert (before["primary"], after["primary"]) == ("score", "hter")
    assert after["thresholds"]["words"] != before["thresholds"]["words"]
    assert after["thresholds"]["gaps"] == before["thresholds"]["gaps"]
    assert after["score"] == before["score"]


def with_log_probs(count, seed):
    """Correct-looking rows, in which only the translating model's doubt shows the bad words."""
    rng, rows = random.Random(seed), toy.rows(count, seed)
    for row in rows:
        words = [toy.LEXICON[word] for word in row["source"].split()]
        values = [-3 if tag == "BAD" else -rng.random() / 5 for tag in row["tags"].split()]
        row["translation"] = " ".join(words)
        row["pieces"] = " ".join(f"{word[:2]}@@ {word[2:]}" for word in words)
        row["log_probs"] = " ".join(f"-0.1 {value}" for value in values) + " -0.2"
    return rows


def test_a_text_model_learns_to_read_log_probs_token_by_token(adapt, cli, tmp_path):
    train, validation = with_log_probs(200, 1), with_log_probs(80, 2)
    toy.write_tsv(tmp_path / "all.tsv", train + validation)
    assert cli("features", "all.tsv", "--groups", "p_step", "--output", "f.parquet").status == 0
    options = ["--model.token_log_probs", "true", "--data.features", "f.parquet"]
    found = adapt(train, validation, *options, "--model.learning_rate", 0.01)
    assert found["words"]["mcc"] > 0.9 < found["score"]["pearson"]

    model = qe.load("checkpoints/adapt")
    texts = ["the cat"] * 2, ["die Katze"] * 2
    log_probs = [[-0.1, -0.1, -3], [-3, -0.1, -0.1]]
    estimates = model.score(*texts, log_probs=log_probs, pieces=[["▁die", "▁Kat", "ze"]] * 2)
    assert [[word.tag for word in e.words] for e in estimates] == [["OK", "BAD"], ["BAD", "OK"]]
    with pytest.raises(qe.InputError, match="row 0: 0 pieces and 3 log_probs"):
        model.score(*texts, log_probs=log_probs)
