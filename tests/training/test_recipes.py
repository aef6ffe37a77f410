import pytest
import torch
import transformers
import yaml
from safetensors.torch import load_file

import qe
from qe.training.arguments import Arguments
from qe.training.cli import QeCLI
from qe.training.recipes import RECIPES, recipes
from tests import toy


@pytest.mark.parametrize("name", recipes())
def test_every_recipe_loads_and_is_listed(name):
    recipe = yaml.safe_load(recipes()[name].read_text())
    is_overlay = "class_path" not in recipe.get("model", {})
    under = ["--config", "predictor/mtlm"] if is_overlay else []
    loaded = QeCLI(Arguments.read("fit", [*under, "--config", name, "--name", "never-run"]))
    assert loaded.trainer.max_epochs > 0
    assert is_overlay or loaded.config.seed_everything == recipe["seed_everything"]
    assert f"`{name}`" in (RECIPES / "README.md").read_text()


def test_the_papers_model_is_the_first_token_and_features_into_one_layer(
    cli, tiny_encoder, tmp_path
):
    rows = [row | {"length": len(row["source"])} for row in toy.rows(40, seed=0)]
    toy.write_tsv(tmp_path / "a.tsv", rows)
    options = ["--data.train", "a.tsv", "--data.features", "a.tsv", "--trainer.max_steps", 3]
    finished = cli("fit", "--config", "regressor/paper", "--model.encoder", tiny_encoder, *options)
    assert finished.status == 0, finished.err
    folder = "checkpoints/regressor/paper/model"
    weights = load_file(f"{folder}/weights.safetensors")
    assert {name: tuple(t.shape) for name, t in weights.items() if "encoder" not in name} == {
        "output.sentence.weight": (1, 32 + 1),
        "output.sentence.bias": (1,),
    }
    original = transformers.AutoModel.from_pretrained(tiny_encoder).embeddings.word_embeddings
    assert not torch.equal(weights["encoder.embeddings.words.weight"], original.weight)
    (estimate,) = qe.load(folder).score(
        [rows[0]["source"]], [rows[0]["translation"]], features=["a.tsv"]
    )
    assert (estimate.hter, estimate.words) == (None, None)


def test_a_plain_lightning_module_trains_and_tests(cli, toy_data):
    data = ["--data.train", toy_data / "train.tsv", "--data.test", toy_data / "test.tsv"]
    assert cli("fit", "--name", "plain", "--model", "tests.training.plain.Mean", *data).status == 0
    learned = torch.load("checkpoints/plain/best.ckpt", weights_only=True)["state_dict"]["mean"]
    assert 55 < learned < 75
    assert "test/error" in cli("test", "--name", "plain").out
