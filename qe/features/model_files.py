"""Finding the models that features are computed with, and telling one from another."""

import hashlib
import json
from pathlib import Path

import huggingface_hub

from qe.errors import InputError
from qe.features.settings import Resource
from qe.networks.pretrained import Pretrained

_TOKENIZER_FILES = ("tokenizer.json", "vocab*", "*.model", "*.spm", "merges.txt")
_SMALL_FILES = ("*.json", *_TOKENIZER_FILES)
_WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")  # In order of preference.


def identify(name: str, revision: str | None = None) -> Resource:
    """A hub model with its commit, or a folder with a checksum of its files."""
    found = Pretrained.find(name, revision)
    if found.revision:
        return Resource(found.name, found.revision)
    checksum = hashlib.sha256()
    for path in _files(Path(found.name), *_SMALL_FILES, *_WEIGHT_FILES):
        with path.open("rb") as file:
            checksum.update(hashlib.file_digest(file, "sha256").digest())
    return Resource(found.name, f"sha256:{checksum.hexdigest()}")


def model_folder(model: Resource, *, allow_pickle: bool) -> Path:
    """Where the model's files are, once they are downloaded. What is cached needs no network."""
    weights = _WEIGHT_FILES if allow_pickle else _WEIGHT_FILES[:1]
    folder = Path(model.name) if model.is_local else _download(model, weights)
    if not _files(folder, *weights):
        raise InputError(
            f"{model.name} has no weights in a file like {' or '.join(weights)}."
            + ("" if allow_pickle else " A model folder can't ask for a pickle to be loaded.")
        )
    return folder


def _download(model: Resource, weights: tuple[str, ...]) -> Path:
    name, revision = model
    try:
        folder = Path(
            huggingface_hub.hf_hub_download(name, "config.json", revision=revision)
        ).parent
        for pattern in weights:
            if not _is_whole(folder):
                huggingface_hub.snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=[*_SMALL_FILES, pattern],
                    ignore_patterns="*/*",
                )
    except OSError as error:
        raise InputError(f"Can't download {name}: {error} Check the network.") from None
    return folder


def _is_whole(folder: Path) -> bool:
    shards = (
        json.loads(index.read_bytes())["weight_map"].values()
        for index in folder.glob("*.index.json")
    )
    has_weights = any(all((folder / name).exists() for name in names) for names in shards)
    has_weights |= bool(_files(folder, "model.safetensors", "pytorch_model.bin"))
    return has_weights and bool(_files(folder, *_TOKENIZER_FILES))


def _files(folder: Path, *patterns: str) -> list[Path]:
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})
