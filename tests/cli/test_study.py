"""`qe study` on a task with a known answer: two features decide the label, and the rest nothing."""

import csv
import json
import random
import statistics
from pathlib import Path

import pytest
import yaml

from qe.training.study import fits

HOSTILE = "<script>$x^$[red]"
DATA = ["--train", "train.csv", "--validation", "dev.csv", "--test", "test.csv"]
STUDY = ["study", *DATA, "--features", "features.csv"]


def write(name, rows, columns):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, ["source", "translation", *columns], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def rows(cli):
    generator, rows = random.Random(0), []
    for number in range(300):
        strong, weak, idle, noise = (generator.gauss(0, 1) for _ in range(4))
        rows.append(
            {
                "source": f"row {number}",
                "translation": f"Zeile {number}",
                "score": 2 * strong - weak + 0.3 * noise,
                "strong.a": strong,
                "strong.b": generator.random(),
                "weak": weak,
                "echo": strong + 0.5 * idle,  # Correlates well, and adds nothing to `strong`.
                HOSTILE: generator.random(),
                "constant": 1,
            }
        )
    for name, part in (("train", rows[:140]), ("dev", rows[140:220]), ("test", rows[220:])):
        write(f"{name}.csv", part, ["score"])
    write("features.csv", rows, list(rows[0])[3:])
    return rows


def results():
    return json.loads(Path("logs/study/study.json").read_text())


def test_it_finds_the_features_that_decide_the_label(cli, rows, tiny_encoder):
    finished = cli(*STUDY, "--encoder", tiny_encoder, "--wandb")
    assert finished.status == 0, finished.err
    study = results()
    assert study["by_model"][:3] == study["by_correlation"][:3] == ["strong", "echo", "weak"]
    assert {"strong", "weak"} <= set(study["chosen"])
    assert [len(outcome["groups"]) for outcome in study["top_k"]] == [0, 1, 2, 3, 4, 5]
    none, best, chosen = (study["test"][name]["pearson"]["value"] for name in study["test"])
    assert none < 0.3 < 0.8 < best < 0.95 < chosen
    assert study["test"]["chosen"]["gain"]["value"] == pytest.approx(chosen - none)
    assert study["test"]["chosen"]["gain"]["interval"][0] > 0
    dev = [[row[column] for row in rows[140:220]] for column in ("weak", "score")]
    found = study["correlations"]["weak"]["validation"]
    assert found["value"] == pytest.approx(statistics.correlation(*dev))
    assert study["correlations"]["constant"]["validation"] == {"value": None, "interval": None}

    page = Path("logs/study/study.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count("data:image/png") == 3
    assert HOSTILE in finished.out
    (run,) = Path("logs/study/wandb").glob("offline-run-*")
    assert b"test/chosen/pearson" in next(run.glob("*.wandb")).read_bytes()
    assert len(list(run.glob("files/media/table/*.json"))) == 3


def test_the_test_labels_decide_nothing(cli, rows, tiny_encoder):
    cli(*STUDY, "--encoder", tiny_encoder)
    before = results()
    write("test.csv", [row | {"score": row[HOSTILE]} for row in rows[220:]], ["score"])
    cli(*STUDY, "--encoder", tiny_encoder)
    after = results()
    assert after["test"] != before["test"]
    for part in ("single", "by_model", "by_correlation", "top_k", "chosen"):
        assert after[part] == before[part]


def test_real_fits_resume_and_the_overlay_trains_the_chosen_model(
    cli, rows, toy_recipe, monkeypatch
):
    settings = ["--config", toy_recipe, "--trainer.max_epochs", 1, "--model.learning_rate", 0.05]
    command = [*STUDY, "--groups", "strong.a", "--seeds", 2, *settings]
    fitted, fit = [], fits.cli.run

    def interrupted_once(name, arguments):
        fitted.append(arguments)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        fit(name, arguments)

    monkeypatch.setattr(fits.cli, "run", interrupted_once)
    assert cli(*command).status == 130
    finished = cli(*command)
    assert finished.status == 0, finished.err
    assert len(fitted) == 5
    assert not list(Path("checkpoints").rglob("*.ckpt"))
    chosen = results()["test"]["chosen"]
    assert chosen["gain"]["value"] > 0.4
    assert len(set(chosen["seeds"])) == 2

    overlay = "logs/study/features.yaml"
    assert yaml.safe_load(Path(overlay).read_text())["model"]["init_args"]["features"] == [
        "strong.a"
    ]
    data = [part.replace("--", "--data.") for part in DATA]
    fit(
        "fit", [*map(str, settings), "--config", overlay, *data, "--seed_everything=1", "--name=it"]
    )
    (tested,) = cli("test", "--name", "it", "--json").rows
    assert tested["score"]["pearson"] == pytest.approx(chosen["seeds"][0], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--label", "hter"], "--train has 0 rows with a hter"),
        (["--groups", "absent"], "strong, weak"),
        (["--seeds", 2], "the ridge has no seed"),
        (["--config", "regressor/cpu", "--layer", 3], "--model.encoder"),
        (["--train", "more.csv"], "more.csv, line 2"),
    ],
)
def test_a_mistake_is_found_before_any_model_loads(cli, rows, options, expected):
    write("more.csv", [{"source": "new", "translation": "neu", "score": 1}], ["score"])
    finished = cli(*STUDY, *options)
    assert finished.status == 2
    assert expected in finished.err
    assert not Path("logs").exists()
