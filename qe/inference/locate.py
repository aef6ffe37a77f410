"""Finding a model folder by its path or a ready model's name, with no slow import."""

import hashlib
import itertools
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
    for found in (folder, folder / "model"):  # The second is in a run's folder of checkpoints.
        if (found / DESCRIPTION).is_file():
            if found.parent != READY_MODELS:  # Some installers link a package's files.
                _check_contained(found, folder)
            return found
    if folder.is_dir():
        raise InputError(f"{folder} is not a model folder, or is damaged: it has no {DESCRIPTION}.")
    raise InputError(
        f"There is no model called {str(name)!r}. Name a ready model ({', '.join(sorted(ready))}), "
        "or a model folder such as checkpoints/RUN/model."
    )


def _check_contained(folder: Path, named: Path) -> None:
    """Links, pipes and devices would let a stranger's folder read what is outside it."""
    for path in itertools.chain([folder] * (folder != named), folder.rglob("*")):
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{path} is a link or a special file, and a model folder may hold only plain "
                "files. If you trust what it leads to, make a plain copy: cp -RL FOLDER COPY."
            )


def identify_model(folder: Path) -> str:
    """A digest that stays when the folder moves, after the name of a ready model."""
    descriptions = b"".join(path.read_bytes() for path in sorted(folder.rglob(DESCRIPTION)))
    digest = hashlib.sha256(descriptions).hexdigest()[:8]
    return f"{folder.name}@{digest}" if folder.parent == READY_MODELS else digest
