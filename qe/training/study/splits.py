"""The rows that a study works on."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from qe.data.feature_tables import FeatureTables, group_of
from qe.data.labels import label_from_post_edit
from qe.data.reader import Data
from qe.data.segments import Segment
from qe.errors import InputError
from qe.evaluation.metrics import Array

SPLITS = ("train", "validation", "test")

log = logging.getLogger(__name__)


class Predictions(NamedTuple):
    """One model's predictions of the label, each of shape (seeds, rows)."""

    validation: Array
    test: Array


@dataclass(frozen=True)
class Splits:
    rows: Mapping[str, Sequence[Segment]]
    """For each of `SPLITS`, the rows that have the label, with `columns` as their features."""
    columns: tuple[str, ...]
    label: str

    @classmethod
    def read(
        cls, data: Mapping[str, Data], tables: FeatureTables, columns: Sequence[str], label: str
    ) -> Self:
        rows = {}
        for split in SPLITS:
            segments = list(data[split])
            if label == "hter":
                segments = list(map(label_from_post_edit, segments))
            labelled = [segment for segment in segments if segment.has_label(label)]
            if len(labelled) < 3 or len({getattr(segment, label) for segment in labelled}) < 2:
                raise InputError(
                    f"--{split} has {len(labelled)} rows with a {label}, and a study needs at "
                    "least 3, whose labels differ. Add labels, or choose the other --label."
                )
            if unlabelled := len(segments) - len(labelled):
                log.info(f"--{split}: {unlabelled:,} rows have no {label}, and are left out.")
            rows[split] = list(tables.attach(labelled, columns))
        return cls(rows, tuple(columns), label)

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(map(group_of, self.columns)))

    def columns_of(self, groups: Sequence[str]) -> list[str]:
        """In the tables' order, so that a set of groups is one model however it was ranked."""
        return [column for column in self.columns if group_of(column) in groups]

    def labels(self, split: str) -> Array:
        return np.array([getattr(row, self.label) for row in self.rows[split]])

    def features(self, split: str) -> Array:
        """(rows, columns)"""
        return np.array([row.features for row in self.rows[split]])
