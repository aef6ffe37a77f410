"""Where a run keeps its files."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from qe.errors import InputError


@dataclass(frozen=True)
class Run:
    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.+=@ -]*(/\w[\w.+=@ -]*)*", self.name):
            raise InputError(
                f"--name {self.name!r} can't name a folder under logs/. Use letters, digits and "
                "-_./, starting with a letter or digit."
            )

    @property
    def logs(self) -> Path:
        return Path("logs", self.name)

    @property
    def checkpoints(self) -> Path:
        return Path("checkpoints", self.name)

    @property
    def config(self) -> Path:
        return self.logs / "config.yaml"

    @property
    def model(self) -> Path:
        return self.checkpoints / "model"

    @property
    def last(self) -> Path:
        return self.checkpoints / "last.ckpt"

    @property
    def best(self) -> Path:
        return self.checkpoints / "best.ckpt"

    def exists(self) -> bool:
        return any(path.exists() for path in (self.config, self.last, self.best, self.model))

    def saved_config(self) -> dict[str, Any]:
        if not self.config.is_file():
            found = sorted(
                str(p.parent.relative_to("logs")) for p in Path("logs").rglob("config.yaml")
            )
            raise InputError(
                f"There is no run called {self.name!r}: {self.config} doesn't exist. The runs in "
                f"this folder are: {', '.join(found) or 'none'}."
            )
        return yaml.safe_load(self.config.read_text(encoding="utf-8"))

    def results(self, split: str, names: Sequence[str]) -> Path:
        """`test.json` for the run's own test set, or else the first; another file for any other."""
        own, path = self.saved_config()["data"][split], self.logs / f"{split}.json"
        if own is None and split == "validation":
            own = []  # The rows held out from training.
        if own is None and path.exists():
            own = json.loads(path.read_text(encoding="utf-8"))["data"]
        if own is None or list(names) == ([own] if isinstance(own, str) else own):
            return path
        label = re.sub(r"\W+", "-", Path(names[0]).name)[:40]
        digest = hashlib.sha256(json.dumps(names).encode()).hexdigest()[:6]
        return self.logs / f"{split}-{label}-{digest}.json"
