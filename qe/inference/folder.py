"""The model folder: JSON and safetensors, and nothing that can run code."""

import hashlib
import importlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch

from qe import __version__
from qe.data.storage import atomic
from qe.errors import InputError
from qe.inference.calibration import Calibration
from qe.inference.ensemble import Ensemble, Member, member_folder
from qe.inference.locate import DESCRIPTION, locate_model
from qe.networks.estimator import Estimator
from qe.networks.network import Network
from qe.networks.predictor import Predictor
from qe.networks.regressor import Regressor
from qe.networks.window_tagger import WindowTagger

FORMAT_VERSION = 1
WEIGHTS = "weights.safetensors"
NETWORKS: dict[str, type[Network]] = {
    "regressor": Regressor,
    "predictor": Predictor,
    "estimator": Estimator,
    "window_tagger": WindowTagger,
    "ensemble": Ensemble,
}


def save_model(folder: Path, network: Network, calibration: Calibration) -> None:
    """Write the folder whole, in place of any that is there."""
    kind = type(network)
    ours = {network_class: name for name, network_class in NETWORKS.items()}
    state = {name: tensor.cpu().contiguous() for name, tensor in network.trained_state().items()}
    weights = safetensors.torch.save(state)
    with atomic(folder) as draft:
        draft.mkdir()
        (draft / WEIGHTS).write_bytes(weights)
        description = {
            "format_version": FORMAT_VERSION,
            "qe_version": __version__,
            "network": ours.get(kind, f"{kind.__module__}:{kind.__name__}"),
            "settings": network.export(draft),
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
            **asdict(calibration),
        }
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")


def load_model(folder: Path, network_module: str | None = None) -> tuple[Network, Calibration]:
    """The network, in eval mode on the CPU. One from outside needs its module named by the user."""
    try:
        description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in format {description['format_version']}, which is newer than this "
                f"version of qe reads ({FORMAT_VERSION}). Upgrade qe."
            )
        with (folder / WEIGHTS).open("rb") as weights:
            if hashlib.file_digest(weights, "sha256").hexdigest() != description["weights_sha256"]:
                raise ValueError(f"{WEIGHTS} is not the file that was saved")
        calibration = Calibration.from_json(description)
        network_class = _network_class(description["network"], network_module, folder)
        settings = description["settings"]
        if network_class is Ensemble:
            folders = [member_folder(folder, number) for number in range(settings["members"])]
            settings["members"] = [Member(f, *load_model(f, network_module)) for f in folders]
        network = network_class.restore(settings, folder)
        network.load_trained_state(safetensors.torch.load_file(folder / WEIGHTS))
    except InputError:
        raise
    except (FileNotFoundError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"The model folder {folder} is damaged ({type(error).__name__}: {error}). "
            "Copy it again from where it was trained."
        ) from error
    return network.eval(), calibration


def load_predictor(name: str) -> Predictor:
    network, _ = load_model(locate_model(name))
    if not isinstance(network, Predictor):
        raise InputError(f"{name} is not a predictor. Train one, as with --config predictor/mtlm.")
    return network


def _network_class(name: str, allowed_module: str | None, folder: Path) -> Any:
    if name in NETWORKS:
        return NETWORKS[name]
    module, colon, class_name = name.partition(":")
    if not colon:
        raise InputError(f"{folder} holds a {name!r}, which this version lacks. Upgrade qe.")
    if module != allowed_module:
        raise InputError(
            f"{folder} holds a network from the module {module!r}, which is not part of qe. If you "
            f"trust that module, name it: --network-module {module}, or network_module= in Python."
        )
    try:
        return getattr(importlib.import_module(module), class_name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Can't import {name} ({error}). Put it on PYTHONPATH.") from None
