"""Find out which features help: rank them and choose a set on validation rows, then test it."""

import argparse
import json
import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from qe.cli.options import DATA_HELP, add_hardware_options, add_read_options, read_options
from qe.data.feature_tables import FeatureTables
from qe.data.reader import Data
from qe.data.segments import SENTENCE_OUTPUTS
from qe.data.storage import check_output
from qe.errors import InputError
from qe.training.study.analysis import Fit, analyse
from qe.training.study.splits import SPLITS, Splits

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-large"

log = logging.getLogger(__name__)


def run(arguments: list[str]) -> None:
    parser = _parser()
    options, overrides = parser.parse_known_args(arguments)
    if overrides and not options.config:
        parser.error(f"unrecognized arguments: {' '.join(overrides)} (settings need a --config)")
    if options.config and (options.encoder or options.layer is not None):
        raise InputError(
            "--encoder and --layer are the ridge's. With --config, use --model.encoder."
        )
    if options.seeds is not None and (options.seeds < 1 or not options.config):
        raise InputError("--seeds takes a count from 1, for a --config: the ridge has no seed.")
    if set(options.validation + options.train) & set(options.test):
        log.warning("--test repeats --train or --validation, so its figures flatter the features.")
    reading = read_options(options)
    data = {split: Data(getattr(options, split), reading) for split in SPLITS}
    tables = FeatureTables(options.features, replace(reading, columns=None))
    wanted = options.groups and [part for name in options.groups for part in name.split(",")]
    splits = Splits.read(data, tables, tables.select(wanted), options.label)
    options.output.mkdir(parents=True, exist_ok=True)
    check_output(options.output / "study.json", [])

    fit, model = (
        _recipe(options, overrides, splits, tables) if options.config else _ridge(options, splits)
    )
    study = analyse(splits, tables, fit, model)

    from qe.training.study import plots, report  # Matplotlib is slow to import.

    overlay = {
        "model": {"init_args": {"features": _briefly(study.chosen, splits, tables)}},
        "data": {"features": [str(Path(path).resolve()) for path in options.features]},
    }
    report.write_report(study, plots.draw(study), overlay, options.output)
    report.show_summary(study)
    log.info(
        f"The page is {options.output / 'study.html'}. To train with the chosen features, add "
        f"--config {options.output / 'features.yaml'} after a recipe."
    )
    if options.wandb:
        from qe.training.study.tracking import log_to_wandb

        log_to_wandb(study, options.output, options.wandb)


def _briefly(groups: list[str], splits: Splits, tables: FeatureTables) -> list[str]:
    """The groups' own names, unless the study had only some of their columns."""
    columns = splits.columns_of(groups)
    return groups if set(tables.select(groups)) == set(columns) else columns


def _ridge(options: argparse.Namespace, splits: Splits) -> tuple[Fit, dict[str, Any]]:
    from qe.networks.hardware import choose_device, choose_precision
    from qe.networks.pretrained import Pretrained
    from qe.training.study.ridge import Ridge
    from qe.training.study.vectors import default_layer, sentence_vectors

    device = choose_device(options.device)
    encoder = Pretrained.find(options.encoder or DEFAULT_ENCODER)
    layer = default_layer(encoder) if options.layer is None else options.layer
    dtype = choose_precision(device, options.precision)
    vectors = sentence_vectors(splits.rows, encoder, layer, device, dtype)
    model = {"model": "ridge", "encoder": asdict(encoder), "layer": layer}
    return Ridge(splits, vectors).predict, model


def _recipe(
    options: argparse.Namespace, overrides: list[str], splits: Splits, tables: FeatureTables
) -> tuple[Fit, dict[str, Any]]:
    from qe.training.study.fits import RecipeFits

    data = {name: getattr(options, name) for name in ("train", "validation", "features")}
    arguments = {"data": data | asdict(read_options(options))}
    seeds = list(range(1, (options.seeds or 3) + 1))
    fits = RecipeFits(
        splits,
        tables,
        configs=options.config,
        overrides=overrides,
        data_arguments=[f"--{name}={json.dumps(value)}" for name, value in arguments.items()],
        seeds=seeds,
        folder=options.output / "fits",
        device=options.device,
        precision=options.precision,
    )
    log.info(f"This study takes {2 * len(splits.groups) * len(seeds)} fits, less those it has.")
    return fits.predict, {"model": "recipe", "config": options.config + overrides, "seeds": seeds}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="qe study", description=__doc__, allow_abbrev=False)
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    abouts = (DATA_HELP, "the rows that rank and choose", "the rows that are only reported on")
    for split, about in zip(SPLITS, abouts, strict=True):
        parser.add_argument(f"--{split}", required=True, metavar="DATA", help=about, **many)
    parser.add_argument(
        "--features", required=True, metavar="FILE", help="tables that cover all rows", **many
    )
    parser.add_argument(
        "--groups", metavar="NAME", help="groups, families or columns (default: all)", **many
    )
    parser.add_argument(
        "--label", choices=SENTENCE_OUTPUTS, default="score", help="to predict (default: score)"
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("logs/study"),
        metavar="FOLDER",
        help="for the JSON, the page and the overlay (default: %(default)s)",
    )
    parser.add_argument(
        "--wandb", nargs="?", const="qe", metavar="PROJECT", help="also log to Weights & Biases"
    )
    add_hardware_options(parser)
    ridge = parser.add_argument_group("the default model: ridge regression on a frozen encoder")
    ridge.add_argument("--encoder", metavar="MODEL", help=f"(default: {DEFAULT_ENCODER})")
    ridge.add_argument(
        "--layer", type=int, help="whose states are pooled (default: 3/4 of the way)"
    )
    recipe = parser.add_argument_group(
        "real fits", "Other options, such as --trainer.max_epochs 2, are passed on to `qe fit`."
    )
    recipe.add_argument("--config", action="append", metavar="RECIPE", help="as for `qe fit`")
    recipe.add_argument("--seeds", type=int, metavar="N", help="fits of each model (default: 3)")
    add_read_options(parser)
    return parser
