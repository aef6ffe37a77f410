"""`qe probe`: Figure 2 of Cui et al."""

import argparse
import json
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from qe.cli import options as shared
from qe.data.parallel import ParallelText
from qe.data.reader import Data
from qe.data.storage import check_output
from qe.data.terminal import printable
from qe.errors import InputError
from qe.inference.locate import locate_model


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="qe probe",
        description="Measure predictors' accuracy as a growing share of the target's tokens is "
        "replaced at random, and with the sources shuffled.",
    )
    parser.add_argument("predictors", metavar="PREDICTOR", nargs="+", help="model folders")
    parser.add_argument("--data", required=True, action="append", help="held-out parallel text")
    parser.add_argument("--reverse", action="store_true", help="swap source and translation")
    parser.add_argument("--output", type=Path, help="a .png, .svg or .pdf file for the plot")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each")
    parser.add_argument("--seed", type=int, default=0)
    shared.add_read_options(parser)
    shared.add_hardware_options(parser)
    options = parser.parse_intermixed_args(arguments)

    data = Data(options.data, shared.read_options(options))
    if options.output:
        check_output(options.output, data.paths)
        if options.output.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{options.output}: end the name in .png, .svg or .pdf.")
    segments = list(ParallelText(data, options.reverse))
    for name in options.predictors:
        locate_model(name)

    from qe.inference import probe  # These import torch, so the checks come first.
    from qe.inference.folder import load_predictor
    from qe.networks.hardware import autocast, choose_device, choose_precision

    device = choose_device(options.device)
    with autocast(device, choose_precision(device, options.precision)):
        curves = {
            name: probe.measure(load_predictor(name).to(device), segments, options.seed)
            for name in options.predictors
        }
    if options.output:
        from qe.evaluation.probe_plot import plot_curves

        plot_curves({name: curve.accuracy for name, curve in curves.items()}, options.output)
    if options.json:
        for name, curve in curves.items():
            print(json.dumps({"predictor": name, **curve._asdict()}))
        return
    table = Table("replaced", box=None, pad_edge=False)
    for name in curves:
        table.add_column(Text(printable(name)), overflow="fold")
    rows: dict[str, Any] = {
        f"{share:.0%}": [curve.accuracy[share] for curve in curves.values()]
        for share in probe.SHARES
    }
    rows["shuffled"] = [curve.shuffled_accuracy for curve in curves.values()]
    for label, values in rows.items():
        table.add_row(label, *(f"{value:.3f}" for value in values))
    Console().print(table)
