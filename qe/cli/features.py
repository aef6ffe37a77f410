"""`qe features`: uncertainty features, as a table."""

import argparse
from pathlib import Path

from qe.cli.options import add_data_arguments, open_data
from qe.data.feature_tables import GroupRecord, RowKey, write_table
from qe.data.storage import check_output
from qe.errors import InputError
from qe.features.groups import GROUPS
from qe.features.softmax import lacking_log_probs
from qe.features.statistics import summarise


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="qe features", description=__doc__)
    add_data_arguments(parser)
    parser.add_argument("--groups", nargs="+", default=["p_step"], choices=["p_step"])
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.parquet")
    options = parser.parse_args(arguments)
    data = open_data(options)
    check_output(options.output, data.paths)
    rows = list(data)
    for row in lacking_log_probs(rows):
        raise InputError(f"{row.origin}: p_step needs log_probs, and this row has none.")
    values = [summarise(row.log_probs or ()) for row in rows]
    columns = {name: [v[at] for v in values] for at, name in enumerate(GROUPS["p_step"].columns)}
    record = GroupRecord("softmax", {"log_probs": True}, 0.0)
    write_table(options.output, [RowKey.of(row) for row in rows], columns, {"p_step": record})
