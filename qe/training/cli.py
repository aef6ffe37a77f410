"""`fit`, `validate`, `test` and `predict`, as a LightningCLI whose runs have names."""

import argparse
import json
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Literal

import torch
import yaml
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import TQDMProgressBar
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI
from pytorch_lightning.utilities import rank_zero_only
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from tqdm.contrib.logging import logging_redirect_tqdm

from qe.data.storage import atomic
from qe.errors import InputError
from qe.evaluation.destination import FORMATS, Destination
from qe.evaluation.display import show_results
from qe.inference.locate import locate_model
from qe.networks.hardware import choose_device, choose_precision
from qe.training.arguments import Arguments
from qe.training.checkpoints import AtomicCheckpointIO, KeepBest, keep_last
from qe.training.data import SegmentData
from qe.training.parallel_data import ParallelData
from qe.training.recipes import recipes
from qe.training.records import MetricsFile, StartRecords
from qe.training.runs import Run
from qe.training.scoring import ScoringModule
from qe.training.tracking import Tracking, WandbSettings

_TRAINER_DEFAULTS = {
    "devices": 1,
    "max_epochs": 3,
    "gradient_clip_val": 1.0,
    "num_sanity_val_steps": 0,
    "log_every_n_steps": 10,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
}
_IRRELEVANT_WARNINGS = (
    "LightningCLI's args parameter",
    ".*does not have many workers",
    ".*exists and is not empty",
    ".*is smaller than the logging interval",
    r".*module\(s\) in eval mode",
    ".*It is recommended to use `self.log",
    ".*it is recommended to use `Trainer.devices=1",
    ".*LeafSpec",
    "Be aware that when using `ckpt_path`",
)
_SPLITS = {"validate": "validation", "test": "test", "predict": "predict"}

log = logging.getLogger(__name__)


def run(command: str, arguments: list[str]) -> None:
    """Run one of the four commands, given the rest of its command line."""
    with _quiet():
        try:
            cli = QeCLI(Arguments.read(command, arguments))
        except argparse.ArgumentError as error:
            raise InputError(f"{error}\n`qe {command} --help` lists the settings.") from None
        if command == "fit":
            cli.fit()
        elif not cli.arguments.uses_folder:
            cli.run_own_module()
        elif command == "predict":
            cli.predict()
        else:
            cli.assess()


class QeCLI(LightningCLI):
    datamodule: SegmentData

    def __init__(self, arguments: Arguments) -> None:
        self.arguments, self.command = arguments, arguments.command
        self.tracking: Tracking | None = None
        super().__init__(
            LightningModule,
            ParallelData if arguments.pretrains else SegmentData,
            subclass_mode_model=True,
            args=arguments.for_lightning,
            run=False,
            save_config_callback=None,
            trainer_defaults=_TRAINER_DEFAULTS,
            seed_everything_default=0,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={
                "prog": f"qe {self.command}",
                "description": f"--config takes a YAML file or a recipe: {', '.join(recipes())}.",
                "exit_on_error": False,
            },
        )

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        if not self.arguments.uses_folder:
            super().add_core_arguments_to_parser(parser)
            return
        parser.add_argument("--model", type=str | None, help="A ready model or a model folder.")
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{name}": value for name, value in _TRAINER_DEFAULTS.items()})
        parser.add_lightning_class_args(SegmentData, "data")

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add("--name", type=str | None, help="The run. By default, the first config's name.")
        add("--recipes", type=list[str], default=[], help="A record of the configs given.")
        add("--wandb", type=WandbSettings | None, help="Log to Weights & Biases.")
        if self.command == "fit":
            add("--resume", action="store_true", help="Go on from the run's last finished epoch.")
            add("--patience", type=int, default=3, help="Validations with no gain before stopping.")
            return
        add("--precision", type=Literal["auto", "fp32", "bf16"], default="auto")
        add("--network_module", type=str | None, help="The module of a network that isn't ours.")
        add("--trust_paths", type=bool, default=False, help="As for `qe score`.")
        if self.command == "predict":
            add("--output", type=str | None, help="As for `qe score`.")
            add("--format", type=str | None, help="As for `qe score`.")
            add("--method", type=str, default="qe", help="As for `qe score`.")
        else:
            add("--json", action="store_true", help="Print the results as JSON.")

    def before_instantiate_classes(self) -> None:
        if rank_zero_only.rank:  # type: ignore[attr-defined]
            logging.getLogger("qe").setLevel(logging.WARNING)
        self.config.recipes = self.arguments.recipes
        self.config.name = self.config.name or self.arguments.name
        self.resolved = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        self.resolved.pop("resume", None)
        if self.command == "fit":
            self.arguments.check_fit(self.run, self.resolved)

    @property
    def run(self) -> Run:
        return Run(self.config.name)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        """Loggers and callbacks are built here, since an overlay would replace a list of them."""
        settings = self.config_init.trainer
        callbacks: list[Callback] = []
        bars = settings.enable_progress_bar
        if bars := sys.stderr.isatty() if bars is None else bars:
            callbacks.append(TQDMProgressBar())
        if self.config_init.wandb and self.config.name:
            config = self.resolved if self.command == "fit" else self.run.saved_config()
            self.tracking = Tracking(self.config_init.wandb, self.run, config)
        if self.command != "fit":
            kwargs = {"logger": False, "enable_checkpointing": False}
            if self.arguments.uses_folder:  # The scorer sets its own precision.
                kwargs["precision"] = "32-true"
        else:
            metrics = MetricsFile(self.run)
            loggers = [metrics, *_as_list(settings.logger)]
            config_text = yaml.safe_dump(self.resolved, sort_keys=False, allow_unicode=True)
            callbacks += [
                StartRecords(self.run, config_text, metrics),
                KeepBest(self.run, self.config.patience),
                keep_last(self.run),
            ]
            if self.tracking:
                loggers.append(self.tracking.logger)
                callbacks.append(self.tracking)
            kwargs = {
                "logger": loggers,
                "plugins": [AtomicCheckpointIO(), *_as_list(settings.plugins)],
                "precision": settings.precision or _best_precision(settings.accelerator),
            }
        callbacks += _as_list(settings.callbacks)
        try:
            return super().instantiate_trainer(
                callbacks=callbacks, enable_progress_bar=bars, **kwargs
            )
        except (MisconfigurationException, ValueError) as error:
            raise InputError(f"The --trainer settings don't work here: {error}") from None

    def fit(self) -> None:
        checkpoint = self.run.last if self.run.last.exists() else None
        with redirect_stdout(sys.stderr):
            self.trainer.fit(
                self.model, datamodule=self.datamodule, ckpt_path=checkpoint, weights_only=True
            )
        kept = self.run.model if self.run.model.exists() else self.run.checkpoints
        log.info(f"The model is in {kept}, and its logs are in {self.run.logs}.")

    def run_own_module(self) -> None:
        """Run a module's own steps on its checkpoint, for one that has no scorer."""
        if self.command == "predict" and self.arguments.pretrains:
            raise InputError("A predictor gives no estimates itself. Train an estimator on it.")
        checkpoint = self.run.best if self.run.best.exists() else self.run.last
        with redirect_stdout(sys.stderr):
            found = getattr(self.trainer, self.command)(
                self.model, datamodule=self.datamodule, ckpt_path=checkpoint, weights_only=True
            )
        if self.command != "predict" and self.trainer.is_global_zero:
            names = self.datamodule.names[_SPLITS[self.command]]
            print(record := json.dumps({"data": names, **found[0]}))
            self._keep(record)

    def _keep(self, record: str) -> Path:
        split = _SPLITS[self.command]
        path = self.run.results(split, self.datamodule.names[split])
        with atomic(path) as draft:
            draft.write_text(record + "\n", encoding="utf-8")
        log.info(f"The results are in {path}.")
        return path

    def _score(self, **options: Any) -> ScoringModule:
        model = self.config.model or (self.run.model if self.config.name else "base")
        loading = {
            name: self.config[name] for name in ("precision", "network_module", "trust_paths")
        }
        module = ScoringModule(locate_model(model), self.datamodule, **loading)
        with redirect_stdout(sys.stderr):
            getattr(self.trainer, self.command)(module, datamodule=self.datamodule, **options)
        return module

    def predict(self) -> None:
        if self.config.format not in (None, *FORMATS):
            raise InputError(f"--format must be one of {', '.join(FORMATS)}.")
        output = self.config.output and Path(self.config.output)
        destination = Destination(output, self.config.format, self.config.method)
        data = self.datamodule.data("predict")
        destination.check(data, [*data.paths, *map(Path, self.datamodule.feature_paths)])
        module = self._score(return_predictions=False)
        if self.trainer.is_global_zero:
            destination.write(module.estimates(), module.scorer.outputs)

    def assess(self) -> None:
        split = _SPLITS[self.command]
        names = self.datamodule.names[split]
        self.datamodule.split(split)  # A mistake in the data is found before the model loads.
        module = self._score(verbose=False)
        if not self.trainer.is_global_zero:
            return
        result, signature = module.assessment.result, module.scorer.signature
        if not result.overall.values:
            raise InputError(
                f"The {split} data has no labels for anything that the model predicts."
            )
        record = json.dumps({"data": names, "signature": signature, **result.to_json()})
        if self.config.name and not self.config.model:
            path = self._keep(record)
            if self.tracking:
                self.tracking.log_assessment(
                    path.stem.replace("validation", "val", 1), module.assessment
                )
        if self.config.json:
            print(record)
        else:
            title = ", ".join(names) or "held-out rows"
            show_results({title: result}, {title: signature})


def _best_precision(accelerator: Any) -> str:
    """bf16 where the hardware has it."""
    on_cuda = accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available()
    on_cpu = accelerator == "cpu" or not torch.backends.mps.is_available()
    device = choose_device("cuda" if on_cuda else "cpu")
    has_bf16 = (on_cuda or on_cpu) and choose_precision(device) == torch.bfloat16
    return "bf16-mixed" if has_bf16 else "32-true"


def _as_list(setting: Any) -> list[Any]:
    """A Trainer setting that is one object, several, or a flag."""
    if setting is None or isinstance(setting, bool):
        return []
    return list(setting) if isinstance(setting, list | tuple) else [setting]


@contextmanager
def _quiet() -> Iterator[None]:
    """Without Lightning's tips, and its warnings about choices that were made on purpose."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings(), logging_redirect_tqdm([logging.getLogger("qe")]):
        for message in _IRRELEVANT_WARNINGS:
            warnings.filterwarnings("ignore", message)
        yield
