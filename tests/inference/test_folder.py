import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import qe

PAIR = (["the cat"], ["die zang"])


@pytest.fixture
def folder(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "moved")


def edit(folder, change):
    description = json.loads((folder / "model.json").read_text())
    change(description)
    (folder / "model.json").write_text(json.dumps(description))


def test_a_moved_folder_scores_the_same_and_holds_no_pickle_or_path(
    folder, toy_model, tiny_encoder
):
    assert qe.load(folder).score(*PAIR) == qe.load(toy_model).score(*PAIR)
    assert {path.suffix for path in folder.rglob("*.*")} == {".json", ".safetensors"}
    assert str(tiny_encoder) not in (folder / "model.json").read_text()


def test_only_trained_weights_are_stored(folder):
    stored = [name for name in load_file(folder / "weights.safetensors") if "encoder" in name]
    assert stored
    assert all(name.startswith("encoder.layers.2.") for name in stored)
    assert "encoder.layers.2.expand.weight" not in stored


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "model.json").write_text("{"), "is damaged"),
        (lambda f: (f / "model.json").unlink(), "has no model.json"),
        (lambda f: (f / "weights.safetensors").unlink(), "is damaged"),
        (lambda f: os.truncate(f / "weights.safetensors", 1000), "is damaged"),
        (lambda f: os.truncate(f / "encoder" / "model.safetensors", 1000), "is damaged"),
        (lambda f: os.truncate(f / "encoder" / "tokenizer.json", 100), "is damaged"),
        (lambda f: edit(f, lambda d: d["settings"].update(head_width=8)), "is damaged"),
        (lambda f: edit(f, lambda d: d.update(format_version=2)), "newer.*Upgrade"),
        (lambda f: shutil.rmtree(f), "no model called"),
    ],
)
def test_what_is_wrong_with_a_folder_is_named(folder, damage, message):
    damage(folder)
    with pytest.raises(qe.InputError, match=message):
        qe.load(folder)


def test_a_folder_causes_no_import(folder, tmp_path, monkeypatch):
    (tmp_path / "strangers_code.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    edit(folder, lambda d: d.update(network="strangers_code:Network"))
    with pytest.raises(qe.InputError, match="--network-module strangers_code"):
        qe.load(folder)
    assert "strangers_code" not in sys.modules


def test_a_folder_cannot_name_a_path_as_its_encoder(folder, tiny_encoder):
    encoder = {"name": str(tiny_encoder), "revision": None}
    edit(folder, lambda d: d["settings"].update(encoder=encoder))
    with pytest.raises(qe.InputError, match="not a hub model"):
        qe.load(folder)


@pytest.mark.parametrize("name", ["encoder", "encoder/tokenizer.json", "model.json"])
def test_a_folder_cannot_link_to_what_is_outside_it(folder, tmp_path, name):
    (folder / name).symlink_to((folder / name).rename(tmp_path / "outside"))
    with pytest.raises(qe.InputError, match="is a link"):
        qe.load(folder)


def test_the_users_own_link_to_a_folder_is_followed(folder, tmp_path):
    (tmp_path / "latest").symlink_to(folder)
    assert qe.load(tmp_path / "latest").score(*PAIR) == qe.load(folder).score(*PAIR)


def test_a_folder_cannot_have_a_pickle_loaded(folder):
    weights = folder / "encoder" / "model.safetensors"
    torch.save(load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.unlink()
    with pytest.raises(qe.InputError, match=r"no encoder/model\.safetensors"):
        qe.load(folder)


def test_offline_the_ready_model_needs_only_its_cached_encoder(command, tmp_path):
    qe.load()
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    options = {"input": "src\tmt\nHello\tHallo\n", "capture_output": True, "text": True}
    cached = subprocess.run([*command, "score", "-"], env=offline, **options)
    assert json.loads(cached.stdout)["score"] > 50
    empty = offline | {"HF_HUB_CACHE": str(tmp_path)}
    missing = subprocess.run([*command, "score", "-"], env=empty, **options)
    assert missing.returncode == 2
    assert "not in the cache" in missing.stderr
