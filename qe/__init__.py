"""Quality estimation for machine translation: sentence scores and word tags, with no reference."""

from __future__ import annotations

from typing import TYPE_CHECKING

from qe.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path

    from qe.inference.scorer import Scorer

__all__ = ["InputError", "load"]
__version__ = "0.1.0.dev0"


def load(
    model: str | Path = "base",
    *,
    device: str = "auto",
    precision: str = "auto",
    network_module: str | None = None,
    trust_paths: bool = False,
) -> Scorer:
    """Load a ready model by its name, or a model folder.

    Args:
        model: A ready model's name, or the path of a model folder.
        device: `cpu`, `cuda`, `cuda:1`, `mps`, or `auto` for a CUDA GPU where there is one.
        precision: `fp32`, `bf16`, or `auto` for bf16 where the hardware has it.
        network_module: The module that defines the folder's network, if it is not one of ours.
        trust_paths: Open the local models and corpora that the folder's features were made with.
    """
    from qe.inference.scorer import Scorer  # Here, so that `import qe` doesn't import torch.

    return Scorer.load(
        model,
        device=device,
        precision=precision,
        network_module=network_module,
        trust_paths=trust_paths,
    )
