"""Rows of named cells from each kind of file, before any column has a meaning."""

import csv
import gzip
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import regex

from qe.errors import InputError

_UNDECODED = regex.compile("[\udc80-\udcff]")
_SPREADSHEET_CELL = regex.compile('[^"]*|"(?:[^"]|"")*+"')
_HIDDEN_CR = "\ud800"  # No decoded text holds this. It stands in for a CR, which csv ends rows at.


class Row(NamedTuple):
    origin: str
    cells: Mapping[str, Any]


@dataclass(frozen=True)
class File:
    """A file on disk, with the name that messages call it by."""

    path: Path
    name: str
    encoding: str = "utf-8"

    def open(self, mode: str, **options: Any) -> Any:
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        return opener(self.path, mode, **options)

    def lines(self) -> Iterator[str]:
        """Lines without their ends. Only LF ends a line, unless the file has none."""
        number = 0
        try:
            with self.open(
                "rt", encoding=self.encoding, errors="surrogateescape", newline="\n"
            ) as stream:
                for number, line in enumerate(_split_lines(stream), 1):
                    if not line.isascii() and _UNDECODED.search(line):
                        raise self._undecodable(number)
                    yield line
        except UnicodeError:
            raise self._undecodable(number + 1) from None
        except LookupError:
            raise InputError(f"--encoding {self.encoding} is unknown. Try cp1252.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self.name} is not a whole gzip file: {error}.") from None

    def _undecodable(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: these bytes are not {self.encoding}. Save the file as "
            "UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        )


def _split_lines(stream: Iterator[str]) -> Iterator[str]:
    first = next(stream, "").removeprefix("\ufeff")
    if first.endswith("\n"):
        yield first.rstrip("\r\n")
        yield from (line.rstrip("\r\n") for line in stream)
    elif first:
        yield from first.removesuffix("\r").split("\r")


Record = tuple[int, list[str]]
"""A line number, and the cells that start on that line."""


def is_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def csv_records(file: File) -> Iterator[Record]:
    """A CSV file's records, split at whichever of comma, semicolon and tab its header uses."""
    header = next((line for line in file.lines() if line.strip()), "")
    return _quoted_records(file, max(",;\t", key=regex.sub('"[^"]*"', "", header).count))


def tsv_records(file: File, quoting: str = "auto") -> Iterator[Record]:
    """A TSV file's records. Quotes are text, unless the whole file shows a spreadsheet's use."""
    if quoting == "spreadsheet" or (quoting == "auto" and _from_spreadsheet(file)):
        return _quoted_records(file, "\t")
    return _plain_records(file)


def _plain_records(file: File) -> Iterator[Record]:
    return enumerate((line.split("\t") for line in file.lines()), 1)


def _quoted_records(file: File, delimiter: str) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**22))
    lines = (line.replace("\r", _HIDDEN_CR) + "\n" for line in file.lines())
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, [cell.replace(_HIDDEN_CR, "\r") for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {start}: a quoted cell doesn't end where its cell does ({error}). "
            "Wrap a cell that holds quotes in quotes, and double its own."
        ) from None


def _from_spreadsheet(file: File) -> bool:
    header = next((line for line in file.lines() if line.strip()), "")
    if header.startswith('"'):
        return all(_SPREADSHEET_CELL.fullmatch(cell) for cell in header.split("\t"))
    if not any(line.startswith('"') or '\t"' in line for line in file.lines()):
        return False
    try:
        if not _is_rectangular(_quoted_records(file, "\t")):
            return False
    except InputError:
        return False
    if not _is_rectangular(_plain_records(file)):  # Only wrapped tabs or line breaks explain it.
        return True
    doubled = False
    for _, cells in _plain_records(file):
        if not all(_SPREADSHEET_CELL.fullmatch(cell) for cell in cells):
            return False
        doubled = doubled or any('""' in cell[1:-1] for cell in cells)
    return doubled


def _is_rectangular(records: Iterator[Record]) -> bool:
    return len({len(cells) for _, cells in records if not is_blank(cells)}) == 1


def json_rows(file: File) -> Iterator[Row]:
    """JSON Lines. A number keeps the digits that it was written with."""
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        origin = f"{file.name}, line {number}"
        try:
            cells = _DECODER.decode(line)
        except ValueError as error:
            raise InputError(
                f"{origin}: not JSON ({error}). Put one object on each line."
            ) from None
        if not isinstance(cells, dict):
            raise InputError(f"{origin}: not a JSON object. Put one object on each line.")
        yield Row(origin, cells)


class _WrittenFloat(float):
    """A JSON number that prints as it was written, because `1e5` may be a segment or an id."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        raise ValueError("a key occurs twice")
    return cells


_DECODER = json.JSONDecoder(parse_float=_WrittenFloat, object_pairs_hook=_unique_keys, strict=False)


def parquet_rows(file: File) -> tuple[list[str], Iterator[Row]]:
    """A Parquet file's column names and rows."""
    import pyarrow.parquet  # Slow to import, so only Parquet files pay.

    def rows() -> Iterator[Row]:
        with file.open("rb") as stream, closing(pyarrow.parquet.ParquetFile(stream)) as table:
            cells = (row for batch in table.iter_batches(4096) for row in batch.to_pylist())
            yield from (Row(f"{file.name}, row {n}", row) for n, row in enumerate(cells, 1))

    try:
        with file.open("rb") as stream:
            return pyarrow.parquet.read_schema(stream).names, rows()
    except pyarrow.ArrowInvalid as error:
        raise InputError(f"{file.name} is not a whole Parquet file: {error}") from None


def parallel_rows(files: Mapping[str, File]) -> Iterator[Row]:
    """Rows from files that each hold one column, a line for each segment."""
    counts = {file.name: sum(1 for _ in file.lines()) for file in files.values()}
    if len(set(counts.values())) > 1:
        listing = ", ".join(f"{name} has {count:,}" for name, count in counts.items())
        raise InputError(f"These files must have equally many lines, but {listing}.")
    name = " and ".join(list(counts)[:2])
    if not any(counts.values()):
        raise InputError(f"{name} are empty. Put one segment on each line.")
    for number, lines in enumerate(zip(*(f.lines() for f in files.values()), strict=True), 1):
        yield Row(f"{name}, line {number}", dict(zip(files, lines, strict=True)))


def system_rows(source: File, translations: Sequence[File]) -> Iterator[Row]:
    """A row for each source and translation. Of several files, each is a system with its name."""
    systems = [parallel_rows({"source": source, "translation": file}) for file in translations]
    if len(systems) == 1:
        yield from systems[0]
        return
    for number, line in enumerate(zip(*systems, strict=True)):
        for row, file in zip(line, translations, strict=True):
            yield Row(row.origin, {**row.cells, "id": number, "system": file.name})
