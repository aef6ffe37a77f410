"""Reading predictions back, ours or another tool's, as segments whose labels they are."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from qe.data.columns import parse_number
from qe.data.flags import same_text
from qe.data.reader import Data
from qe.data.rows import File
from qe.data.segments import TAG_OUTPUTS, Segment
from qe.errors import InputError


def read_predictions(name: str, gold: list[Segment], numbers_are: str) -> list[Segment]:
    """One prediction for each gold row. A file of bare numbers predicts `numbers_are`."""
    data = Data([name])
    if len(data.files) == 1 and _holds_numbers(data.files[0]):
        numbers = list(_numbers(data.files[0]))
        _check_count(name, len(numbers), len(gold))
        labels: list[dict[str, Any]] = [{numbers_are: number} for number in numbers]
        return [Segment("", "", **label) for label in labels]
    predicted = [with_tags(segment) for segment in data]
    _check_count(name, len(predicted), len(gold))
    return [_matched(ours, theirs) for ours, theirs in zip(gold, predicted, strict=True)]


def _matched(gold: Segment, predicted: Segment) -> Segment:
    for side, tokens in (("source", "source_tokens"), ("translation", "tokens")):
        expected, found = getattr(gold, side), getattr(predicted, side)
        if same_text(expected, found):
            continue
        if not same_text(f"'{expected}", found):
            raise InputError(
                f"{predicted.origin}: the {side} is {found[:60]!r}, but in {gold.origin} it is "
                f"{expected[:60]!r}. Rows are matched by position: score the gold file itself."
            )
        # Our CSV files put an apostrophe before text that would be a formula.
        spans = getattr(predicted, tokens) or ()
        shifted = tuple((max(0, start - 1), end - 1) for start, end in spans)
        unguarded: dict[str, Any] = {side: found[1:], tokens: shifted or None}
        predicted = replace(predicted, **unguarded)
    return predicted


def _check_count(name: str, found: int, expected: int) -> None:
    if found != expected:
        raise InputError(
            f"{name} has {found:,} predictions, but there are {expected:,} gold rows. "
            "Rows are matched by position: score the gold file itself."
        )


def _holds_numbers(file: File) -> bool:
    if ".parquet" in file.path.name.lower():
        return False
    try:
        parse_number(next(file.lines(), ""), "")
    except InputError:
        return False
    return True


def _numbers(file: File) -> Iterator[float]:
    lines = list(file.lines())
    while not lines[-1].strip():
        lines.pop()
    for number, line in enumerate(lines, 1):
        yield parse_number(line, f"{file.name}, line {number}: the prediction")


def _with_confidence(segment: Segment) -> Segment:
    """Put the `interval` and the words' `p_bad` among the extras, as `Estimate.as_labels` does."""
    cells = segment.extras
    bounds = cells.get("interval") or [cells.get("score_low"), cells.get("score_high")]
    p_bad = str(cells.get("p_bad") or "").split()
    if isinstance(words := cells.get("words"), list):
        p_bad = [word["p_bad"] for word in words if isinstance(word, dict) and "p_bad" in word]
    found = {"interval": [], "p_bad": p_bad}
    if isinstance(bounds, list) and len(bounds) == 2 and not any(b in (None, "") for b in bounds):
        found["interval"] = bounds
    numbers = {
        name: [parse_number(cell, f"{segment.origin}: {name}") for cell in given]
        for name, given in found.items()
    }
    return replace(segment, extras={**cells, **numbers})


def with_tags(segment: Segment) -> Segment:
    """Turn the `words`, `gaps` and `source_words` of a JSON estimate into tags."""
    segment = _with_confidence(segment)
    fields: dict[str, Any] = {}
    kinds = (
        ("words", "tags", "tokens"),
        ("gaps", "gap_tags", None),
        ("source_words", "source_tags", "source_tokens"),
    )
    for output, tags, tokens in kinds:
        if isinstance(parts := segment.extras.get(output), list):
            try:
                fields[tags] = tuple({"OK": False, "BAD": True}[part["tag"]] for part in parts)
                if tokens:
                    fields[tokens] = tuple((int(part["start"]), int(part["end"])) for part in parts)
            except (KeyError, TypeError, ValueError):
                raise InputError(
                    f"{segment.origin}: {output} is not as `qe score` writes it. Each item needs "
                    "a tag of OK or BAD, and a word needs its start and end."
                ) from None
    extras = {name: cell for name, cell in segment.extras.items() if name not in TAG_OUTPUTS}
    segment = replace(segment, extras=extras, **fields)
    if segment.gap_tags is not None and len(segment.gap_tags) != segment.count("gaps"):
        raise InputError(f"{segment.origin}: there must be one more gap than there are words.")
    return segment
