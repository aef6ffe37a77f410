"""The choices that change a feature's values, and the record of them that travels with it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from qe.errors import InputError
from qe.features.groups import Group

DEFAULT_MLM = "FacebookAI/xlm-roberta-base"


class Resource(NamedTuple):
    """A model or corpus: where it was found, and the commit or checksum that identifies it."""

    name: Any
    revision: str

    @property
    def is_local(self) -> bool:
        return self.revision.startswith("sha256:")


def _setting(default: Any, about: str, low: float | None = None, below: float = 2**63) -> Any:
    return field(default=default, metadata={"help": about, "low": low, "below": below})


@dataclass(frozen=True)
class Settings:
    """Each is the option of `qe features` with the same name."""

    seed: int = _setting(1, "of dropout and noise", 0)
    samples: int = _setting(10, "dropout passes, and noised sources of each variant", 2, 1001)
    nmt_prefix: str = _setting("", "text before each source: 'translate English to German: '")
    nmt_languages: str = _setting("", "a multilingual model's own codes: eng_Latn,deu_Latn")
    dropout: float = _setting(0.0, "rate for MC dropout; 0 keeps the model's own", 0, 1)
    masks: int = _setting(0, "most tokens of a source that are masked in turn; 0 is all", 0)
    rounds: int = _setting(2, "Algorithm 1's R", 1, 101)
    delete_rate: float = _setting(0.05, "Algorithm 1's p_d", 0, 1)
    insert_rate: float = _setting(0.05, "Algorithm 1's p_i", 0.001, 1)
    count_copies: bool = _setting(False, "let a row find its own text in the corpus")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, option = getattr(self, setting.name), option_of(setting.name)
            low, below = setting.metadata["low"], setting.metadata["below"]
            if type(value) is not type(setting.default):
                raise InputError(f"{option} is {value!r}, not a {type(setting.default).__name__}.")
            if low is not None and not low <= value < below:
                limit = f" and below {below}" if below < 2**63 else ""
                raise InputError(f"{option} is {value}, but it must be at least {low}{limit}.")

    def of(self, group: Group, needs: tuple[str, ...]) -> dict[str, Any]:
        """The settings that the group's values depend on."""
        names = ["nmt_prefix", "nmt_languages"] if "nmt" in needs else []
        if group.family == "ds":
            names += ["count_copies"]
        elif group.family == "mc":
            names += ["seed", "samples", "dropout"]
        elif group.variant.startswith("pe"):
            names += ["seed", "samples", "rounds", "delete_rate", "insert_rate"]
        elif group.family == "noise":
            names += ["seed", "samples"]
        elif group.family == "mlm":
            names += ["masks", "seed"] if self.masks else ["masks"]
        return {name: getattr(self, name) for name in names}


def option_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def command_for(groups: Sequence[str], provenance: Mapping[str, Any]) -> str:
    """The command that makes these groups as a record says they were made."""
    words = ["qe", "features", "DATA", "--groups", *groups]
    defaults = {setting.name: setting.default for setting in fields(Settings)}
    for name, value in provenance.items():
        if isinstance(value, Mapping):
            place = value.get("name")
            words += [option_of(name), *map(str, place if isinstance(place, list) else [place])]
        elif value != defaults.get(name, value):
            words += [option_of(name)] if value is True else [option_of(name), str(value)]
    return shlex.join([*words, "--output", "FILE.parquet"])
