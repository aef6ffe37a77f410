"""`qe evaluate`: metrics of predictions against gold labels."""

import argparse
import json

from qe.cli.options import DATA_HELP, add_read_options, read_options
from qe.data.labels import label_from_post_edit
from qe.data.predictions import read_predictions
from qe.data.reader import Data
from qe.data.segments import SENTENCE_OUTPUTS
from qe.data.signature import primary_of
from qe.errors import InputError
from qe.evaluation.display import show_results, show_risks
from qe.evaluation.results import RESAMPLES, Result
from qe.evaluation.risk import risks
from qe.evaluation.tally import Tally


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="qe evaluate",
        description="Compare predictions with gold labels: metrics with 95% intervals and, for "
        "several files, which differences are significant. Rows are matched by position.",
    )
    parser.add_argument("gold", metavar="GOLD", help=DATA_HELP)
    parser.add_argument(
        "predictions",
        metavar="PREDICTIONS",
        nargs="+",
        help="an output of `qe score`, or another tool's, with one number on each line",
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each file")
    parser.add_argument(
        "--numbers",
        choices=SENTENCE_OUTPUTS,
        help="what bare numbers predict (default: score, or hter if the gold has no scores)",
    )
    parser.add_argument(
        "--resamples", type=int, default=RESAMPLES, help="for the bootstrap (default: %(default)s)"
    )
    parser.add_argument(
        "--acceptable",
        type=float,
        help="the worst gold label that may pass triage (default: 70 of 100, an HTER of 0.3, or "
        "on another scale the median)",
    )
    add_read_options(parser)
    options = parser.parse_intermixed_args(arguments)

    gold = [label_from_post_edit(s) for s in Data([options.gold], read_options(options))]
    numbers_are = options.numbers or (
        "score" if any(s.has_label("score") for s in gold) else "hter"
    )
    results, signatures, triage = {}, {}, {}
    for name in options.predictions:
        predicted = read_predictions(name, gold, numbers_are)
        tally = Tally.of(gold, predicted)
        if not tally.columns:
            raise InputError(
                f"{name} predicts nothing that {options.gold} has labels for. The gold needs a "
                "score, hter, tags or post_edit column; name yours with --columns."
            )
        results[name] = Result.of(tally, options.resamples)
        signatures[name] = str(predicted[0].extras.get("signature") or "")
        outputs = (primary_of(signatures[name]), *SENTENCE_OUTPUTS)
        if output := next((output for output in outputs if output in tally.columns), None):
            triage[name] = risks(tally.columns[output], output, options.acceptable)

    if not options.json:
        show_results(results, signatures)
        for name, found in triage.items():
            show_risks(name, found)
        return
    for name, result in results.items():
        record = {"predictions": name, "signature": signatures[name], **result.to_json()}
        record["triage"] = triage.get(name)
        if others := {other: found for other, found in results.items() if other != name}:
            record["against"] = {other: result.compare(found) for other, found in others.items()}
        print(json.dumps(record))
