"""Pre-training, the systems built on it, and their baselines."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import qe
from qe.training.corpus import TokenSampler
from qe.training.parallel_data import ParallelData
from tests import toy

RECIPES = ["qe-brain", "masked-qe-brain", "mtlm"]
SMALL = ["--model.hidden", 16, "--model.learning_rate", 0.02, "--trainer.precision", "32-true"]


@pytest.fixture
def labelled(toy_data):
    return [f"--data.{k}={toy_data / v}.tsv" for k, v in {"train": "train", "test": "test"}.items()]


def fitted_and_tested(cli, recipe, *options):
    finished = cli("fit", "--config", recipe, *options)
    assert finished.status == 0, finished.err
    return cli("test", "--name", recipe, "--json").rows[0]


def weights(name):
    return load_file(f"checkpoints/{name}/model/weights.safetensors")


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_predictor_reads_the_source_and_its_estimator_finds_the_errors(
    cli, toy_predictor, labelled, tmp_path, recipe
):
    shutil.copytree(toy_predictor(recipe).parents[3], tmp_path, dirs_exist_ok=True)
    (accuracy,) = cli("test", "--name", f"predictor/{recipe}").rows
    assert accuracy["test/accuracy"] > 0.8 > 0.3 > accuracy["test/shuffled_accuracy"]

    predictor = f"checkpoints/predictor/{recipe}/model"
    tested = fitted_and_tested(cli, "estimator", "--model.predictor", predictor, *labelled, *SMALL)
    assert min(tested["hter"]["pearson"], tested["words"]["mcc"], tested["gaps"]["mcc"]) > 0.7
    shutil.rmtree(predictor)
    long, empty = qe.load("checkpoints/estimator").score(["cat " * 300, "a"], ["Katze " * 300, ""])
    assert (long.flags, len(long.words), empty.hter) == (("long",), 300, 1)


@pytest.mark.parametrize("tuned", [False, True])
def test_the_predictor_changes_only_if_it_is_tuned(cli, toy_predictor, labelled, tuned):
    options = ["--model.predictor", toy_predictor("mtlm"), "--model.tune_predictor", tuned]
    fitted_and_tested(cli, "estimator", *options, *labelled, *SMALL, "--trainer.max_steps", 3)
    before = load_file(toy_predictor("mtlm") / "weights.safetensors")
    changed = [
        not torch.equal(v, weights("estimator")[f"predictor.{k}"]) for k, v in before.items()
    ]
    assert any(changed) == tuned


def test_the_estimator_reads_features(cli, toy_predictor, tmp_path):
    rows = toy.only([], toy.rows(300, seed=0))
    for number, row in enumerate(rows):
        row.update(source=f"{row['source']} {number}", hter=number % 10 / 10, hint=number % 10)
    toy.write_tsv(tmp_path / "a.tsv", rows)
    data = [f"--data.{name}=a.tsv" for name in ("train", "test", "features")]
    options = ["--model.predictor", toy_predictor("mtlm"), *data, *SMALL, "--trainer.max_epochs", 6]
    assert fitted_and_tested(cli, "estimator", *options)["hter"]["pearson"] > 0.8


def test_a_predictor_alone_is_refused_as_a_scorer(toy_predictor):
    with pytest.raises(qe.InputError, match="--config estimator"):
        qe.load(toy_predictor("mtlm"))


@pytest.mark.parametrize("recipe", ["quetch", "nuqe"])
def test_a_baseline_learns_tags_and_gives_their_share_as_hter(cli, tiny_encoder, labelled, recipe):
    options = ["--model.aligner", tiny_encoder, "--data.batch_size", 16]
    tested = fitted_and_tested(cli, recipe, *options, *labelled)
    assert min(tested["hter"]["pearson"], tested["words"]["mcc"]) > 0.9
    model = qe.load(f"checkpoints/{recipe}")
    assert model.score(["the cat eats big"], ["die zang frisst gross"])[0].hter == 0.25
    assert [estimate.hter for estimate in model.score(["cat", ""], ["", ""])] == [1, 0]


ZH = {"cat": "小猫", "dog": "小狗", "bird": "麻雀", "sees": "看见", "eats": "喜欢"}


@pytest.mark.parametrize("target", ["de", "zh", "en"])
def test_label_fit_score_and_evaluate_in_a_chain_on_raw_text(cli, pretrain, tmp_path, target):
    def render(words, language):
        if language == "zh":
            return "".join(ZH[word] for word in words) + "。"
        return " ".join(toy.LEXICON[w] if language == "de" else w for w in words) + "."

    source, sentences = "zh" if target == "en" else "en", []
    for row in toy.rows(700, seed=0):
        sentences.append([word for word in row["source"].split() if word in ZH] or ["cat"])
    other = "zh" if target == "en" else target  # The corpus is from English, and may be reversed.
    corpus = [{"source": render(s, "en"), "translation": render(s, other)} for s in sentences[:400]]
    edits = [
        {
            "source": render(s, source),
            "translation": render(s, target).replace(render(["dog"], target)[:-1], "Xyz"),
            "post_edit": render(s, target),
        }
        for s in sentences[400:]
    ]
    toy.write_tsv(tmp_path / "corpus.tsv", corpus)
    toy.write_tsv(tmp_path / "edits.tsv", edits[:240])
    toy.write_tsv(tmp_path / "gold.tsv", edits[240:])
    options = ["--data.train", "corpus.tsv", "--data.reverse", target == "en"]
    predictor = ["--model.predictor", "checkpoints/predictor/mtlm"]
    for line in (
        [*pretrain("mtlm"), *options, "--data.validation_share", 0.2, "--data.steps_per_epoch", 20],
        ["label", "edits.tsv", "--output", "labelled.tsv"],
        ["fit", "--config", "estimator", *predictor, "--data.train", "labelled.tsv", *SMALL],
        ["score", "gold.tsv", "--model", "checkpoints/estimator", "--output", "a.jsonl"],
    ):
        finished = cli(*line)
        assert finished.status == 0, finished.err
    assert cli("evaluate", "gold.tsv", "a.jsonl", "--json").rows[0]["words"]["mcc"] > 0.6
    words = {path.stem for path in Path("checkpoints/estimator/model").glob("*vocabulary.json")}
    assert words == {"de": set(), "zh": {"target_vocabulary"}, "en": {"source_vocabulary"}}[target]


def test_unusable_pairs_are_left_out_and_counted(cli, pretrain, tmp_path):
    unusable = [("", "Katze"), ("cat", " "), ("cat " * 300, "Katze"), ("cat", "x" * 30_000)]
    rows = toy.parallel(50, seed=0) + [{"source": s, "translation": t} for s, t in unusable]
    toy.write_tsv(tmp_path / "a.tsv", rows)
    data = ["--data.train", "a.tsv", "--data.validation", "a.tsv"]
    finished = cli(*pretrain("mtlm"), *data, "--trainer.max_steps", 1)
    assert "50 pairs to train on. 4 were left out" in finished.err


def test_the_corpus_is_cached_by_content_and_batched_by_tokens(tmp_path):
    for count in (300, 500):
        path = toy.write_tsv(tmp_path / "a.tsv", toy.parallel(count, seed=0))
        corpus = ParallelData(str(path), str(path)).corpus
        assert len(corpus) == count
    batches = [corpus[rows] for rows in TokenSampler(corpus, 100, 80, 0, 0, 1)]
    padded = [len(batch) * (max(len(pair.target) for pair in batch) + 2) for batch in batches]
    assert len(batches) == 80
    assert 85 < sum(padded) / 80 <= max(padded) <= 100
    assert len(ParallelData(str(path), str(path), share=0.25).corpus) == pytest.approx(125, abs=30)


def test_held_out_pairs_are_not_trained_on(toy_corpus):
    data = ParallelData(str(toy_corpus / "train.tsv"), validation_share=0.1)
    trained = data.corpus[list(range(len(data.corpus)))]
    assert len(trained) + len(data.held_out("validation")) == 2000
    assert not [pair for pair in data.held_out("validation") if pair in trained]


def test_an_interrupted_run_resumes_to_the_same_weights(cli, pretrain):
    fit = [*pretrain("mtlm"), "--data.steps_per_epoch", 10, "--trainer.max_epochs", 3]
    assert cli(*fit, "--name", "whole").status == 0
    with pytest.raises(SystemExit):
        cli(*fit, "--name", "cut", "--trainer.callbacks", "tests.training.sabotage.Interrupt")
    assert cli("fit", "--name", "cut", "--resume", "--trainer.callbacks", "null").status == 0
    last = [torch.load(f"checkpoints/{n}/last.ckpt", weights_only=True) for n in ("cut", "whole")]
    torch.testing.assert_close(*(checkpoint["state_dict"] for checkpoint in last))


def test_two_processes_pre_train_as_one_does(cli, command, pretrain):
    fit = [*pretrain("qe-brain"), "--data.steps_per_epoch", "5", "--model.learning_rate", "0.001"]
    assert cli(*fit, "--name", "one").status == 0
    subprocess.run([*command, *fit, "--name", "two", "--trainer.devices", "2"], check=True)
    for name, value in weights("one").items():
        if "key_value.bias" not in name:  # A key's bias has no effect, so its gradient is noise.
            torch.testing.assert_close(weights("two")[name], value, atol=1e-4, rtol=0)


def test_probe_shows_accuracy_falling_with_corruption(cli, toy_predictor, toy_corpus):
    line = ["probe", *map(toy_predictor, RECIPES), "--data", toy_corpus / "test.tsv"]
    for curve in cli(*line, "--json", "--output", "plot.png").rows:
        assert curve["accuracy"]["0.0"] > curve["accuracy"]["0.5"] > curve["shuffled_accuracy"]
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    assert "shuffled" in cli(*line).out
    assert json.loads(cli(*line, "--json").out.splitlines()[0])["tokens"] > 300
