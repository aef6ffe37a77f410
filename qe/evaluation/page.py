"""The report: one HTML file that needs no network."""

from pathlib import Path
from typing import Any, TextIO

import jinja2
import numpy as np

from qe.data.segments import Segment, Tags
from qe.data.words import Span
from qe.evaluation.display import summary_tables
from qe.evaluation.summary import Summary

_BINS = 20


def write_page(summary: Summary, stream: TextIO) -> None:
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    figures = summary.to_json()
    counts, edges = np.histogram(summary.values, _BINS)
    page = environment.from_string(template).generate(
        figures=figures,
        tables=summary_tables(figures),
        bars=list(zip(counts.tolist(), edges[:-1], edges[1:], strict=True)),
        tallest=max(1, counts.max()),
        rows=[_row(row, summary) for row in summary.worst()],
    )
    stream.writelines(page)


def _row(row: Segment, summary: Summary) -> dict[str, Any]:
    return {
        "id": row.id,
        "system": row.system or "",
        "value": getattr(row, summary.output),
        "interval": (summary.output == "score" and row.extras.get("interval")) or [],
        "source": _pieces(row.source, row.source_tokens or (), row.source_tags, None),
        "translation": _pieces(row.translation, row.tokens or (), row.tags, row.gap_tags),
        "flags": summary.flags_of(row),
    }


def _pieces(text: str, words: tuple[Span, ...], tags: Tags | None, gaps: Tags | None) -> list[str]:
    """The text, cut so that every second piece is a BAD word, or is empty for a BAD gap.

    The page gets no offsets, because JavaScript counts an emoji as two characters.
    """
    marks = [span for span, bad in zip(words, tags or (), strict=False) if bad]
    places = [*(start for start, _ in words), len(text)]
    marks += [(place, place) for place, bad in zip(places, gaps or (), strict=False) if bad]
    pieces, done = [], 0
    for start, end in sorted(marks):
        pieces += [text[done:start], text[start:end]]
        done = end
    return [*pieces, text[done:]]
