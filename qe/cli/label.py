"""`qe label`: HTER and tags from post-edits."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from qe.cli.options import add_data_arguments, open_data
from qe.data.estimates import label_cells, other_cells, text_cells
from qe.data.labels import label_from_post_edit
from qe.data.reader import Data
from qe.data.storage import check_output
from qe.data.writers import format_of, open_output, write_rows
from qe.errors import InputError


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="qe label",
        description="Derive HTER, word tags and gap tags from the post_edit column. They replace "
        "any that a row with a post-edit has; other rows and columns are kept.",
    )
    add_data_arguments(parser)
    parser.add_argument(
        "--output", type=Path, help="a .jsonl, .tsv or .csv file (default: JSON Lines on stdout)"
    )
    options = parser.parse_intermixed_args(arguments)
    data = open_data(options)
    if options.output:
        check_output(options.output, data.paths)
    format = format_of(options.output) if options.output else "jsonl"
    if {segment.post_edit is None for segment in data} == {True}:
        raise InputError(
            "No row has a post-edit. Add a post_edit column, or name it: --columns post_edit=NAME."
        )
    with open_output(options.output) as stream:
        write_rows(_labelled(data), stream, format)


def _labelled(data: Data) -> Iterator[dict[str, Any]]:
    for segment in data:
        if segment.post_edit is not None:
            segment = label_from_post_edit(replace(segment, hter=None, tags=None, gap_tags=None))
        yield text_cells(segment) | label_cells(segment) | dict(other_cells(segment))
