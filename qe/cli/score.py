"""`qe score`: estimates for a user's translations."""

import argparse
import sys
from pathlib import Path

from tqdm import tqdm

import qe
from qe.cli import options as shared
from qe.data.feature_tables import FeatureTables
from qe.inference.locate import locate_model


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="qe score",
        description="Estimate how good each translation is, and which of its words are wrong.",
    )
    shared.add_data_arguments(parser)
    parser.add_argument(
        "--model", default="base", help="a ready model's name or a model folder (default: base)"
    )
    shared.add_model_options(parser)
    shared.add_output_options(parser)
    shared.add_hardware_options(parser)
    options = parser.parse_intermixed_args(arguments)

    data, destination = shared.open_data(options), shared.destination(options)
    folder = locate_model(options.model)
    count = destination.check(data, [*data.paths, *map(Path, options.features)])
    tables = FeatureTables(options.features) if options.features else None
    model = qe.load(
        folder,
        device=options.device,
        precision=options.precision,
        network_module=options.network_module,
    )
    shares_screen = options.output is None and sys.stdout.isatty()
    estimates = tqdm(
        model.stream(data, tables),
        total=count,
        unit=" rows",
        smoothing=0,
        leave=False,
        disable=shares_screen or None,
    )
    destination.write(estimates, model.outputs)
