"""`qe report`: a summary of estimates, without scoring again."""

import argparse
import json
from pathlib import Path

from qe.cli.options import add_triage_options
from qe.data.predictions import with_tags
from qe.data.reader import Data, table_format
from qe.data.storage import check_output
from qe.data.writers import open_output
from qe.errors import InputError
from qe.evaluation.display import show_summary
from qe.evaluation.page import write_page
from qe.evaluation.summary import Summary


def run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="qe report",
        description="Summarise estimates: each system's mean, and which differences are real.",
    )
    parser.add_argument("estimates", metavar="ESTIMATES", nargs="+", help="outputs of `qe score`")
    parser.add_argument("--by", metavar="COLUMN", help="also give the mean for each of its values")
    parser.add_argument("--output", type=Path, metavar="FILE.html", help="also write a page")
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    add_triage_options(parser)
    options = parser.parse_intermixed_args(arguments)

    data = Data(options.estimates)
    if options.output:
        check_output(options.output, data.paths)
        if table_format(options.output) != ".html":
            raise InputError(f"{options.output}: end the page's name in .html.")
    summary = Summary(options.by, options.threshold)
    for row in data:
        summary.add(with_tags(row))
    figures = summary.to_json()
    if options.output:
        with open_output(options.output) as stream:
            write_page(summary, stream)
    if options.json:
        print(json.dumps(figures))
    else:
        show_summary(figures)
    return summary.exit_status(options.fail_under)
