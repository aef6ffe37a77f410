"""What each column means, and how a row's cells become a segment."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import regex

from qe.data.rows import Row
from qe.data.segments import Segment, Tags
from qe.data.words import Span, locate_words, split_at_spaces
from qe.errors import InputError

ALIASES = {
    "source": ("src", "original"),
    "translation": ("mt", "hypothesis", "target"),
    "id": ("index", "segid"),
    "pair": ("lp",),
    "system": ("engine",),
    "score": ("z_mean", "da"),
    "hter": (),
    "post_edit": ("pe",),
    "tags": (),
    "gap_tags": (),
    "source_tags": (),
    "tokens": (),
    "source_tokens": (),
    "log_probs": ("word_probas",),
    "pieces": (),
}
_MEANINGS = {alias: column for column, others in ALIASES.items() for alias in (column, *others)}
_NUMBER = regex.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def _plain(name: str) -> str:
    return "_".join(name.replace("-", " ").lower().split())


def is_known_column(name: str) -> bool:
    return _plain(name) in _MEANINGS


def parse_columns(option: str | None) -> dict[str, str]:
    """Read `--columns source=English,translation=3`."""
    chosen = {}
    for part in option.split(",") if option else ():
        column, _, name = part.partition("=")
        if not is_known_column(column) or not name.strip():
            raise InputError(
                f"--columns: can't read {part!r}. Write COLUMN=HEADER or COLUMN=NUMBER, "
                f"where COLUMN is one of {', '.join(ALIASES)}."
            )
        chosen[_MEANINGS[_plain(column)]] = name.strip()
    return chosen


def match_columns(header: Sequence[str], chosen: Mapping[str, str], origin: str) -> dict[str, str]:
    """Map each of our columns that the file has to its name in the header."""
    shown = "The header was read as: " + ", ".join(repr(name[:40]) for name in header[:20])
    matched = {}
    for column, wanted in chosen.items():
        names = [name for name in header if _plain(name) == _plain(wanted)]
        if not names and wanted.isdecimal() and 1 <= int(wanted) <= len(header):
            names = [header[int(wanted) - 1]]
        if len(names) != 1:
            raise InputError(
                f"{origin}: --columns {column}={wanted} matches {len(names)} columns. {shown}. "
                "Give one of those names, or its number from 1."
            )
        matched[column] = names[0]
    for column in (column for column in ALIASES if column not in chosen):
        names = [
            name
            for name in header
            if _MEANINGS.get(_plain(name)) == column and name not in matched.values()
        ]
        if column == "id" and len(names) > 1:  # Nothing depends on the id, and all pass through.
            names = [min(names, key=lambda name: _plain(name) != "id")]
        if len(names) > 1:
            raise InputError(
                f"{origin}: {names[0]!r} and {names[1]!r} could both be the {column}. {shown}. "
                f"Choose one with --columns {column}=NAME or {column}=NUMBER."
            )
        if names:
            matched[column] = names[0]
    if missing := [column for column in ("source", "translation") if column not in matched]:
        raise InputError(
            f"{origin}: no {' or '.join(missing)} column. {shown}. Make the first line a header "
            "with 'source' and 'translation', or name them with --columns "
            "source=NAME,translation=NAME; in a file with no header, by number: "
            "--columns source=1,translation=2."
        )
    return matched


def to_segment(
    row: Row, columns: Mapping[str, str], number: int, *, pretokenized: bool, pair: str | None
) -> Segment:
    """Interpret a row's cells, given the result of `match_columns`."""
    cells = {column: row.cells[name] for column, name in columns.items()}
    try:
        source = _text(cells["source"], "source")
        translation = _text(cells["translation"], "translation")
        filled = {column: cell for column, cell in cells.items() if not _is_empty(cell)}
        tagged = "tags" in filled or "gap_tags" in filled
        tokens = _tokens(translation, filled.get("tokens"), pretokenized or tagged)
        source_tokens = _tokens(
            source, filled.get("source_tokens"), pretokenized or "source_tags" in filled
        )
        tags, gap_tags, source_tags = _all_tags(filled, len(tokens or ()), len(source_tokens or ()))
        texts = {
            column: _text(filled[column], column)
            for column in ("id", "pair", "system", "post_edit")
            if column in filled
        }
        numbers = {
            column: parse_number(filled[column], column)
            for column in ("score", "hter")
            if column in filled
        }
        if numbers.get("hter", 0) < 0:
            raise InputError(f"hter is {numbers['hter']}, but it is a share of words, from 0 to 1.")
        log_probs = tuple(parse_number(n, "log_probs") for n in _items(filled.get("log_probs")))
    except InputError as error:
        raise InputError(f"{row.origin}: {error}") from None
    return Segment(
        source,
        translation,
        id=texts.get("id", "" if "id" in cells else str(number)),
        pair=texts["pair"].strip() if "pair" in texts else pair,
        system=texts["system"].strip() if "system" in texts else None,
        score=numbers.get("score"),
        hter=numbers.get("hter"),
        post_edit=texts.get("post_edit"),
        tags=tags,
        gap_tags=gap_tags,
        source_tags=source_tags,
        tokens=tokens,
        source_tokens=source_tokens,
        log_probs=log_probs or None,
        pieces=" ".join(map(str, _items(filled.get("pieces")))) or None,
        extras={name: cell for name, cell in row.cells.items() if name not in columns.values()},
        origin=row.origin,
    )


def parse_number(cell: Any, column: str) -> float:
    """A finite number, written with a decimal point or a decimal comma."""
    text = str(cell).strip().replace(",", ".").replace("\u2212", "-")
    if not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text)):
        raise InputError(
            f"{column} is {str(cell)[:40]!r}, which is not a finite number. "
            "Correct it, or leave the cell empty if the value is missing."
        )
    return number


def _is_empty(cell: Any) -> bool:
    return cell is None or cell == [] or (isinstance(cell, str) and not cell.strip())


def _text(cell: Any, column: str) -> str:
    if isinstance(cell, list | dict | bytes):
        raise InputError(f"{column} holds {type(cell).__name__} data. Give it one text a row.")
    if isinstance(cell, bool):
        return str(cell).lower()
    return "" if cell is None else str(cell)


def _items(cell: Any) -> list[Any]:
    """A list, or a text's space-separated parts."""
    if cell is None:
        return []
    return cell if isinstance(cell, list) else str(cell).split()


def _tokens(text: str, cell: Any, at_spaces: bool) -> tuple[Span, ...] | None:
    if cell is None:
        return split_at_spaces(text) if at_spaces else None
    spans = locate_words(text, ["".join(str(word).split()) for word in _items(cell)])
    if spans is None:
        raise InputError(
            f"the tokens {str(cell)[:60]!r} are not the words of {text[:60]!r}. "
            "Correct them, or remove the column."
        )
    return spans


def _all_tags(
    cells: Mapping[str, Any], words: int, source_words: int
) -> tuple[Tags | None, Tags | None, Tags | None]:
    tags = _tags(cells, "tags", words, (words, 2 * words + 1))
    gap_tags = _tags(cells, "gap_tags", words, (words + 1,))
    if tags is not None and len(tags) > words:  # WMT's order: gap, word, gap, ..., gap.
        if gap_tags not in (None, tags[::2]):
            raise InputError("gap_tags differs from the gaps in tags. Remove one of them.")
        tags, gap_tags = tags[1::2], tags[::2]
    return tags, gap_tags, _tags(cells, "source_tags", source_words, (source_words,))


def _tags(cells: Mapping[str, Any], column: str, words: int, counts: Sequence[int]) -> Tags | None:
    if column not in cells:
        return None
    tags = [str(tag).upper() for tag in _items(cells[column])]
    if unknown := set(tags) - {"OK", "BAD"}:
        raise InputError(f"{column} holds {min(unknown)[:40]!r}. Each tag must be OK or BAD.")
    if len(tags) not in counts:
        raise InputError(
            f"{column} has {len(tags)} tags for {words} words; expected "
            f"{' or '.join(map(str, counts))}. If the tags are for other words than the "
            "space-separated ones, give those in a tokens or source_tokens column."
        )
    return tuple(tag == "BAD" for tag in tags)
