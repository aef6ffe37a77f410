"""Estimates as a table on a terminal."""

import itertools
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from qe.data.estimates import Estimate, Word
from qe.data.terminal import Screen, printable

_ROWS_AT_ONCE = 200


def show_estimates(estimates: Iterable[Estimate], stream: TextIO | Screen) -> None:
    """BAD words are red; or, where there is no colour, in [brackets]."""
    console = Console(file=stream.terminal if isinstance(stream, Screen) else stream)
    colour = console.color_system is not None and not console.no_color
    rows = iter(estimates)
    header = True
    while page := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        numbers = [name for name in ("score", "hter") if getattr(page[0], name) is not None]
        table = Table(box=None, expand=True, show_header=header, pad_edge=False)
        has_systems = page[0].segment.system is not None
        for name in ("id", *["system"] * has_systems, *numbers):
            table.add_column(
                name, justify="right", width=10 if name == "system" else 6, overflow="fold"
            )
        for name in ("source", "translation"):
            table.add_column(name, ratio=1, overflow="fold")
        for estimate in page:
            translation = _marked(estimate.translation, estimate.words or (), colour)
            if estimate.flags:
                translation.append(f" ({', '.join(estimate.flags)})", "yellow")
            table.add_row(
                Text(printable(estimate.id)),
                *([Text(printable(estimate.segment.system or ""))] if has_systems else []),
                *(_number(getattr(estimate, name)) for name in numbers),
                Text(printable(estimate.source)),
                translation,
            )
        console.print(table)
        header = False


def _number(value: float) -> str:
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"


def _marked(text: str, words: Sequence[Word], colour: bool) -> Text:
    text, marked, done = printable(text), Text(), 0
    for word in words:
        if word.tag == "BAD":
            bad = text[word.start : word.end]
            marked.append(text[done : word.start])
            marked.append(bad if colour else f"[{bad}]", "bold red underline")
            done = word.end
    return marked.append(text[done:])
