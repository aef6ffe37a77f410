"""`qe score`: estimates for a user's translations."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

import qe
from qe.cli import options as shared
from qe.data import triage
from qe.data.estimates import Estimate
from qe.data.feature_tables import FeatureTables
from qe.data.signature import primary_of
from qe.errors import InputError
from qe.inference.locate import locate_model


def run(arguments: list[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    data, destination = shared.open_data(options), shared.destination(options)
    if options.resume and not options.output:
        raise InputError("--resume goes on with an --output file. Name the same one again.")
    folder = locate_model(options.model)
    table_paths = [Path(name) for name in options.features]
    count = destination.check(data, [*data.paths, *table_paths])
    tables = FeatureTables(options.features) if options.features else None

    # oneDNN and torch keep a kernel for each of 1,024 shapes, and few batches have the same one.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "64")

    from qe.evaluation.summary import Summary  # These are slow, so the checks come first.
    from qe.inference.journal import journal_of

    model = qe.load(
        folder,
        device=options.device,
        precision=options.precision,
        network_module=options.network_module,
        trust_paths=options.trust_paths,
    )
    primary = primary_of(model.signature) or ""
    compares = options.pick_best or (options.threshold, options.fail_under) != (None, None)
    if compares and primary not in model.outputs:
        raise InputError("This model only tags words, so its rows can't be ranked or compared.")
    identity = repr([model.signature, [path.stat().st_mtime_ns for path in table_paths]])
    summary = Summary()
    with journal_of(destination.path, identity, options.resume) as journal:
        estimates: Iterable[Estimate] = tqdm(
            model.stream(data, tables, journal),
            total=count,
            unit=" rows",
            smoothing=0,
            leave=False,
            disable=(options.output is None and sys.stdout.isatty()) or None,
        )
        if options.pick_best:
            estimates = triage.pick_best(estimates, primary)
        if options.threshold is not None:
            estimates = triage.mark_for_review(estimates, options.threshold, primary)
        if options.fail_under is not None:
            estimates = summary.watch(estimates)
        destination.write(estimates, model.outputs)
    return summary.exit_status(options.fail_under)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="qe score",
        description="Estimate how good each translation is, and which of its words are wrong.",
    )
    shared.add_data_arguments(parser)
    parser.add_argument(
        "--model", default="base", help="base (the default), large, or a model folder"
    )
    shared.add_model_options(parser)
    shared.add_output_options(parser)
    parser.add_argument("--resume", action="store_true", help="go on with an interrupted --output")
    parser.add_argument(
        "--pick-best", action="store_true", help="keep only each source's best translation"
    )
    shared.add_triage_options(parser)
    shared.add_hardware_options(parser)
    return parser
