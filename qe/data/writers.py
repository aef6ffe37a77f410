"""Writing rows as JSON Lines, TSV or CSV, and estimates in WMT's submission formats."""

import csv
import gzip
import io
import json
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, cast

from qe.data.estimates import Estimate, Word
from qe.data.reader import table_format
from qe.data.storage import atomic
from qe.data.terminal import CONTROLS, Screen
from qe.errors import InputError

ROW_FORMATS = ("jsonl", "tsv", "csv")
FORMULA_STARTS = ("=", "+", "-", "@")


def format_of(path: Path, formats: Sequence[str] = ROW_FORMATS) -> str:
    """The one of the formats that a file's name asks for."""
    name = table_format(path).removeprefix(".")
    if name not in formats:
        raise InputError(f"{path}: end the name in .{' or .'.join(formats)}; add .gz to compress.")
    return name


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears under its name only when it is whole."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Whatever the locale, results are UTF-8.
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        yield cast(TextIO, Screen(sys.stdout)) if sys.stdout.isatty() else sys.stdout
        return
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    encoding = "utf-8-sig" if table_format(path) == ".csv" else "utf-8"  # Excel needs the mark.
    with (
        atomic(path) as draft,
        opener(draft, "wt", encoding=encoding, errors="backslashreplace", newline="") as stream,
    ):
        yield stream


def write_rows(rows: Iterable[Mapping[str, Any]], stream: TextIO, format: str) -> None:
    if format == "jsonl":
        stream.writelines(_json(row) + "\n" for row in rows)
        return
    # The header names every row's columns, so the rows wait on disk until the last is known.
    columns: dict[str, None] = {}
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        for row in rows:
            columns |= dict.fromkeys(row)
            waiting.write(
                json.dumps({name: _cell(cell, format) for name, cell in row.items()}) + "\n"
            )
        waiting.seek(0)
        names = list(columns) or ["id", "source", "translation"]
        stream.write(_line([_cell(name, format) for name in names], format))
        for cells in map(json.loads, waiting):
            stream.write(_line([cells.get(name, "") for name in names], format))


def _json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    # JSON allows these unescaped, but they end lines for some readers, or act on a terminal.
    return CONTROLS.sub(lambda match: f"\\u{ord(match.group()):04x}", text)


def _cell(cell: Any, format: str) -> str:
    if isinstance(cell, list | dict):
        return _json(cell)
    if isinstance(cell, str) and format == "csv" and _is_formula(cell):
        return f"'{cell}"
    return "" if cell is None else str(cell)


def _is_formula(text: str) -> bool:
    """Whether a spreadsheet would run the text. It reads a signed number as that number."""
    is_number = text[1:].replace(",", ".").replace(".", "", 1).isdecimal() and text[0] == "-"
    return text.lstrip().startswith(FORMULA_STARTS) and not is_number


def _line(cells: list[str], format: str) -> str:
    line = io.StringIO()  # With CRLF as its line end, csv wraps any cell that holds either.
    csv.writer(line, delimiter="," if format == "csv" else "\t").writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def write_wmt(estimates: Iterable[Estimate], stream: TextIO, output: str, method: str) -> None:
    """WMT's submission lines for one output. Segments count from 0 within each language pair."""
    kind = {"words": "MT", "gaps": "GAP", "source_words": "SRC"}.get(output)
    counts: dict[str | None, int] = {}
    for estimate in estimates:
        pair, value = estimate.segment.pair, getattr(estimate, output)
        number = counts[pair] = counts.get(pair, -1) + 1
        if kind is None:
            print(pair, method, number, value, sep="\t", file=stream)
            continue
        for index, part in enumerate(value):
            word = "".join(part.text.split()) if isinstance(part, Word) else "gap"
            print(pair, method, kind, number, index, word, part.tag, sep="\t", file=stream)
