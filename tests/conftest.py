import contextlib
import json
import os
import sys
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

from qe.cli import main
from tests import toy

settings.register_profile("qe", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("qe")


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Caches of the tests' own, and nothing sent anywhere."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QE_CACHE_DIR", str(folder))
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        for name in ("WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
            patch.setenv(name, str(folder / "wandb"))
        yield


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a `qe` command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def command():
    """The start of a command line that runs `qe` in a process of its own."""
    return [sys.executable, "-m", "qe"]


@pytest.fixture(scope="session")
def mlqe_pe():
    if not os.environ.get("QE_DATA_DIR"):
        pytest.skip("QE_DATA_DIR doesn't name a copy of MLQE-PE")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a three-layer XLM-R with random weights and a masked-LM head."""
    return toy.build_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    """A folder with train.tsv, dev.tsv and test.tsv of the toy task."""
    folder = tmp_path_factory.mktemp("toy")
    for seed, (split, count) in enumerate({"train": 320, "dev": 61, "test": 83}.items()):
        toy.write_tsv(folder / f"{split}.tsv", toy.rows(count, seed))
    return folder


@pytest.fixture(scope="session")
def toy_recipe(tiny_encoder, toy_data):
    """The path of a recipe that learns the toy task in a few seconds."""
    recipe = {
        "model": {
            "class_path": "qe.training.regressor.RegressorModule",
            "init_args": {
                "encoder": str(tiny_encoder),
                "frozen_layers": 2,
                "adapter_rank": 4,
                "head_width": 32,
                "learning_rate": 0.01,
            },
        },
        "data": {
            "train": str(toy_data / "train.tsv"),
            "validation": str(toy_data / "dev.tsv"),
            "test": str(toy_data / "test.tsv"),
        },
        "trainer": {"max_epochs": 3, "precision": "32-true", "accelerator": "cpu"},
    }
    path = toy_data / "toy.yaml"
    path.write_text(json.dumps(recipe))
    return path


@pytest.fixture(scope="session")
def toy_model(toy_recipe, tmp_path_factory):
    """The model folder of that recipe's run, `toy`. Its third parent holds logs/."""
    folder = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["fit", "--config", str(toy_recipe)]) == 0
    return folder / "checkpoints" / "toy" / "model"


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    """A folder with train.tsv and test.tsv: the toy task's sources with correct translations."""
    folder = tmp_path_factory.mktemp("corpus")
    for seed, (split, count) in enumerate({"train": 2000, "test": 100}.items(), 10):
        toy.write_tsv(folder / f"{split}.tsv", toy.parallel(count, seed))
    return folder


@pytest.fixture(scope="session")
def pretrain(toy_corpus):
    """The command line that pre-trains a tiny predictor of some recipe on that corpus."""
    settings = {
        "model": {"init_args": {"layers": 1, "hidden": 32, "feed_forward": 32, "dropout": 0.0}},
        "data": {
            "train": str(toy_corpus / "train.tsv"),
            "test": str(toy_corpus / "test.tsv"),
            "batch_tokens": 400,
            "steps_per_epoch": 150,
        },
        "trainer": {"max_epochs": 2, "precision": "32-true", "accelerator": "cpu"},
    }
    (toy_corpus / "tiny.yaml").write_text(json.dumps(settings))
    overlays = ["--config", "predictor/small", "--config", str(toy_corpus / "tiny.yaml")]
    rate = ["--model.learning_rate", "0.02"]
    return lambda recipe: ["fit", "--config", f"predictor/{recipe}", *overlays, *rate]


@pytest.fixture(scope="session")
def toy_predictor(pretrain, tmp_path_factory):
    """Gives a recipe's model folder, which is trained when it is first asked for."""
    folder = tmp_path_factory.mktemp("predictors")

    def trained(recipe):
        model = folder / "checkpoints" / "predictor" / recipe / "model"
        if not model.exists():
            with contextlib.chdir(folder):
                longer = ["--trainer.max_epochs", "5"] if recipe == "mtlm" else []  # Fewer targets.
                assert main([*pretrain(recipe), *longer]) == 0
        return model

    return trained


@pytest.fixture(params=[1, 2])
def threads(request):
    """With two, batches run side by side."""
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield request.param
    torch.set_num_threads(before)
