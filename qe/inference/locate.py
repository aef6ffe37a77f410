"""Finding a model folder by its path or a ready model's name, with no slow import."""

import hashlib
from pathlib import Path

from qe.errors import InputError

DESCRIPTION = "model.json"
READY_MODELS = Path(__file__).parent.parent / "pretrained"


def locate_model(name: str | Path) -> Path:
    """A ready model's name always means that model; `./base` is a folder called base."""
    ready = {path.parent.name: path.parent for path in READY_MODELS.glob(f"*/{DESCRIPTION}")}
    if isinstance(name, str) and name in ready:
        return ready[name]
    folder = Path(name)
    if (folder / DESCRIPTION).is_file():
        return folder
    if (folder / "model" / DESCRIPTION).is_file():  # A run's folder of checkpoints.
        return folder / "model"
    if folder.is_dir():
        raise InputError(f"{folder} is not a model folder, or is damaged: it has no {DESCRIPTION}.")
    raise InputError(
        f"There is no model called {str(name)!r}. Name a ready model ({', '.join(sorted(ready))}), "
        "or a model folder such as checkpoints/RUN/model."
    )


def identify_model(folder: Path) -> str:
    """A digest that stays when the folder moves, after the name of a ready model."""
    descriptions = b"".join(path.read_bytes() for path in sorted(folder.rglob(DESCRIPTION)))
    digest = hashlib.sha256(descriptions).hexdigest()[:8]
    return f"{folder.name}@{digest}" if folder.parent == READY_MODELS else digest
