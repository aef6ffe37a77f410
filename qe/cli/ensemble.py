"""`qe ensemble`: one model folder from several."""

import argparse
import logging
from pathlib import Path

from qe.cli import options as shared
from qe.data.feature_tables import FeatureTables
from qe.data.labels import label_from_post_edit
from qe.data.reader import Data
from qe.errors import InputError
from qe.inference.locate import locate_model

log = logging.getLogger(__name__)


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="qe ensemble", description="Combine models into a model folder like any other."
    )
    parser.add_argument(
        "members", metavar="FOLDER", nargs="+", help="model folders or ready models"
    )
    parser.add_argument(
        "--method",
        required=True,
        choices=("neural", "result", "vote"),
        help="a linear model over the members' sentence vectors, or over their scores and HTER; "
        "or a vote on each tag",
    )
    parser.add_argument(
        "--data", required=True, action="append", help="labelled rows that no member trained on"
    )
    parser.add_argument("--output", required=True, type=Path, metavar="FOLDER")
    shared.add_model_options(parser)
    shared.add_read_options(parser)
    shared.add_hardware_options(parser)
    options = parser.parse_intermixed_args(arguments)

    folders = [locate_model(name) for name in options.members]
    output = options.output.resolve()
    if len(folders) < 2:
        raise InputError("An ensemble needs two members or more.")
    if output.exists() or any(output.is_relative_to(folder.resolve()) for folder in folders):
        raise InputError(
            f"{options.output} exists, or is inside a member. Choose another --output."
        )
    if not output.parent.is_dir():
        raise InputError(f"The folder {options.output.parent} doesn't exist. Create it first.")
    segments = [label_from_post_edit(s) for s in Data(options.data, shared.read_options(options))]
    tables = FeatureTables(options.features) if options.features else None

    from qe.inference.ensemble import Member  # These import torch, so the checks come first.
    from qe.inference.ensembling import fit_ensemble
    from qe.inference.folder import load_model
    from qe.networks.hardware import choose_device

    fit_ensemble(
        [Member(folder, *load_model(folder, options.network_module)) for folder in folders],
        options.method,
        segments,
        output,
        tables=tables,
        device=choose_device(options.device),
        precision=options.precision,
        trust_paths=options.trust_paths,
    )
    log.info(f"The ensemble is in {options.output}.")
