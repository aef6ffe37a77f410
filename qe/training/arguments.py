"""What must be settled before LightningCLI parses: recipes' names, and the run that is meant."""

import argparse
import json
import os
import pydoc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import yaml

from qe.errors import InputError
from qe.training.predictor import PredictorModule
from qe.training.recipes import find_config, run_name
from qe.training.runs import Run

_FREE_ON_RESUME = {"test", "predict", "cache_gigabytes"}


@dataclass(frozen=True)
class Arguments:
    command: str
    for_lightning: list[str]
    """The command line, with the run's saved config first and the recipes as paths."""
    name: str | None
    recipes: list[str]
    resume: bool
    uses_folder: bool
    """Whether the model is a model folder, and not a LightningModule."""
    pretrains: bool
    """Whether the model is a predictor, whose data is parallel text."""

    @classmethod
    def read(cls, command: str, arguments: list[str]) -> Self:
        parser = argparse.ArgumentParser(f"qe {command}", add_help=False, allow_abbrev=False)
        parser.add_argument("-c", "--config", action="append", default=[])
        parser.add_argument("--name")
        parser.add_argument("--resume", action="store_true", default=False)
        given, rest = parser.parse_known_args(arguments)
        configs: list[str] = given.config
        contents = [_load(config) for config in configs]
        name = given.name or next((c["name"] for c in contents[::-1] if c.get("name")), None)
        if name is None and configs and (command == "fit" or "model" in contents[0]):
            name = run_name(configs[0])
        if name is None and command == "fit" and not {"-h", "--help"} & set(rest):
            raise InputError(
                "Name a recipe, as in --config regressor/cpu; or the run, with --name."
            )
        if given.resume and command != "fit":
            raise InputError("--resume is for `qe fit`.")

        saved: dict[str, Any] = {}
        run = None if name is None else Run(str(name))
        # A run that was killed before it wrote anything starts again from its command line.
        if run and (command != "fit" or (given.resume and (run.exists() or not (configs or rest)))):
            saved = run.saved_config()
        used = saved.get("recipes", [])
        configs = [config for config in configs if config not in used]
        pretrains = _is_predictor([saved, *contents], rest if command == "fit" else [])
        has_scorer = not pretrains and not (run and run.last.exists() and not run.model.exists())
        uses_folder = command != "fit" and has_scorer
        if command != "fit":
            saved.pop("patience", None)
        if uses_folder and saved:  # The user's own config, not the folder, vouches for it.
            saved["network_module"] = saved.pop("model")["class_path"].rpartition(".")[0]
            saved["trust_paths"] = True
            saved["trainer"] = {"accelerator": saved["trainer"]["accelerator"]}
        lightning = [f"--config={json.dumps(saved)}"] if saved else []
        lightning += [f"--config={find_config(config)}" for config in configs]
        name = None if run is None else run.name
        line = lightning + rest
        return cls(command, line, name, used + configs, given.resume, uses_folder, pretrains)

    def check_fit(self, run: Run, config: Mapping[str, Any]) -> None:
        """Refuse to overwrite a run, or to resume it as another."""
        is_child = int(os.environ.get("LOCAL_RANK", 0)) > 0  # Its parent has checked already.
        if is_child or not run.exists():
            return
        if not self.resume:
            raise InputError(
                f"The run {run.name!r} exists. Continue it with --resume, choose another --name, "
                f"or delete {run.logs} and {run.checkpoints}."
            )
        before, now = (_settings(each) for each in (run.saved_config(), config))
        changed = [key for key in before | now if before.get(key) != now.get(key)]
        if changed and run.last.exists():
            raise InputError(
                f"--resume can't change {', '.join(changed)} of {run.name!r}. Leave them out, or "
                "start another run with --name."
            )


def _is_predictor(configs: Sequence[Mapping[str, Any]], flags: list[str]) -> bool:
    """Whether the last class that is named as the model is a `PredictorModule`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--model", "--model.class_path", nargs="?")
    models = [*(config.get("model") for config in configs), parser.parse_known_args(flags)[0].model]
    names = [model.get("class_path") if isinstance(model, dict) else model for model in models]
    module = pydoc.locate(next((str(name) for name in reversed(names) if name), ""))
    return isinstance(module, type) and issubclass(module, PredictorModule)


def _settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a checkpoint's weights and progress depend on."""
    model = {"class_path": config["model"]["class_path"], **config["model"].get("init_args", {})}
    return {
        f"{section}.{key}": value
        for section, values in (("model", model), ("data", config["data"]))
        for key, value in values.items()
        if key not in _FREE_ON_RESUME
    }


def _load(config: str) -> dict[str, Any]:
    try:
        contents = yaml.safe_load(find_config(config).read_text(encoding="utf-8"))
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"--config {config} is not YAML: {error}") from None
    if not isinstance(contents, dict):
        raise InputError(f"--config {config} holds no settings. Write them as `key: value`.")
    return contents
