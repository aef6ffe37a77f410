"""Segments in a Hugging Face dataset, which holds them compactly and serves them in batches."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import datasets
import torch
from datasets import List, Value

from qe.data.segments import Segment
from qe.networks.batching import length_of

_SPANS = List(List(Value("int32")))
_COLUMNS = {
    **dict.fromkeys(("source", "translation", "id", "pair", "system", "origin"), Value("string")),
    "pieces": Value("string"),
    **dict.fromkeys(("score", "hter"), Value("float64")),
    **dict.fromkeys(("tags", "gap_tags", "source_tags"), List(Value("bool"))),
    **dict.fromkeys(("tokens", "source_tokens"), _SPANS),
    "log_probs": List(Value("float64")),
}


class Batch(NamedTuple):
    """What a step gets. Under DDP, a process's share of a small batch can be empty."""

    positions: Sequence[int]
    """Each row's place in its set. Unlike ids, these never repeat."""
    segments: Sequence[Segment]


class SegmentSet(torch.utils.data.Dataset[Batch]):
    """A split, with a column `features/NAME` for each feature. A list of positions indexes it."""

    def __init__(self, segments: Sequence[Segment], feature_columns: Sequence[str]) -> None:
        self._feature_columns = [f"features/{name}" for name in feature_columns]
        columns = {name: [getattr(segment, name) for segment in segments] for name in _COLUMNS}
        for place, name in enumerate(self._feature_columns):
            columns[name] = [segment.features[place] for segment in segments]
        types = _COLUMNS | dict.fromkeys(self._feature_columns, Value("float64"))
        self.dataset = datasets.Dataset.from_dict(columns, datasets.Features(types))
        self.lengths = [length_of(segment) for segment in segments]

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, positions: list[int]) -> Batch:
        return Batch(positions, self._segments(self.dataset[positions]) if positions else [])

    def __iter__(self) -> Iterator[Segment]:
        for columns in self.dataset.iter(1024):
            yield from self._segments(columns)

    def _segments(self, columns: dict[str, list[Any]]) -> list[Segment]:
        return [
            Segment(
                **{name: _frozen(columns[name][row]) for name in _COLUMNS},
                features=tuple(columns[name][row] for name in self._feature_columns),
            )
            for row in range(len(columns["source"]))
        ]


def _frozen(cell: Any) -> Any:
    if not isinstance(cell, list):
        return cell
    return tuple(map(tuple, cell)) if cell and isinstance(cell[0], list) else tuple(cell)
