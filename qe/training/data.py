"""The DataModule that every model of quality shares."""

import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from torch.utils.data import DataLoader

from qe.data import augmentation
from qe.data.feature_tables import FeatureTables
from qe.data.labels import label_from_post_edit
from qe.data.reader import ReadOptions
from qe.data.segments import Segment
from qe.errors import InputError
from qe.inference.scorer import BLOCK_ROWS
from qe.training.named_data import NamedData, Names, as_list, run_seed
from qe.training.sampler import LengthSampler
from qe.training.segment_set import Batch, SegmentSet


class SegmentData(NamedData):
    """Labelled segments from anything that the reader takes.

    Args:
        train: The training data: one name, or a list.
        validation: The data that chooses the best epoch and the tag thresholds.
        test: The data for `qe test`.
        predict: The data for `qe predict`.
        features: Feature tables, joined to the rows on both texts.
        batch_size: Rows in a training batch, over all devices together.
        validation_share: The share of training sources held out if there is no validation data.
        rescale: A column onto whose scale each pair's training scores are mapped, as `raw_score`.
        rewritten_share: Training rows to add, as a share: good ones ruined or harmlessly reworded.
        columns: Columns that are called otherwise: source=English,translation=3.
        encoding: The encoding of text files.
        quoting: Whether quotes in a TSV file are text (none) or wrap cells (spreadsheet).
        pretokenized: Split words at spaces alone.
        pair: The language pair of rows that name none.
    """

    def __init__(
        self,
        train: Names = None,
        validation: Names = None,
        test: Names = None,
        predict: Names = None,
        features: Names = None,
        batch_size: int = 16,
        validation_share: float = 0.15,
        rescale: str | None = None,
        rewritten_share: float = 0.0,
        columns: str | None = None,
        encoding: str = "utf-8",
        quoting: Literal["auto", "none", "spreadsheet"] = "auto",
        pretokenized: bool = False,
        pair: str | None = None,
    ) -> None:
        if batch_size < 1 or not 0 < validation_share < 1 or not 0 <= rewritten_share <= 1:
            raise InputError("--data.batch_size must be 1 or more, and each share from 0 to 1.")
        given = {"train": train, "validation": validation, "test": test, "predict": predict}
        super().__init__(given, ReadOptions(columns, encoding, quoting, pretokenized, pair))
        self.feature_paths = as_list(features)
        self.batch_size, self.validation_share = batch_size, validation_share
        self.rescale, self.rewritten_share = rescale, rewritten_share
        self.feature_columns: tuple[str, ...] = ()
        """The columns to join. The model sets them before it asks for a split."""
        self.validation_scores: list[float | None] = []
        """The validation rows' scores on the training rows' scale, once that split is read."""
        self._splits: dict[str, SegmentSet] = {}

    @cached_property
    def tables(self) -> FeatureTables | None:
        if not self.feature_paths:
            return None
        options = ReadOptions(encoding=self.options.encoding, quoting=self.options.quoting)
        return FeatureTables(self.feature_paths, options)

    def split(self, name: str) -> SegmentSet:
        """`train`, `validation` or `test`, read when it is first asked for."""
        if name not in self._splits:
            segments = self._segments(name)
            if not segments:
                raise InputError(f"The {name} data has no rows. Give more with --data.{name}.")
            if self.tables and self.feature_columns:
                segments = list(self.tables.attach(segments, self.feature_columns))
            self._splits[name] = SegmentSet(segments, self.feature_columns)
        return self._splits[name]

    def _segments(self, split: str) -> list[Segment]:
        held_out = split != "test" and not self.names["validation"]
        segments = list(self.data("train" if held_out else split))
        if held_out:
            chosen = _some_sources(segments, self.validation_share)
            segments = [s for s in segments if (s.source in chosen) == (split == "validation")]
        segments = [label_from_post_edit(segment) for segment in segments]
        if split == "validation":
            self.validation_scores = [
                augmentation.on_scale(s, self.rescale) if self.rescale else s.score
                for s in segments
            ]
        if split == "train" and self.rescale:
            segments = augmentation.rescale(segments, self.rescale)
        if split == "train" and self.rewritten_share:
            if self.feature_columns:
                raise InputError("Rewritten rows have no features. Set --data.rewritten_share 0.")
            segments += augmentation.rewritten(segments, self.rewritten_share)
        return segments

    def _loader(self, split: str, batch_size: int, seed: int | None = None) -> DataLoader[Batch]:
        rows = self.split(split)
        return self.loader(rows, LengthSampler(rows.lengths, batch_size, seed, *self.place))

    def train_dataloader(self) -> DataLoader[Batch]:
        return self._loader("train", self.batch_size, run_seed())

    def val_dataloader(self) -> DataLoader[Batch]:
        fitting = self.trainer is not None and self.trainer.state.fn == "fit"
        return self._loader(
            "validation", self.batch_size if fitting else BLOCK_ROWS * self.place[1]
        )

    def test_dataloader(self) -> DataLoader[Batch]:
        return self._loader("test", BLOCK_ROWS * self.place[1])

    def predict_dataloader(self) -> Iterator[Batch]:
        """Streams the rows, with all their columns."""
        rank, world_size = self.place
        rows = enumerate(self.data("predict"))
        while block := list(itertools.islice(rows, BLOCK_ROWS * world_size)):
            share = block[rank::world_size]
            yield Batch([position for position, _ in share], [segment for _, segment in share])


def _some_sources(segments: Sequence[Segment], share: float) -> set[str]:
    """A share of the sources, the same in every run, so that none is on both sides of the split."""
    sources = sorted(
        {s.source for s in segments}, key=lambda text: hashlib.sha256(text.encode()).digest()
    )
    return set(sources[: math.ceil(share * len(sources))])
